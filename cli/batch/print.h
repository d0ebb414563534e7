/* Prints text that came from a user's files, with '?' for each character that could steer the terminal. */
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "core/base/error.h"

#include "core/base/names.h"

void mc_print_text(FILE *stream, const char *text);
/* Prints a line with the title and up to `most` of the names, or nothing if there are none. */
void mc_print_names(FILE *stream, const char *title, const mc_names *names, size_t most);
/* To standard error, after the name of the program. */
void mc_print_message(const char *message);
/* Prints to standard output, with `digits` significant digits in a real number. */
mc_status mc_print_json(const json_t *value, int digits, mc_error *error);
