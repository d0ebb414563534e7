#include "core/model/sites.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/formats/onnx/onnx.h"

/* Only * is special: layers' names hold brackets and question marks, which fnmatch would take for its own. */
static bool matches(mc_assignment entry, const char *name) {
    const char *pattern = entry.key, *end = entry.key + entry.key_length;
    const char *after_star = NULL, *resume = name;
    while (*name) {
        if (pattern < end && *pattern == '*') {
            after_star = ++pattern;
            resume = name;
        } else if (pattern < end && *pattern == *name) {
            pattern++;
            name++;
        } else if (after_star) {
            pattern = after_star;
            name = ++resume;
        } else {
            return false;
        }
    }
    while (pattern < end && *pattern == '*')
        pattern++;
    return pattern == end;
}

/* An exact name beats a pattern, and a pattern with more fixed characters beats one with fewer. */
static int precedence(mc_assignment entry) {
    int stars = 0;
    for (int i = 0; i < entry.key_length; i++)
        stars += entry.key[i] == '*';
    return 2 * (entry.key_length - stars) + (stars == 0);
}

static mc_status set_rate(mc_import *import, mc_node *site) {
    const mc_names *entries = &import->spec->dropouts;
    const char *chosen = NULL, *rival = NULL;
    int best = -1;
    for (size_t i = 0; i < entries->count; i++) {
        mc_assignment entry = mc_assignment_split(entries->items[i]);
        if (!matches(entry, site->label))
            continue;
        import->dropouts_used[i] = true;
        float rate = strtof(entry.value, NULL);
        if (precedence(entry) > best) {
            best = precedence(entry);
            chosen = entries->items[i];
            rival = NULL;
            site->dropout.rate = rate;
        } else if (precedence(entry) == best && rate != site->dropout.rate) {
            rival = entries->items[i];
        }
    }
    if (rival)
        return mc_fail(import->error, MC_INVALID,
                       "{@dropout} %s and %s both match the site '%s'; give its rate under its whole name",
                       chosen, rival, site->label);
    return MC_OK;
}

/* Takes out the sites whose rate is 0. Values are in order, so a site's input has been seen to already. */
static void remove_idle_sites(mc_graph *graph) {
    for (mc_node *node = graph->nodes + 1; node < graph->nodes + graph->count; node++) {
        for (int i = 0; i < MC_MAX_INPUTS; i++) {
            const mc_node *input = &graph->nodes[node->inputs[i]];
            if (input->op == &mc_op_dropout && input->dropout.rate == 0)
                node->inputs[i] = input->inputs[0];
        }
    }
    for (size_t output = 0; output < graph->signature.outputs.count; output++) {
        const mc_node *last = &graph->nodes[graph->outputs[output]];
        if (last->op == &mc_op_dropout && last->dropout.rate == 0)
            graph->outputs[output] = last->inputs[0];
    }
    mc_graph_compact(graph);
}

static mc_status keep_last_sites(mc_graph *graph) {
    bool *feeds_a_site = calloc((size_t)graph->count, sizeof *feeds_a_site);
    if (!feeds_a_site)
        return mc_fail_memory(graph->error);
    for (mc_value value = graph->count - 1; value > 0; value--) {
        mc_node *node = &graph->nodes[value];
        bool is_site = node->op == &mc_op_dropout;
        for (int i = 0; i < MC_MAX_INPUTS; i++)
            feeds_a_site[node->inputs[i]] |= is_site || feeds_a_site[value];
        if (is_site && feeds_a_site[value])
            node->dropout.rate = 0;
    }
    free(feeds_a_site);
    remove_idle_sites(graph);
    return MC_OK;
}

mc_status mc_sites_apply_spec(mc_import *import) {
    mc_graph *graph = import->graph;
    const mc_model_spec *spec = import->spec;
    if (!spec->dropouts.count && !spec->last_sites_only)
        return MC_OK;
    for (mc_node *node = graph->nodes + 1; node < graph->nodes + graph->count; node++)
        if (node->op == &mc_op_dropout && !node->dropout.is_added)
            MC_TRY(set_rate(import, node));
    for (size_t i = 0; i < spec->dropouts.count; i++)
        if (!import->dropouts_used[i])
            return mc_fail(
                import->error, MC_INVALID,
                "{@dropout} %s names no node or dropout site of this model; `mcdrop inspect` lists them",
                spec->dropouts.items[i]);
    remove_idle_sites(graph);
    if (spec->last_sites_only)
        MC_TRY(keep_last_sites(graph));
    return mc_graph_status(graph);
}

static const char *site_kind(const mc_dropout *dropout) {
    if (dropout->kind == MC_DROPOUT_PLAIN)
        return dropout->shared_axes ? "shared dropout" : "dropout";
    return dropout->kind == MC_DROPOUT_ALPHA ? "alpha dropout" : "gaussian dropout";
}

mc_status mc_sites_list(mc_model *model, const mc_graph *graph) {
    mc_model_info *info = &model->info;
    info->sites = model->sites = calloc(graph->site_count + 1, sizeof *model->sites);
    if (!model->sites)
        return mc_fail_memory(graph->error);
    model->rarest_draw = 0.5;
    for (const mc_node *node = graph->nodes + 1; node < graph->nodes + graph->count; node++) {
        if (node->op != &mc_op_dropout)
            continue;
        const mc_dropout *dropout = &node->dropout;
        model->sites[dropout->site] =
            (mc_site){node->label, site_kind(dropout), dropout->rate, mc_mask_shape(dropout, &node->shape)};
        if (dropout->kind != MC_DROPOUT_GAUSSIAN)
            model->rarest_draw = fmin(model->rarest_draw, fminf(dropout->rate, 1 - dropout->rate));
    }
    for (uint32_t site = 0; site < graph->site_count; site++)
        if (model->sites[site].kind)
            model->sites[info->site_count++] = model->sites[site];
    return MC_OK;
}

mc_status mc_sites_refuse_none(const mc_import *import) {
    static const char cause[] = "the model has no dropout, so it would report zero uncertainty";
    if (import->graph->site_count && (import->spec->dropouts.count || import->spec->outputs.count))
        return mc_fail(
            import->error, MC_INVALID,
            "with these settings %s. Leave a site on with {@dropout}, and choose an {@output} that "
            "follows it",
            cause);
    if (import->format && strcmp(import->format, "Hugging Face") == 0)
        return mc_fail(import->error, MC_INVALID,
                       "%s. Every dropout rate in config.json is 0; set them, and fine-tune it again", cause);
    if (import->format && strcmp(import->format, "ONNX") != 0)
        return mc_fail(import->error, MC_INVALID, "%s. Add Dropout layers, and train it again", cause);
    return mc_fail(import->error, MC_INVALID,
                   "%s. Exporters delete dropout; from PyTorch, export like this to keep it:\n\n%s\n"
                   "From Keras, give mcdrop the .keras or .h5 file itself. If you can't export again, "
                   "`mcdrop inspect` lists the nodes, and {@dropout} NODE=RATE puts dropout back after one",
                   cause, mc_onnx_export_recipe);
}
