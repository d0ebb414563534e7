/* The .keras container: a zip of config.json, metadata.json and model.weights.h5. */
#pragma once

#include "core/formats/keras/base/archive.h"

/* Fills in the archive's config, version and vocabularies, and appends the weights' HDF5 file to `image`. Any
 * other kind of zip gets its own refusal. */
mc_status mc_keras_unzip(const mc_buffer *file, mc_keras_archive *archive, int image, mc_error *error);
