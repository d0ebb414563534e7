#include "core/graph/formula.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_TERMS = 4096, MAX_FACTORS = 16 };
#define TO_THE_END 0x1p62 /* what a slice has for no bound */

typedef struct {
    enum { NUMBER, AXIS, BINARY, ROUNDED } form;
    int kind;        /* an mc_binary_kind or an mc_activation_kind; of an AXIS, which it is */
    int32_t tensor;  /* of an AXIS */
    mc_formula a, b; /* operands, which come earlier in the table */
    bool whole;      /* known to be an integer */
    double least;    /* a bound below; of a NUMBER, its value */
} term;

struct mc_formulas {
    size_t count;
    bool full;
    term terms[MAX_TERMS];
};

mc_formulas *mc_formulas_new(void) {
    mc_formulas *table = calloc(1, sizeof *table);
    if (table)
        mc_formula_number(table, 0);
    return table;
}

bool mc_formulas_are_full(const mc_formulas *table) {
    return table->full;
}

static mc_formula find_or_add(mc_formulas *table, term wanted) {
    for (size_t i = 0; i < table->count; i++) {
        const term *known = &table->terms[i];
        if (known->form == wanted.form && known->kind == wanted.kind && known->tensor == wanted.tensor &&
            known->a == wanted.a && known->b == wanted.b && known->least == wanted.least)
            return (mc_formula)i;
    }
    if (table->count == MAX_TERMS) {
        table->full = true;
        return 0;
    }
    table->terms[table->count] = wanted;
    return (mc_formula)table->count++;
}

mc_formula mc_formula_number(mc_formulas *table, double number) {
    return find_or_add(table,
                       (term){NUMBER, .least = number, .whole = isfinite(number) && number == floor(number)});
}

mc_formula mc_formula_axis(mc_formulas *table, int32_t tensor, int axis) {
    return find_or_add(table, (term){AXIS, .kind = axis, .tensor = tensor, .whole = true, .least = 1});
}

bool mc_formula_is_number(const mc_formulas *table, mc_formula formula, double *number) {
    *number = table->terms[formula].least;
    return table->terms[formula].form == NUMBER;
}

static double calculate_exactly(mc_binary_kind kind, double a, double b) {
    switch (kind) {
    case MC_ADD:
        return a + b;
    case MC_SUBTRACT:
        return a - b;
    case MC_MULTIPLY:
        return a * b;
    case MC_DIVIDE:
        return a / b;
    case MC_MAXIMUM:
        return fmax(a, b);
    case MC_MINIMUM:
        return fmin(a, b);
    case MC_POWER:
        return pow(a, b);
    case MC_REMAINDER:
        return fmod(a, b);
    case MC_EQUAL:
        return a == b;
    case MC_LESS:
        return a < b;
    default:
        assert(kind == MC_GATE);
        return b != 0 ? a : 0;
    }
}

/* A file scales a size in float32, where 10 * 0.7 is 7. Integers too large for float32 stay exact. */
static double calculate(mc_binary_kind kind, double a, double b) {
    double exact = calculate_exactly(kind, a, b);
    return fabs(a) < 0x1p24 && fabs(exact) < 0x1p24 ? (float)exact : exact;
}

static double round_number(mc_activation_kind kind, double a) {
    return kind == MC_FLOOR ? floor(a) : trunc(a);
}

static double bound_below(mc_binary_kind kind, const term *a, const term *b) {
    bool nonnegative = a->least >= 0 && b->least >= 0;
    if (kind == MC_ADD || kind == MC_MAXIMUM || kind == MC_MINIMUM || (kind == MC_MULTIPLY && nonnegative))
        return calculate(kind, a->least, b->least);
    if (kind == MC_EQUAL || kind == MC_LESS || (nonnegative && kind != MC_SUBTRACT))
        return 0;
    return -INFINITY;
}

static mc_formula add_binary(mc_formulas *table, mc_binary_kind kind, mc_formula a, mc_formula b) {
    const term *left = &table->terms[a], *right = &table->terms[b];
    bool whole = kind == MC_EQUAL || kind == MC_LESS ||
                 (left->whole && right->whole && kind != MC_DIVIDE && kind != MC_POWER);
    return find_or_add(table, (term){BINARY, (int)kind, .a = a, .b = b, .whole = whole,
                                     .least = bound_below(kind, left, right)});
}

