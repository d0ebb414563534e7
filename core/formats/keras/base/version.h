/* Which Keras wrote a file. Its layers behave as they did in that version. */
#pragma once

#include "core/formats/keras/base/layer.h"

/* Sets the reader's versions from the archive, or from the architecture in `document`. */
mc_status mc_keras_read_version(mc_keras_reader *reader, json_t *document);

/* Whether the file is from `version` or later. Keras 3's to_json() names no version, and its form tells only
 * a range. The layer is refused if that leaves the answer open, so ask last, and only where it matters. */
bool mc_keras_since(mc_keras_layer *layer, int version);
