/* The answer to a text. An output with a position for each token leaves out the special ones, such as [CLS]
 * and padding. Thread-safe. */
#pragma once

#include "core/answer/answer.h"
#include "core/batch/batch.h"

/* Whether the model takes a text, and some output has a position for each of its tokens. */
bool mc_model_tags_tokens(const mc_model_info *info);

/* Copies an input's prediction for each output to `kept`, without the special tokens' positions. The copies
 * use `memory`, whose contents are replaced. Returns false without memory. */
bool mc_tokens_select(const mc_model_info *info, const mc_input_text *text, const mc_prediction *predictions,
                      mc_prediction *kept, mc_buffer *memory);

/* mc_answer_write_prediction for any input, with `tokens` and `truncated` where they apply. */
void mc_answer_write_input(mc_buffer *out, const mc_answer_context *context, const mc_prediction *predictions,
                           const mc_input_text *text);

/* A bound on what those two add, for texts of this many tokens and bytes in all. */
size_t mc_answer_token_bytes(size_t inputs, size_t tokens, size_t text_bytes);
