/* The inner loops. simd/ is one source, compiled once for each instruction set in isa/.
 *
 * The contract of every kernel:
 * - It may READ up to MC_SLACK floats past the end of any array, masks included. It writes only its result.
 * - It allocates nothing and keeps nothing, so any thread may call it.
 * - A NaN in its input reaches its output.
 * - Bit i of a mask is bit i % 8 of byte i / 8, and is 1 for a unit that is kept. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "core/base/error.h"
#include "core/base/sizes.h"
#include "core/kernels/geometry.h"

enum {
    MC_SLACK = 64,
    MC_MAX_ROWS = 128, /* in one call of a sparse or thinned product */
    MC_ROW_GROUP = 6,  /* a product is fastest on a multiple of this many rows */
};

/* A [depth][columns] matrix, cut into panels two vectors wide: [panel][depth][2 * lanes], zero-padded. */
typedef struct {
    float *panels;
    float *row_peaks; /* [depth]: the largest magnitude in each row */
    size_t depth, columns, panel_stride;
} mc_weights;

/* Row r of `out` becomes clamp(scale * (row r of the input times the weights) + bias, low, high). */
typedef struct {
    const mc_weights *weights;
    const float *bias; /* or NULL */
    float scale, low, high;
    float *out;
    size_t out_stride, rows;
    /* Optional, for `dense` on one panel: what the caller will read next, which is fetched meanwhile. It has
     * so many bytes for each row of the weights. */
    const char *upcoming;
    size_t upcoming_bytes;
} mc_product;

/* An input row is `count` pieces of `length` floats, at these offsets from the row's address. */
typedef struct {
    const size_t *offsets;
    size_t count, length;
} mc_pieces;

/* One row's mask: the bits from `first` on. */
typedef struct {
    const uint8_t *bits; /* NULL keeps every unit */
    size_t first;
} mc_row_mask;

/* Input rows, each with its own mask. */
typedef struct {
    const float *const *rows;
    const mc_row_mask *masks;
} mc_sparse;

/* Consecutive inputs that meet consecutive mask bits and weight rows. */
typedef struct {
    const float *values;
    size_t first_bit, first_row, length;
} mc_span;

/* One input row that every sample thins with its own mask. */
typedef struct {
    const mc_span *spans;
    size_t span_count;
    const uint8_t *const *masks; /* one for each row of the product */
    const float *full;           /* [columns]: the unthinned row times the weights */
    float rate;
    size_t layer_columns; /* of which the product may be a part; all parts choose the same method */
} mc_thinned;

/* rows x columns values of an operand; a stride of 0 repeats. */
typedef struct {
    const float *data;
    size_t row_stride;
    bool repeats; /* along a row */
} mc_plane;

/* A convolution of stride 1 with three taps along the last `axes` axes, and one along the others. */
typedef struct {
    int axes;
    size_t channels;
    bool pooled;    /* only the largest output of each patch is written; not with three axes */
    bool upsamples; /* the tile's x has each position once, and the windows read it twice along each axis */
    bool streams;   /* the weights are too many to stay in L2 */
    size_t patches; /* to compute at once; the last time, up to MC_PATCH_GROUP more */
    const float *weights; /* from winograd_weights; with NULL the kernel transforms them as it goes */
} mc_winograd;

/* Weights that keep the channels apart, and the bias and the bounds that follow them. */
typedef struct {
    const float *weights;
    const float *bias; /* or NULL */
    float low, high;
} mc_channelwise;

/* An input line under a depthwise window, for one panel of channels. */
typedef struct {
    const float *x;       /* [column][2 * lanes], with its padding; 2 * MC_DEPTHWISE_STRIP more may be read */
    const float *weights; /* [tap][2 * lanes] */
} mc_tap_line;

enum { MC_DEPTHWISE_STRIP = 8 }; /* neighbouring outputs that are computed together */

/* One output line of a depthwise convolution, for up to a panel of channels. */
typedef struct {
    const mc_tap_line *taps;
    size_t count;                  /* of those lines */
    size_t size, stride, dilation; /* of the window, along the line */
    size_t width, channels;        /* of the output */
    size_t pitch;                  /* floats from one output to the next */
    const float *bias;             /* or NULL */
    float low, high;
    float *out;
} mc_depthwise_line;

/* A row, and how far to go from it towards the next, which is not read if that is 0. */
typedef struct {
    size_t row;
    float share;
} mc_blend;

