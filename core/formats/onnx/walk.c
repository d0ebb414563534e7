#include "core/formats/onnx/walk.h"

#include "core/formats/onnx/batch.h"
#include "core/formats/onnx/numbers.h"
#include "core/formats/onnx/operators.h"
#include "core/formats/onnx/tensor.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    const char *name;
    size_t readers;
    bool defined;
    mc_onnx_value value; /* none for an output that its operator's translation leaves out */
} symbol;

static int compare_symbols(const void *a, const void *b) {
    return strcmp(((const symbol *)a)->name, ((const symbol *)b)->name);
}

static symbol *find_symbol(const mc_onnx_scope *scope, const char *name) {
    symbol **found = tfind(&(symbol){.name = name}, &scope->symbols, compare_symbols);
    return found ? *found : NULL;
}

static symbol *find_or_add_symbol(mc_onnx_scope *scope, const char *name) {
    symbol *entry = find_symbol(scope, name);
    if (entry)
        return entry;
    entry = calloc(1, sizeof *entry);
    if (entry)
        entry->name = name;
    if (entry && tsearch(entry, &scope->symbols, compare_symbols))
        return entry;
    free(entry);
    mc_graph_fail(scope->reader->import->graph, MC_NO_MEMORY, "out of memory");
    return NULL;
}

void mc_onnx_scope_free(mc_onnx_scope *scope) {
    tdestroy(scope->symbols, free);
    scope->symbols = NULL;
}

void mc_onnx_define(mc_onnx_scope *scope, const char *name, mc_onnx_value value) {
    symbol *entry = name[0] ? find_or_add_symbol(scope, name) : NULL;
    if (!entry)
        return;
    if (entry->defined)
        mc_graph_fail(scope->reader->import->graph, MC_INVALID, "two tensors are named '%s'", name);
    entry->defined = true;
    entry->value = value;
}

/* A function's formal input that its caller left out, as opposed to an output that is not supported. */
static bool is_left_out(const mc_onnx_scope *scope, const char *name) {
    for (size_t i = 0; scope->caller && i < scope->caller->callee->n_input; i++)
        if (strcmp(scope->caller->callee->input[i], name) == 0)
            return true;
    return false;
}

mc_onnx_value mc_onnx_look_up(const mc_onnx_scope *scope, const char *name) {
    mc_graph *graph = scope->reader->import->graph;
    for (const mc_onnx_scope *owner = scope; owner; owner = owner->outer) {
        const symbol *entry = find_symbol(owner, name);
        if (!entry || !entry->defined)
            continue;
        if (!entry->value.id && !entry->value.noise.stage && !is_left_out(scope, name))
            mc_graph_fail(
                graph, MC_UNSUPPORTED,
                "'%s' is an extra output, such as a mask, indices or statistics, which is not supported",
                name);
        return entry->value;
    }
    mc_graph_fail(graph, MC_INVALID, "no earlier node or weight gives the tensor '%s'", name);
    return MC_ONNX_NONE;
}

static void count_reader(mc_onnx_scope *scope, const char *name) {
    symbol *entry = name[0] ? find_or_add_symbol(scope, name) : NULL;
    if (entry)
        entry->readers++;
}

size_t mc_onnx_readers(const mc_onnx_node *node, size_t output) {
    const symbol *entry =
        output < node->proto->n_output ? find_symbol(node->scope, node->proto->output[output]) : NULL;
    return entry ? entry->readers : 0;
}

bool mc_onnx_is_own_domain(const char *domain) {
    return !domain[0] || strcmp(domain, "ai.onnx") == 0;
}

int64_t mc_onnx_opset(Onnx__Opset *const *imports, size_t count, int64_t fallback) {
    for (size_t i = 0; i < count; i++)
        if (mc_onnx_is_own_domain(imports[i]->domain))
            return imports[i]->version;
    return fallback;
}

