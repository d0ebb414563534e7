"""Whether calibrations of the reference network keep their guarantees, on the MNIST test digits.

Halves: calibrate on a random half and judge on the other, which varies by chance too.
Draws: calibrate on 5,000 digits drawn with replacement, so that the 10,000 are exactly the population.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from scipy.stats import binom
from support import SHARED, run
from support.datasets import column, evaluate, labelled, mnist

REPEATS = int(sys.argv[1]) if len(sys.argv) > 1 else 100
MODEL = ["--model", SHARED / "zoo/mnist_mlp.onnx"]
IMAGES, LABELS = mnist("t10k")


def trial(folder, fit, test, seed):
    calibration = folder / "c.json"
    run(
        "calibrate",
        *MODEL,
        *labelled(folder, IMAGES[fit], LABELS[fit]),
        "--out",
        calibration,
        "--seed",
        seed * 10**6,
    )
    flags = ["--calibration", calibration, "--coverage", 0.99, "--max-error", 0.01, "--seed", 10**12 + seed]
    return evaluate(*MODEL, *labelled(folder, IMAGES[test], LABELS[test]), *flags)


def report(title, results):
    print(f"{title}, {len(results)} repeats: mean (least to most)")
    for keys in [
        ("monte_carlo", "ece"),
        ("calibrated", "ece"),
        ("monte_carlo", "nll"),
        ("calibrated", "nll"),
        ("conformal", "coverage"),
        ("conformal", "mean_set_size"),
        ("referral", "referred"),
        ("referral", "error"),
    ]:
        values = column(results, *keys)
        print(f"  {'.'.join(keys):24} {values.mean():.4f} ({values.min():.4f} to {values.max():.4f})")
    by_class = np.mean([column(result["conformal"]["by_class"], "coverage") for result in results], axis=0)
    print("  coverage by class       ", " ".join(f"{share:.3f}" for share in by_class))
    broken = (column(results, "referral", "error") > 0.01).sum()
    print(
        f"  error above 0.01 in {broken}; "
        f"ECE above 0.008 in {(column(results, 'calibrated', 'ece') > 0.008).sum()}"
    )
    coverages = column(results, "conformal", "coverage")
    assert coverages.mean() >= 0.99 - 3 * coverages.std(ddof=1) / len(results) ** 0.5
    assert column(results, "calibrated", "ece").mean() <= 0.008
    return broken


def main(folder):
    random, rows = np.random.default_rng(0), len(LABELS)
    report("Halves", [trial(folder, *np.split(random.permutation(rows), 2), seed) for seed in range(REPEATS)])
    draws = [
        trial(folder, random.integers(0, rows, rows // 2), np.arange(rows), seed) for seed in range(REPEATS)
    ]
    assert report("Draws", draws) <= binom.ppf(0.99, REPEATS, 0.05)


with tempfile.TemporaryDirectory() as scratch:
    main(Path(scratch))
