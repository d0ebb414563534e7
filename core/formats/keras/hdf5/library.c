#include "core/formats/keras/hdf5/library.h"

#include <dlfcn.h>

#ifndef MC_HDF5_SONAME /* mk/keras.mk defines it */
#define MC_HDF5_SONAME "libhdf5.so"
#endif

#define QUOTE(name) #name

mc_status mc_hdf5_library_load(mc_hdf5_library *h5, mc_error *error) {
    void *handle = dlopen(MC_HDF5_SONAME, RTLD_LAZY);
    int loaded = handle != NULL;
#define LOAD(name) loaded = loaded && (h5->name = dlsym(handle, QUOTE(name))) != NULL;
    MC_HDF5_SYMBOLS(LOAD)
    if (!loaded)
        return mc_fail(error, MC_IO, "reading Keras files needs the HDF5 library; install it (%s)",
                       dlerror());
    if (h5->H5open() < 0 || h5->H5Eset_auto2(H5E_DEFAULT, NULL, NULL) < 0 || h5->H5PLset_loading_state(0) < 0)
        return mc_fail(error, MC_IO, "the HDF5 library did not start");
    return MC_OK;
}

/* The library copies an image twice. These make each copy the image itself. */
static void *allocate_image(size_t size, H5FD_file_image_op_t operation, void *image) {
    (void)size, (void)operation;
    return image;
}

static void *copy_image(void *to, const void *from, size_t size, H5FD_file_image_op_t operation,
                        void *image) {
    (void)from, (void)size, (void)operation, (void)image;
    return to;
}

static herr_t free_image(void *copy, H5FD_file_image_op_t operation, void *image) {
    (void)copy, (void)operation, (void)image;
    return 0;
}

static void *share_context(void *image) {
    return image;
}

static herr_t free_context(void *image) {
    (void)image;
    return 0;
}

hid_t mc_hdf5_library_open(const mc_hdf5_library *h5, void *image, size_t size) {
    H5FD_file_image_callbacks_t callbacks = {
        .image_malloc = allocate_image,
        .image_memcpy = copy_image,
        .image_free = free_image,
        .udata_copy = share_context,
        .udata_free = free_context,
        .udata = image,
    };
    hid_t access = h5->H5Pcreate(*h5->H5P_CLS_FILE_ACCESS_ID_g);
    if (h5->H5Pset_fapl_core(access, size, 0) < 0 ||
        h5->H5Pset_file_image_callbacks(access, &callbacks) < 0 ||
        h5->H5Pset_file_image(access, image, size) < 0)
        return -1;
    const unsigned read_only = 0; /* H5F_ACC_RDONLY is a macro that calls into the library */
    return h5->H5Fopen("image", read_only, access);
}
