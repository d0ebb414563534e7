/* An owned list of strings, such as class or feature names. Start from {0}. */
#pragma once

#include "core/base/error.h"

#include <stdbool.h>
#include <stddef.h>

typedef struct {
    char **items;
    size_t count;
} mc_names;

/* Appends a copy of the first `length` bytes of `name`. */
mc_status mc_names_add(mc_names *names, const char *name, size_t length, mc_error *error);
void mc_names_free(mc_names *names);

/* Whether they are 0, 1, 2..., which say no more than no names do. */
bool mc_names_only_count(const mc_names *names);
