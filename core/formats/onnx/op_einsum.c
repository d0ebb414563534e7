/* Einsum, as a matrix product for each tensor after the first. */
#include "core/formats/onnx/batch.h"
#include "core/formats/onnx/operators.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

enum { MAX_OPERANDS = 8, MAX_LETTERS = MC_MAX_RANK - 2 }; /* a product may add two axes */

/* A letter for each axis. Those that "..." stands for get digits, which count down to 2. */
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

/* The last letter of the output that `other` lacks. */
static char last_free_letter(const term *out, const term *other) {
    char last = NO_LETTER;
    for (const char *letter = out->letters; *letter; letter++)
        if (!has(other, *letter))
            last = *letter;
    return last;
}

/* [leading..., rows, summed] times [leading..., summed, columns]; the leading axes broadcast. */
static mc_onnx_value multiply(const mc_onnx_node *node, mc_onnx_value first, const term *a,
                              mc_onnx_value second, const term *b, const term *out) {
    term leading = {0}, summed = {{NO_LETTER}};
    char row = last_free_letter(out, b), column = last_free_letter(out, a), wanted[3 * MC_MAX_RANK];
    size_t lead = 0, sums = 1;
    for (const char *letter = out->letters; *letter; letter++)
        if (*letter != row && *letter != column)
            leading.letters[lead++] = *letter;
    for (const char *letter = a->letters; *letter; letter++)
        if (!has(out, *letter))
            summed.letters[sums++] = *letter;

    snprintf(wanted, sizeof wanted, "%s%c%s", leading.letters, row, summed.letters);
    mc_onnx_value left = arrange(node, first, a, wanted, lead + 1, sums);
    snprintf(wanted, sizeof wanted, "%s%s%c", leading.letters, summed.letters, column);
    mc_onnx_value product = mc_onnx_matmul(node, left, arrange(node, second, b, wanted, lead, sums));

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

static bool append(term *axes, char letter) {
    size_t length = strlen(axes->letters);
    if (length < MAX_LETTERS)
        axes->letters[length] = letter;
    return length < MAX_LETTERS;
}

/* Reads up to a comma, an arrow or the end, with `dots` axes for "...". NULL unless its letters all differ.
 */
static const char *read_term(const char *text, int dots, term *read) {
    for (; *text && *text != ',' && *text != '-'; text++) {
        bool fits = *text == ' ' || (isalpha((unsigned char)*text) && append(read, *text));
        if (strncmp(text, "...", 3) == 0) {
            fits = dots >= 0;
            for (int axis = dots; axis > 0; axis--)
                fits &= append(read, (char)(NO_LETTER + axis));
            text += 2;
        }
        if (!fits)
            return NULL;
    }
    return is_distinct(read) ? text : NULL;
}

static size_t count_terms_with(const term *terms, size_t count, char letter) {
    size_t found = 0;
    for (size_t i = 0; i < count; i++)
        found += has(&terms[i], letter);
    return found;
}

/* Fills in a term for each input, and then the output's. */
static bool parse(const mc_onnx_node *node, term *terms) {
    const char *text = mc_onnx_text(node, "equation", "");
    size_t count = node->proto->n_input;
    int most_dots = 0;
    for (size_t i = 0; i < count; i++) {
        term plain = {0};
        int rank = mc_onnx_rank(node, node->inputs[i]);
        if ((i > 0 && *text++ != ',') || !read_term(text, 0, &plain))
            return false;
        int dots = rank - (int)strlen(plain.letters);
        most_dots = dots > most_dots ? dots : most_dots;
        text = read_term(text, dots, &terms[i]);
        if (!text || (int)strlen(terms[i].letters) != rank)
            return false;
    }
    term *out = &terms[count];
    if (strncmp(text, "->", 2) == 0) {
        text = read_term(text + 2, most_dots, out);
    } else if (!*text) { /* the dots, and then in order the letters that stand once */
        text = read_term("...", most_dots, out);
        for (int letter = 'A'; letter <= 'z'; letter++)
            if (count_terms_with(terms, count, (char)letter) == 1 && !append(out, (char)letter))
                return false;
    }
    for (const char *letter = out->letters; *letter; letter++)
        if (!count_terms_with(terms, count, *letter))
            return false;
    return text && !*text;
}

/* Sums x over the axes that none of `others` has, and takes those out of its term. */
static mc_onnx_value sum_own_axes(const mc_onnx_node *node, mc_onnx_value x, term *own, const term *others,
                                  size_t count) {
    term kept = {0};
    unsigned axes = 0;
    for (int axis = 0; own->letters[axis]; axis++) {
        if (count_terms_with(others, count, own->letters[axis]))
            append(&kept, own->letters[axis]);
        else
            axes |= 1U << axis;
    }
    *own = kept;
    return axes ? mc_onnx_reduce(node, x, MC_REDUCE_SUM, axes, false) : x;
}

static mc_onnx_value refuse(const mc_onnx_node *node) {
    return mc_onnx_fail(node, MC_UNSUPPORTED,
                        "Einsum takes up to %d tensors of up to %d axes, in each of which the letters "
                        "differ, and not '%s'; write it with matmul and sum",
                        MAX_OPERANDS, MAX_LETTERS, mc_onnx_text(node, "equation", ""));
}

mc_onnx_value mc_onnx_op_einsum(mc_onnx_node *node) {
    size_t count = node->proto->n_input;
    term terms[MAX_OPERANDS + 1] = {0};
    if (count > MAX_OPERANDS || !parse(node, terms))
        return refuse(node);
    /* The product so far takes the place of its last factor, so the terms after it are all that is left. */
    mc_onnx_value y = sum_own_axes(node, node->inputs[0], &terms[0], terms + 1, count);
    for (size_t i = 1; i < count && !mc_onnx_failed(node); i++) {
        term factor = terms[i], result = {0};
        terms[i] = terms[i - 1];
        mc_onnx_value x = sum_own_axes(node, node->inputs[i], &factor, terms + i, count + 1 - i);
        const term *both[] = {&terms[i], &factor};
        for (int side = 0; side < 2; side++)
            for (const char *letter = both[side]->letters; *letter; letter++)
                if (!has(&result, *letter) && count_terms_with(terms + i + 1, count - i, *letter) &&
                    !append(&result, *letter))
                    return refuse(node);
        if (i == count - 1)
            result = terms[count];
        y = multiply(node, y, &terms[i], x, &factor, &result);
        terms[i] = result;
    }
    return count == 1 ? arrange(node, y, &terms[0], terms[1].letters, 0, 0) : y;
}
