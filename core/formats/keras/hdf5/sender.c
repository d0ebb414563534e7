#include "core/formats/keras/hdf5/sender.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/sizes.h"
#include "core/data/element.h"

/* Datasets are read in slabs of whole rows, of about this many values, to keep the child small. */
enum { SLAB_VALUES = 1 << 18 };

mc_status mc_hdf5_fail_damaged(mc_hdf5_sender *sender, const char *what) {
    return mc_fail(&sender->error, MC_INVALID, MC_HDF5_DAMAGED " (can't read %.200s); " MC_HDF5_ADVICE, what);
}

/* A failed write means that the parent has gone, and SIGPIPE ends the process. */
static void send_record(mc_hdf5_record record, const char *text) {
    record.text_bytes = strlen(text);
    fwrite(&record, sizeof record, 1, stdout);
    fputs(text, stdout);
}

void mc_hdf5_send_text(mc_hdf5_record_kind kind, const char *text) {
    send_record((mc_hdf5_record){.kind = (int32_t)kind}, text);
}

void mc_hdf5_send_end(const mc_hdf5_sender *sender, mc_status status) {
    send_record((mc_hdf5_record){.kind = MC_HDF5_END, .status = (int32_t)status}, sender->error.message);
    fflush(stdout);
}

static mc_status add_strings(mc_hdf5_sender *sender, hid_t attribute, hid_t type, size_t count,
                             mc_names *strings) {
    const mc_hdf5_library *h5 = &sender->h5;
    bool variable = h5->H5Tis_variable_str(type) > 0;
    size_t size = variable ? sizeof(char *) : h5->H5Tget_size(type);
    void *items = h5->H5Tget_class(type) == H5T_STRING ? calloc(count, size) : NULL;
    mc_status status = items && h5->H5Aread(attribute, type, items) >= 0 ? MC_OK : MC_INVALID;
    for (size_t i = 0; i < count && status == MC_OK; i++) {
        const char *text = variable ? ((char **)items)[i] : (char *)items + i * size;
        status =
            text ? mc_names_add(strings, text, variable ? strlen(text) : size, &sender->error) : MC_INVALID;
    }
    free(items);
    return status;
}

mc_status mc_hdf5_read_strings(mc_hdf5_sender *sender, hid_t object, const char *attribute,
                               mc_names *strings) {
    const mc_hdf5_library *h5 = &sender->h5;
    hid_t opened = h5->H5Aopen(object, attribute, H5P_DEFAULT);
    hid_t type = h5->H5Aget_type(opened), space = h5->H5Aget_space(opened);
    hssize_t count = h5->H5Sget_simple_extent_npoints(space);
    /* An empty list has the type float64. */
    if (count < 0 || (count > 0 && add_strings(sender, opened, type, (size_t)count, strings) != MC_OK))
        return mc_hdf5_fail_damaged(sender, attribute);
    h5->H5Sclose(space);
    h5->H5Tclose(type);
    h5->H5Aclose(opened);
    return MC_OK;
}

/* In place, from the end. Keras stores bfloat16 as opaque bytes, and HDF5 1.10 converts float16 bit by bit.
 */
static void widen(const mc_hdf5_library *h5, hid_t type, float *values, size_t count) {
    bool truncated_float = h5->H5Tget_class(type) == H5T_OPAQUE;
    mc_element half = {MC_ELEMENT_REAL, 2, h5->H5Tget_order(type) == H5T_ORDER_BE};
    for (size_t i = count; i-- > 0;) {
        const unsigned char *bytes = (unsigned char *)values + 2 * i;
        uint32_t bits = (uint32_t)bytes[1] << 24 | (uint32_t)bytes[0] << 16;
        if (truncated_float)
            memcpy(&values[i], &bits, sizeof bits);
        else
            values[i] = (float)mc_element_value(half, bytes);
    }
}

