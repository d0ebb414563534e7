#include "core/ops/strided.h"

#include <assert.h>
#include <string.h>

#include "core/base/sizes.h"

void mc_loops_add(mc_loops *loops, size_t size, ptrdiff_t first_stride, ptrdiff_t second_stride) {
    if (size == 1)
        return;
    int last = loops->rank - 1;
    if (last >= 0 && loops->strides[0][last] == first_stride * (ptrdiff_t)size &&
        loops->strides[1][last] == second_stride * (ptrdiff_t)size)
        size *= loops->sizes[last];
    else
        last = loops->rank++;
    assert(last <= MC_MAX_RANK);
    loops->sizes[last] = size;
    loops->strides[0][last] = first_stride;
    loops->strides[1][last] = second_stride;
}

size_t mc_loops_count(const mc_loops *loops, int end) {
    size_t count = 1;
    for (int axis = 0; axis < end; axis++)
        count *= loops->sizes[axis];
    return count;
}

void mc_loops_offsets(const mc_loops *loops, int end, size_t step, ptrdiff_t offsets[2]) {
    offsets[0] = offsets[1] = 0;
    for (int axis = end - 1; axis >= 0; axis--) {
        size_t index = axis ? step % loops->sizes[axis] : step;
        step = axis ? step / loops->sizes[axis] : 0;
        for (int i = 0; i < 2; i++)
            offsets[i] += (ptrdiff_t)index * loops->strides[i][axis];
    }
}

/* One of the two innermost axes; of size 1 if the loops have fewer. */
typedef struct {
    ptrdiff_t size, strides[2];
} inner_axis;

static inner_axis from_end(const mc_loops *loops, int place) {
    int axis = loops->rank - place;
    if (axis < 0)
        return (inner_axis){1, {1, 1}};
    return (inner_axis){(ptrdiff_t)loops->sizes[axis], {loops->strides[0][axis], loops->strides[1][axis]}};
}

static void copy_plane(inner_axis rows, inner_axis columns, const float *from, float *to) {
    if (columns.strides[0] == 1 && columns.strides[1] == 1) {
        for (ptrdiff_t r = 0; r < rows.size; r++)
            memcpy(to + r * rows.strides[1], from + r * rows.strides[0],
                   (size_t)columns.size * sizeof(float));
        return;
    }
    /* A strip of columns at a time, so that a transposition's cache lines are used before they leave. The
     * inner loop is along them, so they should be many. */
    enum { STRIP = 16, LONG_STRIP = 256 };
    ptrdiff_t strip = STRIP;
    if (columns.size < STRIP && rows.size > columns.size) {
        inner_axis few = columns;
        columns = rows;
        rows = few;
        strip = LONG_STRIP;
    }
    for (ptrdiff_t first = 0; first < columns.size; first += strip) {
        ptrdiff_t end = first + strip < columns.size ? first + strip : columns.size;
        for (ptrdiff_t r = 0; r < rows.size; r++)
#pragma GCC unroll 4
            for (ptrdiff_t c = first; c < end; c++)
                to[r * rows.strides[1] + c * columns.strides[1]] =
                    from[r * rows.strides[0] + c * columns.strides[0]];
    }
}

void mc_copy_strided(mc_loops loops, const float *from, float *to) {
    for (size_t plane = 0, planes = mc_loops_count(&loops, loops.rank - 2); plane < planes; plane++) {
        ptrdiff_t offsets[2];
        mc_loops_offsets(&loops, loops.rank - 2, plane, offsets);
        copy_plane(from_end(&loops, 2), from_end(&loops, 1), from + offsets[0], to + offsets[1]);
    }
}

void mc_copy_range(const mc_call *call, const mc_operand *x, int axis, int64_t start, int64_t step,
                   size_t size, size_t at) {
    assert(at + size <= (size_t)call->shape->dims[axis]);
    /* Both are [rows][outer][axis][inner]. */
    ptrdiff_t inner = (ptrdiff_t)mc_shape_span(x->shape, axis + 1, x->shape->rank);
    mc_loops loops = {0};
    mc_loops_add(&loops, call->rows, (ptrdiff_t)x->stride, (ptrdiff_t)call->size);
    mc_loops_add(&loops, mc_shape_span(x->shape, 0, axis), x->shape->dims[axis] * inner,
                 call->shape->dims[axis] * inner);
    mc_loops_add(&loops, size, size > 1 ? step * inner : 0, inner);
    mc_loops_add(&loops, (size_t)inner, 1, 1);
    mc_copy_strided(loops, x->data + start * inner, call->out + (ptrdiff_t)at * inner);
}

