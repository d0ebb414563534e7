/* Kernels that treat each value alone. */
#include "core/kernels/simd/functions.h"

INLINE void activate_all(mc_activation_kind kind, float alpha, float beta, const float *x, size_t count,
                         float *out) {
    enum { CHAINS = 3 }; /* vectors at once, to hide the latency of a long formula */
    size_t i = 0;
    for (; kind <= MC_TANH && i + (size_t)CHAINS * LANES <= count; i += (size_t)CHAINS * LANES) {
        vec results[CHAINS];
        UNROLLED for (size_t v = 0; v < CHAINS; v++) {
            results[v] = vactivate(kind, alpha, beta, vload(x + i + v * LANES));
        }
        UNROLLED for (size_t v = 0; v < CHAINS; v++) {
            vstore(out + i + v * LANES, results[v]);
        }
    }
    for (; i < count; i += LANES)
        vstore_first(out + i, vactivate(kind, alpha, beta, vload(x + i)), count - i);
}

void KERNEL(activate)(mc_activation activation, const float *x, size_t count, float *out) {
    /* Unrolling gives each kind a loop of its own. */
    UNROLLED for (mc_activation_kind kind = 0; kind < MC_ACTIVATION_COUNT; kind++) {
        if (kind == activation.kind)
            activate_all(kind, activation.alpha, activation.beta, x, count, out);
    }
}

INLINE void activate_rows(mc_activation_kind kind, float alpha, float beta, const float *x, size_t x_stride,
                          size_t rows, size_t columns, float *out, size_t out_stride) {
    for (; rows; rows--, x += x_stride, out += out_stride) {
        vstore_first(out, vactivate(kind, alpha, beta, vload(x)), columns);
        if (columns > LANES)
            vstore_first(out + LANES, vactivate(kind, alpha, beta, vload(x + LANES)), columns - LANES);
    }
}

void KERNEL(activate_panel)(mc_activation activation, const float *x, size_t x_stride, size_t rows,
                            size_t columns, float *out, size_t out_stride) {
    UNROLLED for (mc_activation_kind kind = 0; kind < MC_ACTIVATION_COUNT; kind++) {
        if (kind == activation.kind)
            activate_rows(kind, activation.alpha, activation.beta, x, x_stride, rows, columns, out,
                          out_stride);
    }
}

INLINE vec vpower(vec a, vec b) {
    for (int i = 0; i < LANES; i++)
        a[i] = powf(a[i], b[i]);
    return a;
}

INLINE vec vremainder(vec a, vec b) {
    for (int i = 0; i < LANES; i++)
        a[i] = fmodf(a[i], b[i]);
    return a;
}

INLINE vec combine(mc_binary_kind kind, vec a, vec b) {
    switch (kind) {
    case MC_ADD:
        return a + b;
    case MC_SUBTRACT:
        return a - b;
    case MC_MULTIPLY:
        return a * b;
    case MC_DIVIDE:
        return a / b;
    case MC_MAXIMUM:
        return vmax_strict(a, b);
    case MC_MINIMUM:
        return vmin_strict(a, b);
    case MC_POWER:
        return vpower(a, b);
    case MC_REMAINDER:
        return vremainder(a, b);
    case MC_PRELU:
        return vselect(a > 0, a, a * b);
    case MC_EQUAL:
        return vselect(a == b, vsplat(1), vsplat(0));
    case MC_LESS:
        return vselect(a < b, vsplat(1), vsplat(0));
    default:
        return vselect(b != 0, a, vsplat(0));
    }
}

INLINE void combine_planes(mc_binary_kind kind, mc_plane a, mc_plane b, size_t rows, size_t columns,
                           float *out) {
    for (size_t r = 0; r < rows; r++, a.data += a.row_stride, b.data += b.row_stride, out += columns) {
        vec first_a = vsplat(a.data[0]), first_b = vsplat(b.data[0]);
        size_t i = 0;
        for (; !a.repeats && !b.repeats && i + (size_t)2 * LANES <= columns; i += (size_t)2 * LANES) {
            vec low = combine(kind, vload(a.data + i), vload(b.data + i));
            vstore(out + i + LANES, combine(kind, vload(a.data + i + LANES), vload(b.data + i + LANES)));
            vstore(out + i, low);
        }
        for (; i < columns; i += LANES) {
            vec x = a.repeats ? first_a : vload(a.data + i), y = b.repeats ? first_b : vload(b.data + i);
            vstore_first(out + i, combine(kind, x, y), columns - i);
        }
    }
}

void KERNEL(binary)(mc_binary_kind kind, mc_plane a, mc_plane b, size_t rows, size_t columns, float *out) {
    UNROLLED for (mc_binary_kind known = 0; known < MC_BINARY_COUNT; known++) {
        if (known == kind)
            combine_planes(known, a, b, rows, columns, out);
    }
}

void KERNEL(drop)(const float *x, mc_row_mask mask, float scale, size_t count, float *out) {
    size_t i = 0;
    for (; i + 32 <= count; i += 32) {
        uvec bits = (uvec){0} + (uint32_t)load_bits(mask.bits, mask.first + i);
        UNROLLED for (int lane = 0; lane < 32; lane += LANES) {
            uvec own = ((uvec){0} + 1) << (uvec)(vlanes() + lane);
            vstore(out + i + lane, (vec)((ivec)(vload(x + i + lane) * scale) & ((bits & own) == own)));
        }
    }
    for (; i < count; i += LANES) {
        uint32_t bits = (uint32_t)load_bits(mask.bits, mask.first + i);
        vstore_first(out + i, vkeep(vload(x + i) * scale, bits), count - i);
    }
}