const Onnx__Function *mc_onnx_find_function(const Onnx__Model *model, const Onnx__Node *proto) {
    for (size_t i = 0; i < model->n_functions; i++) {
        const Onnx__Function *function = model->functions[i];
        if (strcmp(function->name, proto->op_type) == 0 && strcmp(function->domain, proto->domain) == 0 &&
            strcmp(function->overload, proto->overload) == 0)
            return function;
    }
    return NULL;
}

const char *mc_onnx_node_name(const Onnx__Node *proto) {
    const char *name = proto->name;
    for (size_t i = 0; !name[0] && i < proto->n_output; i++)
        name = proto->output[i];
    return name[0] ? name : proto->op_type;
}

static void walk_nodes(mc_onnx_scope *scope, Onnx__Node *const *nodes, size_t count);

static mc_onnx_value call_function(mc_onnx_node *node) {
    const Onnx__Function *function = node->callee;
    mc_onnx_scope scope = {.reader = node->reader, .caller = node, .depth = node->scope->depth + 1};
    scope.opset = mc_onnx_opset(function->opset_import, function->n_opset_import, node->opset);
    node->reader->nodes_visited += function->n_input;
    for (size_t i = 0; i < function->n_input; i++)
        mc_onnx_define(&scope, function->input[i], mc_onnx_input(node, i));
    walk_nodes(&scope, function->node, function->n_node);
    for (size_t i = 0; i < function->n_output && i < node->proto->n_output; i++)
        node->outputs[i] = mc_onnx_look_up(&scope, function->output[i]);
    mc_onnx_scope_free(&scope);
    return node->outputs[0];
}

/* PyTorch's older exporter writes an If on a shape for squeeze(dim), among others. */
mc_onnx_value mc_onnx_op_if(mc_onnx_node *node) {
    const char *taken = mc_onnx_number(node, "cond", 0, 0) != 0 ? "then_branch" : "else_branch";
    const Onnx__Attribute *attribute = mc_onnx_attribute(node, taken);
    Onnx__Graph *branch = attribute ? onnx__graph__unpack(NULL, attribute->g.len, attribute->g.data) : NULL;
    if (!branch)
        return mc_onnx_fail(node, MC_INVALID, "'%s' is missing or damaged", taken);
    mc_onnx_scope scope = *node->scope;
    scope.outer = node->scope;
    scope.depth++;
    scope.symbols = NULL;
    for (size_t i = 0; i < branch->n_initializer && !mc_onnx_failed(node); i++)
        mc_onnx_define(&scope, branch->initializer[i]->name,
                       mc_onnx_take_tensor(node->reader->import, branch->initializer[i]));
    walk_nodes(&scope, branch->node, branch->n_node);
    for (size_t i = 0; i < branch->n_output && i < node->proto->n_output; i++)
        node->outputs[i] = mc_onnx_look_up(&scope, branch->output[i]->name);
    mc_onnx_scope_free(&scope);
    onnx__graph__free_unpacked(branch, NULL);
    return node->outputs[0];
}

static mc_onnx_value run_operator(mc_onnx_node *node) {
    for (size_t i = 0; i < node->proto->n_input; i++) {
        mc_onnx_value input = node->inputs[i];
        if (input.sequence.present && node->row->translate != mc_onnx_op_sequence_at &&
            node->row->translate != mc_onnx_op_identity)
            return mc_onnx_fail(node, MC_INVALID, "%s is given a sequence of tensors", node->row->name);
    }
    for (size_t i = 0; i < node->row->required_inputs; i++)
        if (!mc_onnx_input(node, i).id && !mc_onnx_input(node, i).noise.stage)
            return mc_onnx_fail(node, MC_INVALID, "%s lacks its input %zu", node->row->name, i + 1);
    mc_onnx_row_step step = mc_onnx_check_steps(node);
    mc_onnx_value y = mc_onnx_translate_typed(node);
    if (step.size)
        y.row_step = step;
    return y;
}

