/* The `post_processor` of a tokenizer.json, which truncates the tokens of one text or two, and sets them
 * among special tokens. */
#pragma once

#include "core/text/chars.h"
#include "core/text/fields.h"

/* A token of a text, before post-processing. */
typedef struct {
    uint32_t id;
    uint32_t start, end; /* in code points of the caller's text */
    uint32_t leading_spaces, trailing_spaces;
} mc_raw_token;

/* Start from {0}. */
typedef struct {
    mc_buffer templates[2]; /* for one text, and for a pair */
    bool trim_offsets, add_prefix_space;
    bool truncate_left;
    size_t id_count; /* above the ids of its special tokens */
} mc_post_processor;

/* `json` may be NULL, for one that adds nothing. Free the processor even after a failure. */
mc_status mc_post_processor_load(mc_post_processor *processor, json_t *json, mc_error *error);
void mc_post_processor_free(mc_post_processor *processor);

/* `texts` are two arrays of mc_raw_token, of which the second is empty without `is_pair`. */
mc_status mc_post_process(const mc_post_processor *processor, const mc_buffer texts[2], bool is_pair,
                          size_t max_tokens, mc_encoding *encoding, mc_error *error);
