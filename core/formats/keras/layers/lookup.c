/* StringLookup and IntegerLookup. Their indices are: 0 for the mask token, if there is one and the output is
 * indices; then the buckets for unknown values; then the vocabulary. */
#include <math.h>
#include <stdlib.h>

#include "core/formats/keras/base/inputs.h"
#include "core/formats/keras/layers/categories.h"
#include "core/formats/keras/layers/classes.h"
#include "core/formats/keras/layers/tensors.h"
#include "core/formats/keras/layers/vocabulary.h"
#include "core/graph/numbers.h"

enum { OF_STRINGS, OF_INTEGERS };
enum { MAX_UNKNOWN_BUCKETS = 1 << 16, NO_INDEX = -1 };

typedef struct {
    json_t *tokens;  /* the vocabulary, then any mask token */
    json_t *indices; /* one for each */
    int64_t size;    /* of all the indices */
    int64_t first_bucket;
    int64_t
        buckets; /* an unknown integer takes the one of its remainder; with 0, unknown values are refused */
} table;

static void prepare_lookup(mc_keras_layer *layer) {
    mc_keras_forbid(layer, "invert",
                    "save the model without this layer, and name the classes with {@classes}");
    mc_keras_choice(layer, "encoding", (const char *[]){"utf-8", "utf8", NULL});
    int64_t buckets = mc_keras_integer(layer, "num_oov_indices", 1);
    if (buckets < 0 || buckets > MAX_UNKNOWN_BUCKETS)
        mc_keras_refuse(layer, "num_oov_indices must be from 0 to %d", MAX_UNKNOWN_BUCKETS);
    mc_keras_declare_vocabulary(layer, mc_keras_read_output_mode(layer) == MC_KERAS_TF_IDF);
}

/* With several buckets, Keras hashes a string to choose one, and on request an integer too. */
static bool hashes_unknown_values(mc_keras_layer *layer, int64_t buckets) {
    bool by_hash = mc_keras_choice(layer, "oov_method", (const char *[]){"floormod", "farmhash", NULL});
    return buckets > 1 && (by_hash || layer->class->variant == OF_STRINGS);
}

/* A parsed config has only reals, and /model would show 7 as 7.0. Returns nonzero when out of memory. */
static int spell_as_integers(json_t *tokens) {
    int failed = 0;
    for (size_t i = 0; i < json_array_size(tokens); i++) {
        const json_t *token = json_array_get(tokens, i);
        if (json_is_real(token) && fabs(json_real_value(token)) < 0x1p53)
            failed |= json_array_set_new(tokens, i, json_integer((json_int_t)json_real_value(token)));
    }
    return failed;
}

static table read_table(mc_keras_layer *layer) {
    bool of_integers = layer->class->variant == OF_INTEGERS;
    json_t *mask = mc_keras_json_get(layer->config, "mask_token"), *specials = json_array();
    json_t *unknown = mc_keras_json_get(layer->config, "oov_token");
    table found = {.indices = json_array(), .buckets = mc_keras_integer(layer, "num_oov_indices", 1)};
    int failed = 0;
    if (mask && mc_keras_read_output_mode(layer) == MC_KERAS_INT) {
        failed |= json_array_append(specials, mask);
        found.first_bucket = 1;
    }
    for (int64_t i = 0; i < found.buckets; i++)
        failed |= json_array_append(specials, unknown ? unknown : json_null());
    found.size = found.first_bucket + found.buckets;
    found.tokens = mc_keras_vocabulary(layer, specials, of_integers);
    json_decref(specials);
    for (size_t i = 0; i < json_array_size(found.tokens); i++)
        failed |= json_array_append_new(found.indices, json_integer(found.size++));
    if (mask) {
        failed |= json_array_append(found.tokens, mask);
        failed |= json_array_append_new(found.indices, json_integer(found.first_bucket ? 0 : NO_INDEX));
    }
    if (failed || spell_as_integers(found.tokens))
        mc_graph_fail(layer->reader->graph, MC_NO_MEMORY, "out of memory");
    if (hashes_unknown_values(layer, found.buckets))
        found.buckets = 0;
    return found;
}