/* Of a node's computed outputs, the first that is read goes by the node's name, and the rest by their own. */
static void list_layers(mc_onnx_node *node) {
    const Onnx__Node *proto = node->proto;
    bool named = false;
    for (size_t i = 0; i < proto->n_output; i++) {
        mc_onnx_value *output = &node->outputs[i];
        if (!output->id || output->noise.stage || output->sequence.present ||
            mc_graph_data(node->graph, output->id) || mc_graph_is_size_tensor(node->graph, output->id) ||
            !mc_onnx_readers(node, i))
            continue;
        const char *name = named || !proto->name[0] ? proto->output[i] : proto->name;
        mc_value listed =
            mc_import_layer(node->reader->import, name, proto->output[i], proto->op_type, output->id);
        if (listed != output->id) { /* dropout was added */
            output->id = mc_onnx_require_stable(node->graph, listed, *output);
            output->perturbed = MC_NO_VALUE;
            output->origin.known = false;
        }
        named = true;
    }
}

static void walk_node(mc_onnx_scope *scope, const Onnx__Node *proto, float lost_dropout_rate) {
    mc_onnx_reader *reader = scope->reader;
    mc_onnx_node node = {.reader = reader,
                         .graph = reader->import->graph,
                         .scope = scope,
                         .proto = proto,
                         .caller = scope->caller,
                         .opset = scope->opset,
                         .lost_dropout_rate = lost_dropout_rate,
                         .row = mc_onnx_find_operator(proto)};
    node.callee = node.row ? NULL : mc_onnx_find_function(reader->model, proto);
    node.inputs = calloc(proto->n_input + proto->n_output + 1, sizeof *node.inputs);
    if (!node.inputs) {
        mc_graph_fail(node.graph, MC_NO_MEMORY, "out of memory");
        return;
    }
    node.outputs = node.inputs + proto->n_input;
    if (scope->depth == 0)
        mc_graph_label(node.graph, mc_onnx_node_name(proto));
    for (size_t i = 0; i < proto->n_input; i++)
        if (proto->input[i][0])
            node.inputs[i] = mc_onnx_look_up(scope, proto->input[i]);

    if (!node.row && !node.callee)
        mc_graph_fail(node.graph, MC_UNSUPPORTED, "the operator %s is not supported", proto->op_type);
    else if (!mc_onnx_failed(&node))
        node.outputs[0] = node.row ? run_operator(&node) : call_function(&node);
    if (scope->depth == 0 && !mc_onnx_failed(&node))
        list_layers(&node);
    for (size_t i = 0; i < proto->n_output; i++)
        mc_onnx_define(scope, proto->output[i], node.outputs[i]);
    free(node.inputs);
}

static void walk_nodes(mc_onnx_scope *scope, Onnx__Node *const *nodes, size_t count) {
    mc_onnx_reader *reader = scope->reader;
    mc_graph *graph = reader->import->graph;
    for (size_t i = 0; i < count; i++)
        reader->nodes_visited += 1 + (nodes[i]->n_input + nodes[i]->n_output + nodes[i]->n_attribute) / 8;
    if (scope->depth > MC_ONNX_MAX_DEPTH || reader->nodes_visited > MC_ONNX_MAX_VISITS) {
        mc_graph_fail(graph, MC_TOO_LARGE, "the model is past the limit of %d nodes, nested %d deep",
                      MC_ONNX_MAX_VISITS, MC_ONNX_MAX_DEPTH);
        return;
    }
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j < nodes[i]->n_input; j++)
            count_reader(scope, nodes[i]->input[j]);
    for (size_t i = 0; i < count && mc_graph_status(graph) == MC_OK; i++)
        walk_node(scope, nodes[i], mc_onnx_lost_dropout_rate(nodes + i, count - i));
}

void mc_onnx_walk_graph(mc_onnx_scope *scope, const Onnx__Graph *graph) {
    for (size_t i = 0; i < graph->n_output; i++)
        count_reader(scope, graph->output[i]->name);
    walk_nodes(scope, graph->node, graph->n_node);
}
