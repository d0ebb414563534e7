/* Reads the files that Keras saves. Each builds import->graph, its output included. */
#pragma once

#include "core/formats/import.h"

/* import->file is a zip archive: a .keras file, or something else that gets a refusal of its own. */
mc_status mc_keras_read_zip(mc_import *import);
/* import->file is HDF5. */
mc_status mc_keras_read_hdf5(mc_import *import);
