#include <criterion/criterion.h>

#include "core/base/sizes.h"
#include "core/signature/match.h"

Test(match, nestings_match_as_documented) {
    const mc_shape refused = {.rank = -1};
    const struct {
        mc_shape model, nesting, input;
    } cases[] = {
        {MC_SHAPE(1, 4, 6), MC_SHAPE(4, 6), MC_SHAPE(1, 4, 6)},
        {MC_SHAPE(4, 6, 1), MC_SHAPE(1, 4, 6), MC_SHAPE(4, 6, 1)},
        {MC_SHAPE(4, 6), MC_SHAPE(24), MC_SHAPE(4, 6)},
        {MC_SHAPE(4, 6), MC_SHAPE(1, 24), MC_SHAPE(4, 6)},
        {MC_SHAPE(1), {0}, MC_SHAPE(1)},
        {MC_SHAPE(4, 6), MC_SHAPE(6, 4), refused},
        {MC_SHAPE(24), MC_SHAPE(4, 6), MC_SHAPE(24)},
        {MC_SHAPE(24), MC_SHAPE(2, 24), refused},
        {MC_SHAPE(1, 4, 6), MC_SHAPE(4, 6, 1), MC_SHAPE(1, 4, 6)},
        {MC_SHAPE(3, 4, 6), MC_SHAPE(4, 6, 3), refused},
        {MC_SHAPE(4, 6), MC_SHAPE(2, 4, 6), refused},
        {MC_SHAPE(MC_DYNAMIC), MC_SHAPE(1, 7), MC_SHAPE(7)},
        {MC_SHAPE(MC_DYNAMIC), {0}, refused},
        {MC_SHAPE(MC_DYNAMIC, 1), MC_SHAPE(7), MC_SHAPE(7, 1)},
        {MC_SHAPE(MC_DYNAMIC, 3), MC_SHAPE(1, 3), MC_SHAPE(1, 3)},
        {MC_SHAPE(MC_DYNAMIC, 3), MC_SHAPE(6), MC_SHAPE(2, 3)},
        {MC_SHAPE(MC_DYNAMIC, 3), MC_SHAPE(7), refused},
        {MC_SHAPE(MC_DYNAMIC, 3), MC_SHAPE(1, 6), refused},
        {MC_SHAPE(MC_DYNAMIC, 3), MC_SHAPE(3, 1), refused},
        {MC_SHAPE(MC_DYNAMIC, 3), MC_SHAPE(0, 3), refused},
        {MC_SHAPE(MC_DYNAMIC, MC_DYNAMIC), MC_SHAPE(6), refused},
    };
    for (size_t i = 0; i < MC_COUNT(cases); i++) {
        mc_shape input;
        mc_error error;
        if (mc_tensor_match(&cases[i].nesting, &cases[i].model, 7, &input, &error) == MC_OK)
            cr_expect(mc_shape_equal(&input, &cases[i].input), "case %zu", i);
        else
            cr_expect(cases[i].input.rank == refused.rank && error.status == MC_INVALID, "case %zu", i);
    }
    mc_shape input;
    mc_error error;
    cr_expect_eq(mc_tensor_match(&MC_SHAPE(8), &MC_SHAPE(MC_DYNAMIC), 7, &input, &error), MC_TOO_LARGE);
}
