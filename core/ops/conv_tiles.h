/* Cuts a convolution's images into tiles that fit the cache, and copies each with its padding and its dropout
 * mask applied. A tile is several small images, or a box of whole lines of a large one. */
#pragma once

#include "core/ops/conv.h"

typedef struct {
    size_t images;                /* in a tile; above 1 only if a tile has whole images */
    size_t size[MC_SPATIAL_AXES]; /* in window positions; the last tile along an axis may have fewer */
    bool copies;                  /* false if the input, with no padding or mask, can be read in place */
    mc_strides padded;            /* of a copied tile */
} mc_tiling;

mc_tiling mc_tiling_choose(const mc_call *call, const mc_conv *conv);

size_t mc_tiling_count(const mc_call *call, const mc_conv *conv, const mc_tiling *tiling);

/* `copy` has room for tiling->images * tiling->padded.image floats. */
mc_tile mc_tile_fetch(const mc_call *call, const mc_conv *conv, const mc_tiling *tiling, size_t index,
                      float *copy);
