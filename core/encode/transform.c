#include "core/encode/transform.h"

#include <math.h>
#include <stdlib.h>

static mc_status read_parameters(mc_transform *step, json_t *entry, mc_error *error) {
    MC_TRY(mc_entry_check(entry, step->kind->keys, error));
    if (step->kind->read)
        MC_TRY(step->kind->read(step, entry, error));
    if (step->out_width > MC_MAX_ROW_WIDTH)
        return mc_fail(error, MC_TOO_LARGE, "it gives more than %d numbers", MC_MAX_ROW_WIDTH);
    return MC_OK;
}

mc_status mc_transform_read(mc_transform *step, json_t *entry, size_t in_width, mc_error *error) {
    const char *name = json_string_value(json_object_get(entry, "op"));
    if (!name)
        return mc_fail(error, MC_INVALID, "a step must be an object with an \"op\"");
    const mc_transform_kind *kind = mc_transform_kinds;
    while (kind->name && strcmp(kind->name, name) != 0)
        kind++;
    if (!kind->name)
        return mc_fail(error, MC_UNSUPPORTED, "the step \"%.80s\" is unknown to this mcdrop", name);
    step->kind = kind;
    step->in_width = step->out_width = in_width;
    mc_status status = read_parameters(step, entry, error);
    return status == MC_OK ? MC_OK : mc_fail(error, status, "the step %s: %s", name, error->message);
}

void mc_transform_free(mc_transform *step) {
    free(step->lists[0].values);
    free(step->lists[1].values);
    mc_category_codes_free(&step->lookup);
}

static mc_status map_each(const mc_transform *step, double *x, mc_error *error) {
    for (size_t i = 0; i < step->in_width; i++) {
        if (isnan(x[i]))
            continue;
        double result = step->kind->map(step, i, x[i]);
        if (!isfinite(result))
            return mc_fail(error, MC_INVALID, "%.9g is outside the range that its transform, %s, takes", x[i],
                           step->kind->name);
        x[i] = result;
    }
    return MC_OK;
}

static mc_status convert_each(const mc_transform *step, double *x, mc_error *error) {
    for (size_t i = 0; i < step->in_width; i++) {
        mc_scalar value = {.kind = isnan(x[i]) ? MC_SCALAR_MISSING : MC_SCALAR_NUMBER, .number = x[i]};
        MC_TRY(step->kind->convert(step, &value, &x[i], error));
    }
    return MC_OK;
}

mc_status mc_transform_apply(const mc_transform *step, double *x, mc_error *error) {
    if (step->kind->map)
        return map_each(step, x, error);
    if (step->kind->convert)
        return convert_each(step, x, error);
    MC_TRY(step->kind->apply(step, x, x + step->in_width, error));
    memmove(x, x + step->in_width, step->out_width * sizeof *x);
    return MC_OK;
}
