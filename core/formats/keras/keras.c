#include "core/formats/keras/keras.h"

#include <unistd.h>

#include "core/formats/keras/hdf5/parent.h"
#include "core/formats/keras/translate.h"
#include "core/formats/keras/zip.h"

/* The file, its HDF5 image and the weights are each freed as soon as the next exists, so that no more than
 * two copies of the model are ever in memory. */
static mc_status read_file(mc_import *import, bool zipped) {
    int image;
    MC_TRY(mc_hdf5_image_new(&image, import->error));
    mc_keras_archive archive = {0};
    size_t file_bytes = import->file.size;
    mc_status status = zipped ? mc_keras_unzip(&import->file, &archive, image, import->error)
                              : mc_hdf5_image_append(image, import->file.data, file_bytes, import->error);
    mc_buffer_free(&import->file);
    if (status == MC_OK)
        status = mc_hdf5_read(image, file_bytes, &archive, import->error);
    close(image);
    if (status == MC_OK)
        status = mc_keras_translate(&archive, import);
    mc_keras_archive_free(&archive);
    return status;
}

mc_status mc_keras_read_zip(mc_import *import) {
    return read_file(import, true);
}

mc_status mc_keras_read_hdf5(mc_import *import) {
    return read_file(import, false);
}