static bool send_slab(const mc_hdf5_library *h5, hid_t dataset, hid_t type, hid_t space, const mc_shape *slab,
                      hsize_t first_row, float *values) {
    hsize_t start[MC_MAX_RANK] = {first_row}, sizes[MC_MAX_RANK];
    for (int axis = 0; axis < slab->rank; axis++)
        sizes[axis] = (hsize_t)slab->dims[axis];
    if (slab->rank > 0 && h5->H5Sselect_hyperslab(space, H5S_SELECT_SET, start, NULL, sizes, NULL) < 0)
        return false;
    bool narrow = h5->H5Tget_size(type) == 2;
    hid_t memory = h5->H5Screate_simple(slab->rank, sizes, NULL);
    if (h5->H5Dread(dataset, narrow ? type : *h5->H5T_NATIVE_FLOAT_g, memory, space, H5P_DEFAULT, values) < 0)
        return false;
    h5->H5Sclose(memory);
    if (narrow)
        widen(h5, type, values, mc_shape_count(slab));
    fwrite(values, sizeof *values, mc_shape_count(slab), stdout);
    return true;
}

static bool send_values(const mc_hdf5_library *h5, hid_t dataset, hid_t type, hid_t space, mc_shape shape) {
    if (mc_shape_count(&shape) == 0)
        return true;
    size_t rows = shape.rank ? (size_t)shape.dims[0] : 1, row_values = mc_shape_count(&shape) / rows;
    size_t slab_rows = mc_size_min(rows, mc_ceil_div(SLAB_VALUES, row_values));
    float *values = calloc(slab_rows * row_values, sizeof *values);
    bool sent = values != NULL;
    for (size_t row = 0; row < rows && sent; row += slab_rows) {
        shape.dims[0] = (int64_t)mc_size_min(slab_rows, rows - row);
        sent = send_slab(h5, dataset, type, space, &shape, row, values);
    }
    free(values);
    return sent;
}

static mc_status send_reals(mc_hdf5_sender *sender, hid_t dataset, hid_t type, const char *path) {
    const mc_hdf5_library *h5 = &sender->h5;
    hid_t space = h5->H5Dget_space(dataset);
    mc_shape shape = {.rank = h5->H5Sget_simple_extent_ndims(space)};
    hsize_t sizes[MC_MAX_RANK];
    if (shape.rank < 0 || shape.rank > MC_MAX_RANK || h5->H5Sget_simple_extent_dims(space, sizes, NULL) < 0)
        return mc_hdf5_fail_damaged(sender, path);
    for (int axis = 0; axis < shape.rank; axis++)
        shape.dims[axis] = (int64_t)mc_size_min(sizes[axis], INT64_MAX);
    send_record((mc_hdf5_record){.kind = MC_HDF5_ARRAY, .shape = shape}, path);
    fflush(stdout); /* the parent refuses a huge array now */
    if (!send_values(h5, dataset, type, space, shape))
        _Exit(1); /* the parent expects values, so no message can follow */
    h5->H5Sclose(space);
    return MC_OK;
}

static mc_status send_dataset(mc_hdf5_sender *sender, hid_t dataset, const char *path) {
    const mc_hdf5_library *h5 = &sender->h5;
    hid_t storage = h5->H5Dget_create_plist(dataset), type = h5->H5Dget_type(dataset);
    if (storage < 0 || type < 0)
        return mc_hdf5_fail_damaged(sender, path);
    if (h5->H5Pget_layout(storage) == H5D_VIRTUAL || h5->H5Pget_external_count(storage) != 0)
        return mc_fail(
            &sender->error, MC_UNSUPPORTED,
            "the dataset '%.200s' keeps its values in another file, which Keras never does; " MC_HDF5_ADVICE,
            path);
    H5T_class_t kind = h5->H5Tget_class(type);
    if (kind == H5T_FLOAT || (kind == H5T_OPAQUE && h5->H5Tget_size(type) == 2))
        MC_TRY(send_reals(sender, dataset, type, path));
    h5->H5Tclose(type);
    h5->H5Pclose(storage);
    return MC_OK;
}

mc_status mc_hdf5_send_array(mc_hdf5_sender *sender, hid_t group, const char *path) {
    hid_t object = sender->h5.H5Oopen(group, path, H5P_DEFAULT);
    if (object < 0)
        return mc_hdf5_fail_damaged(sender, path);
    if (sender->h5.H5Iget_type(object) == H5I_DATASET)
        MC_TRY(send_dataset(sender, object, path));
    sender->h5.H5Oclose(object);
    return MC_OK;
}
