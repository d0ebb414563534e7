/* Describes a model as TensorFlow Serving does. Its JSON has each 64-bit integer as a string. */
#include "core/json/print.h"
#include "server/api/oip.h"
#include "server/api/platform.h"

/* KServe reads the first two keys, and TensorFlow Serving's clients the last. */
json_t *mc_platform_status(const mc_served *served) {
    return json_pack("{so sb s[{ss ss s{ssss}}]}", "name", mc_json_text(served->name), "ready", true,
                     "model_version_status", "version", served->info->version, "state", "AVAILABLE", "status",
                     "error_code", "OK", "error_message", "");
}

static json_t *dtype_of(const char *datatype) {
    if (strcmp(datatype, "FP32") == 0)
        return json_string("DT_FLOAT");
    if (strcmp(datatype, "FP64") == 0)
        return json_string("DT_DOUBLE");
    return json_sprintf("DT_%s", strcmp(datatype, "BYTES") == 0 ? "STRING" : datatype);
}

/* Takes over a list of the Open Inference Protocol's tensors, and gives them by name. */
static json_t *convert_tensors(json_t *tensors) {
    json_t *converted = tensors ? json_object() : NULL;
    for (size_t i = 0; i < json_array_size(tensors); i++) {
        const json_t *tensor = json_array_get(tensors, i), *shape = json_object_get(tensor, "shape");
        const char *name = json_string_value(json_object_get(tensor, "name"));
        json_t *axes = json_array();
        for (size_t axis = 0; axis < json_array_size(shape); axis++) {
            json_int_t size = json_integer_value(json_array_get(shape, axis));
            mc_json_push(
                &axes, json_pack("{soss}", "size", json_sprintf("%" JSON_INTEGER_FORMAT, size), "name", ""));
        }
        json_t *dtype = dtype_of(json_string_value(json_object_get(tensor, "datatype")));
        mc_json_put(&converted, name,
                    json_pack("{so s{sosb} ss}", "dtype", dtype, "tensor_shape", "dim", axes, "unknown_rank",
                              false, "name", name));
    }
    json_decref(tensors);
    return converted;
}

json_t *mc_platform_metadata(const mc_served *served) {
    json_t *signature = json_pack("{sososs}", "inputs", convert_tensors(mc_oip_feature_tensors(served->info)),
                                  "outputs", convert_tensors(mc_oip_output_tensors(served)), "method_name",
                                  "tensorflow/serving/predict");
    return json_pack("{s{sossss} s{s{s{so}}}}", "model_spec", "name", mc_json_text(served->name),
                     "signature_name", "", "version", served->info->version, "metadata", "signature_def",
                     "signature_def", "serving_default", signature);
}
