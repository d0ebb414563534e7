"""Holds mcdrop's answers to those of the user's own Python objects."""

import math
import time
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mcdrop.answers import Answers
from mcdrop.errors import SaveError
from mcdrop.export.feeds import FLOAT_ROUNDING
from mcdrop.export.network import Arrays, Network, blaming_examples
from mcdrop.model import Model
from mcdrop.objects import as_array

Values = NDArray[np.float64]
Undo = Callable[[Values], Values]  # from the network's output, with a batch axis, to the target's units

SAMPLED_EXAMPLES = 3
MOST_SAMPLES, FEWEST_SAMPLES = 4000, 100
SAMPLING_S = 5  # for an example; past it, the fewest samples will do
VALUES_AT_ONCE = 1 << 18  # of the inputs of one call of the framework
MOST_COPIES = 500
FALSE_ALARMS = 1e-6  # the chance, for normal samples, that a right model fails a comparison
INVERSES: dict[object, Any] = {np.log: np.exp, np.log1p: np.expm1, np.sqrt: np.square}
FLOAT_ERROR = 4 * float(np.finfo(np.float32).eps)


def _in_order_of(python_names: Sequence[str], served_names: Sequence[str]) -> Sequence[str]:
    """mcdrop's names for Python's outputs."""
    if len(python_names) != len(served_names):
        raise SaveError(f"the model has {len(python_names)} outputs, and mcdrop reads {len(served_names)}")
    return python_names if set(python_names) == set(served_names) else served_names


def _undo_rows(transformer: Any, rows: Values) -> Values:
    if transformer is None or isinstance(transformer, str):
        return rows
    if hasattr(transformer, "steps"):
        for _, each in reversed(transformer.steps):
            rows = _undo_rows(each, rows)
        return rows
    function = transformer if isinstance(transformer, np.ufunc) else getattr(transformer, "func", None)
    if function is not None and getattr(transformer, "inverse_func", None) is None:
        return np.asarray(INVERSES[function](rows))
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*feature names")
        return as_array(transformer.inverse_transform(rows))


def undoing(transformer: Any) -> Undo:
    count = getattr(transformer, "n_features_in_", 1)
    return lambda values: _undo_rows(transformer, values.reshape(-1, count)).reshape(values.shape)


