/* Reads HDF5 in a child process with limits on time and memory, because the library crashes, hangs and
 * over-allocates on damaged files.
 *
 * The child is this same executable, started afresh by posix_spawn under another name: see child.c. So
 * nothing has to be installed or written to disk, and any thread may start one. */
#pragma once

#include "core/formats/keras/base/archive.h"
#include "core/formats/keras/hdf5/protocol.h"

/* An image is a file in memory, which the child maps. Close it with close(). */
mc_status mc_hdf5_image_new(int *image, mc_error *error);
mc_status mc_hdf5_image_append(int image, const void *bytes, size_t size, mc_error *error);

/* Adds the weights and texts to `archive`. `layout` is one of protocol.h's. `file_bytes` is the size of the
 * user's file, which sets the limits. */
mc_status mc_hdf5_read(int image, const char *layout, size_t file_bytes, mc_keras_archive *archive,
                       mc_error *error);
