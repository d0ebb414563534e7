#include "core/json/guard.h"

#include <assert.h>
#include <jansson.h>
#include <stdbool.h>
#include <stdlib.h>

static _Thread_local bool guarded, failed;

static void *allocate(size_t bytes) {
    void *memory = failed ? NULL : malloc(bytes);
    failed = guarded && !memory;
    return memory;
}

/* Jansson wants this before any other call. */
__attribute__((constructor)) static void install_allocator(void) {
    json_set_alloc_funcs(allocate, free);
}

void mc_json_guard_begin(void) {
    assert(!guarded);
    guarded = true;
}

mc_status mc_json_guard_end(mc_status status, mc_error *error) {
    if (failed)
        status = mc_fail_memory(error);
    guarded = failed = false;
    return status;
}
