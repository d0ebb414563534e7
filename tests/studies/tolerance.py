"""How near to a 10,000-sample run `tolerance` stops, on the MNIST test set, and how many samples it saves.

A seed gives every row the same masks, so the figures vary with it; the worst of several seeds is shown.
An answer is uncertain when its largest probability is under 0.9.
"""

import numpy as np
from support import SHARED
from support.datasets import column, mnist_flags, predict

SEEDS = range(1, 4)

for name, model in ("mnist_mlp", ["--model", SHARED / "zoo/mnist_mlp.onnx"]), ("embedded", []):
    flags = [mnist_flags("t10k")[1], *model, "--samples", 10000]
    truth = column(predict(*flags, "--seed", 0, timeout=None), "mean_probabilities")
    uncertain = truth.max(1) < 0.9
    for tolerance in 0.05, 0.02, 0.01:
        runs = [predict(*flags, "--seed", seed, "--tolerance", tolerance, timeout=None) for seed in SEEDS]
        near = np.array(
            [abs(column(run, "mean_probabilities") - truth).max(1) <= 2 * tolerance for run in runs]
        )
        everyone, doubtful = near.mean(1).min(), near[:, uncertain].mean(1).min()
        used = np.mean([column(run, "samples_used") for run in runs])
        print(
            f"{name}, tolerance {tolerance}: within twice that, {everyone:.1%} of all "
            f"and {doubtful:.1%} of the {uncertain.sum()} uncertain; "
            f"{used:.0f} samples on average, {1 - used / 10000:.1%} saved",
            flush=True,
        )
        assert everyone >= 0.95 and doubtful >= 0.9
