/* The library knows settings only by name, and its messages mark one as {@name}. Whoever shows a message to a
 * user spells those as the user would give them. Thread-safe. */
#pragma once

#include "core/base/error.h"

typedef struct {
    char text[sizeof((mc_error *)0)->message];
} mc_spelled;

/* "give {@task}" becomes "give --task". A longer message than an error holds is cut. */
mc_spelled mc_spell_as_flags(const char *message);
