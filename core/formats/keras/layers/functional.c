/* Runs a functional model. Its config lists layers, each with its calls (`inbound_nodes`), whose arguments
 * refer to earlier outputs as [layer, call, output]:
 *
 *   Keras 2   [[name, 0, 0, {keywords}], ...], a reference for each tensor of the first argument
 *   Keras 3   {"args": [...], "kwargs": {...}}, with references under "keras_history" */
#include <stdlib.h>
#include <string.h>

#include "core/formats/keras/base/version.h"
#include "core/formats/keras/layers/classes.h"

typedef struct {
    mc_keras_layer *model;
    /* By layer name: {"outputs": [the outputs of each call so far], "calls": how many there will be,
     * "counts_from_one" if references to it do, and the "dtype" that they record}. */
    json_t *layers;
    bool waiting; /* a reference led to a call that has not been made yet */
} scope;

static bool is_keras3(const scope *in) {
    return in->model->reader->version >= MC_KERAS(3, 0);
}

bool mc_keras_is_reference(json_t *value) {
    return json_array_size(value) >= 3 && json_is_string(json_array_get(value, 0)) &&
           json_is_real(json_array_get(value, 1));
}

static json_t *calls_of(const mc_keras_layer *layer) {
    return json_object_get(layer->entry, "inbound_nodes");
}

static json_t *target_of(const scope *in, const json_t *reference) {
    return json_object_get(in->layers, json_string_value(json_array_get(reference, 0)));
}

/* A nested model counts its own construction as call 0, and so its real calls from 1. But Keras 2 does not
 * for a Sequential that was built late, which only a reference to call 0 gives away. */
static void note_first_calls(scope *in, json_t *value) {
    if (mc_keras_is_reference(value) && json_real_value(json_array_get(value, 1)) == 0)
        json_object_del(target_of(in, value), "counts_from_one");
    for (size_t i = 0; i < json_array_size(value); i++)
        note_first_calls(in, json_array_get(value, i));
    for (void *member = json_object_iter(value); member; member = json_object_iter_next(value, member))
        note_first_calls(in, json_object_iter_value(member));
}

static json_t *look_up(scope *in, const json_t *reference) {
    const char *name = json_string_value(json_array_get(reference, 0));
    if (!strcmp(name, "_CONSTANT_VALUE"))
        return mc_keras_pack(mc_keras_unpack(in->model, json_array_get(reference, 2)));
    const json_t *target = target_of(in, reference);
    int64_t call = mc_keras_to_integer(in->model, json_array_get(reference, 1), "a reference to a call");
    int64_t output = mc_keras_to_integer(in->model, json_array_get(reference, 2), "a reference to an output");
    if (json_integer_value(json_object_get(target, "calls")) <= 1)
        call = 0;
    else if (json_object_get(target, "counts_from_one"))
        call--;
    const json_t *outputs = json_array_get(json_object_get(target, "outputs"), (size_t)call);
    json_t *tensor = json_array_get(outputs, (size_t)output);
    if (!target || (outputs && !tensor))
        mc_keras_refuse(in->model, "it refers to an output of '%.80s' that does not exist", name);
    in->waiting |= !tensor;
    return tensor ? json_incref(tensor) : json_null();
}

/* A copy of `value` with tensors in place of references. */
static json_t *resolve(scope *in, json_t *value) {
    if (!mc_keras_spend(in->model->reader, 1))
        return NULL;
    json_t *history = json_object_get(json_object_get(value, "config"), "keras_history");
    if (mc_keras_is_reference(value) || mc_keras_is_reference(history))
        return look_up(in, mc_keras_is_reference(value) ? value : history);
    if (!json_is_array(value) && !json_is_object(value))
        return json_incref(value);
    json_t *copy = json_is_array(value) ? json_array() : json_object();
    int failed = !copy;
    for (size_t i = 0; i < json_array_size(value); i++)
        failed |= json_array_append_new(copy, resolve(in, json_array_get(value, i)));
    for (void *member = json_object_iter(value); member; member = json_object_iter_next(value, member))
        failed |= json_object_set_new(copy, json_object_iter_key(member),
                                      resolve(in, json_object_iter_value(member)));
    if (failed)
        mc_graph_fail(in->model->reader->graph, MC_NO_MEMORY, "out of memory");
    return copy;
}