static bool is_binary(const term *formula, mc_binary_kind kind) {
    return formula->form == BINARY && formula->kind == (int)kind;
}

/* A product of integers, with its factors in ascending order. */
typedef struct {
    double coefficient;
    size_t count;
    mc_formula factors[MAX_FACTORS];
} product;

static bool gather_factors(const mc_formulas *table, mc_formula formula, product *into) {
    const term *factor = &table->terms[formula];
    if (!factor->whole || into->count == MAX_FACTORS)
        return false;
    if (factor->form == NUMBER) {
        into->coefficient *= factor->least;
        return true;
    }
    if (is_binary(factor, MC_MULTIPLY))
        return gather_factors(table, factor->a, into) && gather_factors(table, factor->b, into);
    size_t place = into->count++;
    for (; place > 0 && into->factors[place - 1] > formula; place--)
        into->factors[place] = into->factors[place - 1];
    into->factors[place] = formula;
    return true;
}

/* Divides in place. False if something would be left in the denominator. */
static bool cancel(product *numerator, const product *denominator) {
    for (size_t i = 0; i < denominator->count; i++) {
        size_t place = 0;
        while (place < numerator->count && numerator->factors[place] != denominator->factors[i])
            place++;
        if (place == numerator->count)
            return false;
        numerator->count--;
        memmove(numerator->factors + place, numerator->factors + place + 1,
                (numerator->count - place) * sizeof(mc_formula));
    }
    numerator->coefficient /= denominator->coefficient;
    return isfinite(numerator->coefficient) && numerator->coefficient == floor(numerator->coefficient);
}

static mc_formula multiply_out(mc_formulas *table, const product *terms) {
    mc_formula coefficient = mc_formula_number(table, terms->coefficient);
    if (terms->count == 0 || terms->coefficient == 0)
        return coefficient;
    mc_formula result = terms->factors[0];
    for (size_t i = 1; i < terms->count; i++)
        result = add_binary(table, MC_MULTIPLY, result, terms->factors[i]);
    return terms->coefficient == 1 ? result : add_binary(table, MC_MULTIPLY, result, coefficient);
}

static mc_formula multiply_or_divide(mc_formulas *table, mc_binary_kind kind, mc_formula a, mc_formula b) {
    product result = {.coefficient = 1}, denominator = {.coefficient = 1};
    bool is_product = gather_factors(table, a, &result) &&
                      gather_factors(table, b, kind == MC_MULTIPLY ? &result : &denominator) &&
                      cancel(&result, &denominator);
    return is_product ? multiply_out(table, &result) : add_binary(table, kind, a, b);
}

/* `a` is not a number. */
static mc_formula combine_with_number(mc_formulas *table, mc_binary_kind kind, mc_formula a, mc_formula b) {
    const term *left = &table->terms[a];
    double number = table->terms[b].least, earlier;
    if (kind == MC_SUBTRACT)
        return mc_formula_with_number(table, MC_ADD, a, -number);
    if (kind == MC_ADD && left->whole && table->terms[b].whole && is_binary(left, MC_ADD) &&
        mc_formula_is_number(table, left->b, &earlier))
        return mc_formula_with_number(table, MC_ADD, left->a, earlier + number);
    bool scales = kind == MC_MULTIPLY || kind == MC_DIVIDE;
    if ((kind == MC_ADD && number == 0) || (scales && number == 1) || (kind == MC_GATE && number != 0) ||
        (kind == MC_MAXIMUM && left->least >= number) || (kind == MC_MINIMUM && number >= TO_THE_END))
        return a;
    if (kind == MC_MINIMUM && left->least >= number)
        return b;
    if (kind == MC_GATE || (kind == MC_LESS && left->least >= number) ||
        (kind == MC_EQUAL && left->least > number))
        return mc_formula_number(table, 0);
    return scales ? multiply_or_divide(table, kind, a, b) : add_binary(table, kind, a, b);
}

