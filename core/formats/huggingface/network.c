/* A text is [1, tokens] at its own length, so there is no padding and no attention mask. Hidden states are
 * [1, steps, width]. A module's name is its path in PyTorch, and names its weights too. */
#include "core/formats/huggingface/network.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "core/base/sizes.h"
#include "core/lowerings/attention.h"
#include "core/lowerings/norms.h"

typedef struct {
    mc_import *import;
    mc_graph *graph;
    const mc_hf_config *config;
    mc_safetensors *weights;
    char scope[64];   /* the path of the enclosing module, with its dot */
    char module[128]; /* the one being built */
} builder;

static void enter(builder *own, const char *name) {
    snprintf(own->module, sizeof own->module, "%s%s", own->scope, name);
    mc_graph_label(own->graph, own->module);
}

static mc_value leave(builder *own, const char *type, mc_value output) {
    return mc_import_layer(own->import, own->module, NULL, type, output);
}

typedef struct {
    char text[160];
} weight_name;

static weight_name name_of(const builder *own, const char *parameter) {
    weight_name name;
    snprintf(name.text, sizeof name.text, "%s.%s", own->module, parameter);
    return name;
}

/* A parameter of the module, with the shape that PyTorch gives it. A `kernel` gets its first axis last. */
static mc_value read_parameter(builder *own, const char *parameter, mc_shape shape, bool kernel) {
    if (mc_graph_status(own->graph) != MC_OK)
        return MC_NO_VALUE;
    float *values;
    mc_error error;
    if (mc_safetensors_take(own->weights, name_of(own, parameter).text, &shape, kernel, &values, &error) !=
        MC_OK) {
        mc_graph_label(own->graph, "");
        return mc_graph_fail(own->graph, error.status, "%s", error.message);
    }
    if (kernel) {
        int64_t outputs = shape.dims[0];
        shape = mc_shape_without(&shape, 0);
        shape.dims[shape.rank++] = outputs;
    }
    return mc_graph_adopt(own->graph, shape, values);
}

static mc_value add(const builder *own, mc_value a, mc_value b) {
    return mc_graph_binary(own->graph, MC_ADD, a, b);
}

static int64_t width_of(const builder *own, mc_value x) {
    mc_shape shape = mc_graph_shape(own->graph, x);
    return shape.rank ? shape.dims[shape.rank - 1] : 0;
}

static mc_value linear(builder *own, const char *name, mc_value x, int64_t outputs, bool has_bias) {
    enter(own, name);
    x = mc_graph_matmul(own->graph, x,
                        read_parameter(own, "weight", MC_SHAPE(outputs, width_of(own, x)), true));
    if (has_bias)
        x = add(own, x, read_parameter(own, "bias", MC_SHAPE(outputs), false));
    return leave(own, "Linear", x);
}

static mc_value layer_norm(builder *own, const char *name, mc_value x) {
    enter(own, name);
    /* Checkpoints that came from TensorFlow keep its names. */
    bool older = mc_safetensors_has(own->weights, name_of(own, "gamma").text);
    mc_shape shape = MC_SHAPE(width_of(own, x));
    mc_value scale = read_parameter(own, older ? "gamma" : "weight", shape, false);
    mc_value offset = read_parameter(own, older ? "beta" : "bias", shape, false);
    x = mc_graph_layer_norm(own->graph, x, -1, own->config->epsilon);
    return leave(own, "LayerNorm", mc_graph_scale_and_offset(own->graph, x, scale, offset));
}

/* `name` is NULL where the architecture has none. */
static mc_value dropout(builder *own, const char *name, mc_value x, float rate) {
    if (!name)
        return x;
    enter(own, name);
    return leave(own, "Dropout", mc_graph_dropout(own->graph, x, MC_DROPOUT_PLAIN, rate, 0));
}

/* ---- Embeddings */

static mc_value embedding(builder *own, const char *name, int64_t entries, mc_value ids) {
    enter(own, name);
    mc_value table =
        read_parameter(own, "weight", MC_SHAPE(entries, own->config->text.embedding_width), false);
    return mc_graph_gather(own->graph, table, ids, 0);
}

static mc_value with_number(const builder *own, mc_binary_kind kind, mc_value x, int64_t number) {
    return mc_graph_binary(own->graph, kind, x, mc_graph_scalar(own->graph, (float)number));
}

/* A token's position is the padding's id plus the number of tokens up to it, and padding itself is not
 * counted. An id of -1, which no token has, makes that 0, 1, 2 and so on. */
