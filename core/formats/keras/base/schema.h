/* All that a file may say about a layer of each class. An option or argument that is not listed is refused,
 * since it could change the answer. Thread-safe. */
#pragma once

#include <stdbool.h>

/* What a layer makes of an input of integers. */
typedef enum {
    MC_KERAS_TO_FLOAT,
    MC_KERAS_KEEPS_INTEGERS,    /* it moves or selects values */
    MC_KERAS_COMPUTES_INTEGERS, /* its result can overflow */
    MC_KERAS_AVERAGES_INTEGERS, /* its sum can overflow, and its quotient may be truncated */
} mc_keras_integer_rule;

/* The lists are of names, separated by spaces, and may be NULL. */
typedef struct {
    const char *classes;
    const char *options;   /* that the reader implements or refuses itself */
    const char *harmless;  /* options without effect on a trained layer; "*" for all */
    const char *arguments; /* of a call, in order, after the input; any call may name `mask` and `training` */
    mc_keras_integer_rule integers;
    bool takes_list;          /* its input may be several tensors */
    bool takes_raw;           /* its input may be one that is not in the graph: see inputs.h */
    bool keeps_levels;        /* of an image: it only moves or resamples the pixels */
    bool gives_categories;    /* so its dtype does not say how it computes */
    bool takes_any_mask;      /* it says itself what a mask of other values than 0 and 1 means */
    bool differs_in_training; /* in another way than by dropout */
} mc_keras_schema;

/* Never NULL: a class without a row has no options of its own. */
const mc_keras_schema *mc_keras_schema_of(const char *class_name);
bool mc_keras_schema_has_option(const mc_keras_schema *schema, const char *key);

/* The layers that change images at random in training, and do nothing at inference. */
#define MC_KERAS_AUGMENTATIONS                                                                               \
    "AugMix CutMix MixUp RandAugment RandomBrightness RandomColorDegeneration RandomColorJitter "            \
    "RandomContrast RandomElasticTransform RandomErasing RandomFlip RandomGaussianBlur RandomGrayscale "     \
    "RandomHeight RandomHue RandomInvert RandomPerspective RandomPosterization RandomRotation "              \
    "RandomSaturation RandomSharpness RandomShear RandomTranslation RandomWidth RandomZoom"
