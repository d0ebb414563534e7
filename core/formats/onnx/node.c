#include "core/formats/onnx/node.h"

#include "core/base/sizes.h"
#include "core/formats/onnx/sizes.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

bool mc_onnx_failed(const mc_onnx_node *node) {
    return mc_graph_status(node->graph) != MC_OK;
}

mc_onnx_value mc_onnx_input(const mc_onnx_node *node, size_t index) {
    return index < node->proto->n_input ? node->inputs[index] : MC_ONNX_NONE;
}

mc_onnx_value mc_onnx_like(mc_onnx_value model, mc_value id) {
    return id ? (mc_onnx_value){.id = id, .type = model.type, .element = model.element, .batch = model.batch}
              : MC_ONNX_NONE;
}

int mc_onnx_rank(const mc_onnx_node *node, mc_onnx_value value) {
    return mc_graph_shape(node->graph, value.id).rank;
}

const float *mc_onnx_constant_input(const mc_onnx_node *node, size_t index, size_t *count) {
    mc_value id = mc_onnx_input(node, index).id;
    const float *data = mc_graph_data(node->graph, id);
    mc_shape shape = mc_graph_shape(node->graph, id);
    *count = data ? mc_shape_count(&shape) : 0;
    if (mc_onnx_has_dynamic_sizes(node, index))
        mc_onnx_fail_dynamic(node);
    else if (!data)
        mc_graph_fail(node->graph, MC_UNSUPPORTED,
                      "input %zu of %s must be a constant, and not depend on the input's values", index + 1,
                      node->proto->op_type);
    return data;
}

static const Onnx__Attribute *find_attribute(Onnx__Attribute *const *list, size_t count, const char *name) {
    for (size_t i = 0; i < count; i++)
        if (strcmp(list[i]->name, name) == 0)
            return list[i];
    return NULL;
}

const Onnx__Attribute *mc_onnx_attribute(const mc_onnx_node *node, const char *name) {
    const Onnx__Attribute *found = find_attribute(node->proto->attribute, node->proto->n_attribute, name);
    if (found && found->ref_attr_name[0])
        found = node->caller ? mc_onnx_attribute(node->caller, found->ref_attr_name) : NULL;
    if (!found && node->callee)
        found = find_attribute(node->callee->defaults, node->callee->n_defaults, name);
    return found;
}

int64_t mc_onnx_int(const mc_onnx_node *node, const char *name, int64_t fallback) {
    const Onnx__Attribute *attribute = mc_onnx_attribute(node, name);
    return attribute ? attribute->i : fallback;
}

float mc_onnx_float(const mc_onnx_node *node, const char *name, float fallback) {
    const Onnx__Attribute *attribute = mc_onnx_attribute(node, name);
    if (!attribute)
        return fallback;
    return attribute->has_i && !attribute->has_f ? (float)attribute->i : attribute->f;
}

const char *mc_onnx_text(const mc_onnx_node *node, const char *name, const char *fallback) {
    const Onnx__Attribute *attribute = mc_onnx_attribute(node, name);
    return attribute ? attribute->s : fallback;
}

int64_t mc_onnx_to_integer(const mc_onnx_node *node, float value) {
    if (isnan(value)) {
        mc_graph_fail(node->graph, MC_INVALID, "%s is given NaN for an integer", node->proto->op_type);
        return 0;
    }
    if (fabsf(value) >= MC_ONNX_MAX_EXACT)
        return value > 0 ? INT64_MAX : INT64_MIN;
    return (int64_t)value;
}

mc_onnx_list mc_onnx_integers(const mc_onnx_node *node, const char *name, size_t input) {
    mc_onnx_list list = {0};
    const Onnx__Attribute *attribute = mc_onnx_attribute(node, name);
    const float *data = NULL;
    size_t count = 0;
    if (attribute)
        count = attribute->n_ints;
    else if (mc_onnx_input(node, input).id)
        data = mc_onnx_constant_input(node, input, &count);
    if (count > MC_COUNT(list.at)) {
        mc_graph_fail(node->graph, MC_UNSUPPORTED, "'%s' has %zu entries, and a tensor at most %d axes", name,
                      count, MC_MAX_RANK);
        return list;
    }
    list.given = attribute || data;
    for (; list.given && (size_t)list.count < count; list.count++)
        list.at[list.count] = data ? mc_onnx_to_integer(node, data[list.count]) : attribute->ints[list.count];
    return list;
}

float mc_onnx_number(const mc_onnx_node *node, const char *name, size_t input, float fallback) {
    if (!mc_onnx_input(node, input).id)
        return mc_onnx_float(node, name, fallback);
    size_t count;
    const float *data = mc_onnx_constant_input(node, input, &count);
    if (count == 1)
        return data[0];
    mc_graph_fail(node->graph, MC_INVALID, "'%s' must be one number, not %zu", name, count);
    return fallback;
}

int mc_onnx_axis(const mc_onnx_node *node, int64_t axis, int rank) {
    if (axis >= -rank && axis < rank)
        return (int)(axis < 0 ? axis + rank : axis);
    mc_graph_fail(node->graph, MC_INVALID, "a tensor of rank %d has no axis %" PRId64, rank, axis);
    return 0;
}

unsigned mc_onnx_axes(const mc_onnx_node *node, const mc_onnx_list *axes, int rank) {
    unsigned bits = 0;
    for (int i = 0; i < axes->count; i++) {
        unsigned bit = 1U << mc_onnx_axis(node, axes->at[i], rank);
        if (bits & bit)
            mc_graph_fail(node->graph, MC_INVALID, "axis %" PRId64 " is listed twice", axes->at[i]);
        bits |= bit;
    }
    return bits;
}

unsigned mc_onnx_axes_from(int first, int rank) {
    return ((1U << rank) - 1) & ~((1U << first) - 1);
}