static mc_value positions_of(const builder *own, mc_value ids) {
    int64_t padding_id =
        own->config->architecture->positions_after_padding ? own->config->text.padding_id : -1;
    mc_value counts = with_number(own, MC_EQUAL, with_number(own, MC_EQUAL, ids, padding_id), 0);
    mc_value totals = mc_graph_cumulative_sum(own->graph, counts, 1);
    return with_number(own, MC_ADD, mc_graph_binary(own->graph, MC_MULTIPLY, totals, counts), padding_id);
}

static mc_value add_token_input(const builder *own, const char *name) {
    return mc_graph_add_input(own->graph, name, MC_INT64, MC_SHAPE(1, MC_DYNAMIC),
                              (const char *[]){NULL, "tokens"});
}

static mc_value embed_text(builder *own, bool takes_types) {
    const mc_hf_config *config = own->config;
    mc_value ids = add_token_input(own, MC_HF_IDS);
    mc_value types = takes_types ? add_token_input(own, MC_HF_TYPES) : mc_graph_scalar(own->graph, 0);
    mc_value x =
        leave(own, "Embedding", embedding(own, "embeddings.word_embeddings", config->text.vocabulary, ids));
    if (config->text.types)
        x = add(own, x, embedding(own, "embeddings.token_type_embeddings", config->text.types, types));
    enter(own, "embeddings.position_ids");
    mc_value positions = positions_of(own, ids);
    x = add(own, x, embedding(own, "embeddings.position_embeddings", config->text.positions, positions));
    x = dropout(own, "embeddings.dropout", layer_norm(own, "embeddings.LayerNorm", x), config->hidden_rate);
    if (config->text.embedding_width != config->width)
        x = linear(own, "embeddings_project", x, config->width, true);
    return x;
}

/* A class token, then a step for each patch. */
static mc_value embed_image(builder *own) {
    mc_graph *graph = own->graph;
    const int64_t *size = own->config->image.size, *patch = own->config->image.patch;
    int64_t channels = own->config->image.channels, width = own->config->width;
    int64_t patches = (size[0] / patch[0]) * (size[1] / patch[1]);
    mc_value x =
        mc_graph_add_input(graph, MC_HF_PIXELS, MC_FLOAT32, MC_SHAPE(1, channels, size[0], size[1]), NULL);

    enter(own, "embeddings.patch_embeddings.projection");
    mc_value kernel = read_parameter(own, "weight", MC_SHAPE(width, channels, patch[0], patch[1]), true);
    x = mc_graph_conv(graph, mc_graph_transpose(graph, x, (int[]){0, 2, 3, 1}),
                      mc_graph_transpose(graph, kernel, (int[]){1, 2, 0, 3}),
                      (mc_window){.stride = {patch[0], patch[1]}, .dilation = {1, 1}}, 1);
    x = add(own, x, read_parameter(own, "bias", MC_SHAPE(width), false));
    x = leave(own, "Conv2d", mc_graph_reshape(graph, x, MC_SHAPE(1, patches, width)));

    enter(own, "embeddings");
    mc_value steps[] = {read_parameter(own, "cls_token", MC_SHAPE(1, 1, width), false), x};
    x = mc_graph_concat(graph, steps, 2, 1);
    x = add(own, x, read_parameter(own, "position_embeddings", MC_SHAPE(1, patches + 1, width), false));
    return dropout(own, "embeddings.dropout", x, own->config->hidden_rate);
}

/* ---- The encoder */

static mc_value project_into_heads(builder *own, const char *name, mc_value x) {
    const mc_hf_config *config = own->config;
    x = linear(own, name, x, config->heads * config->head_size, config->projections_have_bias);
    return mc_graph_split_heads(own->graph, x, config->heads);
}

static mc_value attend(builder *own, const mc_hf_layer_names *names, mc_value x) {
    const mc_hf_config *config = own->config;
    mc_value queries = project_into_heads(own, names->query, x);
    mc_value keys = project_into_heads(own, names->key, x);
    mc_value values = project_into_heads(own, names->value, x);
    enter(own, "attention");
    mc_value scores = mc_graph_attention_scores(own->graph, queries, keys);
    mc_attention options = {.scale = 1 / sqrtf((float)config->head_size)};
    mc_value weights = mc_graph_attention_weights(own->graph, scores, &options);
    weights = dropout(own, names->attention_dropout, weights, config->attention_rate);
    enter(own, "attention");
    x = mc_graph_merge_heads(own->graph, mc_graph_matmul(own->graph, weights, values));
    x = linear(own, names->attention_output, x, config->width, true);
    return dropout(own, names->attention_output_dropout, x, config->hidden_rate);
}

