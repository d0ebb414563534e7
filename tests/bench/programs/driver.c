#include "tests/bench/programs/driver.h"

#include <err.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include "core/base/file.h"
#include "core/base/memory.h"

bool mc_bench_next_order(mc_bench_order *order) {
    fflush(stdout);
    return scanf("%zu %zu %zu %zu", &order->calls, &order->batch, &order->samples, &order->option) == 4;
}

const float *mc_bench_next_batch(mc_bench_inputs *inputs, size_t batch) {
    size_t total = inputs->floats.size / sizeof(float), wanted = batch * inputs->width;
    if (wanted > total)
        mc_bench_fail("the batch is larger than the file of inputs");
    size_t first = inputs->next + wanted <= total ? inputs->next : 0;
    inputs->next = first + wanted;
    return (const float *)inputs->floats.data + first;
}

mc_buffer mc_bench_read(const char *path) {
    mc_buffer contents = {0};
    mc_error error;
    if (mc_file_read(path, SIZE_MAX / 2, &contents, &error) != MC_OK)
        mc_bench_fail(error.message);
    return contents;
}

void *mc_bench_allocate(size_t count, size_t size) {
    void *memory = mc_alloc_aligned(count * size);
    if (!memory)
        mc_bench_fail("out of memory");
    return memset(memory, 0, count * size);
}

void mc_bench_fail(const char *message) {
    errx(1, "%s", message);
}
