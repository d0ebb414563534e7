/* Reads HDF5 attributes and datasets, and sends them to the parent. For the child process only, which ends
 * after its first failure and so releases nothing then. */
#pragma once

#include "core/base/names.h"
#include "core/formats/keras/hdf5/library.h"
#include "core/formats/keras/hdf5/protocol.h"

typedef struct {
    mc_hdf5_library h5;
    mc_error error;
} mc_hdf5_sender;

mc_status mc_hdf5_fail_damaged(mc_hdf5_sender *sender, const char *what);

/* Appends the string, or the strings, of an attribute. */
mc_status mc_hdf5_read_strings(mc_hdf5_sender *sender, hid_t object, const char *attribute,
                               mc_names *strings);

void mc_hdf5_send_text(mc_hdf5_record_kind kind, const char *text);
/* Sends what is at `path` if it is a dataset of real numbers. Integers are counters and generator states. */
mc_status mc_hdf5_send_array(mc_hdf5_sender *sender, hid_t group, const char *path);
void mc_hdf5_send_end(const mc_hdf5_sender *sender, mc_status status);
