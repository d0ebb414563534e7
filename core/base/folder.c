#include "core/base/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include "core/base/file.h"
#include "core/base/sizes.h"

bool mc_is_folder(const char *path) {
    struct stat about;
    return stat(path, &about) == 0 && S_ISDIR(about.st_mode);
}

mc_status mc_folder_open(mc_folder *folder, const char *path, mc_error *error) {
    *folder = (mc_folder){.real = realpath(path, NULL)};
    if (!folder->real)
        return mc_fail(error, errno == ENOMEM ? MC_NO_MEMORY : MC_IO, "can't read %s: %m", path);
    size_t length = strlen(path);
    while (length > 1 && path[length - 1] == '/')
        length--;
    folder->path = strndup(path, length);
    return folder->path ? MC_OK : mc_fail_memory(error);
}

void mc_folder_close(mc_folder *folder) {
    free(folder->path);
    free(folder->real);
    mc_names_free(&folder->used);
    *folder = (mc_folder){0};
}

const char *mc_folder_name(const mc_folder *folder) {
    const char *name = basename(folder->path);
    return strcmp(name, ".") == 0 || strcmp(name, "..") == 0 ? basename(folder->real) : name;
}

static bool climbs(const char *name) {
    for (const char *dots = strstr(name, ".."); dots; dots = strstr(dots + 1, ".."))
        if ((dots == name || dots[-1] == '/') && (dots[2] == '/' || dots[2] == '\0'))
            return true;
    return false;
}

static bool is_within(const char *path, const char *folder) {
    size_t length = strcmp(folder, "/") == 0 ? 0 : strlen(folder);
    return strncmp(path, folder, length) == 0 && (path[length] == '/' || path[length] == '\0');
}

/* Hugging Face's cache has MODEL/snapshots/REVISION/NAME as a link to MODEL/blobs/HASH. */
static bool is_blob_of(const char *path, const char *folder) {
    for (const char *at = strstr(folder, "/snapshots/"); at; at = strstr(at + 1, "/snapshots/")) {
        size_t model = (size_t)(at - folder);
        if (strncmp(path, folder, model) == 0 && strncmp(path + model, "/blobs/", strlen("/blobs/")) == 0)
            return true;
    }
    return false;
}

/* Checks the name, and records its path, which the folder then owns. */
static mc_status record(mc_folder *folder, const char *name, const char **path, mc_error *error) {
    if (folder->out_of_memory)
        return mc_fail_memory(error);
    if (!name[0] || name[0] == '/' || climbs(name))
        return mc_fail(error, MC_INVALID,
                       "'%.200s' is not within the model's folder; name a file relative to it, without '..'",
                       name);
    char joined[PATH_MAX];
    if ((size_t)snprintf(joined, sizeof joined, "%s/%s", folder->path, name) >= sizeof joined)
        return mc_fail(error, MC_INVALID, "the name '%.200s' is too long", name);
    MC_TRY(mc_names_add(&folder->used, joined, strlen(joined), error));
    *path = folder->used.items[folder->used.count - 1];
    return MC_OK;
}

bool mc_folder_has(mc_folder *folder, const char *name) {
    const char *path;
    struct stat about;
    mc_error error;
    mc_status status = record(folder, name, &path, &error);
    /* A member that may be there counts as present, so that reading it reports what is wrong. */
    folder->out_of_memory |= status == MC_NO_MEMORY;
    return status == MC_NO_MEMORY || (status == MC_OK && lstat(path, &about) == 0);
}

mc_status mc_folder_locate(mc_folder *folder, const char *name, const char **path, mc_error *error) {
    char real[PATH_MAX];
    struct stat about;
    MC_TRY(record(folder, name, path, error));
    if (!realpath(*path, real) || stat(real, &about) != 0)
        return mc_fail(error, errno == ENOMEM ? MC_NO_MEMORY : MC_IO, "can't read %s: %m", *path);
    if (!is_within(real, folder->real) && !is_blob_of(real, folder->real))
        return mc_fail(error, MC_INVALID,
                       "%s is a link to a file outside the model's folder; copy that file into the folder",
                       *path);
    if (!S_ISREG(about.st_mode) && !S_ISDIR(about.st_mode))
        return mc_fail(error, MC_IO, "%s is not a regular file", *path);
    return MC_OK;
}

mc_status mc_folder_read(mc_folder *folder, const char *name, size_t max_bytes, mc_buffer *contents,
                         mc_error *error) {
    const char *path;
    size_t start = contents->size;
    MC_TRY(mc_folder_locate(folder, name, &path, error));
    MC_TRY(mc_file_read(path, max_bytes, contents, error));
    folder->hash = XXH3_64bits_withSeed(contents->data + start, contents->size - start, folder->hash);
    return MC_OK;
}

static mc_status hash_member(mc_folder *folder, const mc_member *member, mc_error *error) {
    enum { PIECE_BYTES = 256 << 10 }; /* part of model_version, so it never changes */
    char *piece = malloc(PIECE_BYTES);
    mc_status status = piece ? MC_OK : mc_fail_memory(error);
    for (size_t offset = 0; status == MC_OK && offset < member->size; offset += PIECE_BYTES) {
        size_t size = mc_size_min(PIECE_BYTES, member->size - offset);
        status = mc_member_read(member, offset, size, piece, error);
        if (status == MC_OK)
            folder->hash = XXH3_64bits_withSeed(piece, size, folder->hash);
    }
    free(piece);
    return status;
}

static mc_status measure_member(mc_member *member, size_t max_bytes, mc_error *error) {
    struct stat about;
    if (fstat(member->descriptor, &about) != 0 || !S_ISREG(about.st_mode))
        return mc_fail(error, MC_IO, "%s is not a regular file", member->path);
    member->size = (size_t)about.st_size;
    if (member->size > max_bytes)
        return mc_fail(error, MC_TOO_LARGE, "%s is larger than the limit of %zu bytes", member->path,
                       max_bytes);
    return MC_OK;
}

mc_status mc_member_open(mc_folder *folder, const char *name, size_t max_bytes, mc_member *member,
                         mc_error *error) {
    MC_TRY(mc_folder_locate(folder, name, &member->path, error));
    member->descriptor = open(member->path, O_RDONLY | O_CLOEXEC);
    if (member->descriptor < 0)
        return mc_fail(error, MC_IO, "can't read %s: %m", member->path);
    mc_status status = measure_member(member, max_bytes, error);
    if (status == MC_OK)
        status = hash_member(folder, member, error);
    if (status != MC_OK)
        mc_member_close(member);
    return status;
}

mc_status mc_member_read(const mc_member *member, size_t offset, size_t size, void *bytes, mc_error *error) {
    if (mc_size_add(offset, size) > member->size)
        return mc_fail(error, MC_INVALID, "%s has %zu bytes, but needs %zu: it is truncated; copy it again",
                       member->path, member->size, mc_size_add(offset, size));
    for (size_t done = 0; done < size;) {
        ssize_t got = pread(member->descriptor, (char *)bytes + done, size - done, (off_t)(offset + done));
        if (got > 0)
            done += (size_t)got;
        else if (got == 0 || errno != EINTR)
            return mc_fail(error, MC_IO, "%s could not be read to its end", member->path);
    }
    return MC_OK;
}

void mc_member_close(mc_member *member) {
    close(member->descriptor);
    member->descriptor = -1;
}
