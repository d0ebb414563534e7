/* The recipe for a text: its token ids, with their mask and types, or its bag of words. */
#include <stdlib.h>

#include "core/base/index.h"
#include "core/base/sizes.h"
#include "core/encode/recipe.h"
#include "core/encode/token_spans.h"

/* ---- Binding */

static const char *const mask_names[] = {"attention_mask", "input_mask", "mask", NULL};
static const char *const type_names[] = {"token_type_ids", "segment_ids", NULL};

static const mc_port *port_named(const mc_ports *ports, const char *const *names) {
    for (; *names; names++)
        if (mc_ports_find(ports, *names) < ports->count)
            return &ports->items[mc_ports_find(ports, *names)];
    return NULL;
}

const mc_port *mc_text_port(const mc_ports *ports) {
    const mc_port *found = port_named(ports, (const char *[]){"input_ids", NULL});
    if (found)
        return found;
    for (const mc_port *port = ports->items; port < ports->items + ports->count; port++) {
        if (!port->token_count || port == port_named(ports, type_names))
            continue;
        if (found)
            return NULL;
        found = port;
    }
    return found;
}

static mc_status read_entry(mc_text_recipe *text, json_t *entry, mc_error *error) {
    enum { PRE, POST, UNSTATED };
    int mode = MC_TEXT_IDS, padding = UNSTATED, truncating = UNSTATED;
    double value = 0;
    MC_TRY(
        mc_entry_check(entry, "tokenizer|mode|length|padding|truncating|value|mask_port|type_port", error));
    MC_TRY(mc_entry_choice(entry, "mode", "ids|binary|count|freq|tfidf", &mode, error));
    MC_TRY(mc_entry_size(entry, "length", MC_MAX_TEXT_BYTES, &text->max_tokens, error));
    MC_TRY(mc_entry_choice(entry, "padding", "pre|post", &padding, error));
    MC_TRY(mc_entry_choice(entry, "truncating", "pre|post", &truncating, error));
    MC_TRY(mc_entry_number(entry, "value", &value, error));
    if (value <= -MC_MAX_TOKEN_IDS || value >= MC_MAX_TOKEN_IDS)
        return mc_fail(error, MC_INVALID, "\"value\" is too large for a token's id");
    text->mode = (mc_text_mode)mode;
    text->padding = (mc_sequence_padding){0, padding == POST, truncating == POST, (float)value};
    text->is_padding_stated = padding != UNSTATED;
    text->always_truncate = truncating != UNSTATED;
    return MC_OK;
}

/* `tokenizer` comes before the entry's file, and that before the model's own. */
static mc_status load_tokenizer(mc_text_recipe *text, const json_t *entry,
                                const mc_encoder_settings *settings, mc_error *error) {
    mc_tokenizer_files files = {.tokenizer_json = settings->tokenizer};
    if (text->tokenizer && !files.tokenizer_json.data)
        return MC_OK;
    if (text->tokenizer && mc_tokenizer_kind_of(text->tokenizer) == MC_TOKENIZER_KERAS_LAYER)
        return mc_fail(error, MC_INVALID,
                       "the model has its own TextVectorization, so leave out {@tokenizer}");
    mc_tokenizer_free(text->tokenizer);
    text->tokenizer = NULL;
    if (files.tokenizer_json.data)
        return mc_tokenizer_load(&files, &text->tokenizer, error);
    const char *name = NULL;
    MC_TRY(mc_entry_text(entry, "tokenizer", &name, error));
    if (!name || !settings->folder)
        return mc_fail(error, MC_INVALID,
                       "a text needs a \"tokenizer\" in the model's folder, or {@tokenizer}");
    mc_buffer file = {0};
    mc_status status = mc_folder_read(settings->folder, name, MC_MAX_TOKENIZER_BYTES, &file, error);
    files.tokenizer_json = (mc_utf8){file.data, file.size};
    if (status == MC_OK)
        status = mc_tokenizer_load(&files, &text->tokenizer, error);
    mc_buffer_free(&file);
    return status;
}

