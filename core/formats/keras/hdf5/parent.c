#include "core/formats/keras/hdf5/parent.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "core/base/sizes.h"

/* What a record costs beyond its text and values, so that a flood of empty ones meets the limit too. */
enum { RECORD_OVERHEAD_BYTES = 256 };

typedef struct {
    FILE *records;
    mc_keras_archive *archive;
    mc_error *error;
    size_t file_bytes, used_bytes;
    mc_buffer owner, text;
} receiver;

static mc_status fail_system(mc_error *error, int number) {
    return mc_fail(error, MC_IO, "can't start the process that reads HDF5: %s", strerror(number));
}

mc_status mc_hdf5_image_new(int *image, mc_error *error) {
    *image = memfd_create("mcdrop-hdf5", MFD_CLOEXEC);
    return *image < 0 ? fail_system(error, errno) : MC_OK;
}

mc_status mc_hdf5_image_append(int image, const void *bytes, size_t size, mc_error *error) {
    for (size_t done = 0; done < size;) {
        ssize_t written = write(image, (const char *)bytes + done, size - done);
        if (written < 0)
            return fail_system(error, errno);
        done += (size_t)written;
    }
    return MC_OK;
}

/* /proc/self/exe outlives an upgrade of the package, but a bare chroot has no /proc. */
static const char *own_executable(void) {
    const char *link = "/proc/self/exe";
    return access(link, X_OK) == 0 ? link
                                   : (const char *)getauxval(AT_EXECFN); // NOLINT(performance-no-int-to-ptr)
}

/* The child gets none of the server's descriptors or signal settings, and of its environment, which may hold
 * a key, only what the dynamic linker needs. Returns an error number. */
static int spawn(int image, int output, const char *layout, pid_t *child) {
    char *arguments[] = {(char *)mc_hdf5_child_name, (char *)layout, NULL};
    char *environment[] = {NULL, NULL};
    for (char **entry = environ; *entry; entry++)
        if (!strncmp(*entry, "LD_LIBRARY_PATH=", strlen("LD_LIBRARY_PATH=")))
            environment[0] = *entry;

    /* A SIGHUP that asks a server to reload may be sent to its whole process group. */
    sigset_t blocked, all;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGHUP);
    sigfillset(&all);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    posix_spawnattr_setsigmask(&attributes, &blocked);
    posix_spawnattr_setsigdefault(&attributes, &all);

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    int failure = posix_spawn_file_actions_adddup2(&actions, image, STDIN_FILENO);
    if (!failure)
        failure = posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    if (!failure)
        failure = posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO);
    if (!failure)
        failure = posix_spawn(child, own_executable(), &actions, &attributes, arguments, environment);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return failure;
}

static mc_status fail_damaged(receiver *from) {
    return mc_fail(from->error, MC_INVALID,
                   MC_HDF5_DAMAGED " (its reader crashed or ran out of time); " MC_HDF5_ADVICE);
}

static mc_status receive(receiver *from, void *bytes, size_t size) {
    size_t done = 0;
    do {
        clearerr(from->records);
        done += fread((char *)bytes + done, 1, size - done, from->records);
    } while (done < size && ferror(from->records) && errno == EINTR);
    return done == size ? MC_OK : fail_damaged(from);
}

static mc_status charge(receiver *from, size_t bytes) {
    size_t limit = mc_keras_data_limit(from->file_bytes);
    from->used_bytes = mc_size_add(from->used_bytes, bytes);
    if (from->used_bytes > limit)
        return mc_fail(from->error, MC_TOO_LARGE,
                       "the weights would unpack to more than %zu bytes, the limit for a file of this size",
                       limit);
    return MC_OK;
}

static mc_status receive_text(receiver *from, size_t size, mc_buffer *text) {
    size_t limit = mc_keras_config_limit(from->file_bytes);
    if (size > limit)
        return mc_fail(from->error, MC_TOO_LARGE, "the model's config has %zu bytes; the limit is %zu", size,
                       limit);
    MC_TRY(charge(from, size + from->owner.size + RECORD_OVERHEAD_BYTES));
    text->size = 0;
    char *room = mc_buffer_reserve(text, size);
    if (!room)
        return mc_fail_memory(from->error);
    room[size] = '\0';
    text->size = size;
    return receive(from, room, size);
}

static mc_status receive_array(receiver *from, mc_shape shape) {
    if (shape.rank < 0 || shape.rank > MC_MAX_RANK || (!from->archive->by_path && !from->owner.data))
        return fail_damaged(from);
    for (int axis = 0; axis < shape.rank; axis++)
        if (shape.dims[axis] < 0)
            return fail_damaged(from);
    size_t bytes = mc_size_mul(mc_shape_count(&shape), sizeof(float));
    MC_TRY(charge(from, bytes));
    float *values = mc_keras_archive_add(from->archive, from->owner.data, from->text.data, shape);
    return values ? receive(from, values, bytes) : mc_fail_memory(from->error);
}

static mc_buffer *destination(receiver *from, int32_t kind) {
    switch (kind) {
    case MC_HDF5_CONFIG:
        return &from->archive->config;
    case MC_HDF5_TRAINING_CONFIG:
        return &from->archive->training_config;
    case MC_HDF5_VERSION:
        return &from->archive->version;
    case MC_HDF5_BACKEND:
        return &from->archive->backend;
    case MC_HDF5_OWNER:
        return &from->owner;
    default:
        return &from->text;
    }
}

static mc_status receive_all(receiver *from) {
    mc_hdf5_record record;
    do {
        MC_TRY(receive(from, &record, sizeof record));
        MC_TRY(receive_text(from, record.text_bytes, destination(from, record.kind)));
        from->archive->by_path |= record.kind == MC_HDF5_BY_PATH;
        if (record.kind == MC_HDF5_ARRAY)
            MC_TRY(receive_array(from, record.shape));
    } while (record.kind != MC_HDF5_END);
    if (record.status == MC_OK)
        return MC_OK;
    mc_status status =
        record.status > MC_OK && record.status <= MC_IO ? (mc_status)record.status : MC_INVALID;
    return mc_fail(from->error, status, "%s", from->text.data);
}

mc_status mc_hdf5_read(int image, const char *layout, size_t file_bytes, mc_keras_archive *archive,
                       mc_error *error) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return fail_system(error, errno);
    receiver from = {fdopen(ends[0], "r"), archive, error, .file_bytes = file_bytes};
    if (!from.records) {
        close(ends[0]);
        close(ends[1]);
        return mc_fail_memory(error);
    }
    pid_t child = 0;
    int failure = spawn(image, ends[1], layout, &child);
    close(ends[1]);
    mc_status status = failure ? fail_system(error, failure) : receive_all(&from);
    if (!failure) {
        kill(child, SIGKILL);
        TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
    }
    fclose(from.records);
    mc_buffer_free(&from.owner);
    mc_buffer_free(&from.text);
    return status;
}
