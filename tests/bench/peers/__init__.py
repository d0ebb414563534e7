"""The other ways to sample a network, each checked against the reference and timed at its best.

A peer is given `batch` inputs and returns the raw outputs of `samples` passes, [samples * batch, ...]. It
runs what precedes the dropout once, and makes neither a deterministic pass nor statistics.
"""

import contextlib
import dataclasses
import itertools

import numpy as np

from bench.models import assert_deterministic, spread_agrees
from bench.timing import Runner, race

MOST_CHECKED_SAMPLES = 4000
# A variant that a first trial finds this much slower than its peer's best is not raced.
HOPELESS = 1.3


class Peer(contextlib.ExitStack):
    """Subclasses give `name`, `variants`, `deterministic` and `compile`."""

    variants = ("",)

    def deterministic(self, inputs):
        """The outputs with dropout off."""
        raise NotImplementedError

    def compile(self, variant, shape, samples):
        """The sampling function for inputs of `shape`, batch axis included."""
        raise NotImplementedError

    def tensor(self, inputs):
        """The inputs as that function takes them. The conversion is not timed."""
        return inputs

    def runner(self, function, inputs, batch, samples):
        starts = range(0, len(inputs) - batch + 1, batch)[:256]
        batches = itertools.cycle([self.tensor(inputs[start : start + batch]) for start in starts])

        def run(calls):
            for tensor in itertools.islice(batches, calls):
                function(tensor)

        return Runner(run)


def peers_of(model):
    """The frameworks are imported on first use, since each takes seconds."""
    from bench.peers.sgemm import Sgemm

    layers = None
    if path := model.file(".onnx"):
        from bench.peers.onnx_graph import dense_layers
        from bench.peers.onnx_runtime import OnnxRuntime
        from bench.peers.pytorch import PyTorch

        yield OnnxRuntime(path)
        yield PyTorch(path)
        layers = dense_layers(path)
    if path := model.file(".keras", ".h5"):
        from bench.peers.compiled_keras import CompiledKeras

        yield (keras := CompiledKeras(path))
        layers = layers or keras.dense_layers()
    if layers:
        yield Sgemm(layers)


def splits(batch, samples, row_s):
    """Ways to cut a job into calls of (inputs, samples). `row_s` is our time for one sample of one input.

    Ten rows are tried only where they outweigh a call's overhead, and more only while a call stays short.
    """
    sizes = [10] * (row_s > 5e-6) + [rows for rows in (100, 1000) if rows * row_s < 0.5]
    return sorted({(min(batch, max(1, rows // samples)), min(samples, rows)) for rows in sizes})


class Field(contextlib.ExitStack):
    """All the peers of one model."""

    def __init__(self, model, inputs):
        super().__init__()
        self.model, self.inputs, self.case = model, inputs, model.widest_case()
        self.peers = [self.enter_context(peer) for peer in peers_of(model)]
        self._entries = {}
        for peer in self.peers:
            outputs = peer.deterministic(np.float32([self.case["input"]]))
            assert_deterministic(f"{peer.name} on {model.name}", model.answers(outputs)[0], self.case)

    def _assert_spread(self, peer, function, batch):
        """Samples until they agree with the reference, so that bad luck does not end a run."""
        tensor, outputs = peer.tensor(np.float32([self.case["input"]] * batch)), []
        while len(outputs) < 20 or not spread_agrees(self.model.answers(outputs), self.case):
            assert len(outputs) < MOST_CHECKED_SAMPLES, f"{peer.name} samples {self.model.name} wrongly"
            outputs.extend(np.array(function(tensor)))

    def _entry(self, peer, variant, batch, samples):
        """A checked runner for calls of one size, and a first estimate of their time."""
        key = peer.name, variant, batch, samples
        if key not in self._entries:
            function = peer.compile(variant, (batch, *self.inputs.shape[1:]), samples)
            self._assert_spread(peer, function, batch)
            runner = peer.runner(function, self.inputs, batch, samples)
            self._entries[key] = runner, runner.estimate()
        return self._entries[key]

    def _runners(self, peer, batch, samples, row_s):
        trials = []
        for variant, split in itertools.product(peer.variants, splits(batch, samples, row_s)):
            runner, call_s = self._entry(peer, variant, *split)
            share = split[0] * split[1] / (batch * samples)
            trials.append(
                (call_s / share, (peer.name, variant, split), dataclasses.replace(runner, share=share))
            )
        best_s = min(trials)[0]
        return {key: runner for job_s, key, runner in trials if job_s < HOPELESS * best_s}

    def race(self, ours, batch, samples, rounds):
        """Our microseconds by the keys of `ours`, whose first is the engine, and each peer's best."""
        row_s = next(iter(ours.values())).seconds(1) / (batch * samples)
        theirs = {}
        for peer in self.peers:
            theirs |= self._runners(peer, batch, samples, row_s)
        times = race(ours | theirs, rounds)
        best = {}
        for key in sorted(theirs, key=times.get):
            name, variant, split = key
            best.setdefault(name, {"us": times[key], "variant": variant, "call": split})
        return {name: times[name] for name in ours}, best
