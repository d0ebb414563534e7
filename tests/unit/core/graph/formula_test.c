#include "core/graph/formula.h"

#include <criterion/criterion.h>
#include <math.h>
#include <stdlib.h>

#include "tests/oracle/formulas.h"
#include "tests/oracle/random.h"

enum { TENSOR = 7 };

/* A formula, and the value that plain arithmetic gives it. */
typedef struct {
    mc_formula formula;
    double value;
} known;

static known random_formula(mc_formulas *table, test_random *random, const mc_shape *shape, int depth) {
    static const mc_binary_kind kinds[] = {MC_ADD,    MC_ADD,    MC_SUBTRACT, MC_MULTIPLY, MC_MULTIPLY,
                                           MC_DIVIDE, MC_DIVIDE, MC_MAXIMUM,  MC_MINIMUM,  MC_REMAINDER,
                                           MC_EQUAL,  MC_LESS,   MC_GATE};
    if (depth == 0 || random_chance(random, 0.2)) {
        int axis = (int)random_between(random, 0, 1);
        if (random_chance(random, 0.5))
            return (known){mc_formula_axis(table, TENSOR, axis), (double)shape->dims[axis]};
        double number = (double)random_between(random, -3, 4);
        return (known){mc_formula_number(table, number), number};
    }
    known a = random_formula(table, random, shape, depth - 1),
          b = random_formula(table, random, shape, depth - 1);
    mc_binary_kind kind = RANDOM_ITEM(random, kinds);
    if (b.value == 0 && (kind == MC_DIVIDE || kind == MC_REMAINDER))
        return a;
    known result = {mc_formula_binary(table, kind, a.formula, b.formula),
                    oracle_combine(kind, a.value, b.value)};
    if (kind != MC_DIVIDE)
        return result;
    if (random_chance(random, 0.5))
        return (known){mc_formula_round(table, MC_FLOOR, result.formula), floor(result.value)};
    return (known){mc_formula_round(table, MC_TRUNCATE, result.formula), trunc(result.value)};
}

Test(formula, simplifying_changes_no_value) {
    for (uint64_t seed = 0; seed < 5000; seed++) {
        test_random random = {seed};
        mc_formulas *table = mc_formulas_new();
        mc_shape shape = MC_SHAPE(random_between(&random, 1, 6), random_between(&random, 1, 6));
        known made = random_formula(table, &random, &shape, 3);
        mc_formula_list list = {.table = table, .count = 1, .formulas = {made.formula}};
        cr_assert(mc_formula_list_find_measured(&list));
        double value;
        mc_formula_list_evaluate(&list, (const mc_shape *[]){&shape}, &value);
        cr_assert_eq(value, made.value, "seed %d gives %g, not %g", (int)seed, value, made.value);
        free(table);
    }
}

Test(formula, what_a_reshape_leaves_is_a_number) {
    mc_formulas *table = mc_formulas_new();
    mc_formula height = mc_formula_axis(table, TENSOR, 0), width = mc_formula_axis(table, TENSOR, 1);
    mc_formula all =
        mc_formula_binary(table, MC_MULTIPLY, mc_formula_with_number(table, MC_MULTIPLY, width, 12), height);
    mc_formula others =
        mc_formula_binary(table, MC_MULTIPLY, mc_formula_with_number(table, MC_MULTIPLY, height, 3), width);
    double left;
    cr_assert(mc_formula_is_number(table, mc_formula_binary(table, MC_DIVIDE, all, others), &left));
    cr_assert_eq(left, 4);
    free(table);
}
