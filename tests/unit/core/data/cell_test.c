#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/sizes.h"
#include "core/data/cell.h"

static mc_cell_value read_cell(const char *text, char decimal) {
    mc_cell_value cell;
    mc_cell_read((mc_text){text, strlen(text)}, decimal, &cell);
    return cell;
}

Test(cell, reads_numbers_as_people_write_them) {
    static const struct {
        const char *text;
        char decimal;
        double value;
    } cases[] = {{" +1.5 ", 0, 1.5},
                 {".5", 0, 0.5},
                 {"5.", '.', 5},
                 {"1,5", 0, 1.5},
                 {"0,125", 0, 0.125},
                 {"1,5E+03", ',', 1500},
                 {"1,234", '.', 1234},
                 {"1,234", ',', 1.234},
                 {"1.234", ',', 1234},
                 {"1.234,5", 0, 1234.5},
                 {"1,234,567", 0, 1234567},
                 {"1 234,5", 0, 1234.5},
                 {"1'234.5", 0, 1234.5},
                 {"\u22122", 0, -2},
                 {"7\u00A0", 0, 7},
                 {"007", 0, 7}};
    for (size_t i = 0; i < MC_COUNT(cases); i++) {
        mc_cell_value cell = read_cell(cases[i].text, cases[i].decimal);
        cr_assert_eq(cell.kind, MC_CELL_NUMBER, "%s", cases[i].text);
        cr_assert_eq(strtod(cell.plain, NULL), cases[i].value, "%s", cases[i].text);
    }
}

Test(cell, takes_nothing_else_for_a_number) {
    static const char *const texts[] = {"-",    ".",  "1e", "1.2.3", "12,34,5", "1 2",
                                        "0x10", "5%", "$5", "1-2",   "--1",     "e5"};
    for (size_t i = 0; i < MC_COUNT(texts); i++)
        cr_assert_eq(read_cell(texts[i], 0).kind, MC_CELL_TEXT, "%s", texts[i]);
    cr_assert_eq(read_cell("1,5", '.').kind, MC_CELL_TEXT);
    cr_assert_eq(read_cell("1.5", ',').kind, MC_CELL_TEXT);
    cr_assert_eq(read_cell("1,234", 0).kind, MC_CELL_AMBIGUOUS);
    cr_assert_eq(read_cell("1.234", 0).kind, MC_CELL_AMBIGUOUS);
    cr_assert_eq(read_cell("NaN", 0).kind, MC_CELL_MISSING);
    cr_assert_eq(read_cell(" \t", 0).kind, MC_CELL_EMPTY);
}
