/* The shape of a row-major tensor. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { MC_MAX_RANK = 8 };

/* A size that each input decides, such as a sequence's length. */
#define MC_DYNAMIC ((int64_t)-1)

typedef struct {
    int rank;
    int64_t dims[MC_MAX_RANK];
} mc_shape;

/* MC_SHAPE(1, 28, 28). A scalar is (mc_shape){0}. */
#define MC_SHAPE(...) ((mc_shape){sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t), {__VA_ARGS__}})

/* The product of the sizes of axes first..end-1, saturating. A dynamic axis counts as 1. */
size_t mc_shape_span(const mc_shape *shape, int first, int end);
size_t mc_shape_count(const mc_shape *shape);
bool mc_shape_is_dynamic(const mc_shape *shape);
bool mc_shape_equal(const mc_shape *a, const mc_shape *b);
/* The same for two lists of shapes. */
bool mc_shapes_equal(const mc_shape *a, const mc_shape *b, size_t count);
/* The shape less one axis, and with one more, which needs a rank below the limit. */
mc_shape mc_shape_without(const mc_shape *shape, int axis);
mc_shape mc_shape_with(const mc_shape *shape, int axis, int64_t size);
/* Without its axes of size 1. */
mc_shape mc_shape_squeeze(const mc_shape *shape);

/* "[28, 28]", with "?" for a dynamic axis: printf("%s", mc_shape_format(&shape).text). */
typedef struct {
    char text[MC_MAX_RANK * 22 + 3];
} mc_shape_text;
mc_shape_text mc_shape_format(const mc_shape *shape);

static inline size_t mc_last_size(const mc_shape *shape) {
    return shape->rank ? (size_t)shape->dims[shape->rank - 1] : 1;
}
