/* Tells the format of any bytes, and unpacks those that are a zip. HDF5 is left out: it has its own process.
 */
#include <stdint.h>
#include <unistd.h>

#include "core/formats/keras/hdf5/parent.h"
#include "core/formats/keras/zip.h"
#include "core/formats/sniff.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    mc_error error;
    mc_format format;
    int image;
    if (mc_format_sniff(data, size, &format, &error) != MC_OK || format != MC_FORMAT_ZIP ||
        mc_hdf5_image_new(&image, &error) != MC_OK)
        return 0;
    mc_keras_archive archive = {0};
    mc_keras_unzip(&(mc_buffer){.data = (char *)data, .size = size}, &archive, image, &error);
    mc_keras_archive_free(&archive);
    close(image);
    return 0;
}
