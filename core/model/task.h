/* Decides what a model's outputs mean. Nothing is guessed. */
#pragma once

#include "core/formats/import.h"
#include "core/kernels/kernels.h"

/* From --task, mcdrop's metadata, the saved loss or the last layer, in that order. The graph has had its
 * layout pass. For classes and labels, its output becomes the logits, from which `head` makes the answer. */
mc_status mc_task_resolve(mc_import *import, mc_task *task, mc_head *head);
