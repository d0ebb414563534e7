/* Makes records of a table's columns. */
#include "core/base/index.h"
#include "core/base/sizes.h"
#include "server/api/inputs/private.h"

mc_status mc_inputs_from_records(mc_inputs *inputs, size_t count, mc_raw **fields) {
    size_t width = mc_encoder_describe(inputs->encoder)->feature_count;
    MC_TRY(mc_inputs_from_raw(inputs, count, true));
    *fields = mc_inputs_allocate(inputs, mc_size_mul(count, width), sizeof **fields);
    if (!*fields)
        return MC_NO_MEMORY;
    for (size_t i = 0; i < count; i++)
        inputs->raw[i] = (mc_raw){.kind = MC_RAW_RECORD, .fields = *fields + i * width};
    return MC_OK;
}

/* Whether columns can be told apart only by their order: the model has one feature, or they are numbered. */
static bool go_by_position(const mc_encoder_info *takes, const mc_raw *names, size_t count) {
    size_t required = 0;
    for (size_t i = 0; i < takes->feature_count; i++)
        required += !takes->features[i].optional;
    bool are_numbered = true;
    for (const mc_raw *name = names; name < names + count; name++)
        for (size_t i = 0; i < name->size; i++)
            are_numbered &= name->data[i] >= '0' && name->data[i] <= '9';
    return required == 1 || are_numbered;
}

mc_status mc_inputs_match_columns(mc_inputs *inputs, const mc_raw *names, size_t count, size_t **features) {
    const mc_encoder_info *takes = mc_encoder_describe(inputs->encoder);
    bool *is_taken = mc_inputs_allocate(inputs, takes->feature_count, sizeof *is_taken);
    *features = is_taken ? mc_inputs_allocate(inputs, count, sizeof **features) : NULL;
    if (!*features)
        return MC_NO_MEMORY;
    bool any = false;
    for (size_t i = 0; i < count; i++) {
        size_t feature = (*features)[i] = mc_encoder_find(inputs->encoder, names[i].data, names[i].size);
        if (feature == MC_NOT_FOUND)
            continue;
        if (is_taken[feature])
            return mc_refuse(inputs->problem, MC_PROBLEM_BAD_REQUEST, "the column '%s' is there twice",
                             takes->features[feature].name);
        any = is_taken[feature] = true;
    }
    /* A tensor may have the name of one of its own columns, such as x. */
    bool is_spread_out = takes->feature_count == 1 && count > 1 && takes->tensor_shape &&
                         mc_shape_count(takes->tensor_shape) == count;
    if (is_spread_out || (!any && go_by_position(takes, names, count)))
        *features = NULL;
    return MC_OK;
}
