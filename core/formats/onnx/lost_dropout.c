/* PyTorch's optimiser deletes the dropout of scaled_dot_product_attention, and its Attention operator never
 * has any. But each node names the PyTorch call that it comes from, with the rate among the arguments:
 *
 *     ... call_function[target=torch.ops.aten.scaled_dot_product_attention.default](args = (%q, %k, %v, None,
 * 0.3), kwargs = {}) */
#include "core/formats/onnx/walk.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const char *pytorch_call(const Onnx__Node *proto) {
    for (size_t i = 0; i < proto->n_metadata_props; i++)
        if (strcmp(proto->metadata_props[i]->key, "pkg.torch.onnx.fx_node") == 0)
            return proto->metadata_props[i]->value;
    return "";
}

static float read_rate(const char *text) {
    char *end;
    float rate = strtof(text, &end);
    return end == text ? NAN : rate;
}

/* dropout_p is the fifth argument, or is given by name. */
static float attention_rate(const char *call) {
    static const char target[] = "aten.scaled_dot_product_attention.default](args = (",
                      keyword[] = "dropout_p:";
    const char *at = strstr(call, target);
    if (!at)
        return 0;
    const char *named = strstr(at, keyword);
    if (named)
        return read_rate(named + strlen(keyword));
    for (int argument = 1; argument < 5; argument++) {
        at += strcspn(at, ",)");
        if (*at != ',')
            return 0;
        at++;
    }
    return read_rate(at);
}

float mc_onnx_lost_dropout_rate(Onnx__Node *const *nodes, size_t count) {
    enum { MAX_DISTANCE = 64 }; /* from a call's Softmax to its Dropout */
    if (strcmp(nodes[0]->op_type, "Softmax") != 0 && strcmp(nodes[0]->op_type, "Attention") != 0)
        return 0;
    const char *call = pytorch_call(nodes[0]);
    for (size_t i = 1; i < count && i < MAX_DISTANCE; i++)
        if (strcmp(nodes[i]->op_type, "Dropout") == 0 && strcmp(pytorch_call(nodes[i]), call) == 0)
            return 0;
    return attention_rate(call);
}
