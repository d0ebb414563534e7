/* How a new model takes its inputs. Training rows go through the very encoder that the model will have. */
#pragma once

#include "core/data/reader.h"

/* Start from {0}, and free it even after a failure. It must not be moved. */
typedef struct {
    mc_shape shape;      /* of the network's input */
    char *preprocessing; /* the JSON that the model stores, as in docs/model-folder.md; or NULL */
    bool has_columns;    /* it has column transforms, without which the network is of no use */
    mc_signature signature;
    mc_encoder *encoder; /* NULL without preprocessing */
} mc_train_inputs;

void mc_train_inputs_free(mc_train_inputs *inputs);

/* Sets it all from one entry of "inputs", and takes over that reference. */
mc_status mc_train_inputs_set(mc_train_inputs *inputs, mc_shape shape, json_t *entry, mc_error *error);

/* For image files: colour, at the size of this one, or smaller in proportion. */
mc_status mc_train_inputs_for_files(mc_train_inputs *inputs, const char *first_image, mc_error *error);
/* Once those are read: leaves one channel, in `images` too, if all of them are grey. */
mc_status mc_train_inputs_drop_colour(mc_train_inputs *inputs, mc_batch *images, mc_error *error);
/* For arrays of images: lets the model take files too, if the brightest value is 255 or 1. */
mc_status mc_train_inputs_for_pixels(mc_train_inputs *inputs, const mc_batch *images, mc_error *error);
