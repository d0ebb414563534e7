#include "core/batch/batch.h"

#include <assert.h>

#include "core/base/sizes.h"

/* Where an input's tokens and text are. An input past the last extent has none. */
typedef struct {
    size_t first_token, token_count, text_offset;
    bool truncated;
} extent;

static size_t port_count(const mc_batch *batch) {
    return batch->ports ? batch->ports->count : 1;
}

mc_status mc_batch_reserve(mc_batch *batch, size_t count, float **values, mc_error *error) {
    *values = (float *)mc_buffer_reserve(&batch->values, mc_size_mul(count, sizeof **values));
    return *values ? MC_OK : mc_fail_memory(error);
}

mc_status mc_batch_commit(mc_batch *batch, size_t count, const mc_shape *shapes, mc_error *error) {
    if (batch->ports && mc_ports_are_dynamic(batch->ports))
        for (size_t i = 0; i < count; i++)
            mc_buffer_append(&batch->shapes, shapes, batch->ports->count * sizeof *shapes);
    if (batch->shapes.failed)
        return mc_fail_memory(error);
    for (size_t port = 0; port < port_count(batch); port++)
        batch->values.size += count * mc_shape_count(&shapes[port]) * sizeof(float);
    assert(batch->values.size <= batch->values.capacity);
    batch->count += count;
    return MC_OK;
}

static mc_status add_text(mc_batch *batch, size_t input, mc_input_text text, mc_error *error) {
    if (!text.token_count && !text.truncated)
        return MC_OK;
    while (batch->extents.size < input * sizeof(extent) && !batch->extents.failed)
        mc_buffer_append(&batch->extents, &(extent){0}, sizeof(extent));
    extent added = {batch->tokens.size / sizeof *text.tokens, text.token_count, batch->text.size,
                    text.truncated};
    mc_buffer_append(&batch->extents, &added, sizeof added);
    size_t text_bytes = 0;
    for (size_t i = 0; i < text.token_count; i++)
        text_bytes = mc_size_max(text_bytes, text.tokens[i].text_end);
    if (text.token_count) {
        mc_buffer_append(&batch->tokens, text.tokens, text.token_count * sizeof *text.tokens);
        mc_buffer_append(&batch->text, text_bytes ? text.text : "", text_bytes);
    }
    return batch->extents.failed || batch->tokens.failed || batch->text.failed ? mc_fail_memory(error)
                                                                               : MC_OK;
}

mc_status mc_batch_encode(mc_batch *batch, const mc_encoder *encoder, const mc_raw *input,
                          const mc_encode_options *options, mc_encoded *scratch, mc_error *error) {
    MC_TRY(mc_encoder_encode(encoder, input, options, scratch, error));
    float *values;
    MC_TRY(mc_batch_reserve(batch, scratch->values.size / sizeof *values, &values, error));
    memcpy(values, scratch->values.data, scratch->values.size);
    mc_input_text text = {(const mc_token_span *)scratch->tokens.data,
                          scratch->tokens.size / sizeof(mc_token_span), scratch->text.data,
                          scratch->truncated};
    MC_TRY(add_text(batch, batch->count, text, error));
    return mc_batch_commit(batch, 1, (const mc_shape *)scratch->shapes.data, error);
}

size_t mc_batch_input_bytes(const mc_batch *batch, const mc_raw *input, const mc_encode_options *options,
                            size_t values) {
    size_t value_bytes = sizeof(float) + (options->tokens ? sizeof(mc_token_span) : 0);
    size_t other_bytes = sizeof(extent) + (options->tokens ? input->size : 0);
    if (mc_ports_are_dynamic(batch->ports))
        other_bytes += batch->ports->count * sizeof(mc_shape);
    return mc_size_add(mc_size_mul(values, value_bytes), other_bytes);
}

mc_status mc_batch_merge(mc_batch *batch, mc_batch *source, mc_error *error) {
    if (batch->count == 0) {
        mc_batch unused = *batch;
        *batch = *source;
        *source = unused;
        return MC_OK;
    }
    for (size_t i = 0; i < source->extents.size / sizeof(extent); i++)
        MC_TRY(add_text(batch, batch->count + i, mc_batch_text(source, i), error));
    mc_buffer_append(&batch->values, source->values.data, source->values.size);
    if (source->shapes.size)
        mc_buffer_append(&batch->shapes, source->shapes.data, source->shapes.size);
    if (batch->values.failed || batch->shapes.failed)
        return mc_fail_memory(error);
    batch->count += source->count;
    mc_batch_free(source);
    return MC_OK;
}

mc_input_text mc_batch_text(const mc_batch *batch, size_t input) {
    assert(input < batch->count);
    if (input >= batch->extents.size / sizeof(extent))
        return (mc_input_text){0};
    extent own = ((const extent *)batch->extents.data)[input];
    if (!own.token_count)
        return (mc_input_text){.truncated = own.truncated};
    return (mc_input_text){(const mc_token_span *)batch->tokens.data + own.first_token, own.token_count,
                           batch->text.data + own.text_offset, own.truncated};
}

size_t mc_batch_bytes(const mc_batch *batch) {
    return batch->values.size + batch->shapes.size + batch->extents.size + batch->tokens.size +
           batch->text.size;
}

const mc_shape *mc_batch_shapes(const mc_batch *batch, size_t input) {
    assert(input < batch->count);
    return batch->shapes.size ? (const mc_shape *)batch->shapes.data + input * port_count(batch) : NULL;
}

void mc_batch_clear(mc_batch *batch) {
    batch->count = batch->values.size = batch->shapes.size = 0;
    batch->extents.size = batch->tokens.size = batch->text.size = 0;
}

void mc_batch_free(mc_batch *batch) {
    mc_buffer_free(&batch->values);
    mc_buffer_free(&batch->shapes);
    mc_buffer_free(&batch->extents);
    mc_buffer_free(&batch->tokens);
    mc_buffer_free(&batch->text);
    batch->count = 0;
}
