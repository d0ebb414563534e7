/* The HDF5 library, loaded at run time. For the child process only. */
#pragma once

#include "core/base/error.h"

#include <hdf5.h>

/* Some of these are macros for a versioned name, which the expansions below pick up alike. */
// clang-format off
#define MC_HDF5_SYMBOLS(X) \
    X(H5open) X(H5Eset_auto2) X(H5PLset_loading_state) X(H5Pcreate) X(H5Pclose) X(H5Pset_fapl_core) \
    X(H5Pset_file_image) X(H5Pset_file_image_callbacks) X(H5Pget_layout) X(H5Pget_external_count) \
    X(H5Fopen) X(H5Lexists) X(H5Lvisit) X(H5Oopen) X(H5Oclose) X(H5Iget_type) X(H5Aexists) X(H5Aopen) \
    X(H5Aclose) X(H5Aget_type) X(H5Aget_space) X(H5Aread) X(H5Dget_create_plist) X(H5Dget_type) \
    X(H5Dget_space) X(H5Dread) X(H5Tget_class) X(H5Tget_size) X(H5Tget_order) X(H5Tis_variable_str) \
    X(H5Tclose) X(H5Screate_simple) X(H5Sget_simple_extent_ndims) X(H5Sget_simple_extent_dims) \
    X(H5Sget_simple_extent_npoints) X(H5Sselect_hyperslab) X(H5Sclose) X(H5P_CLS_FILE_ACCESS_ID_g) \
    X(H5T_NATIVE_FLOAT_g)
// clang-format on

typedef struct {
#define MC_HDF5_MEMBER(name) __typeof__(name) *name; // NOLINT(bugprone-macro-parentheses)
    MC_HDF5_SYMBOLS(MC_HDF5_MEMBER)
#undef MC_HDF5_MEMBER
} mc_hdf5_library;

/* Loads and starts the library, with its plugins and its printing of errors off. */
mc_status mc_hdf5_library_load(mc_hdf5_library *h5, mc_error *error);

/* Opens the file in `image` for reading, without copying it. Negative on failure. */
hid_t mc_hdf5_library_open(const mc_hdf5_library *h5, void *image, size_t size);
