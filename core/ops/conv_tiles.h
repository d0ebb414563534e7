/* Cuts a convolution's images into tiles that fit the cache. A tile is several small images, or a box of
 * whole lines of a large one. */
#pragma once

#include "core/ops/conv.h"

typedef struct {
    size_t images;                /* in a tile; above 1 only if a tile has whole images */
    size_t size[MC_SPATIAL_AXES]; /* in window positions; the last tile along an axis may have fewer */
    bool is_padded;
    mc_strides padded; /* of a copied tile */
} mc_tiling;

mc_tiling mc_tiling_choose(const mc_conv *conv);

size_t mc_tiling_count(const mc_call *call, const mc_conv *conv, const mc_tiling *tiling);

/* A tile as it lies in the input. */
mc_tile mc_tile_locate(const mc_call *call, const mc_conv *conv, const mc_tiling *tiling, size_t index);
/* Images first..end-1 of such a tile. */
mc_tile mc_tile_images(const mc_call *call, const mc_tile *tile, size_t first, size_t end);
/* Whether it can't be read in place: it has masks, or its rows share one input. */
bool mc_tile_needs_copy(const mc_call *call, const mc_tile *tile);
/* The tile with its padding written out and its masks applied. `copy` has room for tiling->images *
 * tiling->padded.image floats. */
mc_tile mc_tile_copy(const mc_call *call, const mc_conv *conv, const mc_tile *tile, float *copy);
