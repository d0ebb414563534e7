/* The `pre_tokenizer` of a tokenizer.json, which splits normalized text into words. Start from {0}. */
#pragma once

#include "core/text/chars.h"
#include "core/text/fields.h"

/* What ByteLevel writes for a space: Ġ. */
enum { MC_BYTE_LEVEL_SPACE = 0x120 };

typedef struct {
    enum {
        MC_PRE_BERT,
        MC_PRE_WHITESPACE,
        MC_PRE_WHITESPACE_SPLIT,
        MC_PRE_BYTE_LEVEL,
        MC_PRE_METASPACE
    } type;
    /* The rest is for the last two types. */
    enum { MC_PREFIX_NEVER, MC_PREFIX_FIRST, MC_PREFIX_ALWAYS } prefix;
    int32_t space; /* the character that stands for a space */
    bool split;
} mc_pre_stage;

typedef struct {
    mc_pre_stage stages[MC_MAX_STAGES];
    size_t count;
} mc_pre_tokenizer;

mc_status mc_pre_tokenizer_load(mc_pre_tokenizer *pre_tokenizer, json_t *json, mc_error *error);

/* Gives `take` each word in order. None is empty. */
typedef mc_status mc_word_taker(void *context, mc_chars word, mc_error *error);
mc_status mc_pre_tokenize(const mc_pre_tokenizer *pre_tokenizer, mc_chars text, mc_word_taker *take,
                          void *context, mc_error *error);
