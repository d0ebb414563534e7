/* Tells which stretch of the caller's text stands at each position of the ids. Thread-safe. */
#pragma once

#include "core/encode/encoder.h"
#include "core/text/tokenizer.h"

/* Replaces the `tokens` and `text` of `encoded`. The texts are valid UTF-8, and the second may be absent. */
mc_status mc_token_spans_write(const mc_placed_tokens *placed, const mc_utf8 texts[2], mc_encoded *encoded,
                               mc_error *error);
