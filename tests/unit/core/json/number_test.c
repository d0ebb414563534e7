#include <criterion/criterion.h>
#include <math.h>
#include <stdio.h>

#include "core/base/fresh.h"
#include "core/base/sizes.h"
#include "core/json/decimals.h"
#include "core/json/number.h"
#include "core/json/print.h"

static uint32_t bits_of(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static float random_float(mc_fresh *random) {
    float value;
    do {
        uint32_t bits = (uint32_t)mc_fresh_bits(random);
        memcpy(&value, &bits, sizeof value);
    } while (!isfinite(value));
    return value;
}

static void expect_as_strtof(const char *text) {
    float value = NAN;
    const char *end = text + strlen(text);
    if (mc_json_scan_float(text, end, &value) != end || bits_of(value) != bits_of(strtof(text, NULL)))
        cr_assert_fail("%s was read as %.9g", text, value);
}

Test(json_number, edges_round_as_strtof_does) {
    char texts[] =
        "0 -0 -0.0 0e999 0.0E-5 1 255 1e0 1E+2 16777217 16777219 9007199254740993 999999999999999999 "
        "9999999999999999999 18446744073709551616 123456789012345678901234567890 3.4028235e38 "
        "3.4028236e38 1e39 1e400 1e-45 7e-46 7.1e-46 1.17549435e-38 1e-400 1e99999999999999999999999 "
        "1.00000005960464477539062500000000000000001 1.000000059604644775390625 "
        "0.00000000000000000000000000000000000000000000000000000000000000000000001e71 "
        "0.00012345678901234567 0.000000000000000000000000";
    for (char *rest = texts, *text; (text = strsep(&rest, " "));)
        expect_as_strtof(text);
}

Test(json_number, random_numbers_round_as_strtof_does) {
    mc_fresh random = {1};
    for (int i = 0; i < 100000; i++) {
        char text[128];
        float value = i % 2 ? random_float(&random) : (float)(mc_fresh_bits(&random) % 1000000) / 997;
        int digits = 1 + (int)(mc_fresh_bits(&random) % 22);
        snprintf(text, sizeof text, i % 3 ? "%.*g" : "%.*f", digits, value);
        expect_as_strtof(text);
        /* The hardest are next to the middle of two floats. */
        snprintf(text, sizeof text, "%.*e", 14 + digits % 6, ((double)value + nextafterf(value, 0)) / 2);
        expect_as_strtof(text);
    }
}

Test(json_number, refuses_what_is_not_json) {
    const char *texts[] = {"", "-", "+1", ".5", "1.", "1.e3", "1e", "1e+", "NaN", "-Infinity"};
    for (size_t i = 0; i < MC_COUNT(texts); i++) {
        float value;
        cr_expect_null(mc_json_scan_float(texts[i], texts[i] + strlen(texts[i]), &value), "%s", texts[i]);
    }
}

Test(json_print, floats_look_as_people_write_them) {
    const float values[] = {0,    -0.0F, 1,     0.1F,    -2.5F, 100,      123456.7F, 1e8F,
                            1e9F, 1e-4F, 1e-5F, 1.5e-7F, NAN,   INFINITY, FLT_MAX,   FLT_TRUE_MIN};
    mc_buffer out = {0};
    mc_json_write_floats(&out, values, MC_COUNT(values));
    cr_expect_str_eq(out.data, "0.0,-0.0,1.0,0.1,-2.5,100.0,123456.7,100000000.0,1e+09,0.0001,1e-05,1.5e-07,"
                               "null,null,3.4028235e+38,1e-45");
    mc_buffer_free(&out);
}

Test(json_print, floats_read_back_exactly) {
    mc_fresh random = {2};
    mc_buffer out = {0};
    for (int i = 0; i < 300000; i++) {
        float value = i < 277 ? ldexpf(1, i - 149) : random_float(&random);
        out.size = 0;
        mc_json_write_floats(&out, &value, 1);
        if (strtof(out.data, NULL) != value || (float)strtod(out.data, NULL) != value ||
            out.size >= MC_JSON_FLOAT_BYTES)
            cr_assert_fail("%.9g was written as %s", value, out.data);
    }
    mc_buffer_free(&out);
}

/* The C library, asked for a digit fewer, gives another float. */
Test(json_print, each_build_finds_the_fewest_digits) {
    mc_fresh random = {3};
    for (size_t trial = 0; trial < 600; trial++) {
        float values[MC_DECIMALS];
        size_t count = 1 + trial / 2 % MC_DECIMALS;
        for (size_t i = 0; i < count; i++) /* below 2, no short decimal is halfway between two floats */
            values[i] =
                ldexpf(1 + (float)(mc_fresh_bits(&random) % (1 << 23)) / (1 << 23), -(int)(trial % 126));
        mc_decimals found;
        (trial % 2 ? mc_decimal_finder_best() : mc_find_decimals_portable)(values, count, &found);
        for (size_t i = 0; i < count; i++) {
            char text[32], shorter[32];
            uint32_t rest[] = {found.middle[i], found.last[i]};
            snprintf(text, sizeof text, "0.%c%.*se%d", (int)found.first[i], found.count[i] - 1,
                     (const char *)rest, found.whole[i]);
            snprintf(shorter, sizeof shorter, "%.*e", found.count[i] - 2, values[i]);
            cr_assert_eq(strtof(text, NULL), values[i], "%s", text);
            cr_assert(found.count[i] == 1 || strtof(shorter, NULL) != values[i], "%s, not %s", shorter, text);
        }
    }
}

Test(json_print, rows_and_integers_are_separated) {
    mc_buffer out = {0};
    mc_json_write_float_rows(&out, (float[]){1, -0.5F, NAN, 0, 123456789.0F, 2e-9F}, 3, 2);
    mc_buffer_puts(&out, " ");
    mc_json_write_integers(&out, (uint32_t[]){0, 17, UINT32_MAX}, 3);
    cr_expect_str_eq(out.data, "1.0,-0.5],[null,0.0],[123456790.0,2e-09 0,17,4294967295");
    mc_buffer_free(&out);
}

Test(json_print, strings_stay_text) {
    mc_buffer out = {0};
    mc_json_write_string(&out, "plain");
    mc_json_write_string(&out, "a\"b\\\n\xC3\xA9");
    mc_json_write_string(&out, "caf\xE9");
    mc_json_write_integer(&out, UINT64_MAX);
    cr_expect_str_eq(out.data, "\"plain\"\"a\\\"b\\\\\\n\xC3\xA9\"\"caf?\"18446744073709551615");
    mc_buffer_free(&out);
}
