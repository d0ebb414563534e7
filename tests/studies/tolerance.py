"""How often `tolerance` holds on MNIST test digits, against 50,000 samples, and how many samples it takes.

An answer is uncertain when its largest probability is under 0.9. The shares are the worst of the seeds.
"""

import tempfile
from pathlib import Path

import numpy as np
from support import SHARED
from support.datasets import column, mnist, predict, write_npy

SEEDS = range(1, 4)

with tempfile.TemporaryDirectory() as folder:
    digits = write_npy(Path(folder) / "digits.npy", mnist("t10k")[0][:2000])
    flags = [digits, "--model", SHARED / "zoo/mnist_mlp.onnx", "--samples", 50000]
    truth = column(predict(*flags, "--seed", 0, timeout=None), "mean_probabilities")
    uncertain = truth.max(1) < 0.9
    print(
        "| `tolerance` | `sampling` | Answers within it | Uncertain answers "
        "| Mean samples | For uncertain answers |"
    )
    print("|---|---|---|---|---|---|")
    for tolerance in 0.05, 0.02, 0.01:
        for sampling in "balanced", "independent":
            more = "--tolerance", tolerance, "--sampling", sampling, "--masks", "per-input"
            runs = [predict(*flags, *more, "--seed", seed, timeout=None) for seed in SEEDS]
            near = np.array(
                [abs(column(run, "mean_probabilities") - truth).max(1) <= tolerance for run in runs]
            )
            used = np.array([column(run, "samples_used") for run in runs])
            shares = near.mean(1).min(), near[:, uncertain].mean(1).min()
            print(
                f"| {tolerance} | {sampling} | {shares[0]:.1%} | {shares[1]:.1%} "
                f"| {used.mean():,.0f} | {used[:, uncertain].mean():,.0f} |",
                flush=True,
            )
            assert min(shares) >= 0.95
