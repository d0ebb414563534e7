/* The life of the process that reads HDF5. It begins in a constructor, before main, so that every program
 * that links the Keras reader, tests and fuzzers too, can be its own child. */
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/formats/keras/hdf5/layouts.h"

enum {
    BASE_CPU_SECONDS = 3,
    BYTES_PER_CPU_SECOND = 8 << 20,
    WALL_SECONDS_PER_CPU_SECOND = 20,
    BASE_MEMORY_BYTES = 256 << 20,
};

const char mc_hdf5_child_name[] = "mcdrop-hdf5-reader";

/* This fails only where the limit is lower already. */
static void limit(int resource, rlim_t value) {
    setrlimit(resource, &(struct rlimit){value, value});
}

/* From here on the process can open no file or socket, whatever the image tells the library to do. */
static void confine(size_t image_bytes) {
    unsigned cpu_seconds = BASE_CPU_SECONDS + (unsigned)(image_bytes / BYTES_PER_CPU_SECOND);
    limit(RLIMIT_CPU, cpu_seconds);
    alarm(cpu_seconds * WALL_SECONDS_PER_CPU_SECOND);
    limit(RLIMIT_CORE, 0);
    limit(RLIMIT_NOFILE, 0);
#ifndef MC_SANITIZED /* a sanitizer's shadow memory is beyond any limit */
    limit(RLIMIT_DATA, BASE_MEMORY_BYTES + 2 * image_bytes);
#endif
}

static mc_status read_image(mc_hdf5_sender *sender, const char *layout) {
    MC_TRY(mc_hdf5_library_load(&sender->h5, &sender->error));
    struct stat status;
    if (fstat(STDIN_FILENO, &status) != 0 || status.st_size == 0)
        return mc_hdf5_fail_damaged(sender, "the file");
    size_t size = (size_t)status.st_size;
    void *image = mmap(NULL, size, PROT_READ, MAP_PRIVATE, STDIN_FILENO, 0);
    if (image == MAP_FAILED)
        return mc_fail_memory(&sender->error);
    confine(size);
    hid_t file = mc_hdf5_library_open(&sender->h5, image, size);
    if (file < 0)
        return mc_hdf5_fail_damaged(sender, "the file");
    if (!strcmp(layout, MC_HDF5_ZIPPED_WEIGHTS))
        return mc_hdf5_send_zipped_weights(sender, file);
    if (!strcmp(layout, MC_HDF5_ANY_WEIGHTS))
        return mc_hdf5_send_any_weights(sender, file);
    return mc_hdf5_send_whole_model(sender, file);
}

/* glibc gives constructors the arguments of main. */
__attribute__((constructor)) static void run_if_child(int count, char **arguments) {
    if (count != 2 || strcmp(arguments[0], mc_hdf5_child_name) != 0)
        return;
    mc_hdf5_sender sender = {0};
    mc_hdf5_send_end(&sender, read_image(&sender, arguments[1]));
    _exit(0);
}
