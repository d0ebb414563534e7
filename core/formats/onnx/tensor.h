/* Turns the tensors stored in a file into constants of the graph. Failures go to import->graph. */
#pragma once

#include "core/formats/onnx/node.h"

/* ONNX's number for the element type. */
enum {
    MC_ONNX_FLOAT32 = 1,
    MC_ONNX_INT64 = 7,
    MC_ONNX_FLOAT16 = 10,
    MC_ONNX_FLOAT64 = 11,
    MC_ONNX_BFLOAT16 = 16
};

/* False for an element type that is not supported: strings, complex numbers, and those of under 8 bits or
 * floats of 8. */
bool mc_onnx_element_type(int64_t number, mc_onnx_type *type);
/* For the `element` of a tensor of integers. */
mc_integer_type mc_onnx_integer_type(int number);
mc_dtype mc_onnx_port_type(int number);

mc_onnx_value mc_onnx_copy_tensor(mc_import *import, const Onnx__Tensor *tensor);
/* The same, but leaves `tensor` without its values, so that weights are held once. */
mc_onnx_value mc_onnx_take_tensor(mc_import *import, Onnx__Tensor *tensor);

/* The `size` bytes of a tensor kept in a file beside the model, from malloc; or NULL. */
void *mc_onnx_read_external(mc_import *import, const Onnx__Tensor *tensor, size_t size);
