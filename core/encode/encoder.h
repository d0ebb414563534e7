/* Turns a raw input (a tensor, a record, a window of records, a text or an image) into one tensor for each
 * input port. Every model has an encoder, mc_model_info.encoder. It never changes, so any number of threads
 * may use it. */
#pragma once

#include <jansson.h>

#include "core/base/buffer.h"
#include "core/encode/origin.h"
#include "core/encode/raw.h"
#include "core/signature/signature.h"

typedef struct mc_encoder mc_encoder;

typedef enum {
    MC_FEATURE_NUMBER,
    MC_FEATURE_CATEGORY,
    MC_FEATURE_DATE,
    MC_FEATURE_TENSOR,
    MC_FEATURE_TEXT,
    MC_FEATURE_IMAGE, /* a file, or a tensor as the network takes it */
} mc_feature_kind;

/* A key of a record, and a column of a table. */
typedef struct {
    const char *name;
    mc_feature_kind kind;
    bool optional;       /* it may be absent, as "text_pair" may */
    const mc_port *port; /* that takes it as a tensor, with no transform; else NULL */
} mc_feature;

typedef struct {
    const mc_feature *features;
    size_t feature_count; /* at least 1: a port without preprocessing is a feature of its own name */
    /* What a bare tensor must match, or NULL if the model takes none. With column transforms its last axis
     * is the features, in their order and in the user's units. */
    const mc_shape *tensor_shape;
    /* A bare tensor goes to the only port as it is, so a caller may skip the encoder for it. */
    bool tensor_is_direct;
    /* The rows of a window: 1 for a plain record, MC_DYNAMIC for any number. */
    int64_t window;
    bool crops; /* only the centre of an image file reaches the network */
} mc_encoder_info;

const mc_encoder_info *mc_encoder_describe(const mc_encoder *encoder);
/* The index of the feature with exactly this name, or MC_NOT_FOUND. */
size_t mc_encoder_find(const mc_encoder *encoder, const char *name, size_t length);
const mc_port_origin *mc_encoder_origin(const mc_encoder *encoder, size_t port);
/* Equal for two encoders with the same preprocessing, vocabularies and feature names. */
uint64_t mc_encoder_hash(const mc_encoder *encoder);
/* The "input_features" of /model and `inspect `json``, as a new reference; NULL without memory. */
json_t *mc_encoder_features_json(const mc_encoder *encoder);

typedef struct {
    size_t max_steps; /* the longest that a dynamic axis may be */
    bool truncate;    /* cut a text that is too long for the model, in place of refusing it */
    bool tokens;      /* list the tokens of a text */
} mc_encode_options;

/* Upper figures, which saturate. */
typedef struct {
    size_t values;        /* of all ports together */
    size_t working_bytes; /* held beside them, only while encoding */
    double cost_us;
} mc_encode_cost;

/* Reads sizes and image headers, and decodes nothing: charge the cost before encoding. An input that passes
 * may still be refused by mc_encoder_encode. It takes constant time unless the model takes images. */
mc_status mc_encoder_probe(const mc_encoder *encoder, const mc_raw *input, const mc_encode_options *options,
                           mc_encode_cost *cost, mc_error *error);

/* What stands at one position of the ids. */
typedef struct {
    uint32_t start, end;           /* in code points of the caller's text */
    uint32_t text_start, text_end; /* that stretch of the text, in bytes of mc_encoded.text */
    bool special;                  /* padding, [CLS] and the like, which answers leave out */
} mc_token_span;

/* One encoded input. Start from {0}, and use it again for each input, which then allocates nothing. */
typedef struct {
    mc_buffer values; /* float: each port's tensor in turn; all finite, and valid for the port's type */
    mc_buffer shapes; /* mc_shape[ports], without a batch axis; they pass mc_signature_check_shapes */
    mc_buffer tokens; /* mc_token_span[positions], under mc_encode_options.tokens */
    mc_buffer text;
    bool truncated;
    bool wrong_shape; /* after MC_INVALID: the fault is a shape or length, and not a value */
    mc_buffer scratch[5];
} mc_encoded;

void mc_encoded_free(mc_encoded *encoded);

/* Replaces the contents of `encoded`. MC_INVALID and MC_TOO_LARGE name the feature and the cause, and leave
 * it to the caller to say which input it was. */
mc_status mc_encoder_encode(const mc_encoder *encoder, const mc_raw *input, const mc_encode_options *options,
                            mc_encoded *encoded, mc_error *error);