/* Finds the port of the mask or the types: the stated one, or else one with a usual name, if any. */
static mc_status find_companion(const mc_recipe *recipe, const mc_ports *ports, const char *stated,
                                const char *const *usual, const mc_port **port, mc_error *error) {
    bool is_hugging_face = mc_tokenizer_kind_of(recipe->text.tokenizer) == MC_TOKENIZER_HUGGING_FACE;
    if (stated)
        *port = port_named(ports, (const char *[]){stated, NULL});
    else if (is_hugging_face)
        *port = port_named(ports, usual);
    if (stated && !*port)
        return mc_fail(error, MC_INVALID, "the network has no input named '%.200s'", stated);
    if (*port && !mc_shape_equal(&(*port)->shape, &recipe->port->shape))
        return mc_fail(error, MC_INVALID, "'%s' has another shape than the ids", (*port)->name);
    return MC_OK;
}

static mc_status fit_bag(const mc_recipe *recipe, mc_error *error) {
    const mc_text_recipe *text = &recipe->text;
    const mc_shape *shape = &recipe->port->shape;
    size_t words = mc_tokenizer_id_count(text->tokenizer);
    if (mc_tokenizer_kind_of(text->tokenizer) == MC_TOKENIZER_HUGGING_FACE || text->mask || text->types)
        return mc_fail(error, MC_INVALID, "a bag of words needs a Keras tokenizer, and has no mask or types");
    if (mc_shape_is_dynamic(shape) || mc_shape_count(shape) != words)
        return mc_fail(error, MC_INVALID, "the tokenizer's bag has %zu words, but it has the shape %s", words,
                       mc_shape_format(shape).text);
    return MC_OK;
}

/* Decides the most tokens, and the length to pad to. */
static mc_status fit_ids(mc_recipe *recipe, size_t max_positions, mc_error *error) {
    mc_text_recipe *text = &recipe->text;
    const mc_port *port = recipe->port;
    mc_tokenizer_kind kind = mc_tokenizer_kind_of(text->tokenizer);
    size_t size = mc_shape_count(&port->shape);
    int dynamic_axes = mc_port_dynamic_axes(port);
    if (dynamic_axes > 1 || (dynamic_axes && size > 1) || (!dynamic_axes && text->max_tokens > size))
        return mc_fail(error, MC_INVALID, "its shape, %s, is not that of the text's token ids",
                       mc_shape_format(&port->shape).text);
    if (kind == MC_TOKENIZER_KERAS && !recipe->entry && !port->token_count &&
        size == mc_tokenizer_id_count(text->tokenizer))
        return mc_fail(
            error, MC_INVALID,
            "it looks like a bag of words, from texts_to_matrix; give its \"mode\" in a model folder");
    if (!dynamic_axes && !text->max_tokens)
        text->max_tokens = size;
    text->padding.length = dynamic_axes ? 0 : size;
    if (dynamic_axes && (kind == MC_TOKENIZER_KERAS || text->is_padding_stated))
        text->padding.length = text->max_tokens;
    if (kind == MC_TOKENIZER_HUGGING_FACE && !text->max_tokens)
        text->max_tokens = max_positions;
    if (kind != MC_TOKENIZER_KERAS && !text->is_padding_stated)
        text->padding.pad_post = true;
    if (kind == MC_TOKENIZER_HUGGING_FACE && text->padding.length && !text->mask && !text->is_padding_stated)
        return mc_fail(
            error, MC_INVALID,
            "it has a fixed length and no attention mask, so padding would change the answers. "
            "Export it with a dynamic length, or state \"padding\" and \"value\" in a model folder");
    return MC_OK;
}

