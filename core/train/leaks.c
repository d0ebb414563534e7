#include "core/train/leaks.h"

#include <math.h>
#include <stdlib.h>

#include "core/base/floats.h"

/* In fewer rows, an honest column may look like this by chance. */
enum { ENOUGH_ROWS = 20 };

bool mc_numbers_the_rows(const float *column, size_t rows, float *scratch) {
    if (rows < ENOUGH_ROWS)
        return false;
    bool rising = true;
    for (size_t row = 0; row < rows; row++) {
        if (column[row] != floorf(column[row]) || (row > 0 && column[row] == column[row - 1]))
            return false;
        rising &= row == 0 || column[row] > column[row - 1];
    }
    if (rising)
        return true;
    memcpy(scratch, column, rows * sizeof *scratch);
    qsort(scratch, rows, sizeof *scratch, mc_floats_compare);
    for (size_t row = 1; row < rows; row++)
        if (scratch[row] == scratch[row - 1])
            return false;
    return scratch[rows - 1] - scratch[0] < 2 * (float)rows;
}

/* One value for each class, and a different one for each. */
static bool codes_the_class(const float *column, const mc_targets *targets, float *codes) {
    for (size_t i = 0; i < targets->size; i++)
        codes[i] = INFINITY; /* not yet seen */
    for (size_t row = 0; row < targets->rows; row++) {
        float *code = &codes[targets->classes[row]];
        if (isnan(column[row]) || (!isinf(*code) && *code != column[row]))
            return false;
        *code = column[row];
    }
    qsort(codes, targets->size, sizeof *codes, mc_floats_compare);
    for (size_t i = 1; i < targets->size && !isinf(codes[i]); i++)
        if (codes[i] == codes[i - 1])
            return false;
    return !isinf(codes[1]) && 2 * targets->size <= targets->rows;
}

static bool equals_a_target(const float *column, const mc_targets *targets) {
    for (size_t output = 0; output < targets->size; output++) {
        size_t row = 0;
        bool varies = false;
        for (; row < targets->rows && column[row] == targets->values[row * targets->size + output]; row++)
            varies |= column[row] != column[0];
        if (row == targets->rows && varies)
            return true;
    }
    return false;
}

bool mc_repeats_the_label(const float *column, const mc_targets *targets, float *scratch) {
    if (targets->rows < ENOUGH_ROWS)
        return false;
    return targets->classes ? codes_the_class(column, targets, scratch) : equals_a_target(column, targets);
}
