#include "core/json/value.h"

#include <criterion/criterion.h>
#include <stdio.h>

#include "core/base/sizes.h"

Test(json_value, finds_the_end_of_any_value_and_refuses_each_beginning) {
    const char *values[] = {"\"a\\\\\\\"]\"", "[[1, \"]\"], {\"}\": null}]",
                            "{\"a\": {\"\\u00e9\": [NaN, {}]}}"};
    for (size_t i = 0; i < MC_COUNT(values); i++) {
        char text[64];
        size_t length = (size_t)snprintf(text, sizeof text, "%s, 1]", values[i]) - 4;
        for (size_t size = 0; size <= length + 4; size++) {
            mc_error error;
            mc_json_span span;
            char *cut = strndup(text, size);
            mc_json skipped = mc_json_open(cut, size, 0, &error), checked = skipped;
            mc_status wanted = size < length ? MC_INVALID : MC_OK;
            cr_assert_eq(mc_json_skip(&skipped, &span), wanted, "%s", cut);
            cr_assert_eq(mc_json_check(&checked), wanted, "%s", cut);
            cr_assert(wanted != MC_OK || (span.end == cut + length && checked.at == span.end));
            free(cut);
        }
    }
}

Test(json_value, checks_syntax) {
    const char *texts[] = {"[1,]",     "[1 2]",   "{\"a\" 1}", "{a: 1}", "[}",
                           "\"\xE9\"", "\"\\x\"", "\"\n\"",    "nul"};
    for (size_t i = 0; i < MC_COUNT(texts); i++) {
        mc_error error;
        mc_json json = mc_json_open(texts[i], strlen(texts[i]), 0, &error);
        cr_expect_eq(mc_json_check(&json), MC_INVALID, "%s", texts[i]);
    }
}
