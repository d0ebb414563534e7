/* Elementary functions of vectors, each within a few units in the last place unless it says otherwise. */
#pragma once

#include <math.h>

#include "core/kernels/simd/vector.h"

#define LN2_HIGH 0.693359375F /* nine bits, so that its product with an exponent is exact */
#define LN2_LOW (-2.12194440e-4F)

/* coefficients[0] + coefficients[1] x + ... */
INLINE vec vpolynomial(vec x, const float *coefficients, size_t count) {
    vec sum = vsplat(coefficients[count - 1]);
    UNROLLED for (size_t i = count - 1; i > 0; i--) {
        sum = vfma(sum, x, vsplat(coefficients[i - 1]));
    }
    return sum;
}

/* e^x = power (1 + rest), where `power` is a power of two, for x from -88 (which gives power 0) to 88. */
INLINE vec vexp_parts(vec x, vec *power) {
    static const float taylor[] = {1 / 2.F, 1 / 6.F, 1 / 24.F, 1 / 120.F, 1 / 720.F, 1 / 5040.F};
    const float rounder = 0x1.8p23F + 127; /* leaves the biased exponent in the low bits */
    vec shifted = vfma(x, vsplat((float)M_LOG2E), vsplat(rounder)), n = shifted - rounder;
    vec r = vfma(n, vsplat(-LN2_LOW), vfma(n, vsplat(-LN2_HIGH), x));
    *power = (vec)((uvec)shifted << 23);
    return vfma(r * r, vpolynomial(r, taylor, MC_COUNT(taylor)), r);
}

/* e^x for x up to 88; 0 below the smallest normal float. */
INLINE vec vexp_bounded(vec x) {
    vec power, rest = vexp_parts(vmax(vsplat(-88), x), &power);
    return vfma(rest, power, power);
}

INLINE vec vexp(vec x) {
    ivec large = x > 88;
    vec result = vexp_bounded(vselect(large, vmin(vsplat(88), x - 1), x));
    return vselect(large, result * (float)M_E, result);
}

/* e^x - 1 for x up to 88. */
INLINE vec vexpm1(vec x) {
    vec power, rest = vexp_parts(vmax(vsplat(-88), x), &power);
    return vfma(rest, power, power - 1);
}

/* ln x for a positive, finite, normal x. */
INLINE vec vlog_normal(vec x) {
    static const float atanh[] = {2, 2 / 3.F, 2 / 5.F, 2 / 7.F, 2 / 9.F};
    ivec exponent = (ivec)((uvec)x - (uvec)vsplat((float)M_SQRT1_2)) >> 23;
    vec m = (vec)((uvec)x - ((uvec)exponent << 23)), n = __builtin_convertvector(exponent, vec);
    vec s = (m - 1) / (m + 1);
    vec log_m = s * vpolynomial(s * s, atanh, MC_COUNT(atanh));
    return vfma(n, vsplat(LN2_HIGH), vfma(n, vsplat(LN2_LOW), log_m));
}

INLINE vec vlog(vec x) {
    vec special = vselect(x == 0, vsplat(-INFINITY), vselect(x < 0, vsplat(NAN), x));
    return vselect((x > 0) & (x < INFINITY), vlog_normal(x), special);
}

/* ln(1 + x) for a finite x >= 0. */
INLINE vec vlog1p(vec x) {
    vec sum = x + 1;
    return vlog_normal(sum) + (x - (sum - 1)) / sum;
}

/* e^(slope x) = power (even + odd) / (even - odd), where `power` is a power of two and the rest is Pade's
 * approximant of degree 3, good to 6e-9. It is for callers that divide anyway, with slope x from -87 to 87.
 * Where multiply-adds are not fused, x is in effect rounded once more. */
INLINE vec vexp_ratio(vec x, float slope, vec *even, vec *odd) {
    const float rounder = 0x1.8p23F + 127, factor = slope * (float)M_LOG2E;
    vec shifted = vfma(x, vsplat(factor), vsplat(rounder)), f = vfma(x, vsplat(factor), rounder - shifted);
    *even = f * f + (float)(10 / (M_LN2 * M_LN2));
    *odd = f * vfma(f * f, vsplat((float)(M_LN2 / 12)), vsplat((float)(5 / M_LN2)));
    return (vec)((uvec)shifted << 23);
}

