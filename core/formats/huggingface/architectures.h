/* The architectures, as rows of a table. They are one encoder, under different names and with different
 * heads. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "core/graph/graph.h"

/* The keys of config.json. NULL for a setting that the architecture lacks. */
typedef struct {
    const char *width, *layers, *heads, *inner_width, *activation, *epsilon;
    const char *hidden_rate, *attention_rate;
    const char *sequence_head_rate, *token_head_rate; /* without one, the hidden rate applies */
} mc_hf_keys;

/* The modules of a layer, which name its weights and dropout sites. */
typedef struct {
    const char *layer; /* before its number */
    const char *query, *key, *value, *attention_dropout;
    const char *attention_output, *attention_output_dropout, *attention_norm; /* the dropout may be NULL */
    const char *inner, *output, *output_dropout, *output_norm;
} mc_hf_layer_names;

/* The head of a sequence classifier, on the first token: dropout, a dense layer, dropout and the classifier.
 */
typedef struct {
    const char *first_dropout, *dense; /* either may be NULL */
    mc_activation_kind activation;
    const char *dropout, *classifier;
} mc_hf_head;

typedef struct {
    const char *model_type; /* of config.json */
    const char *class_name; /* before "ForSequenceClassification" */
    const char *body;       /* the module that holds the embeddings and the layers */
    const mc_hf_keys *keys;
    const mc_hf_layer_names *names;
    const mc_hf_layer_names *newer_names; /* of transformers 5 in memory, where they differ; or NULL */
    const mc_hf_head *head;
    const char *defaults; /* JSON: what a key that is left out means, where that differs from BERT */
    bool takes_images;
    bool norms_first;             /* a norm precedes each branch, and does not follow its sum */
    bool has_type_embedding;      /* a table for the tokens' types */
    bool tokenizer_gives_types;   /* its usual tokenizer marks the second text of a pair */
    bool positions_after_padding; /* positions count from the padding's id, and skip that token */
} mc_hf_architecture;

extern const mc_hf_architecture mc_hf_architectures[];
extern const size_t mc_hf_architecture_count;
/* JSON: BERT's defaults. */
extern const char mc_hf_common_defaults[];
