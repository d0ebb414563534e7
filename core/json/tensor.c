#include "core/json/tensor.h"

#include <math.h>

#include "core/base/sizes.h"
#include "core/json/number.h"

typedef struct {
    mc_json *json;
    float *values;
    size_t count, capacity;
    bool has_reals;    /* picks the shortcut to try */
    mc_shape *nesting; /* an axis is 0 until its first list has ended */
} scan;

/* The readers return where they ended, or NULL after setting the error. */

static const char *unexpected(const scan *state, const char *at, mc_json_fault fault, const char *wanted) {
    state->json->at = at;
    mc_json_set_unexpected(state->json, fault, wanted);
    return NULL;
}

__attribute__((cold)) static const char *bad_number(const scan *state, const char *at) {
    float value;
    if (mc_json_scan_float(at, state->json->end, &value))
        return unexpected(state, at, MC_JSON_BAD_VALUE, "a number within a float's range of 3.4e38");
    if (*at == '[')
        return unexpected(state, at, MC_JSON_BAD_SHAPE, "a number, as in the rest of the tensor");
    /* A string, an object, a literal, or Python's NaN and Infinity. */
    bool is_value = *at && strchr("\"{tfnNI", at[*at == '-']);
    return unexpected(state, at, is_value ? MC_JSON_BAD_VALUE : MC_JSON_BAD_SYNTAX, "a number");
}

/* Reads any number, and the space after it. */
static const char *read_any(scan *state, const char *start, float *value) {
    const char *end = state->json->end, *at = mc_json_scan_float(start, end, value);
    if (!at || isinf(*value))
        return bad_number(state, start);
    const ptrdiff_t longest_small = 3;
    state->has_reals |= at - start > longest_small;
    return mc_json_skip_space(at, end);
}

/* Whether the `length` bytes at `at` are the same as those before them. It may read 8 bytes past them. */
static inline bool repeats(const char *at, size_t length) {
    for (size_t done = 0;; done += 8) {
        uint64_t difference = mc_load_word(at + done) ^ mc_load_word(at + done - length);
        if (length - done <= 8)
            return difference << (64 - 8 * (length - done)) == 0;
        if (difference)
            return false;
    }
}

/* Reads a whole number of up to 3 digits that a comma or a bracket follows, as pixels are, with no branch on
 * its length. Returns its end, or NULL for anything else. It reads 8 bytes. */
static inline const char *read_small(const char *at, float *value) {
    uint32_t word = (uint32_t)mc_load_word(at) ^ 0x30303030;
    uint32_t others = (word | (word + 0x76767676)) & 0x80808080;
    unsigned count = (unsigned)__builtin_ctz(others | 0x80000000) / 8;
    if ((at[count] != ',' && at[count] != ']') || count == 0 || (count > 1 && *at == '0'))
        return NULL;
    word <<= 32 - 8 * count;
    word = (word * 10 + (word >> 8)) & 0x00FF00FF;
    *value = (float)(int)((word * 100 + (word >> 16)) & 0xFFFF);
    return at + count;
}

/* The same for a real in full precision: one digit, a point, 8 to 23 digits, and a comma or a bracket. Digits
 * past 16 places are under 2^-40 of the value, or 2^13 units of a double, so they are only passed over. It
 * reads 32 bytes. */
static inline const char *read_long(const char *at, float *value) {
    static const double units[] = {1e-16, -1e-16};
    bool negative = *at == '-';
    at += negative;
    uint64_t high, low, rest;
    if (at[1] != '.' || !mc_is_digit(*at) || mc_word_digits(at + 2, &high))
        return NULL;
    uint64_t after_low = mc_word_digits(at + 10, &low), after_rest = mc_word_digits(at + 18, &rest);
    low &= ((after_low & -after_low) >> 7) - 1;
    const uint64_t last_byte = 1ULL << 63, low_is_full = -(uint64_t)(after_low == 0);
    const char *next = at + 10 + (8 & low_is_full) +
                       (unsigned)__builtin_ctzll(after_low | ((after_rest | last_byte) & low_is_full)) / 8;
    uint64_t digits =
        ((uint64_t)(*at - '0') * 100000000 + mc_word_value(high)) * 100000000 + mc_word_value(low);
    double near = (double)(int64_t)digits * units[negative];
    if ((*next != ',' && *next != ']') || digits < 1ULL << 40 || !mc_rounds_surely(near, 1 << 14))
        return NULL;
    *value = (float)near;
    return next;
}

/* Reads numbers with commas between them, up to `most`. This loop is where a request's bytes go. */
static const char *read_numbers(scan *state, const char *at, size_t most) {
    const char *end = state->json->end;
    float *values = state->values, previous = 0;
    size_t count = state->count, capacity = state->capacity, last = mc_size_add(count, most) - 1;
    size_t room = mc_size_min(capacity, last);
    for (;;) {
        float value;
        const char *start = at;
        at = end - at < 32 ? NULL : state->has_reals ? read_long(at, &value) : read_small(at, &value);
        if (!at) {
            at = read_any(state, start, &value);
            if (!at)
                return NULL;
        }
        if (values && count < capacity)
            values[count] = value;
        if (count++ == last || *at != ',')
            break;
        if (*++at == ' ')
            at++;
        /* An image's background is the same text, comma included, over and over. */
        size_t length = (size_t)(at - start);
        if (value == previous)
            for (; values && count < room && (size_t)(end - at) >= length + 8 && repeats(at, length);
                 at += length)
                values[count++] = value;
        previous = value;
        at = mc_json_skip_space(at, end);
    }
    state->count = count;
    return at;
}

