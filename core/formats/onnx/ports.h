/* The graph's inputs and outputs, from those of the file. A port has its batch axis first, of size 1. */
#pragma once

#include "core/formats/onnx/layout.h"
#include "core/formats/onnx/walk.h"

/* Adds the inputs, and defines each as the file's nodes expect it. Sets the reader's batch size. */
void mc_onnx_add_inputs(mc_onnx_scope *scope, const Onnx__ValueInfo *leader, mc_onnx_layout layout);
/* Adds the outputs, once the nodes are translated. */
void mc_onnx_add_outputs(const mc_onnx_scope *scope, mc_onnx_layout layout);
