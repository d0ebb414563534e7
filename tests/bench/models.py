"""The models to time, their inputs, and the answers that every contender must give."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from support import SHARED
from support.datasets import mnist

REFERENCE_MODEL = "mnist_mlp"
WIDE_RELU = {"torch_mlp", "torch_convnet", "wild01"}


@dataclass
class Model:
    name: str
    files: list[Path]  # the same network in each format; mcdrop gets the first
    flags: list[str]
    task: str
    cases: list[dict]  # each an `input`, with its `deterministic` answer, `mean` and `std`
    target: float  # how many times as fast as the peers a whole request should be

    def file(self, *suffixes):
        return next((file for file in self.files if file.suffix in suffixes), None)

    def widest_case(self):
        """The case that dropout moves most, among those shaped as the first is."""
        shape = np.shape(self.cases[0]["input"])
        return max((c for c in self.cases if np.shape(c["input"]) == shape), key=lambda c: max(c["std"]))

    def inputs(self, count):
        """Test digits for the reference model; for the others, variations on their cases."""
        if self.name == REFERENCE_MODEL:
            return mnist("t10k")[0][:count].astype(np.float32)
        random = np.random.default_rng(0)
        shape = np.shape(self.cases[0]["input"])
        cases = np.float32([c["input"] for c in self.cases if np.shape(c["input"]) == shape])
        if cases[0].squeeze().shape == (28, 28):
            # Moving a picture keeps its strokes and its background.
            pictures = cases[random.integers(len(cases), size=count)].reshape(-1, 28, 28)
            moved = [np.roll(picture, random.integers(-3, 4, 2), (0, 1)) for picture in pictures]
            return np.reshape(moved, (count, *shape))
        return np.take_along_axis(cases, random.integers(len(cases), size=(count, *shape)), 0)

    def answers(self, outputs):
        """A network's raw outputs, [rows, ...], as the probabilities or values that the cases hold."""
        outputs = np.float64(outputs).reshape(len(outputs), -1)
        are_shares = outputs.min() >= 0 and outputs.max() <= 1
        if self.task != "classification":
            return outputs
        if outputs.shape[1] == 1:
            positive = outputs if are_shares else 1 / (1 + np.exp(-outputs))
            return np.hstack([1 - positive, positive])
        if are_shares and np.allclose(outputs.sum(1), 1, atol=1e-4):
            return outputs
        powers = np.exp(outputs - outputs.max(1, keepdims=True))
        return powers / powers.sum(1, keepdims=True)


def assert_deterministic(who, got, case):
    want = case["deterministic"]
    allowed = 2e-4 * max(1, *map(abs, want))
    np.testing.assert_allclose(got, want, rtol=0, atol=allowed, err_msg=f"{who}, with dropout off")


def spread_agrees(draws, case):
    """Whether the samples differ, and by as much as the reference's do, on the entry that varies most."""
    entry = np.argmax(case["std"])
    mean, std, values = case["mean"][entry], case["std"][entry], draws[:, entry]
    return 0.7 * std < values.std() < 1.4 * std and abs(values.mean() - mean) < std / 2


def shared_models():
    for path in sorted(SHARED.glob("zoo/*.json")) + sorted(SHARED.glob("wild/*.json")):
        reference = json.loads(path.read_text())
        files = [path.parent / name for name in reference["files"]]
        target = 12 if path.stem == REFERENCE_MODEL else 4 if path.stem in WIDE_RELU else 2
        yield Model(path.stem, files, reference["flags"], reference["task"], reference["cases"], target)