static mc_value feed_forward(builder *own, const mc_hf_layer_names *names, mc_value x) {
    const mc_hf_config *config = own->config;
    x = mc_graph_activation(own->graph, linear(own, names->inner, x, config->inner_width, true),
                            config->activation);
    x = linear(own, names->output, x, config->width, true);
    return dropout(own, names->output_dropout, x, config->hidden_rate);
}

static mc_value encoder_layer(builder *own, const mc_hf_layer_names *names, mc_value x) {
    if (own->config->architecture->norms_first) {
        x = add(own, attend(own, names, layer_norm(own, names->attention_norm, x)), x);
        return add(own, feed_forward(own, names, layer_norm(own, names->output_norm, x)), x);
    }
    x = layer_norm(own, names->attention_norm, add(own, attend(own, names, x), x));
    return layer_norm(own, names->output_norm, add(own, feed_forward(own, names, x), x));
}

static void scope_layer(builder *own, const mc_hf_layer_names *names, int number) {
    snprintf(own->scope, sizeof own->scope, "%s.%s.%d.", own->config->architecture->body, names->layer,
             number);
}

static void scope_body(builder *own) {
    snprintf(own->scope, sizeof own->scope, "%s.", own->config->architecture->body);
}

static const mc_hf_layer_names *choose_names(builder *own) {
    const mc_hf_architecture *architecture = own->config->architecture;
    if (!architecture->newer_names)
        return architecture->names;
    scope_layer(own, architecture->newer_names, 0);
    enter(own, architecture->newer_names->query);
    bool newer = mc_safetensors_has(own->weights, name_of(own, "weight").text);
    return newer ? architecture->newer_names : architecture->names;
}

static mc_value encode(builder *own, mc_value x) {
    const mc_hf_layer_names *names = choose_names(own);
    for (int number = 0; number < own->config->layers && x; number++) {
        scope_layer(own, names, number);
        x = encoder_layer(own, names, x);
    }
    scope_body(own);
    return own->config->architecture->norms_first ? layer_norm(own, "layernorm", x) : x;
}

/* ---- Heads */

static mc_value classify(builder *own, mc_value x) {
    const mc_hf_config *config = own->config;
    own->scope[0] = '\0';
    if (config->tags_tokens)
        return linear(own, "classifier", dropout(own, "dropout", x, config->head_rate), config->labels, true);
    const mc_hf_head *head = config->architecture->head;
    x = mc_graph_reshape(own->graph, mc_graph_slice(own->graph, x, 1, 0, 1, 1), MC_SHAPE(1, config->width));
    x = dropout(own, head->first_dropout, x, config->head_rate);
    if (head->dense) {
        x = linear(own, head->dense, x, config->width, true);
        x = mc_graph_activation(own->graph, x, (mc_activation){.kind = head->activation});
    }
    return linear(own, head->classifier, dropout(own, head->dropout, x, config->head_rate), config->labels,
                  true);
}

/* Weights that the class has no place for mean that another class was trained, unless they are buffers or are
 * left over from pre-training. */
static mc_status check_unread(const builder *own) {
    static const char *const harmless[] = {".position_ids", ".token_type_ids",  ".mask_token",
                                           ".pooler.",      "cls.predictions.", "cls.seq_relationship.",
                                           "lm_head.",      "vocab_",           "discriminator_predictions."};
    const char *name;
    json_t *entry;
    json_object_foreach(own->weights->unread, name, entry) {
        bool known = false;
        for (size_t i = 0; i < MC_COUNT(harmless); i++)
            known |= strstr(name, harmless[i]) != NULL;
        if (!known)
            return mc_fail(
                own->import->error, MC_UNSUPPORTED,
                "the weight %.200s has no place in the model that config.json describes. If the model "
                "has layers of your own: " MC_HF_ONNX_ADVICE,
                name);
    }
    return MC_OK;
}

mc_status mc_hf_build_network(mc_import *import, const mc_hf_config *config, mc_safetensors *weights,
                              bool takes_types) {
    builder own = {.import = import, .graph = import->graph, .config = config, .weights = weights};
    scope_body(&own);
    mc_value x = config->architecture->takes_images ? embed_image(&own) : embed_text(&own, takes_types);
    mc_graph_add_output(own.graph, "logits", classify(&own, encode(&own, x)));
    MC_TRY(mc_graph_status(own.graph));
    return check_unread(&own);
}
