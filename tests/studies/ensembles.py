"""One network beside an ensemble of five, on MNIST and on UCI Concrete.

The one is the ensemble's first member. Name `mnist` or `concrete` to run only that part.
"""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np
from support import SHARED, run
from support.datasets import evaluate, labelled, mnist_flags


def one_and_five(folder, training, test):
    run("train", *training, "--members", 5, "--out", folder / "five")
    return [
        evaluate("--model", folder / model, *test, "--seed", 1) for model in ("five/member_1.onnx", "five")
    ]


def mnist(folder):
    letters = next((SHARED / "data/notmnist").glob("*images*"))
    test = [*mnist_flags("t10k"), "--ood", letters]
    for name, result in zip(
        ("one", "five"),
        one_and_five(folder, [*mnist_flags("train"), "--epochs", 5, "--seed", 1], test),
        strict=True,
    ):
        figures = {
            key: round(result["monte_carlo"][key], 4) for key in ("accuracy", "nll", "ece", "error_auroc")
        }
        print(
            "MNIST,",
            name,
            figures,
            f"notMNIST AUROC {result['measures']['mutual_information']['ood_auroc']:.3f}",
        )


def concrete(folder):
    rows = np.loadtxt(SHARED / "data/uci/concrete.csv", delimiter=",", skiprows=1)
    settings = ["--task", "regression", "--hidden", 50, "--rate", 0.005, "--input-rate", 0]
    settings += ["--learning-rate", 0.005, "--epochs", 400]
    figures = []
    for split, held_out in enumerate(json.loads((SHARED / "data/uci/concrete-test-rows.json").read_text())):
        training, test = np.delete(rows, held_out, axis=0), rows[held_out]
        flags = [*labelled(folder, training[:, :-1], training[:, -1]), *settings, "--seed", 5 * split]
        results = one_and_five(folder, flags, labelled(folder, test[:, :-1], test[:, -1], "test_"))
        figures.append(
            [
                [each["monte_carlo"]["rmse"], each["monte_carlo"]["intervals"][2]["coverage"]]
                for each in results
            ]
        )
    for name, (rmse, coverage) in zip(("one", "five"), np.transpose(figures, (1, 2, 0)), strict=True):
        error = rmse.std(ddof=1) / len(rmse) ** 0.5
        print(f"Concrete, {name}: RMSE {rmse.mean():.2f} ± {error:.2f}, coverage {coverage.mean():.0%}")


with tempfile.TemporaryDirectory() as scratch:
    for part in sys.argv[1:] or ["mnist", "concrete"]:
        {"mnist": mnist, "concrete": concrete}[part](Path(scratch))
