"""Keras in a tf.function, with and without XLA, and with only its dropout in training mode."""

import inspect
import logging
import warnings

import numpy as np
import tensorflow as tf

from bench.peers import Peer, keras_files
from bench.peers.sgemm import DenseChain

tf.get_logger().setLevel(logging.ERROR)
warnings.filterwarnings("ignore", ".*was passed an input with a mask")  # `forward` passes masks on itself.


def kind(layer):
    return type(layer).__name__


def is_random(layer):
    layer = getattr(layer, "forward_layer", layer)
    rates = ["rate"] if "Dropout" in kind(layer) else ["dropout", "recurrent_dropout"]
    return any(getattr(layer, rate, 0) > 0 for rate in rates)


def wiring(model):
    """Each layer with the places of its inputs: 0 is the model's input, and i the i-th layer's output."""
    if kind(model) == "Sequential":
        layers = [layer for layer in model.layers if kind(layer) != "InputLayer"]
        return [(layer, [i]) for i, layer in enumerate(layers)]
    nodes = [node for _, level in sorted(model._nodes_by_depth.items(), reverse=True) for node in level]
    places = {id(node.outputs[0]): i for i, node in enumerate(nodes)}
    return [(node.operation, [places[id(tensor)] for tensor in node.input_tensors]) for node in nodes[1:]]


def tile(tensor, samples):
    return None if tensor is None else tf.tile(tensor, [samples] + [1] * (tensor.shape.rank - 1))


def call(layer, inputs, **options):
    parameters = inspect.signature(layer.call).parameters
    arguments = [inputs] if len(inputs) > 1 and "inputs" in parameters else inputs
    return layer(*arguments, **{name: value for name, value in options.items() if name in parameters})


def forward(steps, inputs, samples):
    """With 0 samples, dropout is off. An embedding's padding mask goes to the later layers."""
    values, noisy, mask = [inputs], [False], None
    for layer, places in steps:
        training = samples > 0 and is_random(layer)
        noisy.append(training or any(noisy[i] for i in places))
        given = {i: tile(values[i], samples) if noisy[-1] and not noisy[i] else values[i] for i in places}
        layer_mask = tile(mask, samples) if noisy[-1] else mask
        values.append(call(layer, [given[i] for i in places], training=training, mask=layer_mask))
        if getattr(layer, "mask_zero", False):
            mask = layer.compute_mask(values[places[0]])
    return values[-1]


class CompiledKeras(Peer):
    name = "Keras"
    variants = ("tf.function", "XLA")

    def __init__(self, path):
        super().__init__()
        self.steps = wiring(keras_files.load(path))

    def tensor(self, inputs):
        return tf.constant(inputs)

    def deterministic(self, inputs):
        return tf.function(lambda x: forward(self.steps, x, 0), autograph=False)(inputs).numpy()

    def compile(self, variant, shape, samples):
        function = tf.function(
            lambda x: forward(self.steps, x, samples), jit_compile=variant == "XLA", autograph=False
        )
        concrete = function.get_concrete_function(tf.TensorSpec(shape))
        # This skips the matching of arguments to the signature, which takes longer than a small network.
        return lambda inputs: concrete._call_flat([inputs], concrete.captured_inputs)

    def dense_layers(self):
        """The layers of a plain ReLU network, or None for any other."""
        chain = DenseChain()
        for layer, _ in self.steps:
            activation = layer.get_config().get("activation", "linear")
            plain = kind(layer) in ("Dense", "Dropout", "Activation", "Flatten")
            if not plain or activation not in ("linear", "relu", "softmax"):
                return None
            if kind(layer) == "Dense":
                chain.dense(*map(np.asarray, layer.get_weights()))
            elif kind(layer) == "Dropout":
                chain.rate = layer.rate
            if activation == "relu":
                chain.layers[-1].relu = True
        return chain.finished()
