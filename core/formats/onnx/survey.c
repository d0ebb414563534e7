/* Looks over a whole model before any of it is translated, so that one refusal names all that is missing. */
#include "core/formats/onnx/walk.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum { MAX_LISTED = 24, FINDING_BYTES = 80 };

typedef struct {
    const Onnx__Model *model;
    size_t visits, count;
    bool too_large, overflowed;
    struct {
        char what[FINDING_BYTES], first_node[60];
        size_t nodes;
    } findings[MAX_LISTED];
} survey;

static void report(survey *state, const Onnx__Node *proto, const char *what) {
    size_t i = 0;
    while (i < state->count && strcmp(state->findings[i].what, what) != 0)
        i++;
    if (i == MAX_LISTED) {
        state->overflowed = true;
        return;
    }
    if (i == state->count) {
        snprintf(state->findings[i].what, sizeof state->findings[i].what, "%s", what);
        snprintf(state->findings[i].first_node, sizeof state->findings[i].first_node, "%s",
                 mc_onnx_node_name(proto));
        state->count++;
    }
    state->findings[i].nodes++;
}

/* What follows `word` in a list, or NULL. A space ends a list that has another separator. */
static const char *find_word(const char *list, char separator, const char *word) {
    const char ends[] = {separator, ' ', '\0'};
    for (;; list++) {
        size_t length = strcspn(list, "=| ");
        if (length && length == strlen(word) && strncmp(list, word, length) == 0)
            return list + length;
        list += strcspn(list, ends);
        if (*list != separator)
            return NULL;
    }
}

static void check_attribute(survey *state, const mc_onnx_node *node, const char *name) {
    const Onnx__Attribute *attribute = mc_onnx_attribute(node, name);
    const char *rule = find_word(node->row->attributes, ' ', name);
    if (!attribute || (rule && *rule != '='))
        return;
    char value[32], what[FINDING_BYTES];
    if (attribute->s[0])
        snprintf(value, sizeof value, "%s", attribute->s);
    else if (attribute->has_f)
        snprintf(value, sizeof value, "%g", attribute->f);
    else
        snprintf(value, sizeof value, "%" PRId64, attribute->i);
    if (rule && find_word(rule + 1, '|', value))
        return;
    snprintf(what, sizeof what, "%.20s with %.32s%s%.20s", node->row->name, name, rule ? "=" : "",
             rule ? value : "");
    report(state, node->proto, what);
}

static void survey_nodes(survey *state, const mc_onnx_node *caller, Onnx__Node *const *nodes, size_t count,
                         int depth);

static void survey_operator(survey *state, const mc_onnx_node *node, int depth) {
    for (size_t i = node->row->understood_inputs; i < node->proto->n_input; i++) {
        char what[FINDING_BYTES];
        snprintf(what, sizeof what, "%.20s with input %zu", node->row->name, i + 1);
        if (node->proto->input[i][0])
            report(state, node->proto, what);
    }
    for (size_t i = 0; i < node->proto->n_attribute && !state->too_large; i++) {
        const char *name = node->proto->attribute[i]->name;
        check_attribute(state, node, name);
        const Onnx__Attribute *attribute = mc_onnx_attribute(node, name);
        if (!attribute || !attribute->has_g)
            continue;
        state->visits += attribute->g.len / 1024;
        Onnx__Graph *branch = onnx__graph__unpack(NULL, attribute->g.len, attribute->g.data);
        if (branch)
            survey_nodes(state, node->caller, branch->node, branch->n_node, depth + 1);
        onnx__graph__free_unpacked(branch, NULL);
    }
}

static void survey_nodes(survey *state, const mc_onnx_node *caller, Onnx__Node *const *nodes, size_t count,
                         int depth) {
    enum { MAX_ATTRIBUTES = 256, MAX_FUNCTIONS = 4096 }; /* both are found by linear search */
    state->visits += count;
    state->too_large |= depth > MC_ONNX_MAX_DEPTH || state->visits > MC_ONNX_MAX_VISITS ||
                        state->model->n_functions > MAX_FUNCTIONS;
    for (size_t i = 0; i < count && !state->too_large; i++) {
        const Onnx__Node *proto = nodes[i];
        mc_onnx_node node = {.proto = proto, .caller = caller, .row = mc_onnx_find_operator(proto)};
        node.callee = node.row ? NULL : mc_onnx_find_function(state->model, proto);
        state->too_large = proto->n_attribute > MAX_ATTRIBUTES;
        if (node.row) {
            survey_operator(state, &node, depth);
        } else if (node.callee) {
            survey_nodes(state, &node, node.callee->node, node.callee->n_node, depth + 1);
        } else {
            char what[FINDING_BYTES];
            snprintf(what, sizeof what, "%.32s%s%.44s", proto->domain, proto->domain[0] ? "." : "",
                     proto->op_type);
            report(state, proto, what);
        }
    }
}

mc_status mc_onnx_survey(const Onnx__Model *model, mc_error *error) {
    survey state = {.model = model};
    survey_nodes(&state, NULL, model->graph->node, model->graph->n_node, 0);
    if (state.too_large)
        return mc_fail(
            error, MC_TOO_LARGE,
            "the model has too many nodes, attributes or functions; the limit is %d nodes, nested %d deep",
            MC_ONNX_MAX_VISITS, MC_ONNX_MAX_DEPTH);
    if (!state.count)
        return MC_OK;
    mc_error_set(
        error, MC_UNSUPPORTED,
        "these ONNX operators or attributes are not supported; replace them, or move them out of the "
        "model, and export it again (docs/pytorch.md lists what is supported):");
    for (size_t i = 0; i < state.count; i++) {
        mc_error_set(error, MC_UNSUPPORTED, "%s\n  %s, in node '%s'", error->message, state.findings[i].what,
                     state.findings[i].first_node);
        if (state.findings[i].nodes > 1)
            mc_error_set(error, MC_UNSUPPORTED, "%s and %zu more", error->message,
                         state.findings[i].nodes - 1);
    }
    return mc_fail(error, MC_UNSUPPORTED, "%s%s", error->message, state.overflowed ? "\n  and others" : "");
}
