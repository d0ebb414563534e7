/* Formulas in the sizes of dynamic axes, such as (height + 1) / 2. They are simplified as they are made, and
 * kept once each, so two that are plainly equal are the same mc_formula. */
#pragma once

#include "core/base/shape.h"
#include "core/kernels/kinds.h"

/* A place in a table. A table that is full gives 0, which reads as the number 0. */
typedef uint16_t mc_formula;
typedef struct mc_formulas mc_formulas;

/* NULL when out of memory. Release it with free(). */
mc_formulas *mc_formulas_new(void);
bool mc_formulas_are_full(const mc_formulas *table);

mc_formula mc_formula_number(mc_formulas *table, double number);
/* The size, at least 1, of an axis of the tensor that the caller knows as `tensor`. */
mc_formula mc_formula_axis(mc_formulas *table, int32_t tensor, int axis);
/* Any kind but MC_PRELU. */
mc_formula mc_formula_binary(mc_formulas *table, mc_binary_kind kind, mc_formula a, mc_formula b);
mc_formula mc_formula_with_number(mc_formulas *table, mc_binary_kind kind, mc_formula a, double number);
/* MC_FLOOR or MC_TRUNCATE. */
mc_formula mc_formula_round(mc_formulas *table, mc_activation_kind kind, mc_formula a);

/* Whether the formula is a plain number, which is then stored. */
bool mc_formula_is_number(const mc_formulas *table, mc_formula formula, double *number);

enum { MC_MAX_LISTED_FORMULAS = 2 * MC_MAX_RANK, MC_MAX_MEASURED = 10 };

/* Some formulas, and the tensors whose axes they name. */
typedef struct {
    const mc_formulas *table;
    int count;
    mc_formula formulas[MC_MAX_LISTED_FORMULAS];
    int32_t measured[MC_MAX_MEASURED]; /* zeros follow the last */
} mc_formula_list;

/* Adds to `measured` the tensors that it lacks. False if there is no room. */
bool mc_formula_list_find_measured(mc_formula_list *list);
/* `shapes` has the shape of each measured tensor. */
void mc_formula_list_evaluate(const mc_formula_list *list, const mc_shape *const *shapes, double *values);
