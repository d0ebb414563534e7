/* A Hugging Face tokenizer up to its post-processor. It cuts out the added tokens, normalizes the rest, cuts
 * out the added tokens that match normalized text, splits what is left into words, and those into pieces. */
#pragma once

#include "core/text/added_tokens.h"
#include "core/text/post_processor.h"
#include "core/text/pre_tokenizer.h"

/* Start from {0}. */
typedef struct {
    mc_added_tokens added;
    mc_normalizer normalizer;
    mc_pre_tokenizer pre_tokenizer;
    mc_subwords model;
} mc_pipeline;

/* Reads a tokenizer.json. Free the pipeline even after a failure. */
mc_status mc_pipeline_load(mc_pipeline *pipeline, json_t *document, mc_error *error);
void mc_pipeline_free(mc_pipeline *pipeline);

/* Appends to an array of mc_raw_token. */
mc_status mc_pipeline_tokenize(const mc_pipeline *pipeline, mc_chars text, mc_buffer *tokens,
                               mc_error *error);
