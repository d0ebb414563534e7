#include "core/model/inputs.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/file.h"
#include "core/encode/build.h"
#include "core/json/guard.h"
#include "core/model/classes.h"
#include "core/model/positions.h"

/* A setting that is not given adds nothing to the hash. */
static void hash_setting(mc_import *import, const char *name, const char *value) {
    if (!value)
        return;
    mc_import_hash(import, name, strlen(name));
    mc_import_hash(import, value, strlen(value));
}

/* The order of the keys and the layout of the text don't count. */
static mc_status hash_list(mc_import *import, const char *key) {
    const json_t *list = json_object_get(import->spec->preprocessing, key);
    if (json_array_size(list) == 0)
        return MC_OK;
    char *text = json_dumps(list, JSON_COMPACT | JSON_SORT_KEYS | JSON_REAL_PRECISION(17));
    if (!text)
        return mc_fail_memory(import->error);
    hash_setting(import, key, text);
    free(text);
    return MC_OK;
}

static mc_status apply_spec(mc_import *import) {
    const mc_model_spec *spec = import->spec;
    hash_setting(import, "pixels", spec->pixels);
    hash_setting(import, "resize", spec->resize);
    MC_TRY(hash_list(import, "inputs"));
    MC_TRY(hash_list(import, "targets"));
    if (spec->takes_levels)
        MC_TRY(mc_preprocessing_add_pixels(&import->preprocessing, NULL, import->error));
    MC_TRY(mc_preprocessing_read(&import->preprocessing, spec->preprocessing, import->error));
    if (!spec->features)
        return MC_OK;
    mc_names_free(&import->features);
    import->features = (mc_names){0};
    MC_TRY(mc_names_read(spec->features, spec->encoding, "feature", &import->features, import->error));
    for (size_t i = 0; i < import->features.count; i++)
        hash_setting(import, "feature", import->features.items[i]);
    return MC_OK;
}

mc_status mc_inputs_apply_spec(mc_import *import) {
    mc_json_guard_begin();
    return mc_json_guard_end(apply_spec(import), import->error);
}

static mc_status make_encoder(mc_model *model, mc_import *import, mc_buffer *tokenizer) {
    const mc_model_spec *spec = import->spec;
    const mc_ports *ports = &model->info.signature->inputs;
    if (spec->tokenizer) {
        MC_TRY(mc_file_read(spec->tokenizer, MC_MAX_TOKENIZER_BYTES, tokenizer, import->error));
        mc_import_hash(import, tokenizer->data, tokenizer->size);
    }
    bool names_fit =
        !mc_ports_are_dynamic(ports) && import->features.count == mc_shape_count(&ports->items->shape);
    mc_encoder_settings settings = {
        .features = spec->features ? &import->features : NULL,
        .own_features = names_fit ? &import->features : NULL,
        .pixels = spec->pixels,
        .resize = spec->resize,
        .tokenizer = {tokenizer->data, tokenizer->size},
        .folder = spec->folder,
        .channels_first = import->channels_first,
    };
    MC_TRY(mc_positions_limit(import->graph, &settings.max_positions, import->error));
    MC_TRY(mc_encoder_new(&import->preprocessing, model->info.signature, &settings, &model->encoder,
                          import->error));
    model->info.encoder = model->encoder;
    /* The files that the preprocessing named. */
    if (spec->folder && spec->folder->hash)
        mc_import_hash(import, &spec->folder->hash, sizeof spec->folder->hash);
    return MC_OK;
}

mc_status mc_inputs_make_encoder(mc_model *model, mc_import *import) {
    mc_buffer tokenizer = {0};
    mc_json_guard_begin();
    mc_status status = mc_json_guard_end(make_encoder(model, import, &tokenizer), import->error);
    mc_buffer_free(&tokenizer);
    return status;
}