/* Leaves the lookup to the model's encoder, which has the strings, and integers of up to 2^53. */
static mc_value look_up_in_encoder(mc_keras_call *call, const table *found) {
    mc_keras_layer *layer = call->layer;
    mc_import *import = layer->reader->import;
    mc_keras_tensor raw = call->inputs[0];
    mc_keras_encoded port =
        mc_keras_add_encoded(layer, raw, MC_INT32, mc_keras_raw_shape(layer->reader, raw));
    if (!port.value)
        return MC_NO_VALUE;
    json_t *step =
        json_pack("{s:s, s:O, s:O}", "op", "lookup", "categories", found->tokens, "codes", found->indices);
    int failed = 0;
    if (found->buckets > 0)
        failed |= json_object_set_new(step, "unknown", json_integer(found->first_bucket));
    if (found->buckets > 0 && layer->class->variant == OF_INTEGERS)
        failed |= json_object_set_new(step, "buckets", json_integer(found->buckets));
    json_t *entry = json_pack("{s:s, s:[{s:s, s:[o]}]}", "port", port.name, "columns", "feature",
                              mc_keras_raw_name(layer->reader, raw), "steps", step);
    mc_keras_check(layer, mc_preprocessing_add(&import->preprocessing, entry, import->error));
    return failed ? mc_graph_fail(call->graph, MC_NO_MEMORY, "out of memory") : port.value;
}

static mc_value to_constant(mc_keras_call *call, const json_t *numbers, double shift) {
    size_t count = json_array_size(numbers);
    float *values = calloc(count + 1, sizeof *values);
    if (!values)
        return mc_graph_fail(call->graph, MC_NO_MEMORY, "out of memory");
    for (size_t i = 0; i < count; i++)
        values[i] = (float)(json_number_value(json_array_get(numbers, i)) + shift);
    return mc_graph_adopt(call->graph, MC_SHAPE((int64_t)count), values);
}

/* Compares each integer with every token. Indices are raised, so that 0 can stand for no match. */
static mc_value look_up_in_graph(mc_keras_call *call, mc_value x, const table *found) {
    const float raise = 1 - NO_INDEX;
    mc_graph *graph = call->graph;
    x = mc_keras_cast(graph, x, call->inputs[0].dtype, MC_KERAS_INT64);
    x = mc_graph_require_exact(graph, x, x);
    mc_value matches =
        mc_graph_binary(graph, MC_EQUAL, mc_keras_expand(call, x, -1), to_constant(call, found->tokens, 0));
    mc_value raised = mc_graph_binary(graph, MC_MULTIPLY, matches, to_constant(call, found->indices, raise));
    raised = mc_graph_reduce(graph, raised, MC_REDUCE_MAX, 1U << mc_keras_axis(call, raised, -1), false);
    mc_value indices = mc_keras_with_number(call, MC_SUBTRACT, raised, raise);
    if (found->buckets == 0)
        return mc_graph_require_range(
            graph, indices, raised, 1, INFINITY,
            "it counts the matches of a value in the vocabulary of an IntegerLookup "
            "that takes no unknown values");
    mc_value bucket = mc_graph_modulo(graph, x, mc_graph_scalar(graph, (float)found->buckets));
    return mc_keras_where(call, raised, indices,
                          mc_keras_with_number(call, MC_ADD, bucket, (float)found->first_bucket));
}

static mc_value find_indices(mc_keras_call *call, const table *found) {
    mc_keras_tensor input = call->inputs[0];
    if (call->layer->class->variant == OF_STRINGS)
        return mc_keras_is_raw(input)
                   ? look_up_in_encoder(call, found)
                   : mc_keras_refuse(call->layer, "it must take a string input of the model as it is");
    if (!mc_keras_is_raw(input))
        return look_up_in_graph(call, call->x, found);
    mc_shape shape = mc_keras_raw_shape(call->layer->reader, input);
    if (shape.rank <= 2 && input.dtype != MC_KERAS_STRING)
        return look_up_in_encoder(call, found);
    return look_up_in_graph(call, mc_keras_raw_value(call->layer, input), found);
}

static mc_value lookup(mc_keras_call *call) {
    mc_keras_layer *layer = call->layer;
    table found = read_table(layer);
    mc_value indices = find_indices(call, &found);
    json_decref(found.tokens);
    json_decref(found.indices);
    int64_t depth =
        mc_keras_flag(layer, "pad_to_max_tokens", false) ? mc_keras_size(layer, "max_tokens") : found.size;
    return mc_keras_with_optional(call, MC_MULTIPLY, mc_keras_encode_indices(call, indices, depth),
                                  mc_keras_idf_weights(layer, depth));
}

const mc_keras_class mc_keras_lookup_classes[] = {
    {"StringLookup", prepare_lookup, lookup, .variant = OF_STRINGS},
    {"IntegerLookup", prepare_lookup, lookup, .variant = OF_INTEGERS},
    {0},
};
