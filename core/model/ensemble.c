#include "core/model/ensemble.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/model/build.h"
#include "core/model/version.h"

/* Keras numbers the layers of each new model on, so the name of an only port says nothing. */
static mc_status check_ports(const mc_ports *own, const mc_ports *others, const char *kind, mc_error *error) {
    bool alike = own->count == others->count;
    for (size_t i = 0; alike && own->count > 1 && i < own->count; i++)
        alike = strcmp(own->items[i].name, others->items[i].name) == 0;
    if (!alike)
        return mc_fail(error, MC_INVALID, "it has the %ss %s, and the first member has %s", kind,
                       mc_ports_list(others).text, mc_ports_list(own).text);
    for (size_t i = 0; i < own->count; i++) {
        const mc_port *first = &own->items[i], *other = &others->items[i];
        if (first->type != other->type || !mc_shape_equal(&first->shape, &other->shape))
            return mc_fail(error, MC_INVALID, "its %s '%s' is %s %s, and the first member's is %s %s", kind,
                           other->name, mc_dtype_name(other->type), mc_shape_format(&other->shape).text,
                           mc_dtype_name(first->type), mc_shape_format(&first->shape).text);
    }
    return MC_OK;
}

/* A member without names is taken to have the others' order. */
static mc_status check_names(const mc_names *own, const mc_names *others, const char *kind, mc_error *error) {
    for (size_t i = 0; i < own->count && i < others->count; i++)
        if (strcmp(own->items[i], others->items[i]) != 0)
            return mc_fail(error, MC_INVALID, "its %s %zu is '%s', and the first member's is '%s'", kind, i,
                           others->items[i], own->items[i]);
    return MC_OK;
}

static mc_status check_member(const mc_model_info *own, const mc_model_info *other, mc_error *error) {
    if (own->member_count == MC_MAX_MEMBERS)
        return mc_fail(error, MC_TOO_LARGE, "an ensemble may have up to %d members", MC_MAX_MEMBERS);
    if (own->refusal || other->refusal)
        return mc_fail(error, MC_INVALID, "%s", own->refusal ? own->refusal : other->refusal);
    MC_TRY(check_ports(&own->signature->inputs, &other->signature->inputs, "input", error));
    MC_TRY(check_ports(&own->signature->outputs, &other->signature->outputs, "output", error));
    for (size_t i = 0; i < own->output_count; i++) {
        const mc_output_info *first = &own->outputs[i], *output = &other->outputs[i];
        if (first->task != output->task)
            return mc_fail(error, MC_INVALID, "its task is %s, and the first member's is %s",
                           mc_task_name(output->task), mc_task_name(first->task));
        if (first->head != output->head)
            return mc_fail(error, MC_INVALID,
                           "it ends in another way than the first member: in one logit against two, or with "
                           "predicted noise against none");
        MC_TRY(check_names(&first->classes, &output->classes, "class", error));
        MC_TRY(check_names(&first->targets, &output->targets, "target", error));
    }
    if (mc_encoder_hash(own->encoder) != mc_encoder_hash(other->encoder))
        return mc_fail(
            error, MC_INVALID,
            "its inputs are prepared in another way than the first member's; fit one scaler, encoder or "
            "tokenizer, and use it for all members");
    return MC_OK;
}

/* Copies the member's nodes to `graph`, with the graph's own inputs, and with sites of their own. Their
 * labels and formulas stay with the member. `copies` gets the new value of each. */
static void copy_nodes(mc_graph *graph, const mc_graph *member, mc_value *copies) {
    for (mc_value value = 1; value < member->count && graph->status == MC_OK; value++) {
        mc_node node = member->nodes[value];
        if (node.op == &mc_op_input) {
            copies[value] = graph->inputs[node.as.port];
            continue;
        }
        for (int i = 0; i < MC_MAX_INPUTS; i++)
            node.inputs[i] = copies[node.inputs[i]];
        if (node.dropout.rate > 0)
            node.dropout.site += graph->site_count;
        graph->label = node.label;
        copies[value] = mc_graph_append(graph, node);
    }
    graph->site_count += member->site_count;
    graph->given_bytes += member->given_bytes;
}

static mc_status join_graphs(mc_graph *graph, mc_graph *member) {
    mc_value *copies = calloc((size_t)member->count, sizeof *copies);
    if (!copies)
        return mc_fail_memory(graph->error);
    copy_nodes(graph, member, copies);
    mc_graph_label(graph, "ensemble");
    for (size_t i = 0; i < graph->signature.outputs.count; i++)
        graph->outputs[i] =
            mc_graph_concat(graph, (mc_value[]){graph->outputs[i], copies[member->outputs[i]]}, 2, 0);
    free(copies);
    for (mc_value value = 1; value < member->count; value++)
        mc_node_release(&member->nodes[value]);
    return mc_graph_status(graph);
}

static mc_status join_descriptions(mc_model *ensemble, const mc_model *member, mc_error *error) {
    mc_model_info *info = &ensemble->info;
    const mc_model_info *more = &member->info;
    mc_site *sites = reallocarray(ensemble->sites, info->site_count + more->site_count + 1, sizeof *sites);
    if (!sites)
        return mc_fail_memory(error);
    info->sites = ensemble->sites = sites;
    memcpy(sites + info->site_count, more->sites, more->site_count * sizeof *sites);
    info->site_count += more->site_count;
    info->parameter_count += more->parameter_count;
    info->member_count++;
    ensemble->rarest_draw = fmin(ensemble->rarest_draw, member->rarest_draw);
    if (!info->notice[0])
        memcpy(info->notice, more->notice, sizeof info->notice);
    mc_model_add_to_version(info, more);
    for (size_t i = 0; i < more->weight_files.count; i++)
        MC_TRY(mc_names_add(&info->weight_files, more->weight_files.items[i], SIZE_MAX, error));
    return MC_OK;
}

mc_status mc_ensemble_add(mc_model *ensemble, mc_model *member, mc_error *error) {
    member->next_member = ensemble->next_member;
    ensemble->next_member = member;
    if (check_member(&ensemble->info, &member->info, error) != MC_OK)
        return mc_fail(error, error->status, "%s can't join the ensemble: %s",
                       member->path ? member->path : member->name, error->message);
    ensemble->plan.graph->error = error;
    MC_TRY(join_graphs(ensemble->plan.graph, member->plan.graph));
    return join_descriptions(ensemble, member, error);
}

mc_status mc_ensemble_finish(mc_model *ensemble, mc_error *error) {
    ensemble->plan.graph->error = error;
    /* A member's rare draws are only among its own share of the samples. */
    ensemble->rarest_draw /= (double)ensemble->info.member_count;
    return mc_model_plan(ensemble, error);
}
