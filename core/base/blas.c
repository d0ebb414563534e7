#include "core/base/blas.h"

#include <cblas.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>

static const char library_name[] = "libopenblas.so.0";
static pthread_once_t loaded = PTHREAD_ONCE_INIT;
static __typeof__(cblas_sgemm) *sgemm;

void mc_blas_configure(void) {
    setenv("OPENBLAS_NUM_THREADS", "1", 1);
#ifdef __x86_64__
    /* OpenBLAS 0.3.21 goes by the CPU's model number, and gives SSE3 kernels to models newer than itself. */
    if (__builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw") &&
        __builtin_cpu_supports("avx512dq"))
        setenv("OPENBLAS_CORETYPE", "SkylakeX", 0);
    else if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
        setenv("OPENBLAS_CORETYPE", __builtin_cpu_is("amd") ? "Zen" : "Haswell", 0);
#endif
}

static void load(void) {
    void *library = dlopen(library_name, RTLD_NOW);
    if (library)
        sgemm = (__typeof__(sgemm))dlsym(library, "cblas_sgemm");
}

mc_status mc_blas_load(mc_error *error) {
    pthread_once(&loaded, load);
    if (!sgemm)
        return mc_fail(error, MC_IO, "can't load %s: install OpenBLAS (libopenblas0-pthread)", library_name);
    return MC_OK;
}

void mc_blas_gemm(bool transpose_a, bool transpose_b, size_t m, size_t n, size_t k, const float *a,
                  size_t a_stride, const float *b, size_t b_stride, float beta, float *c, size_t c_stride) {
    sgemm(CblasRowMajor, transpose_a ? CblasTrans : CblasNoTrans, transpose_b ? CblasTrans : CblasNoTrans,
          (blasint)m, (blasint)n, (blasint)k, 1, a, (blasint)a_stride, b, (blasint)b_stride, beta, c,
          (blasint)c_stride);
}
