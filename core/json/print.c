#include "core/json/print.h"

#include <assert.h>
#include <endian.h>
#include <errno.h>
#include <math.h>

#include "core/base/sizes.h"
#include "core/json/decimals.h"

char *mc_write_digits(char *end, uint64_t value) {
    static const char pairs[] = "00010203040506070809101112131415161718192021222324252627282930313233"
                                "34353637383940414243444546474849505152535455565758596061626364656667"
                                "6869707172737475767778798081828384858687888990919293949596979899";
    for (; value >= 100; value /= 100)
        memcpy(end -= 2, pairs + 2 * (value % 100), 2);
    memcpy(end -= 2, pairs + 2 * value, 2);
    return end + (value < 10);
}

static inline void store_word(char *out, uint64_t word) {
    word = htole64(word);
    memcpy(out, &word, sizeof word);
}

/* Stores of a fixed size are the fast ones, so this may scribble up to MC_JSON_FLOAT_BYTES past its text. */
static inline char *write_float(char *out, float value, const mc_decimals *decimals, size_t index) {
    if (!isfinite(value))
        return mempcpy(out, "null", 4);
    *out = '-';
    out += signbit(value) != 0;
    if (value == 0)
        return mempcpy(out, "0.0", 3);

    int count = decimals->count[index], whole = decimals->whole[index];
    uint64_t rest = decimals->middle[index] | (uint64_t)decimals->last[index] << 32;
    bool is_fraction = whole > -4 && whole <= 0;
    if (is_fraction)
        out = (char *)mempcpy(out, "0.000000", 8) - 6 - whole;
    *out = (char)decimals->first[index];
    store_word(out + 1, rest);
    if (is_fraction)
        return out + count;
    if (whole > 0 && whole <= 9) {
        out[whole] = '.';
        store_word(out + whole + 1, whole < 9 ? rest >> 8 * (whole - 1) : '0');
        return out + (count > whole ? count : whole + 1) + 1;
    }
    out[1] = '.';
    store_word(out + 2, rest);
    int power = abs(whole - 1);
    const char suffix[] = {'e', whole > 0 ? '+' : '-', (char)('0' + power / 10), (char)('0' + power % 10)};
    return mempcpy(out + count + (count > 1), suffix, sizeof suffix);
}

void mc_json_write_float_rows(mc_buffer *out, const float *values, size_t rows, size_t length) {
    size_t count = rows * length;
    char *start = mc_buffer_reserve(out, mc_size_add(mc_size_mul(count + 2, MC_JSON_FLOAT_BYTES), 2 * rows));
    if (!start)
        return;
    assert(length > 0 || rows == 1);
    mc_decimal_finder *find_decimals = mc_decimal_finder_best();
    mc_decimals decimals;
    char *end = start;
    for (size_t i = 0, left_in_row = length; i < count; i++, left_in_row--) {
        if (i % MC_DECIMALS == 0)
            find_decimals(values + i, mc_size_min(MC_DECIMALS, count - i), &decimals);
        if (left_in_row == 0) {
            end = mempcpy(end, "],[", 3);
            left_in_row = length;
        } else if (i) {
            *end++ = ',';
        }
        end = write_float(end, values[i], &decimals, i % MC_DECIMALS);
    }
    *end = '\0';
    out->size += (size_t)(end - start);
}

void mc_json_write_floats(mc_buffer *out, const float *values, size_t count) {
    mc_json_write_float_rows(out, values, 1, count);
}

void mc_json_write_integers(mc_buffer *out, const uint32_t *values, size_t count) {
    enum { MOST_DIGITS = 10 };
    char *start = mc_buffer_reserve(out, mc_size_mul(count, MOST_DIGITS + 1)), *end = start;
    if (!start)
        return;
    for (size_t i = 0; i < count; i++) {
        char text[MOST_DIGITS + 1] = {0};
        const char *digits = mc_write_digits(text + MOST_DIGITS, values[i]);
        if (i)
            *end++ = ',';
        while (*digits)
            *end++ = *digits++;
    }
    *end = '\0';
    out->size += (size_t)(end - start);
}

void mc_json_write_integer(mc_buffer *out, uint64_t value) {
    char text[MC_INTEGER_DIGITS], *end = text + sizeof text;
    const char *start = mc_write_digits(end, value);
    mc_buffer_append(out, start, (size_t)(end - start));
}

void mc_json_write_string(mc_buffer *out, const char *text) {
    const char *end = text;
    while (*end >= ' ' && *end <= '~' && *end != '"' && *end != '\\')
        end++;
    if (*end) {
        mc_json_write_new(out, mc_json_text(text));
        return;
    }
    mc_buffer_puts(out, "\"");
    mc_buffer_append(out, text, (size_t)(end - text));
    mc_buffer_puts(out, "\"");
}

static int append(const char *text, size_t size, void *out) {
    mc_buffer_append(out, text, size);
    return 0;
}

void mc_json_write_new(mc_buffer *out, json_t *value) {
    if (json_dump_callback(value, append, out, JSON_COMPACT | JSON_ENCODE_ANY | JSON_REAL_PRECISION(7)) != 0)
        out->failed = true;
    json_decref(value);
}

json_t *mc_json_text(const char *text) {
    errno = 0; /* jansson refuses bad text as it does a lack of memory */
    json_t *string = json_string(text);
    char *ascii = string || errno == ENOMEM ? NULL : strdup(text);
    if (!ascii)
        return string;
    for (char *c = ascii; *c; c++)
        if (*c & 0x80)
            *c = '?';
    string = json_string(ascii);
    free(ascii);
    return string;
}

json_t *mc_json_names(const mc_names *names) {
    json_t *list = names->count ? json_array() : json_null();
    for (size_t i = 0; i < names->count; i++)
        mc_json_push(&list, mc_json_text(names->items[i]));
    return list;
}

json_t *mc_json_shape(const mc_shape *shape) {
    json_t *list = json_array();
    for (int axis = 0; axis < shape->rank; axis++)
        mc_json_push(&list, shape->dims[axis] == MC_DYNAMIC ? json_null() : json_integer(shape->dims[axis]));
    return list;
}

void mc_json_push(json_t **list, json_t *item) {
    if (json_array_append_new(*list, item) != 0) {
        json_decref(*list);
        *list = NULL;
    }
}

void mc_json_put(json_t **object, const char *key, json_t *value) {
    if (json_object_set_new(*object, key, value) != 0) {
        json_decref(*object);
        *object = NULL;
    }
}
