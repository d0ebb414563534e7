/* simd/ is compiled for a portable target and, on x86-64, for AVX2. */
#pragma once

/* The address of NAME_avx2 or NAME_portable, whichever is the fastest that this CPU can run. */
#ifdef __x86_64__
#define MC_BEST_BUILD(name)                                                                                  \
    (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi") ? &name##_avx2 : &name##_portable)
#else
#define MC_BEST_BUILD(name) (&name##_portable)
#endif
