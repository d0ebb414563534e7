/* A node while it is translated: its inputs, its attributes, and the row of the operator table that serves
 * it.
 *
 * Failures go to the graph, where they stick. After one, the functions here give harmless values: no tensor,
 * an empty list, axis 0. Everything is borrowed from the reader, and nothing is thread-safe. */
#pragma once

#include "core/formats/import.h"
#include "onnx.pb-c.h"

/* Every tensor of the graph holds floats. This is what the file means by them. */
typedef enum { MC_ONNX_REAL, MC_ONNX_INTEGER, MC_ONNX_BOOLEAN } mc_onnx_type;

/* Where a tensor of the file keeps its batch, when that is larger than the graph's 1: see batch.h. */
typedef struct {
    bool present;
    int axis;
    int64_t inner; /* a reshape may merge axes: this one is [outer, batch, inner], flattened */
} mc_onnx_batch;

/* Random numbers on their way to becoming dropout: see op_dropout.c. */
typedef struct {
    enum { MC_ONNX_NO_NOISE, MC_ONNX_UNIFORM, MC_ONNX_MASK } stage;
    size_t draw;          /* which random node it comes from */
    mc_shape shape;       /* as the file has it */
    unsigned shared_axes; /* along which it was expanded; bit 0 is the last axis */
    double keep;          /* the chance that a unit is kept */
    /* A mask stands for x * scale[kept] + shift[kept], where x is the value's tensor, if it has one. */
    double scale[2], shift[2];
} mc_onnx_noise;

/* A sequence of tensors is kept as the tensor that was split, and how. */
typedef struct {
    bool present;
    int axis;
    mc_value lengths; /* a constant: the length of every part, or a list of them; none for 1 */
    bool drop_axis;
} mc_onnx_sequence;

/* A tensor of the file. All zeros is none. */
typedef struct {
    mc_value id;
    mc_onnx_type type;
    mc_onnx_batch batch;
    mc_onnx_noise noise;
    mc_onnx_sequence sequence;
} mc_onnx_value;

#define MC_ONNX_NONE ((mc_onnx_value){0})

/* One attempt at translating a model. */
typedef struct {
    mc_import *import;
    const Onnx__Model *model;
    int64_t batch_size;     /* of the file's tensors */
    bool mixes_batch;       /* the graph failed because one input of the batch affects another */
    size_t nodes_visited;   /* functions can call each other any number of times */
    size_t values_made;     /* by mc_onnx_new_values */
    mc_value last_measured; /* the newest tensor that an open size stands for */
    mc_buffer draws_spent;  /* a byte for each random node: whether it became a dropout site */
} mc_onnx_reader;

typedef struct mc_onnx_scope mc_onnx_scope;
typedef struct mc_onnx_node mc_onnx_node;

/* Which inputs may hold the size of an open axis (open.h). */
typedef enum {
    MC_ONNX_NO_SIZES,
    MC_ONNX_FOLDS_SIZES, /* any, if all are constants */
    MC_ONNX_READS_SIZES, /* the operator sees to it */
} mc_onnx_sizes;

typedef struct {
    const char *name;
    /* Returns the first output, and stores the others in node->outputs. */
    mc_onnx_value (*translate)(mc_onnx_node *node);
    size_t required_inputs;
    /* Those understood, with spaces between; "mode=a|b" allows only these values. */
    const char *attributes;
    int variant; /* tells `translate` which of its operators this is */
    mc_onnx_sizes sizes;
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
enum { MC_ONNX_MAX_EXACT = 1 << 24 };
int64_t mc_onnx_to_integer(const mc_onnx_node *node, float value);

/* An axis that may count from the end, as 0..rank-1; and a list of them, as bits. */
int mc_onnx_axis(const mc_onnx_node *node, int64_t axis, int rank);
unsigned mc_onnx_axes(const mc_onnx_node *node, const mc_onnx_list *axes, int rank);
/* The bits of axes first..rank-1. */
unsigned mc_onnx_axes_from(int first, int rank);

/* Zeros for mc_graph_adopt, or NULL. They are for indices that a few bytes of the file ask for, so their
 * total is limited. */
float *mc_onnx_new_values(const mc_onnx_node *node, size_t count);

/* Shorthands for the graph's builder. */
mc_value mc_onnx_apply(mc_graph *graph, mc_activation_kind kind, mc_value x);
mc_value mc_onnx_with_scalar(mc_graph *graph, mc_binary_kind kind, mc_value x, float scalar);
mc_value mc_onnx_move_axis(mc_graph *graph, mc_value x, int from, int to);
