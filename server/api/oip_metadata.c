/* Describes a model's inputs and outputs as the Open Inference Protocol does. */
#include "core/json/print.h"
#include "server/api/oip.h"

static json_t *describe_tensor(const char *name, const char *datatype, const mc_shape *shape) {
    _Static_assert(MC_DYNAMIC == -1, "the protocol's mark for a size that varies");
    json_t *sizes = json_pack("[i]", -1);
    for (int axis = 0; axis < shape->rank; axis++)
        mc_json_push(&sizes, json_integer(shape->dims[axis]));
    return json_pack("{sossso}", "name", mc_json_text(name), "datatype", datatype, "shape", sizes);
}

static const char *port_datatype(const mc_port *port) {
    static const char *const names[] = {
        [MC_FLOAT32] = "FP32", [MC_BOOL] = "BOOL",     [MC_INT8] = "INT8",   [MC_UINT8] = "UINT8",
        [MC_INT16] = "INT16",  [MC_UINT16] = "UINT16", [MC_INT32] = "INT32", [MC_UINT32] = "UINT32",
        [MC_INT64] = "INT64",  [MC_UINT64] = "UINT64",
    };
    return port->token_count ? "INT64" : names[port->type];
}

const char *mc_oip_input_datatype(const mc_model_info *info) {
    bool is_direct = mc_encoder_describe(info->encoder)->tensor_is_direct;
    return is_direct ? port_datatype(info->signature->inputs.items) : "FP32";
}

static bool is_string(const mc_feature *feature) {
    return feature->kind == MC_FEATURE_CATEGORY || feature->kind == MC_FEATURE_DATE ||
           feature->kind == MC_FEATURE_TEXT;
}

static json_t *describe_feature(const mc_feature *feature, int64_t window) {
    mc_shape rows = window == 1 ? (mc_shape){0} : MC_SHAPE(window);
    if (is_string(feature) || feature->kind == MC_FEATURE_IMAGE)
        return describe_tensor(feature->name, "BYTES", &rows);
    if (feature->port)
        return describe_tensor(feature->name, port_datatype(feature->port), &feature->port->shape);
    return describe_tensor(feature->name, "FP64",
                           feature->kind == MC_FEATURE_TENSOR ? &MC_SHAPE(MC_DYNAMIC, MC_DYNAMIC) : &rows);
}

json_t *mc_oip_feature_tensors(const mc_model_info *info) {
    const mc_encoder_info *takes = mc_encoder_describe(info->encoder);
    json_t *inputs = json_array();
    for (size_t i = 0; i < takes->feature_count; i++)
        mc_json_push(&inputs, describe_feature(&takes->features[i], takes->window));
    return inputs;
}

/* One tensor where numbers can say everything, and else one for each feature. */
static json_t *describe_inputs(const mc_model_info *info) {
    const mc_encoder_info *takes = mc_encoder_describe(info->encoder);
    bool takes_strings = false;
    for (size_t i = 0; i < takes->feature_count; i++)
        takes_strings |= is_string(&takes->features[i]);
    if (takes->tensor_shape && !takes_strings)
        return json_pack(
            "[o]", describe_tensor(MC_OIP_INPUT_NAME, mc_oip_input_datatype(info), takes->tensor_shape));
    return mc_oip_feature_tensors(info);
}

json_t *mc_oip_output_tensors(const mc_served *served) {
    const mc_model_info *info = served->info;
    json_t *outputs = json_array();
    for (size_t i = 0; i < served->field_names.count; i++) {
        const mc_answer_field *field = &served->fields[i];
        const mc_output_info *output = &info->outputs[field->output];
        mc_shape shape = mc_field_shape(field, output->head, &output->shape, MC_DYNAMIC, MC_DYNAMIC);
        mc_json_push(&outputs, describe_tensor(served->field_names.items[i],
                                               mc_oip_datatype(field->field->type), &shape));
    }
    return outputs;
}

json_t *mc_oip_metadata(const mc_served *served) {
    const mc_model_info *info = served->info;
    return json_pack("{sos[s]sssoso}", "name", mc_json_text(served->name), "versions", info->version,
                     "platform", "mcdrop", "inputs", describe_inputs(info), "outputs",
                     mc_oip_output_tensors(served));
}