/* Keras 2 repeats the keywords in each reference of the first argument. */
static json_t *find_keywords(json_t *node) {
    while (node && !mc_keras_is_reference(node))
        node = json_is_array(node) ? json_array_get(node, 0) : json_object_iter_value(json_object_iter(node));
    return json_array_get(node, 3);
}

/* Keras 2 puts a single tensor in a list too. */
static json_t *first_argument(json_t *node) {
    bool is_single = json_array_size(node) == 1 && mc_keras_is_reference(json_array_get(node, 0));
    return is_single ? json_array_get(node, 0) : node;
}

static void record(scope *in, const mc_keras_layer *layer, json_t *outputs) {
    if (json_array_append_new(json_object_get(json_object_get(in->layers, layer->name), "outputs"),
                              outputs) != 0)
        mc_graph_fail(layer->reader->graph, MC_NO_MEMORY, "out of memory");
}

/* Makes the layer's next call, if it has one whose arguments are ready. */
static bool advance(scope *in, mc_keras_layer *layer) {
    size_t done = json_array_size(json_object_get(json_object_get(in->layers, layer->name), "outputs"));
    json_t *node = json_array_get(calls_of(layer), done);
    if (!mc_keras_spend(layer->reader, 1) || !node)
        return false;
    in->waiting = false;
    json_t *positional = json_object_get(node, "args");
    json_t *arguments =
        positional ? resolve(in, positional) : json_pack("[o]", resolve(in, first_argument(node)));
    json_t *keywords = resolve(in, positional ? json_object_get(node, "kwargs") : find_keywords(node));
    bool ready = !in->waiting;
    if (ready)
        record(in, layer, mc_keras_run(layer, arguments, keywords));
    json_decref(arguments);
    json_decref(keywords);
    return ready;
}

json_t *mc_keras_references(mc_keras_layer *model, const char *key) {
    json_t *references = mc_keras_json_flatten(json_object_get(model->config, key), mc_keras_is_reference);
    if (!references)
        mc_graph_fail(model->reader->graph, MC_NO_MEMORY, "out of memory");
    mc_keras_spend(model->reader, json_array_size(references));
    return references;
}

static const char *layer_name(const json_t *reference) {
    return json_string_value(json_array_get(reference, 0));
}

/* Puts the tensors of a dict in the order of the model's inputs, and leaves out those that it has no use for.
 * The keys are those of the model's own dict, or else the names of its inputs. A dict that lacks one stays in
 * sorted order, as any does in Keras 3.4 to 3.6. */
static void match_dict_to_inputs(mc_keras_call *call, const json_t *inputs) {
    json_t *declared = json_object_get(call->layer->config, "input_layers");
    size_t count = json_array_size(inputs);
    bool is_flat = json_object_size(call->first) == call->input_count &&
                   (!json_is_object(declared) || json_object_size(declared) == count);
    if (!is_flat || count > call->input_count)
        return;
    if (mc_keras_since(call->layer, MC_KERAS(3, 4)) && !mc_keras_since(call->layer, MC_KERAS(3, 7)))
        return;
    const char **given = mc_keras_json_sorted_keys(call->first), **own = mc_keras_json_sorted_keys(declared);
    mc_keras_tensor matched[MC_KERAS_MAX_INPUTS];
    size_t found = 0;
    for (size_t i = 0; given && own && i < count && mc_keras_spend(call->layer->reader, call->input_count);
         i++) {
        const char *key = json_is_object(declared) ? own[i] : layer_name(json_array_get(inputs, i));
        for (size_t j = 0; j < call->input_count; j++)
            if (!strcmp(given[j], key))
                matched[found++] = call->inputs[j];
    }
    if (!given || !own) {
        mc_graph_fail(call->graph, MC_NO_MEMORY, "out of memory");
    } else if (found == count) {
        memcpy(call->inputs, matched, count * sizeof *matched);
        call->input_count = count;
    }
    free(given);
    free(own);
}

