/* Takes an image's rows as they are decoded, and writes the tensor. It holds only the rows that the next
 * output row is made of. It works in the file's orientation, and rotates by where it writes. Private to
 * core/image. */
#pragma once

#include "core/image/decoder.h"
#include "core/image/filter.h"

/* x runs along a stored row, and y from row to row. */
typedef struct {
    mc_resize_axis x, y;
    bool transpose;
    mc_resize_method method;
    bool x_first; /* antialiasing rounds to bytes after each axis, so their order shows */
    const mc_image_options *options;
} mc_resize_plan;

typedef struct mc_resizer mc_resizer;

/* The plan points to `options`. */
mc_status mc_resize_plan_init(mc_resize_plan *plan, const mc_image_header *header,
                              const mc_image_options *options, mc_error *error);

size_t mc_resizer_bytes(const mc_resize_plan *plan);
double mc_resizer_seconds(const mc_resize_plan *plan);

/* NULL when out of memory. */
mc_resizer *mc_resizer_new(const mc_resize_plan *plan, float *tensor);
void mc_resizer_free(mc_resizer *resizer);

/* Its context is the resizer. */
mc_row_sink mc_resizer_take_row;
