"""The plain C version of a dense ReLU network, programs/sgemm.c."""

from dataclasses import dataclass

import numpy as np

from bench.peers import Peer
from bench.program import Program


@dataclass
class Dense:
    rate: float  # of the dropout before it
    weights: np.ndarray  # [inputs, outputs]
    bias: np.ndarray
    relu: bool = False


class DenseChain:
    """Collects layers, giving each the dropout that came before it."""

    def __init__(self):
        self.layers, self.rate = [], 0

    def dense(self, weights, bias):
        self.layers.append(Dense(self.rate, weights, bias))
        self.rate = 0

    def finished(self):
        """The layers, or None if the network ends in dropout."""
        return None if self.rate else self.layers


class Sgemm(Peer):
    name = "cblas_sgemm"

    def __init__(self, layers):
        super().__init__()
        self.layers = layers
        parts = [([*d.weights.shape, d.rate, d.relu], d.weights.ravel(), d.bias) for d in layers]
        self.network = np.concatenate([np.float32(part) for layer in parts for part in layer])
        self._programs = {}

    def _program(self, inputs):
        key = hash(inputs.tobytes())
        if key not in self._programs:
            self._programs[key] = self.enter_context(Program("sgemm", self.network, inputs))
        return self._programs[key]

    def _outputs(self, inputs, samples):
        text = self._program(inputs).order(1, len(inputs), samples, option=1)
        return np.float32(text.split()).reshape(-1, len(self.layers[-1].bias))

    def deterministic(self, inputs):
        return self._outputs(inputs, 0)

    def compile(self, variant, shape, samples):
        return lambda inputs: self._outputs(inputs, samples)

    def runner(self, function, inputs, batch, samples):
        return self._program(inputs).runner(batch, samples)
