#include "core/formats/onnx/metadata.h"

#include <jansson.h>
#include <string.h>

#include "core/encode/entry.h"

static const char *find_entry(const Onnx__Model *model, const char *key) {
    for (size_t i = 0; i < model->n_metadata_props; i++)
        if (strcmp(model->metadata_props[i]->key, key) == 0)
            return model->metadata_props[i]->value;
    return NULL;
}

static mc_status decode_names(const Onnx__Model *model, const char *key, mc_names *names, mc_error *error) {
    const char *text = find_entry(model, key);
    if (!text)
        return MC_OK;
    json_t *list = json_loads(text, 0, NULL);
    bool strings = json_is_array(list);
    mc_status status = MC_OK;
    for (size_t i = 0; i < json_array_size(list) && strings && status == MC_OK; i++) {
        const json_t *name = json_array_get(list, i);
        strings = json_is_string(name);
        if (strings)
            status = mc_names_add(names, json_string_value(name), json_string_length(name), error);
    }
    json_decref(list);
    return strings ? status
                   : mc_fail(error, MC_INVALID, "the metadata '%s' must be a JSON array of strings", key);
}

static mc_status read_preprocessing(const Onnx__Model *model, mc_import *import) {
    const char *text = find_entry(model, MC_ONNX_PREPROCESSING_KEY);
    if (!text)
        return MC_OK;
    json_t *document = json_loads(text, JSON_REJECT_DUPLICATES, NULL);
    mc_status status = mc_entry_check(document, "inputs|targets", import->error);
    if (status == MC_OK)
        status = mc_preprocessing_read(&import->preprocessing, document, import->error);
    json_decref(document);
    if (status != MC_OK)
        return mc_fail(import->error, status, "the metadata '" MC_ONNX_PREPROCESSING_KEY "': %s",
                       import->error->message);
    return MC_OK;
}

mc_status mc_onnx_read_metadata(const Onnx__Model *model, mc_import *import) {
    mc_error *error = import->error;
    const char *format = find_entry(model, MC_ONNX_FORMAT_KEY);
    if (format && strcmp(format, MC_ONNX_FORMAT_1) != 0 && strcmp(format, MC_ONNX_FORMAT_2) != 0)
        return mc_fail(
            error, MC_UNSUPPORTED,
            "the model's metadata has format '%s', and this mcdrop reads formats up to " MC_ONNX_FORMAT_2
            "; upgrade mcdrop",
            format);
    const char *task = find_entry(model, MC_ONNX_TASK_KEY);
    if (task && (import->task = mc_task_from_name(task)) == MC_TASK_UNKNOWN)
        return mc_fail(error, MC_INVALID,
                       "the metadata '" MC_ONNX_TASK_KEY
                       "' is '%s', not classification, multilabel or regression",
                       task);
    const char *name = find_entry(model, MC_ONNX_NAME_KEY);
    if (name && name[0] && !(import->name = strdup(name)))
        return mc_fail_memory(error);
    const char *training_rows = find_entry(model, MC_ONNX_TRAINING_ROWS_KEY);
    if (training_rows && !(import->training_rows = strdup(training_rows)))
        return mc_fail_memory(error);
    const char *detector = find_entry(model, MC_ONNX_DETECTOR_KEY);
    if (detector && !(import->detector = strdup(detector)))
        return mc_fail_memory(error);
    MC_TRY(read_preprocessing(model, import));
    MC_TRY(decode_names(model, MC_ONNX_TARGETS_KEY, &import->targets, error));
    MC_TRY(decode_names(model, MC_ONNX_CLASSES_KEY, &import->classes, error));
    return decode_names(model, MC_ONNX_FEATURES_KEY, &import->features, error);
}

mc_status mc_onnx_encode_names(const mc_names *names, char **text, mc_error *error) {
    json_t *list = json_array();
    if (!list)
        return mc_fail_memory(error);
    size_t added = 0;
    while (added < names->count && json_array_append_new(list, json_string(names->items[added])) == 0)
        added++;
    *text = added == names->count ? json_dumps(list, JSON_COMPACT) : NULL;
    json_decref(list);
    if (added < names->count)
        return mc_fail(error, MC_INVALID, "the name '%s' is not UTF-8; save the data as UTF-8",
                       names->items[added]);
    return *text ? MC_OK : mc_fail_memory(error);
}
