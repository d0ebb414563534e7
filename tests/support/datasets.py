"""Small made-up data sets, and helpers for the commands that read data files."""

import gzip
import json

import numpy as np

from support import FIXTURES, SHARED, run

TRAINED = FIXTURES / "trained"
FLOWERS = TRAINED / "flowers.onnx"
FEATURES = ["sepal length", "sepal width", "petal length", "petal width"]
SPECIES = ["aster", "daisy", "poppy"]


def flowers(rows, seed):
    """Three overlapping clouds: inputs rounded to two decimals, and class numbers."""
    random = np.random.default_rng(seed)
    centres = np.array([[5.0, 3.4, 1.5, 0.3], [5.9, 2.8, 3.9, 1.3], [6.6, 3.0, 5.3, 2.0]])
    classes = random.integers(0, 3, rows)
    return np.round(centres[classes] + random.normal(0, 0.6, (rows, 4)), 2), classes


def write_csv(path, rows, header=None, separator=","):
    lines = [*([header] if header else []), *rows]
    path.write_text("".join(separator.join(map(str, line)) + "\n" for line in lines))
    return path


def write_flowers(path, rows, seed):
    inputs, classes = flowers(rows, seed)
    lines = [[*row, SPECIES[number]] for row, number in zip(inputs, classes, strict=True)]
    return write_csv(path, lines, [*FEATURES, "species"])


def write_npy(path, array):
    np.save(path, array)
    return path


def predict(*arguments, **options):
    return [json.loads(line) for line in run("predict", *arguments, **options).stdout.splitlines()]


def evaluate(*arguments):
    return json.loads(run("evaluate", "--json", *arguments).stdout)


def column(answers, *keys):
    """One field of every answer: column(answers, "deterministic", "class")."""
    for key in keys:
        answers = [answer[key] for answer in answers]
    return np.array(answers)


def mnist_flags(part):
    """--data and --labels for "train" or "t10k"."""
    folder = SHARED / "data" / "mnist"
    return [
        "--data",
        folder / f"{part}-images-idx3-ubyte.gz",
        "--labels",
        folder / f"{part}-labels-idx1-ubyte.gz",
    ]


def mnist(part):
    """The images, [rows, 28, 28], and the labels."""
    _, images, _, labels = mnist_flags(part)
    pixels = np.frombuffer(gzip.decompress(images.read_bytes()), np.uint8, offset=16)
    return pixels.reshape(-1, 28, 28), np.frombuffer(gzip.decompress(labels.read_bytes()), np.uint8, offset=8)


def labelled(folder, inputs, labels, name=""):
    """Saves both, as NAMEx.npy and NAMEy.npy, and returns --data and --labels."""
    return [
        "--data",
        write_npy(folder / f"{name}x.npy", inputs),
        "--labels",
        write_npy(folder / f"{name}y.npy", labels),
    ]
