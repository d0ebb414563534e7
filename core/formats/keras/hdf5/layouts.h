/* Where Keras puts things in HDF5. For the child process only. */
#pragma once

#include "core/formats/keras/hdf5/sender.h"

/* An .h5 file: the config in attributes, and for each layer a list of its weights. */
mc_status mc_hdf5_send_whole_model(mc_hdf5_sender *sender, hid_t file);
/* The model.weights.h5 of a .keras file: a tree of groups that follows the tree of layers. */
mc_status mc_hdf5_send_zipped_weights(mc_hdf5_sender *sender, hid_t file);
/* The weights of a whole model, or what save_weights() wrote in either of its forms. */
mc_status mc_hdf5_send_any_weights(mc_hdf5_sender *sender, hid_t file);