/* One step of a recurrent layer for `rows` sequences. */
typedef struct {
    mc_cell cell;
    mc_activation activation, gate_activation;
    bool reset_after;
    size_t rows, units, stride; /* the stride is whole vectors, and all of it may be written */
    const float *const *input;  /* for each row, the input's product at its first gate; NULL skips the row */
    ptrdiff_t input_gates[4];   /* from there to each gate */
    const float *recurrent;     /* the state's product: [rows][gates * units] */
    float *state, *memory;      /* [rows][stride]; the memory is an LSTM's cell state */
    float *reset_state;         /* [rows][stride]: a GRU's state times its reset gate */
} mc_cell_step;

/* Independent masks are drawn this many samples at a time. */
enum { MC_INDEPENDENT_GROUP = 4 };

/* Masks for `groups` groups of samples. Sample i of group g gets the `words` words at out[i * plane + g *
 * words]; a plane has room for groups * words + MC_SLACK. */
typedef struct {
    uint64_t seed, line;
    uint32_t site, first_group;
    uint32_t group_size; /* MC_INDEPENDENT_GROUP, or a size of core/kernels/balance.h */
    size_t groups, words, plane;
    float rate;
    uint32_t *out;
} mc_noise;

/* How a position's values, as the network gives them, become the entries of an answer. */
typedef enum {
    MC_LINK_IDENTITY,
    MC_LINK_SOFTMAX,
    MC_LINK_BINARY, /* one logit, answered as two classes */
    MC_LINK_SIGMOID,
} mc_link;

static inline bool mc_link_has_classes(mc_link link) {
    return link == MC_LINK_SOFTMAX || link == MC_LINK_BINARY;
}

/* `length` samples or positions, an entry at a time: entry e of item i is at values[e * stride + i]. */
typedef struct {
    size_t length, entries, stride; /* for `link`, the stride is a multiple of 16, no less than the length */
    float *values;
    float *entropies; /* [stride], for probabilities */
    int32_t *classes; /* [stride], for classes */
} mc_entry_columns;

/* A value that is not zero, and its place in a vector. */
typedef struct {
    uint32_t index;
    float value;
} mc_term;

/* One step of Nadam, with the bias corrections and the learning rate folded into the factors. */
typedef struct {
    float beta1, beta2, epsilon;
    float gradient_factor, mean_factor, square_factor, decay_factor;
} mc_nadam_step;

enum { MC_TRAIN_LANES = 16 };

