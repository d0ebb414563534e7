/* What the kinds of recipe share. */
#include "core/encode/recipe.h"

#include "core/base/sizes.h"
#include "core/json/print.h"

mc_status mc_recipe_add_feature(mc_recipe *recipe, mc_encoder *encoder, const char *usual_name,
                                mc_feature_kind kind, mc_error *error) {
    mc_feature feature = {recipe->feature_name ? recipe->feature_name : usual_name, .kind = kind};
    if (recipe->kind == &mc_recipe_tensor || recipe->kind == &mc_recipe_image)
        feature.port = recipe->port;
    return mc_features_add(&encoder->features, feature, &recipe->feature, error);
}

void *mc_call_scratch(const mc_encoding_call *call, int which, size_t count, size_t item_bytes) {
    mc_buffer *buffer = &call->out->scratch[which];
    buffer->size = 0;
    return mc_buffer_reserve(buffer, mc_size_mul(count, item_bytes));
}

float *mc_call_reserve(const mc_encoding_call *call, size_t count) {
    return (void *)mc_buffer_reserve(&call->out->values, mc_size_mul(count, sizeof(float)));
}

mc_status mc_call_commit(const mc_encoding_call *call, const mc_port *port, const mc_shape *shape) {
    mc_buffer *values = &call->out->values;
    size_t count = mc_shape_count(shape);
    MC_TRY(mc_port_check_values(port, (void *)(values->data + values->size), count, call->error));
    values->size += count * sizeof(float);
    mc_buffer_append(&call->out->shapes, shape, sizeof *shape);
    return call->out->shapes.failed ? mc_fail_memory(call->error) : MC_OK;
}

mc_shape mc_port_shape_with(const mc_port *port, size_t size) {
    mc_shape shape = port->shape;
    for (int axis = 0; axis < shape.rank; axis++)
        if (shape.dims[axis] == MC_DYNAMIC)
            shape.dims[axis] = (int64_t)size;
    return shape;
}

int mc_port_dynamic_axes(const mc_port *port) {
    int count = 0;
    for (int axis = 0; axis < port->shape.rank; axis++)
        count += port->shape.dims[axis] == MC_DYNAMIC;
    return count;
}

json_t *mc_features_json(const mc_features *features) {
    static const char *const kinds[] = {
        [MC_FEATURE_NUMBER] = "number", [MC_FEATURE_CATEGORY] = "category", [MC_FEATURE_DATE] = "date",
        [MC_FEATURE_TENSOR] = "tensor", [MC_FEATURE_TEXT] = "text",         [MC_FEATURE_IMAGE] = "image",
    };
    json_t *list = json_array();
    for (const mc_feature *feature = features->items; feature < features->items + features->count; feature++)
        mc_json_push(&list, json_pack("{sosssb}", "name", mc_json_text(feature->name), "kind",
                                      kinds[feature->kind], "optional", feature->optional));
    return list;
}
