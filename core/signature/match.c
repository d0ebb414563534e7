#include "core/signature/match.h"

/* Matches the nesting's axes from `given` on with the model's from `axis` on. */
static bool match_axes(const mc_shape *nesting, int given, const mc_shape *wanted, int axis,
                       mc_shape *shape) {
    if (axis == wanted->rank)
        return given == nesting->rank;
    int64_t size = wanted->dims[axis];
    if (given < nesting->rank && (size == MC_DYNAMIC || size == nesting->dims[given])) {
        shape->dims[axis] = nesting->dims[given];
        if (match_axes(nesting, given + 1, wanted, axis + 1, shape))
            return true;
    }
    shape->dims[axis] = size;
    return size == 1 && match_axes(nesting, given, wanted, axis + 1, shape);
}

/* A flat tensor can tell the size of one dynamic axis, but not of two. */
static bool match_flat(int64_t count, const mc_shape *wanted, mc_shape *shape) {
    size_t fixed = mc_shape_count(wanted);
    int dynamic_axes = 0;
    *shape = *wanted;
    for (int axis = 0; axis < wanted->rank; axis++)
        if (wanted->dims[axis] == MC_DYNAMIC) {
            shape->dims[axis] = (int64_t)((size_t)count / fixed);
            dynamic_axes++;
        }
    return dynamic_axes <= 1 && mc_shape_count(shape) == (size_t)count;
}

static bool match_from(const mc_shape *nesting, int first, const mc_shape *wanted, mc_shape *shape) {
    shape->rank = wanted->rank;
    if (match_axes(nesting, first, wanted, 0, shape))
        return true;
    /* For a model of [?, 3], a tensor of [1, 6] is one step that is too wide, and not two steps. */
    bool may_be_flat = nesting->rank == first + 1 && (first == 0 || !mc_shape_is_dynamic(wanted));
    return may_be_flat && match_flat(nesting->dims[first], wanted, shape);
}

bool mc_tensor_is_single(const mc_shape *nesting, const mc_shape *wanted) {
    mc_shape shape;
    return match_from(nesting, 0, wanted, &shape);
}

/* Images are often saved with an axis for one channel, or nested for a model that takes them flat. Neither
 * changes the order of the values. */
static bool match_reshaped(const mc_shape *nesting, const mc_shape *wanted, mc_shape *shape) {
    if (mc_shape_is_dynamic(wanted))
        return false;
    mc_shape squeezed = mc_shape_squeeze(nesting);
    if (wanted->rank == 1)
        return match_flat((int64_t)mc_shape_count(nesting), wanted, shape);
    return match_from(&squeezed, 0, wanted, shape);
}

static mc_status mismatch(const mc_shape *nesting, const mc_shape *wanted, mc_error *error) {
    mc_error_set(error, MC_INVALID, "the tensor has shape %s, but the model takes %s",
                 mc_shape_format(nesting).text, mc_shape_format(wanted).text);
    if (mc_shape_is_dynamic(wanted))
        return mc_fail(error, MC_INVALID, "%s, where ? is any length", error->message);
    if (wanted->rank > 1)
        return mc_fail(error, MC_INVALID, "%s, or a flat list of %zu numbers", error->message,
                       mc_shape_count(wanted));
    return MC_INVALID;
}

mc_status mc_tensor_match(const mc_shape *nesting, const mc_shape *wanted, size_t max_steps, mc_shape *shape,
                          mc_error *error) {
    bool may_be_batch = nesting->rank > 0 && nesting->dims[0] == 1;
    bool matches = match_from(nesting, 0, wanted, shape) ||
                   (may_be_batch && match_from(nesting, 1, wanted, shape)) ||
                   match_reshaped(nesting, wanted, shape);
    if (!matches || mc_shape_count(nesting) == 0)
        return mismatch(nesting, wanted, error);
    for (int axis = 0; axis < wanted->rank; axis++)
        if (wanted->dims[axis] == MC_DYNAMIC && (size_t)shape->dims[axis] > max_steps)
            return mc_fail(error, MC_TOO_LARGE,
                           "the tensor has %lld steps on a dynamic axis, and the limit is %zu",
                           (long long)shape->dims[axis], max_steps);
    return MC_OK;
}
