/* A node while it is translated: its inputs, its attributes, and the row of the operator table that serves
 * it.
 *
 * Failures go to the graph, where they stick. After one, the functions here give harmless values: no tensor,
 * an empty list, axis 0. Everything is borrowed from the reader, and nothing is thread-safe. */
#pragma once

#include "core/formats/import.h"
#include "core/graph/dynamic_sizes.h"
#include "core/graph/numbers.h"
#include "onnx.pb-c.h"

/* Every tensor of the graph holds floats. This is what the file means by them. */
typedef enum { MC_ONNX_REAL, MC_ONNX_INTEGER, MC_ONNX_BOOLEAN } mc_onnx_type;

/* Where a tensor of the file keeps its batch, when that is larger than the graph's 1: see batch.h. */
typedef struct {
    bool present;
    int axis;
    int64_t inner; /* a reshape may merge axes: this one is [outer, batch, inner], flattened */
} mc_onnx_batch;

/* Indices that grow by `size` from each input of the batch to the next, as arange(n) does by 1. The graph has
 * those of the first input, which suit every input when it is computed alone. See batch.h. */
typedef struct {
    int64_t size; /* 0 for none */
    int column;   /* the one place on the last axis that grows, or one of these: */
} mc_onnx_row_step;
enum { MC_ONNX_ALL_COLUMNS = -1, MC_ONNX_UNKNOWN_COLUMNS = -2 };

/* Random numbers on their way to becoming dropout: see noise.c. */
typedef struct {
    enum { MC_ONNX_NO_NOISE, MC_ONNX_UNIFORM, MC_ONNX_NORMAL, MC_ONNX_MASK } stage;
    size_t draw;          /* which random node it comes from */
    mc_shape shape;       /* as the file has it */
    unsigned shared_axes; /* along which it was expanded; bit 0 is the last axis */
    mc_value like;        /* a tensor of that shape */
    mc_onnx_batch like_batch;
    double keep; /* the chance that a mask is 1 */
    /* Where the draw is r, which is 0 or 1, the value is x * scale[r] + shift[r]; x is its tensor, if it has
     * one. A uniform or normal draw takes other values too, and the value lies on the line through those two.
     */
    double scale[2], shift[2];
} mc_onnx_noise;

/* A sequence of tensors is kept as the tensor that was split, and how. */
typedef struct {
    bool present;
    int axis;
    mc_value lengths; /* a constant: the length of every part, or a list of them; none for 1 */
    bool drop_axis;
} mc_onnx_sequence;

/* A tensor is `factor` times `unscaled` or, without that, `factor` throughout. Dropout is told by these. */
typedef struct {
    bool known;
    mc_value unscaled;
    double factor;
} mc_onnx_origin;

/* A tensor of the file. All zeros is none. */
typedef struct {
    mc_value id;
    mc_onnx_type type;
    int element; /* ONNX's number for the element type; 0 is float32, int64 or bool */
    mc_onnx_batch batch;
    mc_onnx_row_step row_step;
    mc_value perturbed; /* see numbers.h */
    bool may_be_lowest; /* the same */
    mc_onnx_origin origin;
    mc_onnx_noise noise;
    mc_onnx_sequence sequence;
} mc_onnx_value;

#define MC_ONNX_NONE ((mc_onnx_value){0})

/* One attempt at translating a model. */
typedef struct {
    mc_import *import;
    const Onnx__Model *model;
    int64_t batch_size;    /* of the file's tensors */
    bool mixes_batch;      /* the graph failed because one input of the batch affects another */
    size_t nodes_visited;  /* functions can call each other any number of times */
    mc_buffer draws_spent; /* a byte for each random node: whether it became a dropout site */
} mc_onnx_reader;

typedef struct mc_onnx_scope mc_onnx_scope;
typedef struct mc_onnx_node mc_onnx_node;