static const char *read_list(scan *state, const char *start, int axis) {
    const char *end = state->json->end;
    if (*start != '[')
        return unexpected(state, start,
                          mc_is_digit(start[*start == '-']) ? MC_JSON_BAD_SHAPE : MC_JSON_BAD_SYNTAX,
                          "a list, as in the rest of the tensor");
    const char *at = mc_json_skip_space(start + 1, end);
    int64_t length = 0;
    if (*at == ']') {
        state->json->at = start;
        mc_json_set_fault(state->json, MC_JSON_BAD_SHAPE, "a list is empty, where numbers are needed");
        return NULL;
    }
    if (axis + 1 == state->nesting->rank) {
        size_t before = state->count;
        at = read_numbers(state, at, SIZE_MAX);
        length = (int64_t)(state->count - before);
    } else {
        while ((at = read_list(state, at, axis + 1))) {
            length++;
            at = mc_json_skip_space(at, end);
            if (*at != ',')
                break;
            at = mc_json_skip_space(at + 1, end);
        }
    }
    if (!at)
        return NULL;
    if (*at != ']')
        return unexpected(state, at, MC_JSON_BAD_SYNTAX, "',' or ']'");
    int64_t *size = &state->nesting->dims[axis];
    if (*size && *size != length) {
        state->json->at = start;
        mc_json_set_fault(state->json, MC_JSON_BAD_SHAPE,
                          "the tensor is ragged: a list has %lld items, and those before it %lld",
                          (long long)length, (long long)*size);
        return NULL;
    }
    *size = length;
    return at + 1;
}

mc_status mc_json_tensor(mc_json *json, float *values, size_t capacity, mc_shape *nesting) {
    mc_json_peek(json);
    *nesting = (mc_shape){0};
    for (const char *at = json->at; *at == '['; at = mc_json_skip_space(at + 1, json->end))
        if (nesting->rank++ == MC_MAX_RANK)
            return mc_json_fail(json, MC_JSON_BAD_SHAPE, "the tensor has more than %d axes", MC_MAX_RANK);
    scan state = {.json = json, .values = values, .capacity = capacity, .nesting = nesting};
    const char *end = nesting->rank ? read_list(&state, json->at, 0) : read_numbers(&state, json->at, 1);
    if (!end)
        return MC_INVALID;
    json->at = end;
    return MC_OK;
}

mc_status mc_json_numbers(mc_json *json, float *values, size_t count) {
    mc_json_peek(json);
    scan state = {.json = json, .values = values, .capacity = count};
    const char *end = read_numbers(&state, json->at, count);
    if (!end)
        return MC_INVALID;
    json->at = end;
    return state.count == count ? MC_OK : mc_json_unexpected(json, MC_JSON_BAD_SYNTAX, "','");
}

typedef struct {
    size_t commas;
    ptrdiff_t depth;
} marks;

typedef signed char lanes __attribute__((vector_size(16)));

static marks count_marks(const char *at, const char *end) {
    marks total = {0};
    for (size_t steps; (steps = mc_size_min((size_t)(end - at) / sizeof(lanes), INT8_MAX));) {
        lanes commas = {0}, depth = {0};
        for (; steps; steps--, at += sizeof(lanes)) {
            lanes bytes;
            memcpy(&bytes, at, sizeof bytes);
            commas -= bytes == ','; /* true is -1 */
            depth += (bytes == ']') - (bytes == '[');
        }
        for (size_t lane = 0; lane < sizeof(lanes); lane++) {
            total.commas += (size_t)commas[lane];
            total.depth += depth[lane];
        }
    }
    for (; at < end; at++) {
        total.commas += *at == ',';
        total.depth += (*at == '[') - (*at == ']');
    }
    return total;
}

static const char *find(const char *at, const char *end, char byte) {
    const char *found = memchr(at, byte, (size_t)(end - at));
    return found ? found : end;
}

static mc_status check_item(mc_json *json, void *unused) {
    (void)unused;
    mc_shape nesting;
    return mc_json_tensor(json, NULL, 0, &nesting);
}

mc_status mc_json_skim(mc_json *json, mc_json_span *span) {
    bool is_list = mc_json_peek(json) == '[';
    *span = (mc_json_span){.begin = json->at, .values = 1};
    if (!is_list) {
        MC_TRY(check_item(json, NULL));
        span->end = json->at;
        return MC_OK;
    }
    /* It ends at the last bracket before the next key, or before the object's end. */
    const char *limit = find(json->at, find(json->at, json->end, '"'), '}');
    const char *last = memrchr(json->at, ']', (size_t)(limit - json->at));
    marks found = count_marks(json->at, last ? last + 1 : json->at);
    if (!last || found.depth != 0) {
        /* Something is wrong, and reading tells what. */
        size_t allowance = json->allowance;
        json->allowance = SIZE_MAX;
        mc_status status = mc_json_array(json, check_item, NULL);
        json->allowance = allowance;
        MC_TRY(status);
        found = count_marks(span->begin, json->at);
    } else {
        json->at = last + 1;
    }
    span->end = json->at;
    span->values += found.commas;
    return MC_OK;
}

bool mc_json_cut(mc_json_span *items, size_t bytes, mc_json_span *front) {
    *front = *items;
    if ((size_t)(items->end - items->begin) <= bytes)
        return false;
    marks found = count_marks(items->begin, items->begin + bytes);
    for (const char *at = items->begin + bytes; at < items->end; at++) {
        found.depth += (*at == '[') - (*at == ']');
        found.commas += *at == ',';
        if (*at == ',' && found.depth == 0) {
            front->end = at;
            front->values = found.commas;
            items->begin = at + 1;
            items->values -= found.commas;
            return true;
        }
    }
    return false;
}