static mc_status bind(mc_recipe *recipe, mc_encoder *encoder, const mc_encoder_settings *settings,
                      mc_error *error) {
    mc_text_recipe *text = &recipe->text;
    const mc_ports *ports = &encoder->signature->inputs;
    json_t *entry = mc_entry_get(recipe->entry, "text");
    const char *mask = text->mask_name, *types = text->type_name;
    if (entry)
        MC_TRY(read_entry(text, entry, error));
    MC_TRY(mc_entry_text(entry, "mask_port", &mask, error));
    MC_TRY(mc_entry_text(entry, "type_port", &types, error));
    MC_TRY(load_tokenizer(text, entry, settings, error));
    MC_TRY(find_companion(recipe, ports, mask, mask_names, &text->mask, error));
    MC_TRY(find_companion(recipe, ports, types, type_names, &text->types, error));
    MC_TRY(text->mode == MC_TEXT_IDS ? fit_ids(recipe, settings->max_positions, error)
                                     : fit_bag(recipe, error));
    MC_TRY(mc_recipe_add_feature(recipe, encoder, "text", MC_FEATURE_TEXT, error));
    text->pair_feature = MC_NOT_FOUND;
    if (mc_tokenizer_kind_of(text->tokenizer) != MC_TOKENIZER_HUGGING_FACE ||
        mc_features_find(&encoder->features, "text_pair", strlen("text_pair")) != MC_NOT_FOUND)
        return MC_OK;
    return mc_features_add(&encoder->features, (mc_feature){"text_pair", MC_FEATURE_TEXT, .optional = true},
                           &text->pair_feature, error);
}

/* ---- Encoding */

static size_t token_limit(const mc_text_recipe *text, const mc_encoding_call *call) {
    if (text->padding.length)
        return text->max_tokens;
    return mc_size_min(text->max_tokens ? text->max_tokens : SIZE_MAX, call->options->max_steps);
}

static mc_status probe(const mc_recipe *recipe, const mc_encoding_call *call, size_t input_size,
                       mc_encode_cost *cost) {
    /* A normalizer or n-grams can make a few tokens of a byte, and a template adds some. */
    enum { TOKENS_A_BYTE = 4, SPECIAL_TOKENS = 16, WORKING_BYTES_A_BYTE = 96 };
    const mc_text_recipe *text = &recipe->text;
    size_t bytes = mc_size_min(input_size, 2 * (size_t)MC_MAX_TEXT_BYTES), length = text->padding.length;
    if (text->mode != MC_TEXT_IDS)
        length = mc_shape_count(&recipe->port->shape);
    else if (!length)
        length = mc_size_min(token_limit(text, call), TOKENS_A_BYTE * bytes + SPECIAL_TOKENS);
    *cost = (mc_encode_cost){length * (1U + (text->mask != NULL) + (text->types != NULL)),
                             WORKING_BYTES_A_BYTE * bytes, 1 + 0.1 * (double)bytes};
    return MC_OK;
}

/* Keras takes a text in a list of one. A table's cell is a text even if it looks like a number. */
static mc_status read_text(mc_raw value, mc_buffer *spare, mc_utf8 *text, mc_error *error) {
    if (value.kind != MC_RAW_JSON && value.kind != MC_RAW_FILE && (value.data || value.kind == MC_RAW_TEXT)) {
        *text = (mc_utf8){value.size ? value.data : "", value.size};
        return MC_OK;
    }
    char mark = mc_raw_mark(&value);
    if (mark != '"' && mark != '[')
        return mc_fail(error, MC_INVALID, "expected a text, but found %s", mc_raw_name(&value));
    mc_json json = mc_raw_open(&value, error);
    bool more = false;
    if (mark == '[')
        MC_TRY(mc_json_next(&json, ']', 0, &more));
    MC_TRY(mc_json_string(&json, spare, &text->data, &text->size));
    if (mark == '[')
        MC_TRY(mc_json_next(&json, ']', 1, &more));
    if (more)
        return mc_fail(error, MC_INVALID, "expected a text, but found a list; send a batch as \"inputs\"");
    return mc_json_close(&json);
}

static mc_status write_bag(const mc_recipe *recipe, const mc_encoding *encoding,
                           const mc_encoding_call *call) {
    float *bag = mc_call_reserve(call, mc_shape_count(&recipe->port->shape));
    if (!bag)
        return mc_fail_memory(call->error);
    mc_tokenizer_bag_of_words(recipe->text.tokenizer, encoding, recipe->text.mode, bag);
    return mc_call_commit(call, recipe->port, &recipe->port->shape);
}

