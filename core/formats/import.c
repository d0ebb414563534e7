#include "core/formats/import.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "core/formats/keras/keras.h"
#include "core/formats/onnx/onnx.h"
#include "core/formats/sniff.h"

/* The text after "KEY=" if `setting` has that key, or NULL. A key may hold '=' itself. */
static const char *value_for(const char *setting, const char *key) {
    const char *equals = strrchr(setting, '=');
    size_t length = key ? strlen(key) : 0;
    return key && equals == setting + length && strncmp(setting, key, length) == 0 ? equals + 1 : NULL;
}

static mc_status check_options(const mc_load_options *options, mc_error *error) {
    for (size_t i = 0; i < options->layer_count; i++) {
        const char *setting = options->layers[i], *equals = strrchr(setting, '=');
        if (!equals || equals == setting || !equals[1])
            return mc_fail(error, MC_INVALID,
                           "--layer takes CUSTOM=BUILTIN, as in MCDropout=Dropout, not '%s'", setting);
    }
    for (size_t i = 0; i < options->dropout_count; i++) {
        const char *setting = options->dropouts[i], *equals = strrchr(setting, '=');
        char *end = NULL;
        float rate = equals ? strtof(equals + 1, &end) : 0;
        if (!equals || equals == setting || *end || !(rate > 0 && rate < 1))
            return mc_fail(
                error, MC_INVALID,
                "--dropout takes NODE=RATE with a rate above 0 and below 1, as in relu_1=0.25, not '%s'",
                setting);
    }
    return MC_OK;
}

mc_status mc_import_init(mc_import *import, const mc_load_options *options, const char *path, mc_buffer file,
                         mc_error *error) {
    *import = (mc_import){.options = options, .path = path, .file = file, .error = error};
    import->graph = mc_graph_new(error);
    import->dropouts_placed = calloc(options->dropout_count + 1, sizeof(bool));
    if (!import->graph || !import->dropouts_placed || file.failed)
        return mc_fail_memory(error);
    mc_import_hash(import, file.data, file.size);
    return check_options(options, error);
}

void mc_layers_free(mc_layer *layers, size_t count) {
    for (size_t i = 0; i < count; i++) {
        free(layers[i].name);
        free(layers[i].type);
    }
    free(layers);
}

void mc_import_free(mc_import *import) {
    mc_buffer_free(&import->file);
    mc_graph_free(import->graph);
    free(import->name);
    mc_names_free(&import->classes);
    mc_names_free(&import->features);
    mc_names_free(&import->targets);
    free(import->training_rows);
    mc_names_free(&import->weight_files);
    mc_layers_free(import->layers, import->layer_count);
    free(import->dropouts_placed);
}

static bool list_layer(mc_import *import, const char *name, const char *type, mc_value output) {
    size_t count = import->layer_count;
    if ((count & (count - 1)) == 0) { /* the capacity is the next power of two */
        mc_layer *layers = reallocarray(import->layers, count ? 2 * count : 1, sizeof *layers);
        if (!layers)
            return false;
        import->layers = layers;
    }
    mc_layer *layer = &import->layers[import->layer_count++];
    *layer = (mc_layer){strndup(name, 256), strndup(type, 256), mc_graph_shape(import->graph, output)};
    return layer->name && layer->type;
}

mc_value mc_import_layer(mc_import *import, const char *name, const char *alias, const char *type,
                         mc_value output) {
    if (mc_graph_status(import->graph) != MC_OK)
        return MC_NO_VALUE;
    if (import->layer_count == MC_MAX_NODES)
        return mc_graph_fail(import->graph, MC_TOO_LARGE, "the model has more than %d layers", MC_MAX_NODES);
    if (!list_layer(import, name, type, output))
        return mc_graph_fail(import->graph, MC_NO_MEMORY, "out of memory");
    bool placed = false;
    for (size_t i = 0; i < import->options->dropout_count; i++) {
        const char *setting = import->options->dropouts[i], *rate = value_for(setting, name);
        if (!rate && !(rate = value_for(setting, alias)))
            continue;
        mc_graph_label(import->graph, name);
        if (placed)
            return mc_graph_fail(import->graph, MC_INVALID, "--dropout names it twice");
        output = mc_graph_dropout(import->graph, output, MC_DROPOUT_PLAIN, strtof(rate, NULL), 0);
        import->dropouts_placed[i] = placed = true;
    }
    return output;
}

const char *mc_import_builtin_for(const mc_import *import, const char *custom) {
    const char *builtin = NULL;
    for (size_t i = 0; i < import->options->layer_count && !builtin; i++)
        builtin = value_for(import->options->layers[i], custom);
    return builtin;
}

void mc_import_hash(mc_import *import, const void *bytes, size_t size) {
    import->hash = XXH3_64bits_withSeed(bytes, size, import->hash);
}

void mc_import_note_untested(mc_import *import, const char *what, const char *version,
                             const char *newest_tested) {
    snprintf(
        import->notice, sizeof import->notice,
        "the file is from %.32s %.32s, and mcdrop was tested up to %.32s. A new version can change what a "
        "layer means, so compare a few deterministic answers with the framework's own",
        what, version, newest_tested);
}

mc_status mc_import_read(mc_import *import) {
    static const struct {
        const char *name;
        mc_status (*read)(mc_import *import);
    } readers[] = {
        [MC_FORMAT_ONNX] = {"ONNX", mc_onnx_read},
        [MC_FORMAT_ZIP] = {"Keras", mc_keras_read_zip},
        [MC_FORMAT_HDF5] = {"Keras", mc_keras_read_hdf5},
    };
    mc_format format;
    MC_TRY(mc_format_sniff(import->file.data, import->file.size, &format, import->error));
    MC_TRY(readers[format].read(import));
    MC_TRY(mc_graph_status(import->graph));
    import->format = readers[format].name;
    mc_buffer_free(&import->file);
    for (size_t i = 0; i < import->options->dropout_count; i++)
        if (!import->dropouts_placed[i])
            return mc_fail(import->error, MC_INVALID,
                           "--dropout %s names no node of this model; `mcdrop inspect` lists them",
                           import->options->dropouts[i]);
    return MC_OK;
}
