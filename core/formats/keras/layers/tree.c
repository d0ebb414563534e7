#include "core/formats/keras/layers/tree.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/sizes.h"
#include "core/formats/keras/layers/classes.h"

static const mc_keras_class *const families[] = {
    mc_keras_activation_classes, mc_keras_attention_classes, mc_keras_convolution_classes,
    mc_keras_core_classes,       mc_keras_dropout_classes,   mc_keras_image_classes,
    mc_keras_merging_classes,    mc_keras_model_classes,     mc_keras_normalization_classes,
    mc_keras_recurrent_classes,  mc_keras_shaping_classes,   mc_keras_category_classes,
    mc_keras_lookup_classes,     mc_keras_text_classes,
};

/* Layers of Keras itself for which "use another layer" is no advice. */
static const struct {
    const char *names, *message;
} known_refusals[] = {
    {"Lambda", "it holds Python code, which mcdrop never runs. Put built-in layers or keras.ops in its place "
               "(Rescaling for x / 255, Dropout for dropout). The rebuilt model needs no training:\n"
               "    rebuilt.set_weights(model.get_weights())\n"
               "    rebuilt.compile(loss=model.loss)\n"
               "    rebuilt.save(\"model.keras\")"},
    {"Hashing", "mcdrop lacks TensorFlow's hash of strings. Put a StringLookup or an IntegerLookup in its "
                "place, or save the part of the model that follows it and hash in the client"},
    {"FeatureSpace",
     "save it as part of the model: keras.Model(space.get_inputs(), model(space.get_encoded_features()))"},
    {"DenseFeatures",
     "feature columns are not supported; use Keras's preprocessing layers or a FeatureSpace"},
    {"KerasLayer TFSMLayer TorchModuleWrapper JaxLayer FlaxLayer",
     "its network is not in this file. Save the part of the model that follows it, and send that part's "
     "input"},
};

const char *mc_keras_without_package(const char *name) {
    const char *mark = strrchr(name, '>');
    return mark ? mark + 1 : name;
}

const char *mc_keras_builtin_for(const mc_keras_reader *reader, const char *name) {
    const char *builtin = mc_import_builtin_for(reader->import, name);
    return builtin ? builtin : mc_import_builtin_for(reader->import, mc_keras_without_package(name));
}

static const mc_keras_class *find_class(const char *name) {
    for (size_t i = 0; i < MC_COUNT(families); i++)
        for (const mc_keras_class *class = families[i]; class->names; class ++)
            if (mc_keras_among(name, class->names))
                return class;
    return NULL;
}

/* A zip names the module of each class, so a user's own "Attention" is not taken for Keras's. */
bool mc_keras_is_custom(const json_t *entry) {
    if (!json_object_get(entry, "module"))
        return false;
    const char *module = mc_keras_json_text(entry, "module", "");
    char package[32];
    snprintf(package, sizeof package, "%.*s", (int)strcspn(module, "."), module);
    return !mc_keras_among(package, "keras tf_keras tensorflow");
}

/* Keras 3 lists an operation such as x + y among the layers, often under a layer's name. Its config lacks
 * what every layer has. */
static bool is_operation(const mc_keras_layer *layer) {
    if (layer->reader->version < MC_KERAS(3, 0) || json_object_get(layer->config, "trainable"))
        return false;
    /* An .h5 file names no modules, and keras.ops.dot is not supported, though the layer is. */
    return strstr(mc_keras_json_text(layer->entry, "module", ""), ".ops") ||
           mc_keras_is_operation(layer->type) || !strcmp(layer->type, "Dot");
}

static void refuse_class(mc_keras_layer *layer) {
    for (size_t i = 0; i < MC_COUNT(known_refusals); i++)
        if (mc_keras_among(layer->type, known_refusals[i].names)) {
            mc_keras_refuse(layer, "%s", known_refusals[i].message);
            return;
        }
    const char *name = mc_keras_without_package(layer->type);
    if (layer->depth == 0 && !json_object_get(layer->config, "layers"))
        mc_keras_refuse(layer, "a subclassed model keeps its architecture in Python code, not in the file. "
                               "Save it as a functional model, with the shape of one input:\n"
                               "    inputs = keras.Input(shape)\n"
                               "    functional = keras.Model(inputs, model.call(inputs))\n"
                               "    functional.compile(loss=model.loss)\n"
                               "    functional.save(\"model.keras\")");
    else if (json_object_get(layer->entry, "module") && !mc_keras_is_custom(layer->entry))
        mc_keras_refuse(layer,
                        "mcdrop does not support this part of Keras; docs/models.md lists what it does");
    else
        mc_keras_refuse(
            layer,
            "this class is not supported. If it computes just what a built-in layer does, as a dropout "
            "that stays on does, name that layer: {@layer} %.80s=%s",
            name, json_object_get(layer->config, "rate") ? "Dropout" : "BUILTIN");
}

static const mc_keras_class *choose_class(mc_keras_layer *layer) {
    const char *builtin =
        mc_keras_builtin_for(layer->reader, mc_keras_json_text(layer->entry, "registered_name", ""));
    if (!builtin)
        builtin = mc_keras_builtin_for(layer->reader, layer->type);
    layer->custom = builtin != NULL;
    const mc_keras_class *class = NULL;
    if (builtin)
        class = find_class(builtin);
    else if (!mc_keras_is_custom(layer->entry))
        class = is_operation(layer) ? &mc_keras_operation_class : find_class(layer->type);

    if (class && class->translate != mc_keras_translate_operation)
        layer->schema = mc_keras_schema_of(builtin ? builtin : layer->type);
    if (!class && builtin)
        mc_keras_refuse(
            layer,
            "{@layer} names '%.80s', which is not a layer that mcdrop supports; docs/models.md lists them",
            builtin);
    else if (!class)
        refuse_class(layer);
    return class;
}

