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

static json_t *describe_inputs(const mc_model_info *info) {
    const mc_port *port = &info->signature->inputs.items[0];
    return json_pack("[o]",
                     describe_tensor(MC_OIP_INPUT_NAME, port->token_count ? "INT64" : "FP32", &port->shape));
}

json_t *mc_oip_metadata(const mc_served *served) {
    const mc_model_info *info = served->info;
    json_t *outputs = json_array();
    for (size_t i = 0; i < served->field_names.count; i++) {
        const mc_answer_field *field = &served->fields[i];
        const mc_output_info *output = &info->outputs[field->output];
        mc_shape shape = mc_field_shape(field, output->head, &output->shape, MC_DYNAMIC, MC_DYNAMIC);
        mc_json_push(&outputs, describe_tensor(served->field_names.items[i],
                                               mc_oip_datatype(field->field->type), &shape));
    }
    return json_pack("{sos[s]sssoso}", "name", mc_json_text(served->name), "versions", info->version,
                     "platform", "mcdrop", "inputs", describe_inputs(info), "outputs", outputs);
}
