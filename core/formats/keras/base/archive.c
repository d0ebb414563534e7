#include "core/formats/keras/base/archive.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/sizes.h"

enum { MIB = 1 << 20, MAX_COMPRESSION = 20 };

static size_t limit(size_t file_bytes, size_t allowance, size_t ceiling) {
    return mc_size_min(mc_size_add(allowance, mc_size_mul(file_bytes, MAX_COMPRESSION)), ceiling);
}

size_t mc_keras_data_limit(size_t file_bytes) {
    return limit(file_bytes, (size_t)64 * MIB, MC_MAX_CONSTANT_BYTES);
}

/* Parsed JSON takes up to 75 times its text. */
size_t mc_keras_config_limit(size_t file_bytes) {
    return limit(file_bytes, MIB, (size_t)16 * MIB);
}

float *mc_keras_archive_add(mc_keras_archive *archive, const char *owner, const char *name, mc_shape shape) {
    size_t count = archive->array_count;
    if ((count & (count - 1)) == 0) { /* the capacity is the next power of two */
        mc_keras_array *arrays = reallocarray(archive->arrays, count ? 2 * count : 1, sizeof *arrays);
        if (!arrays)
            return NULL;
        archive->arrays = arrays;
    }
    mc_keras_array *array = &archive->arrays[archive->array_count++];
    *array = (mc_keras_array){
        .owner = owner ? strdup(owner) : NULL,
        .name = strdup(name),
        .shape = shape,
        .data = reallocarray(NULL, mc_size_max(mc_shape_count(&shape), 1), sizeof(float)),
    };
    return array->name && (array->owner || !owner) ? array->data : NULL;
}

void mc_keras_archive_free(mc_keras_archive *archive) {
    for (size_t i = 0; i < archive->array_count; i++) {
        free(archive->arrays[i].owner);
        free(archive->arrays[i].name);
        free(archive->arrays[i].data);
        mc_buffer_free(&archive->arrays[i].text);
    }
    free(archive->arrays);
    mc_buffer_free(&archive->config);
    mc_buffer_free(&archive->training_config);
    mc_buffer_free(&archive->version);
    mc_buffer_free(&archive->backend);
    *archive = (mc_keras_archive){0};
}
