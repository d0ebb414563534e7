"""Rewrites an ONNX file into the graph that a careful user would sample with."""

import numpy as np
import onnx
from onnx import helper, numpy_helper

from bench.peers.sgemm import DenseChain

RANDOM = {"Dropout", "RandomUniformLike"}


def attributes(node):
    return {attribute.name: helper.get_attribute_value(attribute) for attribute in node.attribute}


def constants(graph):
    values = {tensor.name: tensor for tensor in graph.initializer}
    values |= {node.output[0]: node.attribute[0].t for node in graph.node if node.op_type == "Constant"}
    return {name: numpy_helper.to_array(tensor) for name, tensor in values.items()}


def downstream(graph, names):
    names = set(names)
    for node in graph.node:
        if names.intersection(node.input):
            names.update(node.output)
    return names


def use_running_statistics(batch_norm):
    del batch_norm.output[1:]
    for attribute in batch_norm.attribute:
        if attribute.name == "training_mode":
            attribute.i = 0


def sampling_graph(path, batch, samples):
    """The model for a fixed batch, tiled `samples` times where dropout begins. With 0, dropout is off."""
    model = onnx.load(path)
    graph, known = model.graph, constants(model.graph)
    batch_axis = graph.input[0].type.tensor_type.shape.dim[0]
    was_fixed = batch_axis.dim_value > 0
    batch_axis.dim_value = batch
    del graph.value_info[:]
    graph.output[0].type.tensor_type.ClearField("shape")
    from_input = downstream(graph, [graph.input[0].name])
    noisy = downstream(graph, [node.output[0] for node in graph.node if node.op_type in RANDOM])
    rows = batch * max(samples, 1)

    def constant(values):
        graph.initializer.append(numpy_helper.from_array(values, f"added{len(graph.initializer)}"))
        return graph.initializer[-1].name

    nodes, tiled = [], {}
    for node in graph.node:
        is_noisy = node.output[0] in noisy
        if node.op_type == "BatchNormalization":
            use_running_statistics(node)
        if was_fixed and node.op_type in ("Reshape", "ConstantOfShape"):
            # The exporter wrote the example's batch size into this shape; ConstantOfShape sizes a mask.
            leading = rows if is_noisy or node.op_type == "ConstantOfShape" else batch
            node.input[-1] = constant(np.int64([leading, *known[node.input[-1]][1:]]))
        data = [name for name in node.input if name in from_input]
        applies_mask = node.op_type == "Dropout" or (is_noisy and (noisy - from_input) & set(node.input))
        if samples == 0 and applies_mask and data:
            node = helper.make_node("Identity", data, node.output[:1])
        for i, name in enumerate(node.input):
            if samples > 1 and is_noisy and name in from_input - noisy:
                if name not in tiled:
                    tiled[name] = f"{name}.tiled"
                    order = constant(np.tile(np.arange(batch), samples))
                    nodes.append(helper.make_node("Gather", [name, order], [tiled[name]]))
                node.input[i] = tiled[name]
        nodes.append(node)
    rewritten = helper.make_graph(nodes, graph.name, graph.input, graph.output, graph.initializer)
    return helper.make_model(rewritten, ir_version=model.ir_version, opset_imports=model.opset_import)


def dense_layers(path):
    """The layers of a plain ReLU network, or None for any other."""
    graph = onnx.load(path).graph
    known, chain = constants(graph), DenseChain()
    for node in graph.node:
        if node.op_type == "Gemm":
            weights, bias = (known[name] for name in node.input[1:])
            chain.dense(weights.T if attributes(node).get("transB") else weights, bias)
        elif node.op_type == "Dropout":
            chain.rate = float(known[node.input[1]])
        elif node.op_type == "Relu":
            chain.layers[-1].relu = True
        elif node.op_type not in ("Constant", "Flatten", "Softmax"):
            return None
    return chain.finished()
