"""How well the out-of-distribution check notices other images and blunders in the units,
and how many ordinary inputs it flags."""

import gzip
import itertools
import tempfile
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score
from support import SHARED, run
from support.datasets import column, labelled, mnist, predict, write_npy

FASHION = Path("/usr/share/datasets/fashion-mnist")  # Debian's dataset-fashion-mnist
TABLES = {"wine": "classification", "breast_cancer": "classification", "concrete": "regression"}


def judge(folder, inputs, *flags):
    path = write_npy(folder / "judged.npy", np.float32(inputs))
    answers = predict(
        path, *flags, "--samples", 2, "--fields", "out_of_distribution,ood_p_value", timeout=None
    )
    return column(answers, "out_of_distribution"), column(answers, "ood_p_value")


def calibrate(folder, inputs, labels, *flags):
    data = labelled(folder, np.float32(inputs), labels)
    run("calibrate", *flags, *data, "--samples", 2, "--seed", 1, "--out", folder / "c.json")
    return *flags, "--calibration", folder / "c.json"


def images_in(folder):
    pixels = gzip.decompress((folder / "t10k-images-idx3-ubyte.gz").read_bytes())
    return np.frombuffer(pixels, np.uint8, offset=16).reshape(-1, 28, 28)


def study_digits(folder):
    images, labels = mnist("t10k")
    order = np.random.default_rng(0).permutation(len(images))
    seen, others = order[:2500], np.float32(images[order[2500:]])
    reference = "--model", SHARED / "zoo/mnist_mlp.onnx"
    for name, model in ("embedded, as it comes", None), ("embedded", ()), ("mnist_mlp", reference):
        flags = () if model is None else calibrate(folder, images[seen], labels[seen], *model)
        flagged, usual = judge(folder, others, *flags)
        print(f"{name}: {flagged.mean():.2%} of other digits flagged", end="")
        for blunder, inputs in ("x 255", others * 255), ("/ 255", others / 255), ("inverted", 255 - others):
            print(f"; {blunder} {judge(folder, inputs, *flags)[0].mean():.1%}", end="")
        for other in FASHION, SHARED / "data/notmnist":
            p_values = judge(folder, images_in(other), *flags)[1]
            is_other = np.r_[np.zeros(len(usual)), np.ones(len(p_values))]
            print(f"; AUROC for {other.name} {roc_auc_score(is_other, -np.r_[usual, p_values]):.3f}", end="")
        print(flush=True)


def blunders(rows):
    """Each column in a unit that is wrong by 1,000, and each two of different scale swapped."""
    found = {"x 1000": [], "/ 1000": [], "swapped, 3 to 10 times apart": [], "swapped, further apart": []}
    for index in range(rows.shape[1]):
        changed = rows[rows[:, index] != 0]  # 0 is right in any unit
        for name, factor in ("x 1000", 1000), ("/ 1000", 0.001):
            found[name].append(changed * np.where(np.arange(rows.shape[1]) == index, factor, 1))
    for a, b in itertools.combinations(range(rows.shape[1]), 2):
        apart = np.exp(abs(np.log(rows[:, a].mean() / rows[:, b].mean())))
        if apart > 3:
            swapped = rows[rows[:, a] != rows[:, b]][:40]
            swapped[:, [a, b]] = swapped[:, [b, a]]
            found["swapped, further apart" if apart > 10 else "swapped, 3 to 10 times apart"].append(swapped)
    return found


def study_table(folder, name, task):
    table = np.loadtxt(SHARED / f"data/uci/{name}.csv", delimiter=",", skiprows=1)
    inputs, labels = table[:, :-1], table[:, -1]
    random = np.random.default_rng(0)
    trained, rest = np.split(random.permutation(len(table)), [len(table) // 3])
    data = labelled(folder, np.float32(inputs[trained]), labels[trained])
    run("train", *data, "--task", task, "--seed", 1, "--out", folder / "m.onnx")
    false_alarms = []
    for _ in range(100):
        seen, others = np.split(random.permutation(rest), [2 * len(rest) // 3])
        flags = calibrate(folder, inputs[seen], labels[seen], "--model", folder / "m.onnx")
        false_alarms.append(judge(folder, inputs[others], *flags)[0].mean())
    print(
        f"{name}, {len(seen)} rows: {np.mean(false_alarms):.2%} of other rows flagged over 100 splits", end=""
    )
    for blunder, parts in blunders(inputs[others]).items():
        flagged = judge(folder, np.concatenate(parts), *flags)[0]
        shares = [part.mean() for part in np.split(flagged, np.cumsum([len(part) for part in parts])[:-1])]
        print(f"; {blunder} {flagged.mean():.1%} (worst {min(shares):.0%})", end="")
    print(flush=True)


with tempfile.TemporaryDirectory() as scratch:
    study_digits(Path(scratch))
    for table_name, table_task in TABLES.items():
        study_table(Path(scratch), table_name, table_task)
