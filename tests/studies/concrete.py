"""RMSE on UCI Concrete, over the 20 splits of Gal and Ghahramani, with 50 hidden units.

Each split chooses its settings on a fifth of its own training rows, and is then trained on all of them.
"""

import itertools
import json
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
from support import SHARED, run
from support.datasets import evaluate, labelled

FIXED = ["--task", "regression", "--hidden", 50, "--input-rate", 0, "--epochs", 2000]
CHOICES = list(itertools.product([0.005, 0.02, 0.05], [0.001, 0.005]))


def rmse(folder, training, test, choice, seed):
    model, (rate, learning_rate) = folder / "m.onnx", choice
    flags = [*FIXED, "--rate", rate, "--learning-rate", learning_rate, "--seed", seed, "--out", model]
    run("train", *labelled(folder, training[:, :-1], training[:, -1]), *flags)
    result = evaluate(
        "--model", model, *labelled(folder, test[:, :-1], test[:, -1]), "--seed", seed, "--samples", 1000
    )
    return result["monte_carlo"]["rmse"]


def main(folder):
    rows = np.loadtxt(SHARED / "data/uci/concrete.csv", delimiter=",", skiprows=1)
    errors, chosen = [], Counter()
    for seed, test in enumerate(json.loads((SHARED / "data/uci/concrete-test-rows.json").read_text())):
        training = np.random.default_rng(seed).permutation(np.delete(rows, test, axis=0))
        validation, rest = np.split(training, [len(training) // 5])
        choice = CHOICES[np.argmin([rmse(folder, rest, validation, each, seed) for each in CHOICES])]
        chosen[choice] += 1
        errors.append(rmse(folder, training, rows[test], choice, seed))
    print(f"RMSE {np.mean(errors):.2f} ± {np.std(errors, ddof=1) / len(errors) ** 0.5:.2f} (standard error)")
    print("times each (rate, learning rate) was chosen:", dict(chosen))
    assert np.mean(errors) <= 5.0


with tempfile.TemporaryDirectory() as scratch:
    main(Path(scratch))
