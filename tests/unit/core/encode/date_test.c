#include "core/encode/date.h"

#include <criterion/criterion.h>

#include "core/base/sizes.h"

Test(date, gives_the_parts_as_written_and_the_days_in_utc) {
    const char *text = "2024-02-29T23:30:36.5-01:30"; /* a Thursday; in UTC it is March 1, 01:00:36.5 */
    mc_date date;
    cr_assert(mc_date_parse(text, strlen(text), &date));
    const double wanted[] = {19783 + 3636.5 / 86400, 2024, 2, 29, 3, 60, 23};
    for (size_t i = 0; i < MC_DATE_PARTS; i++)
        cr_expect_float_eq(date.parts[i], wanted[i], 1e-9, "part %zu", i);
    cr_assert(mc_date_parse("1969-12-31", 10, &date));
    cr_expect_eq(date.parts[MC_DATE_DAYS], -1);
}

Test(date, refuses_anything_else) {
    const char *texts[] = {
        "",           "2023-02-29",  "2024-00-10",       "2024-01-00",        "2024-1-5",
        "01/02/2024", "2024-01-05T", "2024-01-05 24:00", "2024-01-05 10:00+", "2024-01-05x"};
    for (size_t i = 0; i < MC_COUNT(texts); i++)
        cr_expect(!mc_date_parse(texts[i], strlen(texts[i]), &(mc_date){0}), "%s", texts[i]);
}
