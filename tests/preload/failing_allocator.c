/* Loaded with LD_PRELOAD, this makes one chosen allocation fail. FAILING_ALLOCATOR names a file that holds a
 * 64-bit countdown, which a test may set at any time. Each allocation lowers it, and the one that brings it
 * to 0 fails. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static _Atomic int64_t *countdown;

__attribute__((constructor)) static void map_countdown(void) {
    const char *path = getenv("FAILING_ALLOCATOR");
    int file = path ? open(path, O_RDWR) : -1;
    void *mapped = mmap(NULL, sizeof *countdown, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (mapped == MAP_FAILED)
        abort();
    close(file);
    countdown = mapped;
}

static bool fails_now(void) {
    if (!countdown || --*countdown != 0)
        return false;
    errno = ENOMEM;
    return true;
}

/* Defines `name`, which passes the call on to the C library or the sanitizer unless it is to fail. */
#define INTERPOSE(type, name, parameters, arguments, failure)                                                \
    type name parameters {                                                                                   \
        static __typeof__(name) *_Atomic next;                                                               \
        if (!next)                                                                                           \
            next = (__typeof__(name) *)dlsym(RTLD_NEXT, #name);                                              \
        return fails_now() ? (failure) : next arguments; /* NOLINT(bugprone-macro-parentheses) */            \
    }

INTERPOSE(void *, malloc, (size_t size), (size), NULL)
INTERPOSE(void *, calloc, (size_t nmemb, size_t size), (nmemb, size), NULL)
INTERPOSE(void *, realloc, (void *ptr, size_t size), (ptr, size), NULL)
INTERPOSE(void *, aligned_alloc, (size_t alignment, size_t size), (alignment, size), NULL)
INTERPOSE(int, posix_memalign, (void **memptr, size_t alignment, size_t size), (memptr, alignment, size),
          ENOMEM)
