#include "core/base/blas.h"

#include <cblas.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>

/* OpenBLAS maps a buffer of 128 MiB for each product that runs at once, keeps it, and retries for ever if the
 * mapping fails. So where the address space is limited, it is made to map one while there is room, and the
 * products take turns with that one. */
enum { BUFFER_MIB = 129, WARM_UP_SIZE = 128 /* large enough that no kernel does without the buffer */ };

static const char library_name[] = "libopenblas.so.0";
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool loaded; /* publishes the two below */
static __typeof__(cblas_sgemm) *sgemm;
static bool take_turns;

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

static bool is_limited(int resource) {
    struct rlimit limit;
    return getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
}

static mc_status claim_buffer(mc_error *error) {
    static float factor[WARM_UP_SIZE * WARM_UP_SIZE], product[WARM_UP_SIZE * WARM_UP_SIZE];
    size_t bytes = (size_t)BUFFER_MIB << 20;
    void *room = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (room == MAP_FAILED)
        return mc_fail(
            error, MC_NO_MEMORY,
            "out of memory: OpenBLAS needs %d MiB more address space; raise `ulimit -v` or `ulimit -d`",
            BUFFER_MIB);
    munmap(room, bytes);
    sgemm(CblasRowMajor, CblasTrans, CblasTrans, WARM_UP_SIZE, WARM_UP_SIZE, WARM_UP_SIZE, 1, factor,
          WARM_UP_SIZE, factor, WARM_UP_SIZE, 0, product, WARM_UP_SIZE);
    return MC_OK;
}

static mc_status load(mc_error *error) {
    take_turns = is_limited(RLIMIT_AS) || is_limited(RLIMIT_DATA);
    void *library = dlopen(library_name, RTLD_NOW);
    sgemm = library ? (__typeof__(sgemm))dlsym(library, "cblas_sgemm") : NULL;
    if (!sgemm)
        return mc_fail(error, MC_IO, "can't load %s (%s): install OpenBLAS (libopenblas0-pthread)%s",
                       library_name, dlerror(), take_turns ? ", or raise `ulimit -v` or `ulimit -d`" : "");
    if (take_turns)
        MC_TRY(claim_buffer(error));
    loaded = true;
    return MC_OK;
}

mc_status mc_blas_load(mc_error *error) {
    if (loaded)
        return MC_OK;
    pthread_mutex_lock(&lock);
    mc_status status = loaded ? MC_OK : load(error);
    pthread_mutex_unlock(&lock);
    return status;
}

void mc_blas_gemm(bool transpose_a, bool transpose_b, size_t m, size_t n, size_t k, const float *a,
                  size_t a_stride, const float *b, size_t b_stride, float beta, float *c, size_t c_stride) {
    if (take_turns)
        pthread_mutex_lock(&lock);
    sgemm(CblasRowMajor, transpose_a ? CblasTrans : CblasNoTrans, transpose_b ? CblasTrans : CblasNoTrans,
          (blasint)m, (blasint)n, (blasint)k, 1, a, (blasint)a_stride, b, (blasint)b_stride, beta, c,
          (blasint)c_stride);
    if (take_turns)
        pthread_mutex_unlock(&lock);
}
