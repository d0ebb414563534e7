#include "core/json/tensor.h"

#include <math.h>

#include "core/base/sizes.h"
#include "core/json/number.h"
#include "core/json/scanner.h"

typedef struct {
    mc_json *json;
    float *values;
    size_t count, capacity;
    size_t most;                /* for numbers outside a list, how many to read */
    mc_shape *nesting;          /* an axis is 0 until its first list has ended */
    int64_t items[MC_MAX_RANK]; /* for each open list, the commas so far */
    bool ended;
    /* The last gaps that stood within an innermost list, and between two. The same text again needs no
     * reading. */
    mc_gap within, between;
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

/* Opens a list on each axis from `axis` on. */
static const char *open_lists(scan *state, const char *at, int axis) {
    for (; axis < state->nesting->rank; axis++) {
        const char *start = at;
        if (*start != '[')
            return unexpected(state, start,
                              mc_is_digit(start[*start == '-']) ? MC_JSON_BAD_SHAPE : MC_JSON_BAD_SYNTAX,
                              "a list, as in the rest of the tensor");
        at = mc_json_skip_space(start + 1, state->json->end);
        if (*at == ']') {
            state->json->at = start;
            mc_json_set_fault(state->json, MC_JSON_BAD_SHAPE, "a list is empty, where numbers are needed");
            return NULL;
        }
        state->items[axis] = 0;
    }
    return at;
}

static const char *close_list(scan *state, const char *at, int axis) {
    if (*at != ']')
        return unexpected(state, at, MC_JSON_BAD_SYNTAX, "',' or ']'");
    int64_t *size = &state->nesting->dims[axis], length = state->items[axis] + 1;
    if (!*size || *size == length) {
        *size = length;
        return at + 1;
    }
    for (int depth = 1; depth; depth += (*at == ']') - (*at == '['))
        at--;
    state->json->at = at;
    mc_json_set_fault(state->json, MC_JSON_BAD_SHAPE,
                      "the tensor is ragged: a list has %lld items, and those before it %lld",
                      (long long)length, (long long)*size);
    return NULL;
}

/* Reads from a number's end to the next one's start, or to the end of them all. */
static const char *read_gap(scan *state, const char *at, mc_gap gap) {
    const char *end = state->json->end;
    int rank = state->nesting->rank, open = rank;
    at = mc_json_skip_space(at, end);
    while (*at != ',' && open > 0) {
        at = close_list(state, at, --open);
        if (!at)
            return NULL;
        if (open)
            at = mc_json_skip_space(at, end);
    }
    state->ended = rank ? open == 0 : *at != ',' || state->count == state->most;
    if (state->ended)
        return at;
    state->items[open ? open - 1 : 0]++;
    if (gap != MC_GAP_UNKNOWN && gap >> 56 == 0 && open >= rank - 1)
        *(open == rank ? &state->within : &state->between) = gap;
    return open_lists(state, mc_json_skip_space(at + 1, end), open);
}

/* Skips gaps that are as those before them, and returns the first that is not. */
static const mc_gap *skip_known_gaps(scan *state, const mc_gap *gap) {
    int rank = state->nesting->rank, last = rank ? rank - 1 : 0;
    int64_t column = state->items[last], last_column = state->nesting->dims[last] - 1, rows = 0;
    for (mc_gap within = state->within, between = state->between;; gap++) {
        if (*gap == within) {
            column++;
        } else if (*gap == between && column == last_column) {
            column = 0;
            rows++;
        } else {
            break;
        }
    }
    state->items[last] = column;
    if (rows)
        state->items[last - 1] += rows;
    return gap;
}

static void keep(const scan *state, size_t index, const float *values, size_t count) {
    if (index < state->capacity)
        memcpy(state->values + index, values, mc_size_min(count, state->capacity - index) * sizeof *values);
}

static const char *read_alone(scan *state, const char *start) {
    float value;
    const char *at = mc_json_scan_float(start, state->json->end, &value);
    if (!at || isinf(value))
        return bad_number(state, start);
    keep(state, state->count++, &value, 1);
    return read_gap(state, at, MC_GAP_UNKNOWN);
}

/* Reads at least one number, each with the gap after it. */
static const char *read_some(scan *state, const char *start) {
    /* More than the capacity is seldom there, and what follows the tensor is not worth converting. */
    size_t first = state->count, likely = first < state->capacity ? state->capacity - first : first + 1;
    mc_run run;
    size_t count = likely > 1 ? mc_scanner_best()->read_run(start, state->json->end, likely, &run) : 0;
    if (count == 0)
        return read_alone(state, start);
    for (size_t done = 0;;) {
        size_t index = (size_t)(skip_known_gaps(state, run.gaps + done) - run.gaps);
        done = index + 1;
        state->count = first + done;
        const char *at = read_gap(state, start + mc_run_end(&run, index), run.gaps[index]);
        if (!at || state->ended || done == count || at != start + mc_run_start(&run, done)) {
            keep(state, first, run.values, done);
            return at;
        }
    }
}

static mc_status read_all(scan *state) {
    state->within = state->between = MC_GAP_IMPOSSIBLE;
    const char *at = open_lists(state, state->json->at, 0);
    while (at && !state->ended)
        at = read_some(state, at);
    if (!at)
        return MC_INVALID;
    state->json->at = at;
    return MC_OK;
}

mc_status mc_json_tensor(mc_json *json, float *values, size_t capacity, mc_shape *nesting) {
    mc_json_peek(json);
    *nesting = (mc_shape){0};
    for (const char *at = json->at; *at == '['; at = mc_json_skip_space(at + 1, json->end))
        if (nesting->rank++ == MC_MAX_RANK)
            return mc_json_fail(json, MC_JSON_BAD_SHAPE, "the tensor has more than %d axes", MC_MAX_RANK);
    return read_all(
        &(scan){.json = json, .values = values, .capacity = capacity, .most = 1, .nesting = nesting});
}

mc_status mc_json_numbers(mc_json *json, float *values, size_t count) {
    mc_json_peek(json);
    scan state = {
        .json = json, .values = values, .capacity = count, .most = count, .nesting = &(mc_shape){0}};
    MC_TRY(read_all(&state));
    return state.count == count ? MC_OK : mc_json_unexpected(json, MC_JSON_BAD_SYNTAX, "','");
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
    const mc_scanner *scanner = mc_scanner_best();
    mc_marks found = scanner->count_marks(json->at, json->end);
    const char *last = memrchr(json->at, ']', (size_t)(found.end - json->at));
    if (last) {
        mc_marks after = scanner->count_marks(last + 1, found.end);
        found.commas -= after.commas;
        found.depth -= after.depth;
    }
    if (!last || found.depth != 0) {
        /* Something is wrong, and reading tells what. */
        size_t allowance = json->allowance;
        json->allowance = SIZE_MAX;
        mc_status status = mc_json_array(json, check_item, NULL);
        json->allowance = allowance;
        MC_TRY(status);
        found = scanner->count_marks(span->begin, json->at);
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
    mc_marks found = mc_scanner_best()->count_marks(items->begin, items->begin + bytes);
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
