#include "core/formats/keras/keras.h"

#include <jansson.h>
#include <string.h>
#include <unistd.h>

#include "core/base/decode.h"
#include "core/base/file.h"
#include "core/formats/keras/hdf5/parent.h"
#include "core/formats/keras/translate.h"
#include "core/formats/keras/zip.h"

/* Puts the JSON of `architecture` in place of any config. */
static mc_status read_architecture(mc_import *import, mc_buffer *config) {
    const char *path = import->spec->architecture;
    config->size = 0;
    MC_TRY(mc_file_read(path, mc_keras_config_limit(SIZE_MAX), config, import->error));
    mc_import_hash(import, config->data, config->size);
    MC_TRY(mc_names_add(&import->weight_files, path, strlen(path), import->error));
    memset(config->data, ' ', mc_byte_order_mark(config->data));
    /* json.dump(model.to_json(), file) writes the JSON as one string. */
    if (config->data[strspn(config->data, " \t\r\n")] != '"')
        return MC_OK;
    json_t *text = json_loadb(config->data, config->size, JSON_DECODE_ANY, NULL);
    if (text) {
        config->size = 0;
        mc_buffer_puts(config, json_string_value(text));
    }
    json_decref(text);
    return config->failed ? mc_fail_memory(import->error) : MC_OK;
}

static const char *layout_of(const mc_import *import, bool zipped) {
    if (zipped)
        return MC_HDF5_ZIPPED_WEIGHTS;
    return import->spec->architecture ? MC_HDF5_ANY_WEIGHTS : MC_HDF5_WHOLE_MODEL;
}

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
        status = mc_hdf5_read(image, layout_of(import, zipped), file_bytes, &archive, import->error);
    close(image);
    if (status == MC_OK && import->spec->architecture)
        status = read_architecture(import, &archive.config);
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
