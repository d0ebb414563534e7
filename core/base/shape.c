#include "core/base/shape.h"

#include <assert.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "core/base/sizes.h"

size_t mc_shape_span(const mc_shape *shape, int first, int end) {
    size_t count = 1;
    for (int axis = first; axis < end; axis++)
        if (shape->dims[axis] != MC_DYNAMIC)
            count = mc_size_mul(count, (size_t)shape->dims[axis]);
    return count;
}

size_t mc_shape_count(const mc_shape *shape) {
    return mc_shape_span(shape, 0, shape->rank);
}

bool mc_shape_is_dynamic(const mc_shape *shape) {
    for (int axis = 0; axis < shape->rank; axis++)
        if (shape->dims[axis] == MC_DYNAMIC)
            return true;
    return false;
}

bool mc_shape_equal(const mc_shape *a, const mc_shape *b) {
    return a->rank == b->rank && memcmp(a->dims, b->dims, (size_t)a->rank * sizeof a->dims[0]) == 0;
}

bool mc_shapes_equal(const mc_shape *a, const mc_shape *b, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (!mc_shape_equal(&a[i], &b[i]))
            return false;
    return true;
}

mc_shape mc_shape_without(const mc_shape *shape, int axis) {
    assert(axis >= 0 && axis < shape->rank);
    mc_shape result = {.rank = shape->rank - 1};
    for (int i = 0; i < result.rank; i++)
        result.dims[i] = shape->dims[i < axis ? i : i + 1];
    return result;
}

mc_shape mc_shape_with(const mc_shape *shape, int axis, int64_t size) {
    assert(axis >= 0 && axis <= shape->rank && shape->rank < MC_MAX_RANK);
    mc_shape result = {.rank = shape->rank + 1};
    for (int i = 0; i < shape->rank; i++)
        result.dims[i < axis ? i : i + 1] = shape->dims[i];
    result.dims[axis] = size;
    return result;
}

mc_shape_text mc_shape_format(const mc_shape *shape) {
    mc_shape_text result = {"["};
    char *end = result.text + 1;
    for (int axis = 0; axis < shape->rank; axis++) {
        end = stpcpy(end, axis ? ", " : "");
        if (shape->dims[axis] == MC_DYNAMIC)
            *end++ = '?';
        else
            end += snprintf(end, 21, "%" PRId64, shape->dims[axis]);
    }
    *end = ']';
    return result;
}

mc_shape mc_shape_squeeze(const mc_shape *shape) {
    mc_shape squeezed = {0};
    for (int axis = 0; axis < shape->rank; axis++)
        if (shape->dims[axis] != 1)
            squeezed.dims[squeezed.rank++] = shape->dims[axis];
    return squeezed;
}
