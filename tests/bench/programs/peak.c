/* Prints how many float multiply-adds one core does in a second when they all stay in registers. */
#include <stdio.h>
#include <time.h>

/* CHAINS is enough independent sums to hide the latency of a multiply-add on every unit. */
#if defined __AVX512F__
enum { LANES = 16, CHAINS = 12 };
#elif defined __AVX__
enum { LANES = 8, CHAINS = 12 };
#elif defined __aarch64__
enum { LANES = 4, CHAINS = 24 };
#else
enum { LANES = 4, CHAINS = 12 };
#endif
enum { STEPS = 4000000, ROUNDS = 30 };

typedef float vector __attribute__((vector_size(LANES * sizeof(float))));

static volatile float opaque = 0.5F;

static double multiply_adds_a_second(void) {
    vector factor = (vector){0} + opaque, term = (vector){0} + opaque, sums[CHAINS];
    for (int i = 0; i < CHAINS; i++)
        sums[i] = (vector){0} + opaque;
    clock_t start = clock();
    for (int step = 0; step < STEPS; step++)
#pragma GCC unroll 24
        for (int i = 0; i < CHAINS; i++)
            sums[i] = sums[i] * factor + term;
    for (int i = 1; i < CHAINS; i++)
        sums[0] += sums[i];
    for (int lane = 0; lane < LANES; lane++)
        opaque = sums[0][lane] / (2 * CHAINS);
    return (double)STEPS * CHAINS * LANES * CLOCKS_PER_SEC / (double)(clock() - start);
}

int main(void) {
    double best = 0;
    for (int round = 0; round < ROUNDS; round++) {
        double rate = multiply_adds_a_second();
        best = rate > best ? rate : best;
    }
    printf("%.0f\n", best);
    return 0;
}