INLINE vec vsigmoid(vec x) {
    vec even, odd, power = vexp_ratio(vclamp(x, -87, 87), -1, &even, &odd);
    return (even - odd) / vfma(power, even + odd, even - odd);
}

INLINE vec vtanh(vec x) {
    vec even, odd, power = vexp_ratio(vclamp(x, -10, 10), 2, &even, &odd);
    return vfma(power - 1, even, (power + 1) * odd) / vfma(power + 1, even, (power - 1) * odd);
}

INLINE vec vsoftplus(vec x) {
    return vmax(vsplat(0), x) + vlog1p(vexp_bounded(-vabs(x)));
}

/* 1 - erf x for x >= 0, to 1.5e-7 absolute: formula 7.1.26 of Abramowitz and Stegun. */
INLINE vec verfc(vec x) {
    static const float series[] = {0.254829592F, -0.284496736F, 1.421413741F, -1.453152027F, 1.061405429F};
    vec t = 1 / vfma(x, vsplat(0.3275911F), vsplat(1));
    return t * vpolynomial(t, series, MC_COUNT(series)) * vexp_bounded(-x * x);
}

INLINE vec verf(vec x) {
    static const float taylor[] = {1, -1 / 3.F, 1 / 10.F, -1 / 42.F, 1 / 216.F, -1 / 1320.F};
    vec small = x * (float)M_2_SQRTPI * vpolynomial(x * x, taylor, MC_COUNT(taylor));
    vec large = 1 - verfc(vabs(x));
    return vselect(vabs(x) < 0.5F, small, vselect(x < 0, -large, large));
}

/* sin x for x from -pi/2 to pi/2. */
INLINE vec vsin_half_turn(vec x) {
    static const float taylor[] = {1, -1 / 6.F, 1 / 120.F, -1 / 5040.F, 1 / 362880.F, -1 / 39916800.F};
    return x * vpolynomial(x * x, taylor, MC_COUNT(taylor));
}

/* For functions too rare in networks to be worth vectorising. */
INLINE vec veach(float (*function)(float), vec x) {
    for (int i = 0; i < LANES; i++)
        x[i] = function(x[i]);
    return x;
}

INLINE vec vgelu(vec x) {
    vec tail = 0.5F * verfc(vabs(x) * (float)M_SQRT1_2);
    return x * vselect(x < 0, tail, 1 - tail);
}

/* `kind` is a constant wherever speed matters. */
INLINE vec vactivate(mc_activation_kind kind, float alpha, float beta, vec x) {
    switch (kind) {
    case MC_RELU:
        return vmax(vsplat(0), x);
    case MC_LEAKY_RELU:
        return vselect(x > 0, x, x * alpha);
    case MC_THRESHOLD_RELU:
        return vselect(x <= alpha, vsplat(beta), x);
    case MC_CLIP:
        return vclamp(x, alpha, beta);
    case MC_ELU:
        return beta * vselect(x > 0, x, alpha * vexpm1(vmin(vsplat(0), x)));
    case MC_GELU:
        return vgelu(x);
    case MC_GELU_TANH:
        return x * vsigmoid(x * vfma(x * x, vsplat(0.0713548163F), vsplat(1.59576912F)));
    case MC_SIGMOID:
        return vsigmoid(x);
    case MC_HARD_SIGMOID:
        return vclamp(vfma(x, vsplat(alpha), vsplat(beta)), 0, 1);
    case MC_SILU:
        return x * vsigmoid(x);
    case MC_HARD_SILU:
        return x * vclamp(vfma(x, vsplat(1 / 6.F), vsplat(0.5F)), 0, 1);
    case MC_TANH:
        return vtanh(x);
    case MC_SOFTPLUS:
        return vsoftplus(x);
    case MC_SOFTSIGN:
        return x / (1 + vabs(x));
    case MC_MISH:
        return x * vtanh(vsoftplus(x));
    case MC_EXP:
        return vexp(x);
    case MC_LOG:
        return vlog(x);
    case MC_SQRT:
        return vsqrt(x);
    case MC_ERF:
        return verf(x);
    case MC_ABS:
        return vabs(x);
    case MC_SIN:
        return veach(sinf, x);
    case MC_COS:
        return veach(cosf, x);
    case MC_FLOOR:
        return veach(floorf, x);
    case MC_TRUNCATE:
        return veach(truncf, x);
    default:
        return x;
    }
}