/* The size that lines up with `axis` of a shape of `rank` axes. */
static int64_t aligned_size(const mc_shape *shape, int axis, int rank) {
    axis -= rank - shape->rank;
    return axis < 0 ? 1 : shape->dims[axis];
}

mc_status mc_broadcast_shapes(const mc_shape *a, const mc_shape *b, int skip, mc_shape *out,
                              mc_error *error) {
    out->rank = a->rank > b->rank ? a->rank : b->rank;
    for (int axis = 0; axis < out->rank - skip; axis++) {
        int64_t x = aligned_size(a, axis, out->rank), y = aligned_size(b, axis, out->rank);
        if (x != y && x != 1 && y != 1 && x != MC_DYNAMIC && y != MC_DYNAMIC)
            return mc_fail(error, MC_INVALID, "the shapes %s and %s don't fit together",
                           mc_shape_format(a).text, mc_shape_format(b).text);
        bool gives_way = x == 1 || (x == MC_DYNAMIC && y != 1);
        out->dims[axis] = gives_way ? y : x;
    }
    return MC_OK;
}

static ptrdiff_t broadcast_stride(const mc_shape *shape, int axis, int rank) {
    if (aligned_size(shape, axis, rank) == 1)
        return 0;
    return (ptrdiff_t)mc_shape_span(shape, axis - (rank - shape->rank) + 1, shape->rank);
}

mc_loops mc_broadcast_loops(const mc_operand *a, const mc_operand *b, size_t rows, const mc_shape *shape,
                            int rank) {
    mc_loops loops = {0};
    mc_loops_add(&loops, rows, (ptrdiff_t)a->stride, (ptrdiff_t)b->stride);
    for (int axis = 0; axis < rank; axis++)
        mc_loops_add(&loops, (size_t)shape->dims[axis], broadcast_stride(a->shape, axis, shape->rank),
                     broadcast_stride(b->shape, axis, shape->rank));
    return loops;
}

/* With one value of `b` for each of a few channels, as in scaling an image's colours, rows are too short for
 * the kernel's vectors. So many of them are joined into one, and `b` is repeated to match. */
static void combine_rows(const mc_kernels *kernels, mc_binary_kind kind, mc_plane a, mc_plane b, size_t rows,
                         size_t columns, float *out) {
    enum { FEW = 16, JOINED = 32 };
    size_t done = 0;
    if (columns < FEW && rows >= (size_t)2 * JOINED && !a.repeats && a.row_stride == columns && !b.repeats &&
        b.row_stride == 0) {
        float repeated[FEW * JOINED + MC_SLACK];
        for (size_t i = 0; i < JOINED; i++)
            memcpy(repeated + i * columns, b.data, columns * sizeof(float));
        kernels->binary(kind, (mc_plane){a.data, JOINED * columns, false}, (mc_plane){repeated, 0, false},
                        rows / JOINED, JOINED * columns, out);
        done = rows - rows % JOINED;
        a.data += done * columns;
    }
    kernels->binary(kind, a, b, rows - done, columns, out + done * columns);
}

void mc_broadcast_binary(const mc_kernels *kernels, mc_binary_kind kind, const mc_operand *a,
                         const mc_operand *b, size_t rows, const mc_shape *shape, float *out) {
    mc_loops loops = mc_broadcast_loops(a, b, rows, shape, shape->rank);
    inner_axis down = from_end(&loops, 2), across = from_end(&loops, 1);
    if (loops.rank == 0) /* a lone value, which may have no slack after it */
        across.strides[0] = across.strides[1] = 0;
    for (size_t plane = 0, planes = mc_loops_count(&loops, loops.rank - 2); plane < planes; plane++) {
        ptrdiff_t offsets[2];
        mc_loops_offsets(&loops, loops.rank - 2, plane, offsets);
        mc_plane x = {a->data + offsets[0], (size_t)down.strides[0], across.strides[0] == 0};
        mc_plane y = {b->data + offsets[1], (size_t)down.strides[1], across.strides[1] == 0};
        combine_rows(kernels, kind, x, y, (size_t)down.size, (size_t)across.size, out);
        out += down.size * across.size;
    }
}
