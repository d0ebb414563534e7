/* Einsum of two tensors, as one matrix product. */
#include "core/formats/onnx/batch.h"
#include "core/formats/onnx/operators.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

/* A letter for each axis. */
typedef struct {
    char letters[MC_MAX_RANK + 1];
} term;

enum { NO_LETTER = '1' }; /* stands for an axis of size 1 */

static bool has(const term *axes, char letter) {
    return strchr(axes->letters, letter) != NULL;
}

static bool is_distinct(const term *axes) {
    for (const char *letter = axes->letters; *letter; letter++)
        if (strchr(letter + 1, *letter))
            return false;
    return true;
}

/* Gives x the axes `wanted`, among which are all of its own; the others get the size 1. From `merged` on,
 * `count` of them become one axis. */
static mc_onnx_value arrange(const mc_onnx_node *node, mc_onnx_value x, const term *own, const char *wanted,
                             size_t merged, size_t count) {
    mc_shape from = mc_onnx_shape(node, x), to = {0};
    int order[MC_MAX_RANK] = {0}, placed = 0;
    for (size_t i = 0; wanted[i]; i++) {
        const char *found = strchr(own->letters, wanted[i]);
        int64_t size = found ? from.dims[order[placed++] = (int)(found - own->letters)] : 1;
        if (i <= merged || i >= merged + count)
            to.dims[to.rank++] = size;
        else
            to.dims[merged] =
                size == MC_DYNAMIC || to.dims[merged] == MC_DYNAMIC ? MC_DYNAMIC : size * to.dims[merged];
    }
    return mc_onnx_reshape(node, mc_onnx_transpose(node, x, order), to);
}

/* "a,b->out", without ellipses, in which each letter stands in two or three of the terms. */
static bool parse(const mc_onnx_node *node, term terms[3]) {
    const char *text = mc_onnx_text(node, "equation", "");
    static const char *const ends[] = {",", "->", ""};
    for (int i = 0; i < 3; i++) {
        size_t length = 0;
        for (; *text == ' ' || (isalpha((unsigned char)*text) && length < MC_MAX_RANK - 2); text++)
            if (*text != ' ')
                terms[i].letters[length++] = *text;
        if (strncmp(text, ends[i], i == 1 ? 2 : 1) != 0 || !is_distinct(&terms[i]) ||
            (i < 2 && (int)length != mc_onnx_rank(node, node->inputs[i])))
            return false;
        text += strlen(ends[i]);
    }
    for (int i = 0; i < 3; i++)
        for (const char *letter = terms[i].letters; *letter; letter++)
            if (!has(&terms[(i + 1) % 3], *letter) && !has(&terms[(i + 2) % 3], *letter))
                return false;
    return true;
}

/* The last letter of the output that `other` lacks. */
static char last_free_letter(const term *out, const term *other) {
    char last = NO_LETTER;
    for (const char *letter = out->letters; *letter; letter++)
        if (!has(other, *letter))
            last = *letter;
    return last;
}

/* [leading..., rows, summed] times [leading..., summed, columns]; the leading axes broadcast. */
mc_onnx_value mc_onnx_op_einsum(mc_onnx_node *node) {
    term terms[3] = {0}, leading = {0}, summed = {{NO_LETTER}};
    const term *a = &terms[0], *b = &terms[1], *out = &terms[2];
    if (node->proto->n_input != 2 || !parse(node, terms))
        return mc_onnx_fail(node, MC_UNSUPPORTED,
                            "Einsum is supported as a product of two tensors, such as 'bqd,bkd->bqk', but "
                            "not as '%s'; write it with matmul and sum",
                            mc_onnx_text(node, "equation", ""));
    char row = last_free_letter(out, b), column = last_free_letter(out, a), wanted[3 * MC_MAX_RANK];
    size_t lead = 0, sums = 1;
    for (const char *letter = out->letters; *letter; letter++)
        if (*letter != row && *letter != column)
            leading.letters[lead++] = *letter;
    for (const char *letter = a->letters; *letter; letter++)
        if (!has(out, *letter))
            summed.letters[sums++] = *letter;

    snprintf(wanted, sizeof wanted, "%s%c%s", leading.letters, row, summed.letters);
    mc_onnx_value left = arrange(node, node->inputs[0], a, wanted, lead + 1, sums);
    snprintf(wanted, sizeof wanted, "%s%s%c", leading.letters, summed.letters, column);
    mc_onnx_value product = mc_onnx_matmul(node, left, arrange(node, node->inputs[1], b, wanted, lead, sums));

    mc_shape full = mc_onnx_shape(node, product), shape = full;
    shape.rank = (int)lead;
    for (int i = 0; i < 2; i++) {
        const char letters[] = {row, column};
        if (letters[i] == NO_LETTER)
            continue;
        leading.letters[shape.rank] = letters[i];
        shape.dims[shape.rank++] = full.dims[lead + (size_t)i];
    }
    return arrange(node, mc_onnx_reshape(node, product, shape), &leading, out->letters, 0, 0);
}
