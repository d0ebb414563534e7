"""Networks whose sizes, rates and weights all come from a seed, so that nobody has tuned for them."""

import functools
import itertools

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from support.server import Server

from bench.models import Model
from bench.ours import statistics_of

FLAGS = ["--task", "classification"]


class Chain:
    """An ONNX graph in which each node follows the one before."""

    def __init__(self, random, *input_shape):
        self.random, self.input_shape = random, input_shape
        self.nodes, self.constants, self.last = [], [], "input"

    def add(self, operator, *constants, **attributes):
        output = f"{operator}{len(self.nodes)}"
        names = [f"{output}.{i}" for i in range(len(constants))]
        self.constants += map(numpy_helper.from_array, map(np.asarray, constants), names)
        self.nodes.append(helper.make_node(operator, [self.last, *names], [output], **attributes))
        self.last = output

    def weights(self, fan_in, *shape):
        return self.random.standard_normal(shape, np.float32) * np.float32(np.sqrt(2 / fan_in))

    def dense(self, inputs, outputs):
        self.add("Gemm", self.weights(inputs, inputs, outputs), self.weights(200, outputs))

    def dropout(self, rate):
        self.add("Dropout", np.float32(rate), True)

    def save(self, path, classes):
        self.add("Softmax")
        first = helper.make_tensor_value_info("input", TensorProto.FLOAT, ["batch", *self.input_shape])
        last = helper.make_tensor_value_info(self.last, TensorProto.FLOAT, ["batch", classes])
        graph = helper.make_graph(self.nodes, path.stem, [first], [last], self.constants)
        onnx.save(helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", 17)]), path)


def relu_network(random, widths, rate):
    """Dropout follows each hidden layer."""
    chain = Chain(random, widths[0])
    for inputs, outputs in itertools.pairwise(widths[:-1]):
        chain.dense(inputs, outputs)
        chain.add("Relu")
        chain.dropout(rate)
    chain.dense(*widths[-2:])
    return chain


def wide(random, classes, layers, rates):
    widths = [int(random.integers(30, 400)), *random.integers(256, 1025, layers).tolist(), classes]
    return relu_network(random, widths, random.uniform(*rates))


def convnet(random, classes):
    chain, side = Chain(random, 3, 32, 32), 32
    channels = [3, *(8 * random.integers(2, 7, 2)).tolist()]
    for inputs, outputs in itertools.pairwise(channels):
        kernel = chain.weights(9 * inputs, outputs, inputs, 3, 3)
        chain.add("Conv", kernel, chain.weights(200, outputs), pads=[1] * 4)
        chain.add("Relu")
        chain.add("MaxPool", kernel_shape=[2, 2], strides=[2, 2])
        chain.dropout(random.uniform(0.1, 0.4))
        side //= 2
    chain.add("Flatten")
    chain.dense(channels[-1] * side * side, classes)
    return chain


def recurrent(random, classes):
    steps, *widths = random.integers([20, 4, 32, 32], [60, 30, 129, 129]).tolist()
    chain = Chain(random, steps, widths[0])
    for inputs, units in itertools.pairwise(widths):
        chain.add("Transpose", perm=[1, 0, 2])
        kernels = [chain.weights(2 * size, 1, 4 * units, size) for size in (inputs, units)]
        chain.add("LSTM", *kernels, chain.weights(200, 1, 8 * units), hidden_size=units)
        chain.add("Squeeze", [1])
        chain.add("Transpose", perm=[1, 0, 2])
        chain.dropout(random.uniform(0.1, 0.5))
    chain.add("Gather", steps - 1, axis=1)
    chain.dense(widths[-1], classes)
    return chain


# By name: how to build it, and its target.
HELD_OUT = {
    "new_relu_low_rate": (functools.partial(wide, layers=2, rates=(0.05, 0.15)), 4),
    "new_relu_deep": (functools.partial(wide, layers=3, rates=(0.2, 0.4)), 4),
    "new_relu_high_rate": (functools.partial(wide, layers=2, rates=(0.5, 0.7)), 4),
    "new_convnet": (convnet, 2),
    "new_lstm": (recurrent, 2),
}


def held_out_model(name, seed, folder):
    """Its cases hold mcdrop's answers, so checking the peers against them checks both sides."""
    build, target = HELD_OUT[name]
    random = np.random.default_rng([seed, *name.encode()])
    classes, path = int(random.integers(3, 21)), folder / f"{name}.onnx"
    chain = build(random, classes)
    chain.save(path, classes)
    with Server("--model", path, *FLAGS) as server:
        cases = [
            {"input": values} | statistics_of(server.predict({"input": values}, samples=1000, seed=seed))
            for values in random.standard_normal((3, *chain.input_shape), np.float32).tolist()
        ]
    return Model(name, [path], FLAGS, "classification", cases, target)
