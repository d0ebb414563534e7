"""Rewrites an ONNX file into the graphs that a careful user would sample with."""

import numpy as np
import onnx
from onnx import helper, numpy_helper


def downstream(graph, names):
    names = set(names)
    for node in graph.node:
        if names.intersection(node.input):
            names.update(node.output)
    return names


def with_graph(model, nodes, inputs, output_names):
    outputs = [onnx.ValueInfoProto(name=name) for name in output_names]
    graph = helper.make_graph(nodes, model.graph.name, inputs, outputs, model.graph.initializer)
    return helper.make_model(graph, ir_version=model.ir_version, opset_imports=model.opset_import)


def sampling_graph(path, samples):
    """The model for one input, tiled `samples` times where dropout begins. With 0, dropout is off."""
    model = onnx.load(path)
    graph = model.graph
    graph.input[0].type.tensor_type.shape.dim[0].dim_value = 1
    noisy = downstream(graph, [node.output[0] for node in graph.node if node.op_type == "Dropout"])
    shared = downstream(graph, [graph.input[0].name]) - noisy
    graph.initializer.append(numpy_helper.from_array(np.zeros(samples, np.int64), "copies"))
    graph.initializer.append(numpy_helper.from_array(np.array(True), "dropout_is_on"))

    nodes, tiled = [], {}
    for node in graph.node:
        if samples == 0 and node.op_type == "Dropout":
            node = helper.make_node("Identity", node.input[:1], node.output[:1])
        elif node.op_type == "Dropout":
            node.input[2:] = ["dropout_is_on"]
        for i, name in enumerate(node.input):
            if samples > 1 and node.output[0] in noisy and name in shared:
                if name not in tiled:
                    tiled[name] = f"{name}.tiled"
                    nodes.append(helper.make_node("Gather", [name, "copies"], [tiled[name]]))
                node.input[i] = tiled[name]
        nodes.append(node)
    return with_graph(model, nodes, graph.input, [graph.output[0].name])


def split(model):
    """A sampling graph as two: what all samples share, and the rest, whose inputs are the first's outputs."""
    model = onnx.shape_inference.infer_shapes(model, data_prop=True)
    graph = model.graph
    starts = [node.output[0] for node in graph.node if node.op_type == "Dropout" or "copies" in node.input]
    sampled = downstream(graph, starts)
    shared = downstream(graph, [graph.input[0].name]) - sampled
    first = [node for node in graph.node if node.output[0] not in sampled]
    second = [node for node in graph.node if node.output[0] not in shared]
    used = shared.intersection(name for node in second for name in node.input)
    between = [value for value in (*graph.input, *graph.value_info) if value.name in used]
    return (
        with_graph(model, first, graph.input, [value.name for value in between]),
        with_graph(model, second, between, [graph.output[0].name]),
    )
