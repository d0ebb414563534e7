/* Turns the contents of a Keras file into a graph, in three steps:
 *
 *   1. tree.c     makes a tree of layers from the config, and gathers every refusal;
 *   2. weights.c  finds each layer's weights in the archive;
 *   3. call.c     calls the outermost model on the graph's input; layers/ has the arithmetic. */
#pragma once

#include "core/formats/import.h"
#include "core/formats/keras/base/archive.h"

/* Builds import->graph and reads the saved loss. Rewrites the archive's texts and takes its arrays' data. */
mc_status mc_keras_translate(mc_keras_archive *archive, mc_import *import);
