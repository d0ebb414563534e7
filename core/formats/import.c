#include "core/formats/import.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "core/base/sizes.h"
#include "core/ops/op.h"

mc_status mc_import_init(mc_import *import, const mc_model_spec *spec, const char *path, mc_buffer file,
                         mc_error *error) {
    *import = (mc_import){.spec = spec, .path = path, .file = file, .error = error};
    import->graph = mc_graph_new(error);
    import->dropouts_used = calloc(spec->dropouts.count + 1, sizeof(bool));
    if (!import->graph || !import->dropouts_used || file.failed)
        return mc_fail_memory(error);
    mc_import_hash(import, file.data, file.size);
    return mc_spec_check(spec, error);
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
    mc_preprocessing_free(&import->preprocessing);
    mc_names_free(&import->targets);
    free(import->training_rows);
    free(import->detector);
    mc_names_free(&import->weight_files);
    mc_layers_free(import->layers, import->layer_count);
    free(import->dropouts_used);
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

static bool has_own_site(const mc_graph *graph, const char *name) {
    for (const mc_node *node = graph->nodes + 1; node < graph->nodes + graph->count; node++)
        if (node->op == &mc_op_dropout && !node->dropout.is_added && strcmp(node->label, name) == 0)
            return true;
    return false;
}

/* A layer's own sites get their rates later, with the patterns. */
static mc_value add_site(mc_import *import, const char *name, const char *alias, mc_value output) {
    mc_graph *graph = import->graph;
    const mc_names *entries = &import->spec->dropouts;
    size_t by_name = mc_assignments_find(entries, name);
    size_t by_alias =
        alias && strcmp(alias, name) != 0 ? mc_assignments_find(entries, alias) : entries->count;
    if (by_name < entries->count && has_own_site(graph, name))
        by_name = entries->count;
    size_t index = mc_size_min(by_name, by_alias);
    if (index == entries->count)
        return output;
    mc_graph_label(graph, name);
    if (by_name < entries->count && by_alias < entries->count)
        return mc_graph_fail(graph, MC_INVALID, "{@dropout} names it twice");
    float rate = strtof(mc_assignment_split(entries->items[index]).value, NULL);
    if (rate == 0)
        return mc_graph_fail(graph, MC_INVALID, "{@dropout} %s turns nothing off: this is no dropout site",
                             entries->items[index]);
    import->dropouts_used[index] = true;
    mc_value site = mc_graph_dropout(graph, output, MC_DROPOUT_PLAIN, rate, 0);
    if (site)
        graph->nodes[site].dropout.is_added = true;
    return site;
}

mc_value mc_import_layer(mc_import *import, const char *name, const char *alias, const char *type,
                         mc_value output) {
    if (mc_graph_status(import->graph) != MC_OK)
        return MC_NO_VALUE;
    if (import->layer_count == MC_MAX_NODES)
        return mc_graph_fail(import->graph, MC_TOO_LARGE, "the model has more than %d layers", MC_MAX_NODES);
    if (!list_layer(import, name, type, output))
        return mc_graph_fail(import->graph, MC_NO_MEMORY, "out of memory");
    return add_site(import, name, alias, output);
}

const char *mc_import_builtin_for(const mc_import *import, const char *custom) {
    return custom ? mc_assignments_get(&import->spec->layers, custom) : NULL;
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
