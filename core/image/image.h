/* Turns a PNG, JPEG or WebP file into a network's input: decode, rotate, resize, crop, scale. Thread-safe. */
#pragma once

#include "core/base/error.h"

#include <stdbool.h>
#include <stddef.h>

enum { MC_IMAGE_MAX_CHANNELS = 4 };

typedef struct {
    size_t height, width;
} mc_image_size;

typedef enum {
    MC_RESIZE_NEAREST,            /* Pillow's NEAREST, which Keras's load_img uses */
    MC_RESIZE_BILINEAR,           /* TensorFlow's and OpenCV's, in floats */
    MC_RESIZE_BILINEAR_ANTIALIAS, /* Pillow's BILINEAR, rounded to bytes */
    MC_RESIZE_BICUBIC_ANTIALIAS,  /* Pillow's BICUBIC, rounded to bytes */
} mc_resize_method;

/* Where a centre crop starts when the margins can't be equal. */
typedef enum {
    MC_CROP_ROUND_TO_EVEN, /* torchvision */
    MC_CROP_ROUND_DOWN,    /* Hugging Face's image processors */
} mc_crop_rounding;

/* A level from 0 to 255 becomes (level * factor - mean[c]) / std[c] in the tensor's channel c. */
typedef struct {
    double factor, mean[MC_IMAGE_MAX_CHANNELS], std[MC_IMAGE_MAX_CHANNELS];
    size_t channels; /* that the scale is made for, or 0 for any */
    bool bgr;        /* the tensor has blue first and red third */
} mc_pixel_scale;

typedef struct {
    size_t channels; /* 1 (grey), 3 (RGB) or 4 (RGBA) */
    bool channels_first;

    /* At most one of these two is set. With neither, the image keeps its size. */
    mc_image_size resize_to;
    size_t shorter_side; /* the longer side keeps the proportion, rounded down */
    mc_resize_method method;

    mc_image_size crop; /* of the centre, after resizing; zeros for none */
    mc_crop_rounding crop_rounding;

    mc_pixel_scale scale;
} mc_image_options;

/* By the names in the manual. An error lists them. */
mc_status mc_resize_method_parse(const char *name, mc_resize_method *method, mc_error *error);
mc_status mc_pixel_scale_parse(const char *name, mc_pixel_scale *scale, mc_error *error);
const char *mc_resize_method_name(mc_resize_method method);

/* Options must have passed this before they are given to the functions below. */
mc_status mc_image_options_check(const mc_image_options *options, mc_error *error);

typedef struct {
    const char *format;   /* "PNG", "JPEG" or "WebP" */
    mc_image_size size;   /* of the picture, after its EXIF rotation */
    mc_image_size output; /* of the tensor */
    size_t tensor_floats;
    size_t working_bytes; /* about the most that encoding holds, beside the file and the tensor */
    double seconds;       /* a rough forecast of encoding, on one core */
} mc_image_info;

/* Whether the bytes begin as an image file does, of a format that is read or of one that is refused by name.
 */
bool mc_image_is_file(const void *bytes, size_t size);

/* Decodes no pixels, so a file that passes may still prove to be damaged. limits.h has the limits. */
mc_status mc_image_probe(const void *file, size_t size, const mc_image_options *options, mc_image_info *info,
                         mc_error *error);

/* Fills the `tensor_floats` that the probe gave for this file and these options. After a failure, the
 * tensor's contents mean nothing. */
mc_status mc_image_encode(const void *file, size_t size, const mc_image_options *options, float *tensor,
                          mc_error *error);
