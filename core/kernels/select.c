/* Chooses the kernels from the CPU's feature bits. */
#include "core/kernels/kernels.h"

#include <stdlib.h>
#include <strings.h>

extern const mc_kernels mc_kernels_avx2, mc_kernels_avx512, mc_kernels_neon;

const mc_kernels *mc_kernels_available(size_t index) {
    const mc_kernels *usable[3];
    size_t count = 0;
#if defined __x86_64__
    bool avx2 =
        __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi2");
#ifdef MC_EMULATE_AVX512
    bool avx512 = avx2;
#else
    bool avx512 = avx2 && __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512dq");
#endif
    if (avx512)
        usable[count++] = &mc_kernels_avx512;
    if (avx2)
        usable[count++] = &mc_kernels_avx2;
#elif defined __aarch64__
    usable[count++] = &mc_kernels_neon;
#endif
    usable[count++] = &mc_kernels_portable;
    return index < count ? usable[index] : NULL;
}

mc_status mc_kernels_select(const mc_kernels **kernels, mc_error *error) {
    const char *wanted = getenv("MCD_KERNELS");
    for (size_t i = 0; (*kernels = mc_kernels_available(i)); i++)
        if (!wanted || !*wanted || strcasecmp(wanted, (*kernels)->name) == 0)
            return MC_OK;
    return mc_fail(error, MC_UNSUPPORTED, "MCD_KERNELS is '%s', which this CPU can't run; try '%s' or '%s'",
                   wanted, mc_kernels_available(0)->name, mc_kernels_portable.name);
}
