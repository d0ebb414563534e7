/* From a folder to a graph, and what to say when a folder is not usable. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/formats/huggingface/huggingface.h"
#include "core/formats/huggingface/json_file.h"
#include "core/formats/huggingface/network.h"
#include "core/formats/huggingface/processors.h"
#include "core/formats/sniff.h"

#define CONFIG_FILE "config.json"
#define RESAVE_COMMAND                                                                                       \
    "python -c \"import sys, transformers as t; folder = sys.argv[1]; "                                      \
    "name = t.AutoConfig.from_pretrained(folder).architectures[0]; "                                         \
    "getattr(t, name).from_pretrained(folder).save_pretrained(folder)\""

static mc_status refuse_without_config(mc_folder *folder, mc_error *error) {
    if (mc_folder_has(folder, "adapter_config.json"))
        return mc_fail(
            error, MC_UNSUPPORTED,
            "this is a PEFT adapter, which lacks its base model's weights. Save the whole model with "
            "model.merge_and_unload().save_pretrained(FOLDER)");
    if (mc_folder_has(folder, "snapshots"))
        return mc_fail(
            error, MC_INVALID,
            "this is a model's place in Hugging Face's cache; give one of the folders in %s/snapshots",
            folder->path);
    if (mc_folder_has(folder, "saved_model.pb"))
        return mc_fail(error, MC_UNSUPPORTED,
                       "this is a TensorFlow SavedModel; load it with Keras 2 (tf.keras.models.load_model), "
                       "then " MC_ADVICE_SAVE_KERAS);
    return mc_fail(error, MC_INVALID,
                   "this folder has no mcdrop.json, and no " CONFIG_FILE
                   " from Hugging Face; name the model's file, or serve each model in it with {@models}");
}

static mc_status check_weights_exist(mc_folder *folder, mc_error *error) {
    if (mc_folder_has(folder, MC_SAFETENSORS_FILE) || mc_folder_has(folder, MC_SAFETENSORS_INDEX))
        return MC_OK;
    if (mc_folder_has(folder, "pytorch_model.bin") || mc_folder_has(folder, "pytorch_model.bin.index.json"))
        return mc_fail(
            error, MC_UNSUPPORTED,
            "the weights are in pytorch_model.bin, a pickle, which can't be read without running code "
            "from it. Save them as safetensors:\n\n    %s %s",
            RESAVE_COMMAND, folder->path);
    return mc_fail(error, MC_INVALID,
                   "the folder has no " MC_SAFETENSORS_FILE
                   ". Write it with save_pretrained, from PyTorch; or if "
                   "the weights are an .onnx file, give that with {@tokenizer}");
}

/* A snapshot in the cache, models--OWNER--NAME/snapshots/REVISION, is known by its NAME. */
static mc_status name_snapshot(mc_import *import, mc_folder *folder) {
    const char *start = strstr(folder->real, "/models--");
    const char *end = start ? strchr(start + 1, '/') : NULL;
    if (!end || strncmp(end, "/snapshots/", strlen("/snapshots/")) != 0)
        return MC_OK;
    for (const char *dashes; (dashes = strstr(start, "--")) && dashes < end;)
        start = dashes + 2;
    import->name = start < end ? strndup(start, (size_t)(end - start)) : NULL;
    return import->name || start == end ? MC_OK : mc_fail_memory(import->error);
}

static mc_status read_config(mc_import *import, mc_folder *folder, mc_hf_config *config) {
    if (!mc_folder_has(folder, CONFIG_FILE))
        return refuse_without_config(folder, import->error);
    json_t *document;
    MC_TRY(mc_hf_read_json(folder, CONFIG_FILE, &document, import->error));
    mc_status status = mc_hf_config_read(document, import, config);
    json_decref(document);
    return status;
}

static mc_status read_folder(mc_import *import, mc_folder *folder) {
    mc_hf_config config;
    MC_TRY(read_config(import, folder, &config));
    MC_TRY(check_weights_exist(folder, import->error));
    MC_TRY(name_snapshot(import, folder));
    bool takes_types = false;
    if (config.architecture->takes_images)
        MC_TRY(mc_hf_add_image_processor(import, folder, &config));
    else
        MC_TRY(mc_hf_add_tokenizer(import, folder, &config, &takes_types));
    mc_safetensors weights;
    mc_status status = mc_safetensors_open(&weights, folder, import->error);
    if (status == MC_OK)
        status = mc_hf_build_network(import, &config, &weights, takes_types);
    mc_safetensors_close(&weights);
    return status;
}

mc_status mc_huggingface_read(mc_import *import) {
    mc_folder folder;
    mc_status status = mc_folder_open(&folder, import->path, import->error);
    if (status == MC_OK)
        status = read_folder(import, &folder);
    mc_import_hash(import, &folder.hash, sizeof folder.hash);
    mc_folder_close(&folder);
    return status;
}

/* OWNER/NAME or NAME, where a file's extension is unlikely. */
static bool looks_like_hub_name(const char *path) {
    static const char allowed[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_./";
    const char *dot = strrchr(path, '.');
    return path[0] && !strchr("./-", path[0]) && !path[strspn(path, allowed)] &&
           strchr(path, '/') == strrchr(path, '/') && (!dot || (dot[1] >= '0' && dot[1] <= '9'));
}

void mc_huggingface_advise(const char *path, mc_error *error) {
    const char *name = basename(path);
    if (access(path, F_OK) != 0 && errno == ENOENT) {
        if (looks_like_hub_name(path))
            mc_error_set(error, error->status,
                         "%s. mcdrop downloads nothing; if that is a name on the Hugging Face hub, run "
                         "`hf download %s --local-dir %s` and give that folder",
                         error->message, path, name);
    } else if (strcmp(name, "pytorch_model.bin") == 0) {
        mc_error_set(error, error->status,
                     "%s. If it is a Hugging Face model, give its folder, after saving the weights as "
                     "safetensors:\n\n    %s FOLDER",
                     error->message, RESAVE_COMMAND);
    } else if (strcmp(name, CONFIG_FILE) == 0 || strstr(name, ".safetensors")) {
        mc_error_set(error, error->status, "%s. If it is a Hugging Face model, give its folder",
                     error->message);
    }
}
