/* OpenBLAS must load with no threads of its own, and with kernels that suit the CPU. */
#include <criterion/criterion.h>
#include <dlfcn.h>
#include <stdlib.h>

#include "core/base/blas.h"

Test(blas, loads_on_one_thread_with_this_cpus_kernels) {
    setenv("OPENBLAS_NUM_THREADS", "8", 1);
    unsetenv("OPENBLAS_CORETYPE");
    mc_blas_configure();
    mc_error error;
    cr_assert_eq(mc_blas_load(&error), MC_OK);
    void *library = dlopen("libopenblas.so.0", RTLD_NOW | RTLD_NOLOAD);
    int (*threads)(void) = (int (*)(void))dlsym(library, "openblas_get_num_threads");
    cr_expect_eq(threads(), 1);
    const char *chosen = getenv("OPENBLAS_CORETYPE");
    char *(*core)(void) = (char *(*)(void))dlsym(library, "openblas_get_corename");
    if (chosen)
        cr_expect_str_eq(core(), chosen);

    float product[2];
    mc_blas_gemm(false, true, 1, 2, 3, (float[]){1, 2, 3}, 3, (float[]){1, 0, 1, 0, 2, 0}, 3, 0, product, 2);
    cr_expect(product[0] == 4 && product[1] == 4);
}
