#include "core/kernels/simd/vector.h"

const mc_kernels KERNEL(kernels) = {
    .name = ISA_NAME,
    .lanes = LANES,
    .dense = KERNEL(dense),
    .sparse = KERNEL(sparse),
    .thinned = KERNEL(thinned),
    .count_nonzero = KERNEL(count_nonzero),
    .activate = KERNEL(activate),
    .binary = KERNEL(binary),
    .drop = KERNEL(drop),
    .softmax = KERNEL(softmax),
    .layer_norm = KERNEL(layer_norm),
    .reduce = KERNEL(reduce),
    .pool = KERNEL(pool),
    .depthwise = KERNEL(depthwise),
    .cell = KERNEL(cell),
    .reset_gate = KERNEL(reset_gate),
    .bernoulli = KERNEL(bernoulli),
    .gaussian = KERNEL(gaussian),
    .head = KERNEL(head),
    .moments = KERNEL(moments),
};
