#include "core/batch/batch.h"

#include <assert.h>

#include "core/base/sizes.h"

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

const mc_shape *mc_batch_shapes(const mc_batch *batch, size_t input) {
    assert(input < batch->count);
    return batch->shapes.size ? (const mc_shape *)batch->shapes.data + input * port_count(batch) : NULL;
}

void mc_batch_clear(mc_batch *batch) {
    batch->count = batch->values.size = batch->shapes.size = 0;
}

void mc_batch_free(mc_batch *batch) {
    mc_buffer_free(&batch->values);
    mc_buffer_free(&batch->shapes);
    batch->count = 0;
}