@dataclass
class Comparison:
    network: Network
    examples: Sequence[Arrays]  # as the network takes them, each a batch of 1
    rows: Any  # the same, raw
    targets: Mapping[str | None, Any] = field(default_factory=dict)  # transformers; None for the only output
    rounding: float = FLOAT_ROUNDING  # relative to the largest value of an output
    samples: int | None = None  # by default, as many as there is time for

    def check(self, served: Model) -> None:
        """Raises SaveError at the first difference. `served` reads every output as a regression."""
        self._served = served
        self._names = _in_order_of(
            self.network.output_names, [output["name"] for output in served.info["outputs"]]
        )
        self._undo = [undoing(self.targets.get(name, self.targets.get(None))) for name in self._names]
        with blaming_examples(self.network.framework):
            plain = [self.network.run(example, dropout=False) for example in self.examples]
        if not all(np.isfinite(values).all() for outputs in plain for values in outputs):
            raise SaveError(f"{self.network.framework} gives NaN or an infinity for an example")
        slack = [
            self.rounding * max(np.abs(each).max() for each in output) for output in zip(*plain, strict=True)
        ]
        again = self.network.run(self.examples[0], dropout=False)
        # Noise that is written by hand can't be turned off. The mean and the spread still show any fault.
        if all(np.allclose(a, b, 0, s) for a, b, s in zip(again, plain[0], slack, strict=True)):
            self._compare_plain(plain, slack)
        for row in range(min(SAMPLED_EXAMPLES, len(self.examples))):
            self._compare_samples(row, plain[row], slack)

    def check_predicted_mean(self, served: Model) -> None:
        """For a regression that predicts its own noise, and whose target was transformed."""
        outputs = self.network.run(self.examples[0], dropout=False)
        mean = outputs[0] if len(outputs) > 1 else np.split(outputs[0], 2, -1)[0]
        self._undo = [undoing(next(iter(self.targets.values())))]
        got = served.predict(self.rows[:1], samples=1, progress=False)["deterministic_values"][0]
        allowed = self._allowance(0, mean, self.rounding * max(np.abs(each).max() for each in outputs))
        self._require("predicted mean", got, self._undo[0](mean), allowed)

    def _ask(self, rows: slice, samples: int) -> list[Answers]:
        outputs = self._served.predict(self.rows[rows], samples=samples, seed=0, progress=False).outputs
        return [outputs[name] for name in self._names]

    def _allowance(self, output: int, values: Values, slack: float) -> Values:
        """The rounding of the network's output, in the target's units."""
        undone = self._undo[output](values)
        return np.ravel(np.abs(self._undo[output](values + slack) - undone) + FLOAT_ERROR * np.abs(undone))

    def _compare_plain(self, plain: list[Arrays], slack: list[float]) -> None:
        for output, answers in enumerate(self._ask(slice(len(plain)), 1)):
            for row, got in enumerate(answers["deterministic_values"]):
                values = plain[row][output]
                allowed = self._allowance(output, values, slack[output])
                self._require(
                    f"deterministic answer for example {row}", got, self._undo[output](values), allowed
                )

    def _draw(self, example: Arrays, plain: Arrays) -> list[Values]:
        """For each output, [samples, values]. Copies of the example share a call, where the model allows."""
        copies = max(1, VALUES_AT_ONCE // sum(array.size for array in [*example, *plain]))
        copies = min(copies, MOST_COPIES)
        if not self._takes_batches(example, plain):
            copies = 1
        wanted, deadline = self.samples or MOST_SAMPLES, time.monotonic() + SAMPLING_S
        batch, calls = [np.repeat(array, copies, 0) for array in example], []
        for drawn in range(0, wanted, copies):
            if not self.samples and drawn >= FEWEST_SAMPLES and time.monotonic() > deadline:
                break
            outputs = self.network.run(batch, dropout=True)
            calls.append(
                [undo(each).reshape(copies, -1) for undo, each in zip(self._undo, outputs, strict=True)]
            )
        return [np.concatenate(output) for output in zip(*calls, strict=True)]

    def _takes_batches(self, example: Arrays, plain: Arrays) -> bool:
        try:
            pair = self.network.run([np.repeat(array, 2, 0) for array in example], dropout=False)
        except (RuntimeError, ValueError):
            return False
        return all(
            two.size == 2 * one.size and two.shape[:1] == (2,) for two, one in zip(pair, plain, strict=True)
        )

    def _compare_samples(self, row: int, plain: Arrays, slack: list[float]) -> None:
        outputs = self._draw(self.examples[row], plain)
        count = len(outputs[0])
        for output, answers in enumerate(self._ask(slice(row, row + 1), count)):
            draws = outputs[output]
            mean, std = draws.mean(0), draws.std(0)
            deviations = np.abs(draws - mean)
            sigmas = math.sqrt(2 * math.log(mean.size / FALSE_ALARMS))
            noise = sigmas * math.sqrt(2 / count)  # both sides are sampled
            # The fourth moment gives the error of a spread, whatever the distribution.
            std_error = np.square(deviations).std(0) / np.maximum(2 * std, 1e-30)
            rare = (
                sigmas * self._reach(output, plain[output], deviations) / count
            )  # events that one side never drew
            floor = rare + self._allowance(output, plain[output], slack[output])
            self._require(f"spread for example {row}", answers["std"][0], std, noise * std_error + floor)
            self._require(f"mean for example {row}", answers["mean"][0], mean, noise * std + floor)

    def _reach(self, output: int, plain: Values, deviations: Values) -> Values:
        """How far a rare sample may move each value: as far as any moved, in that value's own units."""
        unit = np.ravel(np.abs(self._undo[output](plain + 1e-3) - self._undo[output](plain))) + 1e-30
        reach: Values = unit * (deviations / unit).max()
        return reach

    def _require(self, what: str, got: NDArray[Any], wanted: Values, allowed: Values) -> None:
        got, wanted, framework = np.ravel(got), np.ravel(wanted), self.network.framework
        if got.shape != wanted.shape:
            raise SaveError(f"the {what} has {got.size} values in mcdrop, but {wanted.size} in {framework}")
        excess = np.abs(got - wanted) - allowed
        if not (excess <= 0).all():
            worst = int(excess.argmax())
            raise SaveError(
                f"the {what} is {got[worst]:.6g} in mcdrop, but {wanted[worst]:.6g} in {framework}"
            )