void mc_keras_check_options(mc_keras_layer *layer, const mc_keras_schema *schema, json_t *config) {
    const char *key;
    json_t *value;
    json_object_foreach(config, key, value) {
        if (!json_is_null(value) && !mc_keras_schema_has_option(schema, key))
            mc_keras_refuse(layer,
                            "mcdrop does not know the option %.40s. If the layer computes just what it would "
                            "without it, say so: {@layer} %.80s=%.80s",
                            key, layer->type, layer->type);
    }
}

/* The dtype of an input is that of its values. Keras 2 keeps it on the first layer, beside the input's shape.
 */
static void read_dtype_policy(mc_keras_layer *layer) {
    const json_t *policy = mc_keras_json_get(layer->config, "dtype");
    const char *name = mc_keras_dtype_name(policy);
    bool quantized = mc_keras_json_get(layer->config, "quantization_config") ||
                     json_object_get(json_object_get(policy, "config"), "mode") ||
                     (name && strstr(name, "_from_"));
    if (quantized) {
        mc_keras_refuse(layer,
                        "quantized weights are not supported; save the model before calling quantize()");
        return;
    }
    if (policy && (mc_keras_is_custom(policy) || !mc_keras_parse_input_dtype(name, &layer->dtype)))
        mc_keras_refuse(layer, "the dtype %.40s is not supported; use a float, integer or bool type",
                        name ? name : "policy");
    if (mc_keras_is_float(layer->dtype) || mc_keras_among("InputLayer", layer->class->names))
        return;
    if (layer->schema->gives_categories) {
        layer->dtype = MC_KERAS_FLOAT32;
        return;
    }
    /* Keras 2 casts only to floats, except in the layers that preprocess. */
    bool preprocesses = mc_keras_among(layer->type, "Rescaling Normalization Resizing CenterCrop RandomCrop");
    if (layer->reader->version >= MC_KERAS(3, 0) || preprocesses)
        mc_keras_refuse(layer, "a layer with the dtype %.40s is not supported; give it a float dtype", name);
    layer->dtype = MC_KERAS_FLOAT32;
}

static mc_keras_layer *new_layer(mc_keras_reader *reader, const mc_keras_layer *parent, json_t *entry,
                                 bool listed) {
    int depth = parent ? parent->depth + 1 : 0;
    if (reader->layer_count == MC_KERAS_MAX_LAYERS || depth > MC_KERAS_MAX_DEPTH)
        mc_graph_fail(reader->graph, MC_TOO_LARGE,
                      "the model has more than %d layers, or nests them more than %d deep",
                      MC_KERAS_MAX_LAYERS, MC_KERAS_MAX_DEPTH);
    if (mc_graph_status(reader->graph) != MC_OK)
        return NULL;
    mc_keras_layer *layer = calloc(1, sizeof *layer);
    if (!layer) {
        mc_graph_fail(reader->graph, MC_NO_MEMORY, "out of memory");
        return NULL;
    }
    *layer = (mc_keras_layer){.reader = reader,
                              .entry = entry,
                              .config = json_object_get(entry, "config"),
                              .type = mc_keras_json_text(entry, "class_name", "no class"),
                              .listed = listed,
                              .depth = depth,
                              .older = reader->newest};
    reader->newest = layer;
    reader->layer_count++;
    layer->name = mc_keras_json_text(entry, "name", mc_keras_json_text(layer->config, "name", layer->type));
    if (depth > 1 && listed)
        snprintf(layer->label, sizeof layer->label, "%.99s/%.99s", parent->label, layer->name);
    else
        snprintf(layer->label, sizeof layer->label, "%s", parent && !listed ? parent->label : layer->name);
    return layer;
}

static void prepare(mc_keras_layer *layer) {
    layer->class = choose_class(layer);
    if (!layer->class)
        return;
    if (layer->schema)
        read_dtype_policy(layer);
    /* `layer` vouches for the options of a user's own class. */
    if (layer->schema && !layer->custom)
        mc_keras_check_options(layer, layer->schema, layer->config);
    if (mc_keras_json_get(layer->config, "data_format"))
        layer->reader->data_format = json_object_get(layer->config, "data_format");
    if (layer->class->prepare)
        layer->class->prepare(layer);
}

mc_keras_layer *mc_keras_add_child(mc_keras_layer *parent, json_t *entry, const char *folder, bool listed) {
    if (!json_is_object(entry)) {
        mc_keras_refuse(parent, "its config does not describe its %s", folder);
        return NULL;
    }
    mc_keras_layer *child = new_layer(parent->reader, parent, entry, listed);
    if (!child)
        return NULL;
    child->folder = folder;
    *(parent->last_child ? &parent->last_child->next_sibling : &parent->first_child) = child;
    parent->last_child = child;
    prepare(child);
    return child->class ? child : NULL;
}

mc_keras_layer *mc_keras_tree_new(mc_keras_reader *reader, json_t *entry) {
    mc_keras_layer *model = new_layer(reader, NULL, entry, false);
    if (model)
        prepare(model);
    return mc_graph_status(reader->graph) == MC_OK ? model : NULL;
}

void mc_keras_tree_free(mc_keras_reader *reader) {
    while (reader->newest) {
        mc_keras_layer *layer = reader->newest;
        reader->newest = layer->older;
        free(layer);
    }
}
