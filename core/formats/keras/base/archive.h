/* The contents of a Keras file, whichever container held them. Start from {0}. Not thread-safe. */
#pragma once

#include "core/base/buffer.h"
#include "core/base/error.h"
#include "core/base/shape.h"
#include "core/graph/graph.h"

typedef struct {
    char *owner; /* in an .h5 file, the outermost layer that lists it; NULL in a zip */
    char *name;  /* its entry in that list, or in a zip its path */
    mc_shape shape;
    float *data;    /* from malloc; NULL once the graph has taken it */
    mc_value value; /* and then this is the constant */
    mc_buffer text; /* of an asset, such as a vocabulary, which has no values */
} mc_keras_array;

typedef struct {
    bool by_path;    /* arrays are found by their paths, as in a zip, and not in each layer's list */
    bool has_assets; /* the file is a zip, which may hold vocabularies */
    mc_buffer config, training_config; /* JSON; a zip has the second inside the first */
    mc_buffer version, backend;        /* of the Keras that wrote it; only an .h5 file names the second */
    mc_keras_array *arrays;            /* floats only, and no optimizer state */
    size_t array_count;
} mc_keras_archive;

/* The most that a file may unpack to, as numbers or as JSON. Real files come nowhere near, and a compression
 * bomb is refused before it takes any memory. */
size_t mc_keras_data_limit(size_t file_bytes);
size_t mc_keras_config_limit(size_t file_bytes);

/* Appends an array of a valid `shape`, and returns the room for its values. NULL when out of memory. */
float *mc_keras_archive_add(mc_keras_archive *archive, const char *owner, const char *name, mc_shape shape);
void mc_keras_archive_free(mc_keras_archive *archive);
