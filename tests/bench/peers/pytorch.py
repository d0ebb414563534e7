"""PyTorch, running the network rebuilt from its ONNX file."""

import functools
import tempfile

import numpy as np
import onnx
import onnxruntime
import torch
from torch.nn import functional

from bench.peers import Peer
from bench.peers.onnx_graph import attributes, constants, sampling_graph
from bench.peers.onnx_runtime import session

torch.set_num_threads(1)
torch.set_grad_enabled(False)

PLAIN = {
    "Add": torch.add,
    "Cast": lambda x: x.float(),
    "Div": torch.div,
    "Flatten": lambda x: x.flatten(1),
    "Gelu": functional.gelu,
    "GlobalAveragePool": lambda x: x.mean((2, 3), keepdim=True),
    "Identity": lambda x: x,
    "Less": torch.less,
    "LogSoftmax": lambda x: x.log_softmax(-1),
    "Mul": torch.mul,
    "RandomUniformLike": torch.rand_like,
    "Relu": torch.relu,
    "Sigmoid": torch.sigmoid,
    "Softmax": lambda x: x.softmax(-1),
    "Sub": torch.sub,
}

# For each of PyTorch's gates, its place in ONNX's order.
GATES = {"LSTM": [0, 2, 3, 1], "GRU": [1, 0, 2]}


def recurrent(operator, kernel, recurrent_kernel, bias):
    """One layer that starts from zeros. Its output is [steps, directions, batch, units], as in ONNX."""
    directions, _, units = recurrent_kernel.shape
    module = getattr(torch.nn, operator)(kernel.shape[2], units, bidirectional=directions == 2)
    module.requires_grad_(False).eval()
    for parameters, *values in zip(
        module.all_weights, kernel, recurrent_kernel, *bias.chunk(2, 1), strict=True
    ):
        for parameter, value in zip(parameters, values, strict=True):
            parameter.copy_(value.unflatten(0, (-1, units))[GATES[operator]].flatten(0, 1))
    return lambda x, *_: module(x)[0].unflatten(2, (directions, units)).transpose(1, 2)


def operation(node, known):
    """The function of a node's inputs. `known` has the constant ones, and None for the rest."""
    given = attributes(node)
    padding = given.get("pads", [0, 0])[:2]
    match node.op_type:
        case "Gemm":
            weights = known[1].T if given.get("transB") else known[1]
            return lambda x, _, bias: torch.addmm(bias, x, weights)
        case "Conv":
            return functools.partial(functional.conv2d, stride=given.get("strides", 1), padding=padding)
        case "MaxPool":
            return lambda x: functional.max_pool2d(x, given["kernel_shape"], given["strides"], padding)
        case "Dropout":
            rate = float(known[1])
            # Comparing uniform numbers is quicker than functional.dropout, which calls bernoulli_.
            return lambda x, *_: torch.rand_like(x).ge_(rate).mul_(x).mul_(1 / (1 - rate))
        case "BatchNormalization":
            return lambda x, scale, shift, *moments: functional.batch_norm(
                x, *moments, scale, shift, eps=given["epsilon"]
            )
        case "LayerNormalization":
            return lambda x, scale, shift: functional.layer_norm(
                x, scale.shape, scale, shift, given["epsilon"]
            )
        case "Reshape":
            sizes = known[1].tolist()
            return lambda x, _: x.reshape([size or x.shape[axis] for axis, size in enumerate(sizes)])
        case "Squeeze":
            axis = int(known[1])
            return lambda x, _: x.squeeze(axis)
        case "Transpose":
            return lambda x: x.permute(given["perm"])
        case "Gather" if known[1].ndim == 0:
            index = int(known[1])
            return lambda x, _: x.select(given["axis"], index)
        case "Gather":
            return lambda x, indices: x.index_select(given.get("axis", 0), indices)
        case "LSTM" | "GRU":
            return recurrent(node.op_type, *known[1:4])
    return PLAIN[node.op_type]


def folded(model):
    """The graph with its shape arithmetic worked out, and batch norm folded into convolutions."""
    with tempfile.NamedTemporaryFile(suffix=".onnx") as file:
        basic = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
        session(model, graph_optimization_level=basic, optimized_model_filepath=file.name)
        return onnx.load(file.name).graph


def network(graph):
    known = {name: torch.from_numpy(np.array(value)) for name, value in constants(graph).items()}
    for node in graph.node:
        if node.op_type == "Conv":  # Its output takes this layout too, the faster one on a CPU.
            known[node.input[1]] = known[node.input[1]].to(memory_format=torch.channels_last)
    steps = [
        (operation(node, [known.get(name) for name in node.input]), tuple(node.input), node.output[0])
        for node in graph.node
    ]
    first, last = graph.input[0].name, graph.output[0].name

    def forward(inputs):
        values = {**known, first: inputs}
        for function, arguments, result in steps:
            values[result] = function(*[values.get(name) for name in arguments])
        return values[last]

    return forward


class PyTorch(Peer):
    name = "PyTorch"

    def __init__(self, path):
        super().__init__()
        self.path = path

    def tensor(self, inputs):
        return torch.from_numpy(inputs)

    def deterministic(self, inputs):
        return network(folded(sampling_graph(self.path, len(inputs), 0)))(self.tensor(inputs)).numpy()

    def compile(self, variant, shape, samples):
        return network(folded(sampling_graph(self.path, shape[0], samples)))
