/* Makes an encoder. */
#pragma once

#include "core/base/folder.h"
#include "core/encode/encoder.h"
#include "core/encode/preprocessing.h"

enum { MC_MAX_TOKENIZER_BYTES = 256 << 20 };

/* What the user says beyond the preprocessing, and overrides it with. All of it is optional, and borrowed. */
typedef struct {
    const mc_names *features;     /* of the only port's columns */
    const mc_names *own_features; /* the same from the model's file, to use if nothing else fills the port */
    const char *pixels, *resize;
    mc_utf8 tokenizer;    /* the contents of its file */
    mc_folder *folder;    /* where the files lie that the preprocessing names */
    size_t max_positions; /* the tokens that the network has position embeddings for, or 0 */
    bool channels_first;  /* the format's convention, which is PyTorch's, and so resizes as Pillow does */
} mc_encoder_settings;

/* Takes the recipes from `preprocessing`. The signature must outlive the encoder; `settings` may be NULL. */
mc_status mc_encoder_new(mc_preprocessing *preprocessing, const mc_signature *signature,
                         const mc_encoder_settings *settings, mc_encoder **encoder, mc_error *error);
void mc_encoder_free(mc_encoder *encoder);
