#include "core/base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static mc_status unreadable(const char *path, mc_error *error) {
    return mc_fail(error, MC_IO, "can't read %s: %s", path, strerror(errno));
}

static mc_status read_all(int descriptor, const char *path, size_t max_bytes, mc_buffer *contents,
                          mc_error *error) {
    struct stat about;
    if (fstat(descriptor, &about) != 0)
        return unreadable(path, error);
    size_t expected = (size_t)about.st_size, total = 0;
    while (expected <= max_bytes && total <= max_bytes) {
        size_t room = 4096 + (total < expected ? expected - total : 0);
        char *end = mc_buffer_reserve(contents, total == expected ? 1 : room);
        if (!end)
            return mc_fail_memory(error);
        ssize_t got = read(descriptor, end, contents->capacity - contents->size - 1);
        if (got < 0 && errno == EINTR)
            continue;
        if (got < 0)
            return unreadable(path, error);
        end[got] = '\0';
        if (got == 0)
            return MC_OK;
        contents->size += (size_t)got;
        total += (size_t)got;
    }
    return mc_fail(error, MC_TOO_LARGE, "%s is larger than the limit of %zu bytes", path, max_bytes);
}

mc_status mc_file_read(const char *path, size_t max_bytes, mc_buffer *contents, mc_error *error) {
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return unreadable(path, error);
    mc_status status = read_all(descriptor, path, max_bytes, contents, error);
    close(descriptor);
    return status;
}