typedef struct {
    const char *name;
    size_t lanes;

    /* The two give the same bits: each sums a column in the order of the weights' rows. The first takes
     * any number of rows. */
    void (*dense)(const mc_product *product, const float *const *rows, const mc_pieces *pieces);
    /* Visits the units that are kept and not zero. `lists` has room for mc_sparse_list_bytes(depth). */
    void (*sparse)(const mc_product *product, const mc_sparse *input, void *lists);
    void (*thinned)(const mc_product *product, const mc_thinned *input);
    /* Whether taking dropped terms from the full product stays accurate, by the spans and the rate. */
    bool (*can_subtract)(const mc_weights *weights, const mc_thinned *input);
    /* Writes [panel][point][channel][filter], from a convolution's own weights. */
    void (*winograd_weights)(const mc_weights *weights, const mc_winograd *method, float *out);
    /* The product has the convolution's own weights. `scratch` has room for mc_winograd_scratch_floats. */
    void (*winograd)(const mc_product *product, const mc_winograd *method, const mc_tile *tile,
                     float *scratch);
    size_t (*count_nonzero)(const float *x, size_t count);

    /* `out` may be `x` in these. */
    void (*activate)(mc_activation activation, const float *x, size_t count, float *out);
    /* On `rows` rows of up to a panel of columns. */
    void (*activate_panel)(mc_activation activation, const float *x, size_t x_stride, size_t rows,
                           size_t columns, float *out, size_t out_stride);
    void (*binary)(mc_binary_kind kind, mc_plane a, mc_plane b, size_t rows, size_t columns, float *out);
    void (*drop)(const float *x, mc_row_mask mask, float scale, size_t count, float *out);
    void (*softmax)(const float *x, size_t count, bool logarithm, float *out);
    void (*layer_norm)(const float *x, size_t count, float epsilon, float *out);

    /* x[count][inner] to out[columns], for the first of the inner values. */
    void (*reduce)(mc_reduction kind, const float *x, size_t count, size_t inner, size_t columns, float *out);
    /* Writes lines first_line..end_line-1 of the output, counted through all its slices. */
    void (*pool)(const mc_geometry *window, mc_reduction kind, bool count_padding, const float *x,
                 size_t first_line, size_t end_line, float *out);
    void (*depthwise)(const mc_depthwise_line *line);

    /* x is [rows][columns]. Each column's mean, and its sum of squares about that. */
    void (*column_moments)(const float *x, size_t rows, size_t columns, float *means, float *squares);
    /* clamp((x - means) * weights + bias), with one of each for a column. */
    void (*normalize_columns)(const float *x, size_t rows, size_t columns, const float *means,
                              const mc_channelwise *affine, float *out);
    /* Row r of `out` is blends[r] of the rows of x. */
    void (*interpolate)(const float *x, const mc_blend *blends, size_t rows, size_t columns, float *out);

    void (*cell)(const mc_cell_step *step);
    /* Sets reset_state, for a GRU without reset_after. */
    void (*reset_gate)(const mc_cell_step *step);

    /* For training. `width`, and Nadam's `count`, are multiples of MC_TRAIN_LANES.
     * out[0..width) = the sum over the terms of value * rows[index * stride + 0..width). */
    void (*combine_rows)(const mc_term *terms, size_t count, const float *rows, size_t stride, size_t width,
                         float *out);
    /* For each term, out[index * out_stride] = scale * (x . rows[index * width + 0..width)). */
    void (*dot_rows)(const mc_term *terms, size_t count, const float *rows, const float *x, size_t width,
                     float scale, float *out, size_t out_stride);
    void (*nadam)(const mc_nadam_step *step, const float *gradients, size_t count, float *weights,
                  float *means, float *squares);

    void (*bernoulli)(const mc_noise *noise);
    /* Each word is a float from N(1, rate / (1 - rate)). */
    void (*gaussian)(const mc_noise *noise);

    /* The index of the first value that is infinite or NaN, or `count`. */
    size_t (*first_not_finite)(const float *x, size_t count);
    /* Item i of `out` comes from the values at x + i * x_stride. */
    void (*link)(mc_link link, const float *x, size_t x_stride, const mc_entry_columns *out);
    /* The softmax link for one item, along its many entries. `out` has a length and a stride of 1. */
    void (*link_wide)(const float *x, const mc_entry_columns *out);
    /* The mean of x, and the sum of squares about it. */
    void (*moments)(const float *x, size_t count, double *mean, double *squares);
    /* Adds x[i] as one more sample to mean[i] and, unless that is NULL, squares[i]. `share` is 1 / samples.
     */
    void (*welford)(const float *x, size_t count, double share, double *mean, double *squares);
} mc_kernels;

/* The best kernels for this CPU, or those that the environment variable MCD_KERNELS names. */
mc_status mc_kernels_select(const mc_kernels **kernels, mc_error *error);
/* The index-th best that this CPU can run, or NULL. The last is mc_kernels_portable. */
const mc_kernels *mc_kernels_available(size_t index);
extern const mc_kernels mc_kernels_portable;

/* `sparse` lists at most this many units of a row at a time. */
enum { MC_MAX_LIST = 1024 };

static inline size_t mc_sparse_list_bytes(size_t depth) {
    return (MC_MAX_ROWS * (depth < MC_MAX_LIST ? depth : MC_MAX_LIST) + 16) *
           (sizeof(float) + sizeof(uint16_t));
}

enum {
    MC_PATCH_GROUP = 12,      /* `winograd` is fastest on a multiple of this many patches */
    MC_WINOGRAD_STRETCH = 32, /* the channels whose weights it transforms at once */
};

/* How many products a patch takes for each channel and filter: four along each axis. */
static inline size_t mc_winograd_points(int axes) {
    return (size_t)1 << 2 * axes;
}

/* Floats for one point of the patches. An odd number of cache lines keeps the planes out of each other's
 * cache sets. */
static inline size_t mc_winograd_plane(size_t width, size_t patches) {
    return (mc_ceil_div(width, 16) * mc_round_up(patches, 2) | 1) * 16;
}

/* Zeros for the padding, the transforms of the patches, their sums with one panel of weights, and a stretch
 * of that panel. */
static inline size_t mc_winograd_scratch_floats(const mc_kernels *kernels, const mc_winograd *method) {
    size_t patches = method->patches + MC_PATCH_GROUP, panel = 2 * kernels->lanes;
    size_t planes = mc_winograd_plane(method->channels, patches) + mc_winograd_plane(panel, patches);
    return mc_round_up(method->channels, 16) + mc_winograd_points(method->axes) * planes +
           panel * 4 * MC_WINOGRAD_STRETCH;
}