/* What an operator does with integers (numbers.h). */
typedef enum {
    MC_ONNX_REALS_ONLY, /* refuses them */
    MC_ONNX_MOVES,      /* passes them on, or sees to them itself */
    MC_ONNX_COMPARES,   /* those that are computed must be exact */
    MC_ONNX_CALCULATES, /* all must be exact, and the result wraps around as its type does */
} mc_onnx_integers_rule;

typedef struct {
    const char *name;
    /* Returns the first output, and stores the others in node->outputs. */
    mc_onnx_value (*translate)(mc_onnx_node *node);
    size_t required_inputs, understood_inputs; /* a node that has more is refused */
    /* Those understood, with spaces between; "mode=a|b" allows only these values. */
    const char *attributes;
    int variant; /* tells `translate` which of its operators this is */
    mc_onnx_integers_rule integers;
} mc_onnx_operator;

struct mc_onnx_node {
    mc_onnx_reader *reader;
    mc_graph *graph;
    mc_onnx_scope *scope;
    const Onnx__Node *proto;
    const mc_onnx_operator *row;  /* NULL for the call of a function */
    const Onnx__Function *callee; /* NULL for an operator */
    const mc_onnx_node *caller;   /* of the function that this node is in, or NULL */
    int64_t opset;
    float lost_dropout_rate;         /* that the exporter deleted from this attention, or 0 */
    mc_onnx_value *inputs, *outputs; /* as many as `proto` names */
};

/* The row for a node of ONNX's own domain, or NULL. */
const mc_onnx_operator *mc_onnx_find_operator(const Onnx__Node *proto);

/* Fails the graph, and yields no tensor. */
#define mc_onnx_fail(node, status, ...) (mc_graph_fail((node)->graph, status, __VA_ARGS__), MC_ONNX_NONE)
bool mc_onnx_failed(const mc_onnx_node *node);

/* No tensor when the input is left out. */
mc_onnx_value mc_onnx_input(const mc_onnx_node *node, size_t index);
/* `id`, with the type and the place of the batch that `model` has. */
mc_onnx_value mc_onnx_like(mc_onnx_value model, mc_value id);
int mc_onnx_rank(const mc_onnx_node *node, mc_onnx_value value);
/* The values of an input that has to be a constant, or NULL. */
const float *mc_onnx_constant_input(const mc_onnx_node *node, size_t index, size_t *count);

/* An attribute, or NULL or `fallback` when the node has none of that name. */
const Onnx__Attribute *mc_onnx_attribute(const mc_onnx_node *node, const char *name);
int64_t mc_onnx_int(const mc_onnx_node *node, const char *name, int64_t fallback);
float mc_onnx_float(const mc_onnx_node *node, const char *name, float fallback);
const char *mc_onnx_text(const mc_onnx_node *node, const char *name, const char *fallback);

/* Later opsets turned many attributes into inputs. These read whichever the node has. */
#define MC_ONNX_NO_INPUT SIZE_MAX
typedef struct {
    bool given;
    int count;
    int64_t at[2 * MC_MAX_RANK];
} mc_onnx_list;
mc_onnx_list mc_onnx_integers(const mc_onnx_node *node, const char *name, size_t input);
float mc_onnx_number(const mc_onnx_node *node, const char *name, size_t input, float fallback);

/* Floats count exactly up to here. Files write anything larger to mean "to the end", so it saturates. */
enum { MC_ONNX_MAX_EXACT = MC_EXACT_INTEGER_LIMIT };
int64_t mc_onnx_to_integer(const mc_onnx_node *node, float value);

/* An axis that may count from the end, as 0..rank-1; and a list of them, as bits. */
int mc_onnx_axis(const mc_onnx_node *node, int64_t axis, int rank);
unsigned mc_onnx_axes(const mc_onnx_node *node, const mc_onnx_list *axes, int rank);
/* The bits of axes first..rank-1. */
unsigned mc_onnx_axes_from(int first, int rank);
