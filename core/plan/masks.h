/* Draws the masks of one dropout site for a run of samples.
 *
 * A unit's bit depends on the seed, the site, the sample's number and the unit's coordinates alone. Units are
 * numbered in the order of memory. Where that would make a number depend on a dynamic axis's size, the mask
 * is cut into lines at its last dynamic axis, and the line's own coordinates go into the generator's counter.
 */
#pragma once

#include "core/ops/op.h"

typedef struct {
    uint64_t seed;
    uint32_t first;
    size_t count;
    uint32_t group_size; /* MC_INDEPENDENT_GROUP, or for balanced masks the graph's size */
} mc_samples;

/* The samples in a group of balanced masks. It is one size for all sites, so that groups are independent. */
uint32_t mc_balanced_group_size(const mc_graph *graph);

/* Masks are drawn in whole groups. Whether drawing `a` draws the same ones as drawing `b`. */
bool mc_masks_are_shared(mc_samples a, mc_samples b);

/* The words that one sample takes: a bit a unit, or a float for Gaussian dropout. */
size_t mc_mask_words(const mc_dropout *dropout, size_t units);
/* Room for the masks of any `samples` consecutive samples: `masks` masks of `words` words a sample in all.
 * Room for balanced masks also holds independent ones. */
size_t mc_mask_room_words(uint32_t group_size, size_t masks, size_t words, size_t samples);

/* `pattern` is the mask's shape with its dynamic axes, and `shape` without. `line_masks` is as large as
 * `out`. */
void mc_masks_draw(const mc_kernels *kernels, const mc_dropout *dropout, const mc_shape *pattern,
                   const mc_shape *shape, mc_samples samples, uint32_t *out, uint32_t *line_masks);

/* Where that put the mask of each of the samples. */
void mc_masks_locate(const uint32_t *out, size_t words, mc_samples samples, const uint8_t **masks);
