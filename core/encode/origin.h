/* Where the numbers of a port come from, so that a message about one can speak in the user's terms. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef enum {
    MC_ORIGIN_NUMBER,  /* the user's value is the tensor's * scale + offset, unless it was clipped or missing
                        */
    MC_ORIGIN_DERIVED, /* from numbers, by other steps; the scale is 1 and the offset 0 */
    MC_ORIGIN_CODE,    /* a category, a bin, a flag, or a part of a date */
} mc_origin_kind;

typedef struct {
    mc_origin_kind kind;
    const char *name; /* of the feature; NULL for a mixture of several */
    double scale, offset;
} mc_column_origin;

typedef struct {
    const mc_column_origin *columns;
    size_t count;       /* in one row; 0 if the port has no named columns */
    bool columns_first; /* the tensor is [count][rows], and not [rows][count] */
    bool is_image, is_text;
} mc_port_origin;