static mc_status write_port(const mc_recipe *recipe, const mc_port *port, const mc_placed_tokens *placed,
                            const mc_encoding_call *call) {
    const mc_text_recipe *text = &recipe->text;
    float *values = mc_call_reserve(call, placed->length);
    if (!values)
        return mc_fail_memory(call->error);
    if (port == recipe->port) {
        mc_placed_ids(placed, text->padding.value, values);
    } else {
        memset(values, 0, placed->length * sizeof *values);
        for (size_t i = 0; i < placed->count; i++)
            values[placed->first + i] = port == text->mask ? 1 : (float)placed->tokens[i].type_id;
    }
    mc_shape shape = mc_port_shape_with(port, placed->length);
    return mc_call_commit(call, port, &shape);
}

static mc_status write_ids(const mc_recipe *recipe, const mc_encoding *encoding, const mc_utf8 texts[2],
                           const mc_encoding_call *call) {
    const mc_text_recipe *text = &recipe->text;
    size_t limit = token_limit(text, call);
    if (encoding->full_count > limit && !call->options->truncate && !text->always_truncate)
        return mc_call_fail_shape(call,
                                  "the text has %zu tokens, and the limit is %zu; shorten it, or pass "
                                  "truncate=true to have it cut",
                                  encoding->full_count, limit);
    call->out->truncated |= encoding->full_count > limit;
    mc_sequence_padding padding = text->padding;
    if (!padding.length) /* at its own length; a text without a word is one step of padding */
        padding.length = mc_size_max(mc_size_min(encoding->count, limit), 1);
    mc_placed_tokens placed = mc_encoding_place(encoding, &padding, limit);
    const mc_port *ports[] = {recipe->port, text->mask, text->types};
    for (size_t i = 0; i < MC_COUNT(ports); i++)
        if (ports[i])
            MC_TRY(write_port(recipe, ports[i], &placed, call));
    return call->options->tokens ? mc_token_spans_write(&placed, texts, call->out, call->error) : MC_OK;
}

static mc_status encode_text(const mc_recipe *recipe, const mc_encoding_call *call) {
    const mc_text_recipe *text = &recipe->text;
    const mc_raw *value = &call->fields[recipe->feature];
    if (mc_raw_is_tensor(value) && !text->mask && !text->types)
        return mc_tensor_encode(recipe->port, value, call);
    mc_utf8 texts[2] = {{0}, {0}};
    MC_TRY(read_text(*value, &call->out->scratch[MC_SCRATCH_STRING], &texts[0], call->error));
    const mc_raw *pair = text->pair_feature == MC_NOT_FOUND ? NULL : &call->fields[text->pair_feature];
    if (pair && pair->kind != MC_RAW_ABSENT && pair->kind != MC_RAW_NULL && mc_raw_mark(pair) != 'n')
        MC_TRY(mc_feature_blame(
            "text_pair", read_text(*pair, &call->out->scratch[MC_SCRATCH_BYTES], &texts[1], call->error),
            call->error));
    /* pad_sequences may cut at the front, so it needs every token. */
    bool cuts_itself =
        text->mode == MC_TEXT_IDS && mc_tokenizer_kind_of(text->tokenizer) != MC_TOKENIZER_KERAS;
    mc_encoding encoding;
    MC_TRY(mc_tokenizer_encode(text->tokenizer, texts[0], texts[1], cuts_itself ? token_limit(text, call) : 0,
                               &encoding, call->error));
    mc_status status = text->mode == MC_TEXT_IDS ? write_ids(recipe, &encoding, texts, call)
                                                 : write_bag(recipe, &encoding, call);
    mc_encoding_free(&encoding);
    return status;
}

static mc_status encode(const mc_recipe *recipe, const mc_encoding_call *call) {
    return mc_feature_blame(call->encoder->features.items[recipe->feature].name, encode_text(recipe, call),
                            call->error);
}

static bool describe(const mc_recipe *recipe, json_t *features) {
    const mc_text_recipe *text = &recipe->text;
    json_t *limit = text->max_tokens ? json_integer((json_int_t)text->max_tokens) : json_null();
    return mc_feature_set(features, recipe->feature, "max_tokens", limit) &&
           mc_feature_set(features, recipe->feature, "pair",
                          json_boolean(text->pair_feature != MC_NOT_FOUND));
}

const mc_recipe_kind mc_recipe_text = {bind, probe, encode, describe};