static void feed_inputs(scope *in, mc_keras_call *call) {
    json_t *inputs = mc_keras_references(in->model, "input_layers");
    if (json_is_object(call->first))
        match_dict_to_inputs(call, inputs);
    if (json_array_size(inputs) != call->input_count)
        mc_keras_refuse(in->model, "it takes %zu inputs, but is given %zu", json_array_size(inputs),
                        call->input_count);
    for (size_t i = 0; i < call->input_count && i < json_array_size(inputs); i++) {
        const char *name = layer_name(json_array_get(inputs, i));
        for (mc_keras_layer *layer = in->model->first_child; layer && mc_keras_spend(layer->reader, 1);
             layer = layer->next_sibling)
            if (!strcmp(layer->name, name))
                record(in, layer, json_pack("[o]", mc_keras_pack(mc_keras_apply(layer, call->inputs[i]))));
    }
    json_decref(inputs);
}

/* Keras 3 counts from one only among a model's outputs, and only for a functional model. */
static void mark_counting_from_one(scope *in) {
    for (mc_keras_layer *layer = in->model->first_child; layer; layer = layer->next_sibling)
        if (layer->class->translate == mc_keras_translate_functional ||
            (!is_keras3(in) && mc_keras_among("Sequential", layer->class->names)))
            json_object_set(json_object_get(in->layers, layer->name), "counts_from_one", json_true());
    note_first_calls(in, json_object_get(in->model->config, "output_layers"));
    for (mc_keras_layer *layer = in->model->first_child; layer && !is_keras3(in); layer = layer->next_sibling)
        note_first_calls(in, calls_of(layer));
}

static void open_scope(scope *in) {
    for (mc_keras_layer *layer = in->model->first_child; layer && mc_keras_spend(layer->reader, 10);
         layer = layer->next_sibling) {
        if (json_object_get(in->layers, layer->name))
            mc_keras_refuse(in->model, "two of its layers are named '%.80s'", layer->name);
        json_t *state =
            json_pack("{s:[], s:I}", "outputs", "calls", (json_int_t)json_array_size(calls_of(layer)));
        if (json_object_set_new(in->layers, layer->name, state) != 0)
            mc_graph_fail(layer->reader->graph, MC_NO_MEMORY, "out of memory");
    }
}

static void note_dtypes_in(scope *in, json_t *value) {
    if (!mc_keras_spend(in->model->reader, 1))
        return;
    json_t *history = json_object_get(value, "keras_history");
    if (mc_keras_is_reference(history))
        json_object_set(target_of(in, history), "dtype", json_object_get(value, "dtype"));
    for (size_t i = 0; i < json_array_size(value); i++)
        note_dtypes_in(in, json_array_get(value, i));
    for (void *member = json_object_iter(value); member; member = json_object_iter_next(value, member))
        note_dtypes_in(in, json_object_iter_value(member));
}

/* Keras 3 records the dtype of a tensor where it is used. */
static void note_dtypes(scope *in) {
    for (mc_keras_layer *layer = in->model->first_child; layer; layer = layer->next_sibling)
        note_dtypes_in(in, calls_of(layer));
    for (mc_keras_layer *layer = in->model->first_child; layer; layer = layer->next_sibling)
        layer->result_dtype = mc_keras_json_text(json_object_get(in->layers, layer->name), "dtype", NULL);
}

mc_value mc_keras_translate_functional(mc_keras_call *call) {
    scope in = {.model = call->layer, .layers = json_object()};
    open_scope(&in);
    if (!is_keras3(&in))
        mark_counting_from_one(&in);
    else
        note_dtypes(&in);
    feed_inputs(&in, call);
    /* The list is in order of depth, but a later call of a shared layer has to wait for another round. */
    for (bool progress = true; progress;) {
        progress = false;
        for (mc_keras_layer *layer = in.model->first_child; layer; layer = layer->next_sibling)
            while (advance(&in, layer))
                progress = true;
    }
    if (is_keras3(&in))
        mark_counting_from_one(&in);

    in.waiting = false;
    json_t *references = mc_keras_references(in.model, "output_layers"), *outputs = resolve(&in, references);
    if (in.waiting || json_array_size(outputs) == 0)
        mc_keras_refuse(in.model, "its output does not follow from its input");
    json_decref(references);
    json_decref(in.layers);
    return mc_keras_forward_outputs(call, outputs);
}
