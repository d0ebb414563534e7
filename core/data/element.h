/* The elements of a binary array, as .npy and IDX files store them. Thread-safe. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* The letters are NumPy's. */
typedef enum {
    MC_ELEMENT_SIGNED = 'i',
    MC_ELEMENT_UNSIGNED = 'u', /* booleans too */
    MC_ELEMENT_REAL = 'f',
    MC_ELEMENT_BFLOAT = 'E',  /* bfloat16: the high half of a float */
    MC_ELEMENT_BYTES = 'S',   /* text, padded with NULs */
    MC_ELEMENT_UNICODE = 'U', /* the same in UTF-32 */
} mc_element_kind;

typedef struct {
    mc_element_kind kind;
    size_t bytes; /* of a number: 1, 2, 4 or 8 */
    bool big_endian;
} mc_element;

bool mc_element_is_number(mc_element type);

/* The rest take numbers, which need not be aligned. */
double mc_element_value(mc_element type, const void *element);

/* Converts `count` elements that lie `stride` elements apart. Returns the index of the first that is not a
 * finite float, or `count`. */
size_t mc_elements_to_floats(mc_element type, const void *elements, size_t count, size_t stride,
                             float *values);
