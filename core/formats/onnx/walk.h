/* Translates lists of nodes: the model's own, a local function's, or a branch of an If. */
#pragma once

#include "core/formats/onnx/node.h"

/* How deep functions and branches may nest, and how many nodes they may unfold to. */
enum { MC_ONNX_MAX_DEPTH = 16, MC_ONNX_MAX_VISITS = 4 * MC_MAX_NODES };

/* The tensors of one list of nodes, by name. Names are borrowed. */
struct mc_onnx_scope {
    mc_onnx_reader *reader;
    const mc_onnx_scope *outer; /* whose names a branch sees */
    const mc_onnx_node *caller; /* of the function that this is, or lies in */
    int64_t opset;
    int depth;
    void *symbols; /* a tree of <search.h> */
};

void mc_onnx_scope_free(mc_onnx_scope *scope);
void mc_onnx_define(mc_onnx_scope *scope, const char *name, mc_onnx_value value);
mc_onnx_value mc_onnx_look_up(const mc_onnx_scope *scope, const char *name);

/* Translates the nodes. Inputs and initializers are defined already. */
void mc_onnx_walk_graph(mc_onnx_scope *scope, const Onnx__Graph *graph);

/* How many nodes of its own list read this output. Good for choosing between equal translations. */
size_t mc_onnx_readers(const mc_onnx_node *node, size_t output);

/* The version of ONNX's own operators among a list of imports, or `fallback`. */
int64_t mc_onnx_opset(Onnx__Opset *const *imports, size_t count, int64_t fallback);
bool mc_onnx_is_own_domain(const char *domain);
/* The model's function that the node calls, or NULL. */
const Onnx__Function *mc_onnx_find_function(const Onnx__Model *model, const Onnx__Node *proto);
/* Its name or, if it has none, that of its first output. */
const char *mc_onnx_node_name(const Onnx__Node *proto);

/* The rate of the attention dropout that the exporter deleted after the first of these nodes, or 0. */
float mc_onnx_lost_dropout_rate(Onnx__Node *const *nodes, size_t count);

/* Whether an output is among those chosen. With none chosen, or a name that the graph lacks, all are. */
bool mc_onnx_is_wanted(const Onnx__Graph *graph, const mc_names *chosen, const char *output);
/* Deletes the nodes that no wanted output needs, and the inputs that are weights. */
mc_status mc_onnx_prune(Onnx__Graph *graph, const mc_names *chosen, mc_error *error);
/* Fails with a list of all the operators and attributes in the model that can't be translated. */
mc_status mc_onnx_survey(const Onnx__Model *model, mc_error *error);
