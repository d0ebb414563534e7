/* The `normalizer` of a tokenizer.json, which cleans the text. Start from {0}. */
#pragma once

#include "core/text/chars.h"
#include "core/text/fields.h"

typedef struct {
    mc_buffer steps;
} mc_normalizer;

/* Free the normalizer even after a failure. */
mc_status mc_normalizer_load(mc_normalizer *normalizer, json_t *json, mc_error *error);
void mc_normalizer_free(mc_normalizer *normalizer);

/* Replaces the contents of `out`, an array of mc_char. */
mc_status mc_normalize(const mc_normalizer *normalizer, mc_chars text, mc_buffer *out, mc_error *error);
