/* Decides what an output means. Nothing is guessed. */
#pragma once

#include "core/formats/import.h"
#include "core/heads/ending.h"

/* From the spec, the file's own statement, the saved loss or the last layer, in that order. */
mc_status mc_task_choose(const mc_import *import, size_t output, const mc_ending *ending, mc_task *task);