mc_formula mc_formula_binary(mc_formulas *table, mc_binary_kind kind, mc_formula a, mc_formula b) {
    const term *left = &table->terms[a], *right = &table->terms[b];
    if (left->form == NUMBER && right->form == NUMBER)
        return mc_formula_number(table, calculate(kind, left->least, right->least));
    if (right->form == NUMBER)
        return combine_with_number(table, kind, a, b);
    bool is_extreme = kind == MC_MAXIMUM || kind == MC_MINIMUM;
    bool commutes = kind == MC_ADD || kind == MC_MULTIPLY || kind == MC_EQUAL || is_extreme;
    if (commutes && (left->form == NUMBER || a > b))
        return mc_formula_binary(table, kind, b, a);
    if (is_extreme && (a == b || (is_binary(right, kind) && (right->a == a || right->b == a))))
        return b;
    if (a == b && left->whole && (kind == MC_SUBTRACT || kind == MC_LESS || kind == MC_EQUAL))
        return mc_formula_number(table, kind == MC_EQUAL);
    if (kind == MC_MULTIPLY || kind == MC_DIVIDE)
        return multiply_or_divide(table, kind, a, b);
    return add_binary(table, kind, a, b);
}

mc_formula mc_formula_with_number(mc_formulas *table, mc_binary_kind kind, mc_formula a, double number) {
    return mc_formula_binary(table, kind, a, mc_formula_number(table, number));
}

mc_formula mc_formula_round(mc_formulas *table, mc_activation_kind kind, mc_formula a) {
    const term *operand = &table->terms[a];
    if (operand->whole)
        return a;
    if (operand->form == NUMBER)
        return mc_formula_number(table, round_number(kind, operand->least));
    if (operand->least >= 0)
        kind = MC_FLOOR;
    return find_or_add(table,
                       (term){ROUNDED, (int)kind, .a = a, .whole = true, .least = floor(operand->least)});
}

/* One past the last term that the list may need. */
static size_t end_of(const mc_formula_list *list) {
    size_t end = 0;
    for (int i = 0; i < list->count; i++)
        if (list->formulas[i] >= end)
            end = list->formulas[i] + 1U;
    return end;
}

/* The tensor's place among those measured, or else the first free one, or else MC_MAX_MEASURED. */
static int place_of(const mc_formula_list *list, int32_t tensor) {
    int place = 0;
    while (place < MC_MAX_MEASURED && list->measured[place] && list->measured[place] != tensor)
        place++;
    return place;
}

bool mc_formula_list_find_measured(mc_formula_list *list) {
    bool needed[MAX_TERMS] = {0};
    for (int i = 0; i < list->count; i++)
        needed[list->formulas[i]] = true;
    for (size_t i = end_of(list); i-- > 0;) {
        const term *part = &list->table->terms[i];
        if (!needed[i])
            continue;
        needed[part->a] = needed[part->b] = true;
        if (part->form != AXIS)
            continue;
        int place = place_of(list, part->tensor);
        if (place == MC_MAX_MEASURED)
            return false;
        list->measured[place] = part->tensor;
    }
    return true;
}

/* Evaluates the table in order. Terms that name other tensors come to NaN, and nothing in the list reads
 * them. */
void mc_formula_list_evaluate(const mc_formula_list *list, const mc_shape *const *shapes, double *values) {
    double results[MAX_TERMS];
    for (size_t i = 0, end = end_of(list); i < end; i++) {
        const term *part = &list->table->terms[i];
        if (part->form == NUMBER) {
            results[i] = part->least;
        } else if (part->form == BINARY) {
            results[i] = calculate(part->kind, results[part->a], results[part->b]);
        } else if (part->form == ROUNDED) {
            results[i] = round_number(part->kind, results[part->a]);
        } else {
            int place = place_of(list, part->tensor);
            bool is_measured = place < MC_MAX_MEASURED && list->measured[place];
            results[i] = is_measured ? (double)shapes[place]->dims[part->kind] : NAN;
        }
    }
    for (int i = 0; i < list->count; i++)
        values[i] = results[list->formulas[i]];
}
