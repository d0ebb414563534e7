/* Parses NumPy's .npy format, versions 1 to 3, in memory. Nothing is allocated. Thread-safe. */
#pragma once

#include "core/base/error.h"
#include "core/base/shape.h"
#include "core/data/element.h"

/* A longer header is refused. NumPy's own limit is 10,000. */
enum { MC_NPY_MAX_HEADER_BYTES = 16384 };

typedef struct {
    mc_element type;
    bool fortran_order; /* the first axis varies fastest */
    mc_shape shape;     /* may have rank 0, or an axis of size 0 */
    size_t header_bytes, data_bytes;
} mc_npy_header;

/* Whether the bytes begin as a .npy file does. */
bool mc_npy_detect(const void *bytes, size_t size);

/* Needs only the start of the file. The type may be text. */
mc_status mc_npy_parse_header(const void *bytes, size_t size, mc_npy_header *header, mc_error *error);

/* The same for a whole file of numbers. It checks the file's size, so the shape may be trusted. */
mc_status mc_npy_parse(const void *bytes, size_t size, mc_npy_header *header, mc_error *error);

/* Writes the mc_shape_count(&header->shape) values of a file that mc_npy_parse accepted, in row-major order.
 * MC_INVALID when one is not a finite float, though all are written. */
mc_status mc_npy_values(const void *bytes, const mc_npy_header *header, float *values, mc_error *error);

/* Where, counted in elements, a file in Fortran order keeps the value of row-major index `index`. */
size_t mc_npy_fortran_offset(const mc_shape *shape, size_t index);
