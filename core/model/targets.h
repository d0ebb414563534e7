/* Undoes the transforms of a regression's targets. It is done in the graph, on every sample, so that all
 * statistics are in the user's units, also where the transform is not linear. */
#pragma once

#include "core/formats/import.h"
#include "core/heads/head.h"

/* Checks the entries of "targets", and names the output of each. Call it before any output is removed. */
mc_status mc_targets_resolve(mc_import *import);

/* Changes the output's value and noise, if it has an entry. */
mc_status mc_targets_invert(mc_import *import, size_t output, mc_output_facts *facts);
