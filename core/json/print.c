#include "core/json/print.h"

#include <errno.h>
#include <math.h>

#include "core/base/sizes.h"
#include "core/json/number.h"

/* The value is digits * 10^exponent. */
typedef struct {
    uint32_t digits;
    int exponent;
} decimal;

static float neighbour(float value, int step) {
    int32_t bits;
    memcpy(&bits, &value, sizeof bits);
    bits += step;
    memcpy(&value, &bits, sizeof bits);
    return value;
}

/* Scales the interval that rounds to a positive `value` so that it holds whole numbers, and drops digits
 * while one remains in it. The interval is narrowed by far more than the doubles' error, so the result is
 * right also for a reader that rounds to a double first. */
static decimal shortest(float value) {
    double wide = value;
    int64_t bits;
    memcpy(&bits, &wide, sizeof bits);
    const int log10_of_2 = 78913; /* in units of 2^-18 */
    int exponent = ((((int)(bits >> 52) - 1023) * log10_of_2) >> 18) - 8;
    double scale = mc_power_of_ten(-exponent), scaled = wide * scale; /* from 1e8 to 2e9 */
    double below = wide - neighbour(value, -1), above = value < FLT_MAX ? neighbour(value, 1) - wide : below;
    const double margin = 1e-5;
    uint32_t outside = (uint32_t)(scaled - below * scale / 2 + margin); /* the last one that is too low */
    uint32_t highest = (uint32_t)(scaled + above * scale / 2 - margin);
    int dropped = 0;
    for (; highest / 10 > outside / 10; dropped++) {
        highest /= 10;
        outside /= 10;
    }
    uint32_t nearest = (uint32_t)(scaled * mc_power_of_ten(-dropped) + 0.5); // NOLINT(*-incorrect-roundings)
    nearest = nearest > highest ? highest : nearest <= outside ? outside + 1 : nearest;
    return (decimal){nearest, exponent + dropped};
}

char *mc_write_digits(char *end, uint64_t value) {
    static const char pairs[] = "00010203040506070809101112131415161718192021222324252627282930313233"
                                "34353637383940414243444546474849505152535455565758596061626364656667"
                                "6869707172737475767778798081828384858687888990919293949596979899";
    for (; value >= 100; value /= 100)
        memcpy(end -= 2, pairs + 2 * (value % 100), 2);
    memcpy(end -= 2, pairs + 2 * value, 2);
    return end + (value < 10);
}

/* Copies of a fixed size are the fast ones, so write_float may scribble this far past its text. */
enum { COPY_BYTES = 16 };

static char *write_float(char *out, float value) {
    if (!isfinite(value))
        return mempcpy(out, "null", 4);
    *out = '-';
    out += signbit(value) != 0;
    if (value == 0)
        return mempcpy(out, "0.0", 3);

    decimal number = shortest(fabsf(value));
    char text[3 * COPY_BYTES];
    memset(text, '0', sizeof text);
    const char *digits = mc_write_digits(text + COPY_BYTES, number.digits);
    int count = (int)(text + COPY_BYTES - digits), whole = count + number.exponent; /* before the point */
    if (whole > -4 && whole <= 0) {
        memcpy(mempcpy(out, "0.", 2), digits + whole, COPY_BYTES);
        return out + 2 + count - whole;
    }
    bool plain = whole > 0 && whole <= 9;
    int point = plain ? whole : 1;
    memcpy(out, digits, COPY_BYTES);
    out[point] = '.';
    memcpy(out + point + 1, digits + point, COPY_BYTES);
    out += count > point ? count + 1 : plain ? point + 2 : 1;
    if (plain)
        return out;
    int power = abs(whole - 1);
    const char suffix[] = {'e', whole > 0 ? '+' : '-', (char)('0' + power / 10), (char)('0' + power % 10)};
    return mempcpy(out, suffix, sizeof suffix);
}

void mc_json_write_floats(mc_buffer *out, const float *values, size_t count) {
    char *start = mc_buffer_reserve(out, mc_size_mul(count + 2, MC_JSON_FLOAT_BYTES));
    char *end = start;
    if (!start)
        return;
    for (size_t i = 0; i < count; i++) {
        if (i)
            *end++ = ',';
        end = write_float(end, values[i]);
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
