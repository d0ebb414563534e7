/* Texts, each kept once and known by its number. Start from {0}. Not thread-safe. */
#pragma once

#include "core/base/index.h"
#include "core/base/names.h"
#include "core/data/source.h"

typedef struct {
    mc_names texts; /* in the order of their first appearance */
    mc_index numbers;
} mc_words;

/* Finds or adds the text. */
mc_status mc_words_number(mc_words *words, mc_text text, size_t *number, mc_error *error);
void mc_words_free(mc_words *words);
