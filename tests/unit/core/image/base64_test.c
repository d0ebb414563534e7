#include "core/image/base64.h"

#include <criterion/criterion.h>

#include "core/base/sizes.h"

Test(image_base64, accepts_line_breaks_and_a_data_url) {
    const char *texts[] = {"+/9hYg==", "+/9h\r\nYg==\n",
                           " +/9hYg=\n=", "data:image/png;base64,+/9hYg==", "DATA:;BASE64,+/9hYg=="};
    for (size_t i = 0; i < MC_COUNT(texts); i++) {
        mc_buffer file = {0};
        mc_error error;
        cr_assert_eq(mc_base64_decode(texts[i], strlen(texts[i]), &file, &error), MC_OK, "%s", texts[i]);
        cr_assert(file.size == 4 && memcmp(file.data, (char[]){'\xfb', '\xff', 'a', 'b'}, 4) == 0);
        mc_buffer_free(&file);
    }
}

Test(image_base64, refuses_anything_else) {
    const char *texts[] = {"YWJj-_9h",
                           "YWJjYg",
                           "YWJjY",
                           "Yg==Yg==",
                           "YWJj====",
                           "b'YWJj'",
                           "data:,",
                           "data:x",
                           "data:image/png,YWJj",
                           "https://example.com/a.png"};
    for (size_t i = 0; i < MC_COUNT(texts); i++) {
        mc_buffer file = {0};
        mc_error error;
        cr_expect_eq(mc_base64_decode(texts[i], strlen(texts[i]), &file, &error), MC_INVALID, "%s", texts[i]);
        cr_expect_eq(file.size, 0);
        mc_buffer_free(&file);
    }
}
