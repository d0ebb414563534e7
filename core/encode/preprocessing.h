/* How a model's input ports are filled from raw inputs, as its file or its folder says. A reader adds to
 * mc_import.preprocessing, and the model makes its encoder of that. Ports are given by name, and are checked
 * against the signature only then. A port that nothing fills takes a tensor under its own name. */
#pragma once

#include <jansson.h>

#include "core/image/image.h"
#include "core/text/tokenizer.h"

/* Start from {0}. */
typedef struct {
    struct mc_recipe *recipes;
    size_t count;
    json_t *targets;
} mc_preprocessing;

void mc_preprocessing_free(mc_preprocessing *preprocessing);

/* Adds one entry of "inputs", as docs/model-folder.md describes it, and takes over the reference. NULL, as
 * from a failed json_pack, is a lack of memory. A Keras StringLookup is
 *
 *     {"port": "city/string_lookup", "columns": [{"feature": "city", "steps": [
 *         {"op": "lookup", "categories": ["Oslo", "Lima"], "codes": [1, 2], "unknown": 0}]}]}
 *
 * and {"port": "age/cast", "feature": "age"} gives a port the tensor of another key. */
mc_status mc_preprocessing_add(mc_preprocessing *preprocessing, json_t *entry, mc_error *error);

/* Adds the "inputs" and "targets" of a JSON object, which is borrowed. */
mc_status mc_preprocessing_read(mc_preprocessing *preprocessing, json_t *document, mc_error *error);

/* The names are copied. */
typedef struct {
    const char *feature;               /* NULL for "text" */
    const char *port;                  /* of the ids, or of the bag of words */
    const char *mask_port, *type_port; /* or NULL */
    mc_tokenizer *tokenizer;           /* taken over, even on failure */
    mc_text_mode mode;
    size_t max_tokens;           /* 0 for the port's length, or no limit if that is dynamic */
    bool always_truncate;        /* the model's own pipeline cuts a long text */
    mc_sequence_padding padding; /* for a port of fixed length; `length` is ignored */
} mc_text_input;

mc_status mc_preprocessing_add_text(mc_preprocessing *preprocessing, const mc_text_input *text,
                                    mc_error *error);

/* States how an image file becomes the port's tensor; `pixels` and `resize` override it. With `channels` 0
 * the channels, their axis and the size come from the port. */
mc_status mc_preprocessing_add_image(mc_preprocessing *preprocessing, const char *port,
                                     const mc_image_options *options, mc_error *error);
/* States only that the network takes levels from 0 to 255, as one that begins with Rescaling does. */
mc_status mc_preprocessing_add_pixels(mc_preprocessing *preprocessing, const char *port, mc_error *error);
