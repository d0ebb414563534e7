/* What passes between mcdrop and the process that reads HDF5. The child has the image as its standard input,
 * and writes records to its standard output. The parent trusts none of them. */
#pragma once

#include "core/base/error.h"
#include "core/base/shape.h"

/* The child's arguments: this name, then one of these layouts. */
extern const char mc_hdf5_child_name[];
#define MC_HDF5_WHOLE_MODEL "model"
#define MC_HDF5_ZIPPED_WEIGHTS "weights"
#define MC_HDF5_ANY_WEIGHTS "any" /* the architecture comes from another file */

#define MC_HDF5_DAMAGED "the HDF5 data is truncated or damaged"
#define MC_HDF5_ADVICE "copy or save the model again"

typedef enum {
    MC_HDF5_CONFIG,
    MC_HDF5_TRAINING_CONFIG,
    MC_HDF5_VERSION,
    MC_HDF5_BACKEND,
    MC_HDF5_BY_PATH, /* the arrays to come have paths, and no owner */
    MC_HDF5_OWNER,   /* the layer that lists the arrays to come */
    MC_HDF5_ARRAY,   /* the text is its name, and its floats follow that */
    MC_HDF5_END,     /* the text is a message, unless the status is MC_OK */
} mc_hdf5_record_kind;

/* Followed by `text_bytes` of text. */
typedef struct {
    int32_t kind, status;
    size_t text_bytes;
    mc_shape shape;
} mc_hdf5_record;
