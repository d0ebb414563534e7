/* Opens the members of a model's folder by name, and records them for model_version and `watch`. Members are
 * read and not mapped, since a mapped file that is overwritten during a reload would end the process. Not
 * thread-safe. */
#pragma once

#include <stdint.h>

#include "core/base/buffer.h"
#include "core/base/names.h"

typedef struct {
    char *path;         /* as the user gave it */
    char *real;         /* without symbolic links */
    mc_names used;      /* the path of each member that was asked for, present or not */
    uint64_t hash;      /* of the members that were opened, in that order */
    bool out_of_memory; /* in mc_folder_has, which leaves it to the next call to say so */
} mc_folder;

bool mc_is_folder(const char *path);
/* Close the folder even after a failure. */
mc_status mc_folder_open(mc_folder *folder, const char *path, mc_error *error);
void mc_folder_close(mc_folder *folder);
/* The last part of its path, or of its real path if that is "." or "..". */
const char *mc_folder_name(const mc_folder *folder);

/* A member's name is a relative path without "..". It may be a symbolic link to a file within the folder, or,
 * for a snapshot in Hugging Face's cache, to one of that model's blobs. */

bool mc_folder_has(mc_folder *folder, const char *name);
/* Checks the member, and gives its path, which the folder owns. It does not add to the hash. */
mc_status mc_folder_locate(mc_folder *folder, const char *name, const char **path, mc_error *error);
/* As mc_file_read. */
mc_status mc_folder_read(mc_folder *folder, const char *name, size_t max_bytes, mc_buffer *contents,
                         mc_error *error);

/* A large member, to read in pieces, straight to where they belong. */
typedef struct {
    const char *path; /* the folder owns it */
    int descriptor;
    size_t size;
} mc_member;

/* Close the member after a success. */
mc_status mc_member_open(mc_folder *folder, const char *name, size_t max_bytes, mc_member *member,
                         mc_error *error);
/* MC_INVALID for a stretch past the end. Thread-safe. */
mc_status mc_member_read(const mc_member *member, size_t offset, size_t size, void *bytes, mc_error *error);
void mc_member_close(mc_member *member);
