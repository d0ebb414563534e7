/* SentencePiece's precompiled normalizer: a trie from characters to their replacements. */
#pragma once

#include "core/text/chars.h"

typedef struct {
    mc_buffer bytes; /* the trie's size in bytes, the trie, and the replacements, each ended by a NUL */
    size_t unit_count;
} mc_charsmap;

/* Free `bytes` even after a failure. */
mc_status mc_charsmap_load(mc_charsmap *map, const char *base64, mc_error *error);
void mc_charsmap_apply(const mc_charsmap *map, mc_chars text, mc_buffer *out);
