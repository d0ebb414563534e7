#include "core/train/leaks.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/data/lookup.h"

/* In fewer rows, an honest column may look like this by chance. */
enum { ENOUGH_ROWS = 20 };

typedef struct {
    const float *values;
    size_t stride, rows;
} column;

static float value_at(const column *input, size_t row) {
    return input->values[row * input->stride];
}

static int compare_floats(const void *left, const void *right) {
    float a = *(const float *)left, b = *(const float *)right;
    return (a > b) - (a < b);
}

/* Different whole numbers that rise, or that fill half their range in any order. `scratch` is [rows]. */
static bool numbers_the_rows(const column *input, float *scratch) {
    bool rising = true;
    for (size_t row = 0; row < input->rows; row++) {
        scratch[row] = value_at(input, row);
        if (scratch[row] != floorf(scratch[row]) || (row > 0 && scratch[row] == scratch[row - 1]))
            return false;
        rising &= row == 0 || scratch[row] > scratch[row - 1];
    }
    if (rising)
        return true;
    qsort(scratch, input->rows, sizeof *scratch, compare_floats);
    for (size_t row = 1; row < input->rows; row++)
        if (scratch[row] == scratch[row - 1])
            return false;
    return scratch[input->rows - 1] - scratch[0] < 2 * (float)input->rows;
}

/* One value for each class, and a different one for each. `scratch` is [classes]. */
static bool codes_the_class(const column *input, const mc_targets *targets, float *scratch) {
    for (size_t i = 0; i < targets->size; i++)
        scratch[i] = INFINITY; /* not yet seen */
    for (size_t row = 0; row < input->rows; row++) {
        float *code = &scratch[targets->classes[row]];
        if (!isinf(*code) && *code != value_at(input, row))
            return false;
        *code = value_at(input, row);
    }
    qsort(scratch, targets->size, sizeof *scratch, compare_floats);
    for (size_t i = 1; i < targets->size && !isinf(scratch[i]); i++)
        if (scratch[i] == scratch[i - 1])
            return false;
    return !isinf(scratch[1]) && 2 * targets->size <= input->rows;
}

static bool equals_a_target(const column *input, const mc_targets *targets) {
    for (size_t output = 0; output < targets->size; output++) {
        size_t row = 0;
        bool varies = false;
        for (; row < input->rows && value_at(input, row) == targets->values[row * targets->size + output];
             row++)
            varies |= value_at(input, row) != value_at(input, 0);
        if (row == input->rows && varies)
            return true;
    }
    return false;
}

/* What is wrong with the column's values, or NULL. */
static const char *find_leak(const column *input, const mc_targets *targets, bool alone, float *scratch) {
    if (input->rows < ENOUGH_ROWS)
        return NULL;
    if (targets->classes ? codes_the_class(input, targets, scratch) : equals_a_target(input, targets))
        return "repeats the label in every row";
    return !alone && numbers_the_rows(input, scratch) ? "looks like a row number or an id" : NULL;
}

typedef struct {
    mc_lookup kept, labels;
    float *scratch;
} workspace;

static mc_status check_columns(const mc_rows *rows, const mc_reader_info *file, const mc_targets *targets,
                               size_t keep_count, const workspace *work, mc_error *error) {
    size_t width = mc_shape_count(&file->shape), kept = 0;
    for (size_t i = 0; file->shape.rank == 1 && i < width; i++) {
        char number[24];
        snprintf(number, sizeof number, "%zu", i + 1);
        const char *name = file->features.count ? file->features.items[i] : number;
        if (mc_lookup_find(&work->kept, name) != MC_NOT_FOUND) {
            kept++;
            continue;
        }
        column input = {(const float *)rows->inputs.values.data + i, width, rows->inputs.count};
        const char *leak = find_leak(&input, targets, width == 1, work->scratch);
        if (file->features.count && mc_lookup_find(&work->labels, name) != MC_NOT_FOUND)
            leak = "has the name of the labels";
        if (leak)
            return mc_fail(
                error, MC_INVALID,
                "%s: the input column \"%.60s\" %s, so the model would fail on new rows. Leave it out "
                "with --ignore, or give it to --keep if it is a feature",
                file->path, name, leak);
    }
    if (kept < keep_count)
        return mc_fail(error, MC_INVALID, "%s: --keep names a column that is not among the inputs",
                       file->path);
    return MC_OK;
}

mc_status mc_check_leaks(const mc_rows *rows, const mc_reader_info *file, const mc_names *label_columns,
                         const mc_targets *targets, const mc_names *keep, mc_error *error) {
    workspace work = {.scratch = calloc(rows->inputs.count + targets->size, sizeof *work.scratch)};
    mc_status status = work.scratch ? mc_lookup_init(&work.kept, keep, error) : mc_fail_memory(error);
    if (status == MC_OK)
        status = mc_lookup_init(&work.labels, label_columns, error);
    if (status == MC_OK)
        status = check_columns(rows, file, targets, keep->count, &work, error);
    mc_lookup_free(&work.kept);
    mc_lookup_free(&work.labels);
    free(work.scratch);
    return status;
}
