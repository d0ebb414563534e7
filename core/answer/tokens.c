#include "core/answer/tokens.h"

#include <stdlib.h>

#include "core/json/print.h"

static bool takes_text(const mc_model_info *info) {
    const mc_encoder_info *encoder = mc_encoder_describe(info->encoder);
    for (size_t i = 0; i < encoder->feature_count; i++)
        if (encoder->features[i].kind == MC_FEATURE_TEXT)
            return true;
    return false;
}

/* Its first axis is as long as the ids: both dynamic, or both of one size. */
static bool is_by_token(const mc_model_info *info, const mc_output_info *output) {
    const mc_ports *inputs = &info->signature->inputs;
    for (const mc_port *port = inputs->items; output->shape.rank > 1 && port < inputs->items + inputs->count;
         port++)
        if (port->token_count && port->shape.rank == 1 && port->shape.dims[0] == output->shape.dims[0])
            return true;
    return false;
}

bool mc_model_tags_tokens(const mc_model_info *info) {
    for (size_t output = 0; output < info->output_count; output++)
        if (is_by_token(info, &info->outputs[output]))
            return takes_text(info);
    return false;
}

static void select_all(const mc_model_info *info, const mc_input_text *text, const bool *keep,
                       const mc_prediction *predictions, mc_prediction *kept, mc_arena *arena) {
    for (size_t output = 0; output < info->output_count; output++) {
        if (is_by_token(info, &info->outputs[output]) &&
            predictions[output].shape.dims[0] == (int64_t)text->token_count)
            mc_prediction_select(&predictions[output], keep, &kept[output], arena);
        else
            kept[output] = predictions[output];
    }
}

bool mc_tokens_select(const mc_model_info *info, const mc_input_text *text, const mc_prediction *predictions,
                      mc_prediction *kept, mc_buffer *memory) {
    bool *keep = malloc(text->token_count + 1);
    if (!keep)
        return false;
    for (size_t i = 0; i < text->token_count; i++)
        keep[i] = !text->tokens[i].special;
    mc_arena measured = {0};
    select_all(info, text, keep, predictions, kept, &measured);
    memory->size = 0;
    char *room = mc_buffer_reserve(memory, measured.bytes);
    if (room)
        select_all(info, text, keep, predictions, kept, &(mc_arena){room, 0});
    free(keep);
    return room != NULL;
}

static void write_tokens(mc_buffer *out, const mc_input_text *text) {
    mc_buffer_puts(out, "\"tokens\":[");
    for (size_t i = 0, written = 0; i < text->token_count; i++) {
        const mc_token_span *token = &text->tokens[i];
        if (token->special)
            continue;
        mc_buffer_puts(out, written++ ? ",{\"text\":" : "{\"text\":");
        size_t length = token->text_end - token->text_start;
        mc_json_write_new(out, json_stringn(length ? text->text + token->text_start : "", length));
        mc_buffer_printf(out, ",\"start\":%u,\"end\":%u}", token->start, token->end);
    }
    mc_buffer_puts(out, "],");
}

void mc_answer_write_input(mc_buffer *out, const mc_answer_context *context, const mc_prediction *predictions,
                           const mc_input_text *text) {
    if (context->truncate)
        mc_buffer_puts(out, text->truncated ? "\"truncated\":true," : "\"truncated\":false,");
    if (!text->token_count) {
        mc_answer_write_prediction(out, context, predictions);
        return;
    }
    if (context->tokens)
        write_tokens(out, text);
    mc_prediction kept[MC_MAX_OUTPUTS];
    mc_buffer memory = {0};
    if (mc_tokens_select(mc_model_describe(context->model), text, predictions, kept, &memory))
        mc_answer_write_prediction(out, context, kept);
    else
        out->failed = true;
    mc_buffer_free(&memory);
}

size_t mc_answer_token_bytes(size_t inputs, size_t tokens, size_t text_bytes) {
    /* Up to four tokens of bytes share a character, and JSON may need six bytes for one. */
    enum { INPUT_BYTES = 32, TOKEN_BYTES = 48, BYTES_A_TEXT_BYTE = 6 };
    return mc_size_add(mc_size_add(mc_size_mul(inputs, INPUT_BYTES), mc_size_mul(tokens, TOKEN_BYTES + 4)),
                       mc_size_mul(text_bytes, BYTES_A_TEXT_BYTE));
}
