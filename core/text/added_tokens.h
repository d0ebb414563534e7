/* The `added_tokens` of a tokenizer.json, such as [MASK], which are found whole in the text. Start from {0}.
 */
#pragma once

#include "core/text/normalizer.h"
#include "core/text/subwords.h"

/* A trie of tokens. Node 0 is its root. */
typedef struct {
    mc_string_table edges; /* from a node and a character to the next node */
    mc_buffer nodes;       /* the token that ends at each node after the root */
} mc_token_trie;

typedef struct {
    mc_token_trie raw, normalized; /* those sought before the normalizer runs, and after */
    size_t id_count;               /* of the model and these together */
} mc_added_tokens;

/* Free the tokens even after a failure. */
mc_status mc_added_tokens_load(mc_added_tokens *added, json_t *list, const mc_normalizer *normalizer,
                               const mc_subwords *model, mc_error *error);
void mc_added_tokens_free(mc_added_tokens *added);

/* Finds the next token from `*position` on, the longest if several start together, and advances `*position`.
 * The match includes the whitespace that the token absorbs, but none before `taken`. */
bool mc_added_tokens_find(const mc_token_trie *trie, mc_chars text, size_t taken, size_t *position,
                          mc_subword *match);
