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


CUSTOMER_COLUMNS = ["customer_id", "joined", "plan", "paperless", "children", "income", "note", "left"]


def customers(rows, seed):
    """A table's rows. The label follows from the date, the plan, paperless, and a blank income."""
    random = np.random.default_rng(seed)
    days, plans, children = (
        random.integers(0, 1500, rows),
        random.integers(0, 3, rows),
        random.integers(0, 4, rows),
    )
    paperless, blank = random.random((2, rows)) < [[0.5], [0.3]]
    left = (days > 750).astype(int) + (plans == 1) + paperless + blank >= 2
    return [
        [
            f"C{seed}-{i}",
            str(np.datetime64("2020-01-01") + days[i]),
            ["Month-to-month", "One year", "Två år"][plans[i]],
            "Yes" if paperless[i] else "No",
            ["0", "1", "2", "3+"][children[i]],
            "" if blank[i] else round(random.normal(50000, 9000), 1),
            f"call {random.integers(1e9)} times",
            "Yes" if left[i] else "No",
        ]
        for i in range(rows)
    ]


def write_npy(path, array):
    np.save(path, array)
    return path


def write_tokenizer(folder, words):
    """A Hugging Face tokenizer that splits at spaces, and begins each text with a special token of id 0."""
    start = {"SpecialToken": {"id": "[CLS]", "type_id": 0}}
    first, second = ({"Sequence": {"id": name, "type_id": 0}} for name in "AB")
    special = {"[CLS]": {"id": "[CLS]", "ids": [0], "tokens": ["[CLS]"]}}
    vocabulary = {word: number for number, word in enumerate(["[CLS]", "[UNK]", *words])}
    tokenizer = {
        "pre_tokenizer": {"type": "WhitespaceSplit"},
        "post_processor": {
            "type": "TemplateProcessing",
            "single": [start, first],
            "pair": [start, first, second],
            "special_tokens": special,
        },
        "model": {
            "type": "WordPiece",
            "vocab": vocabulary,
            "unk_token": "[UNK]",
            "continuing_subword_prefix": "##",
            "max_input_chars_per_word": 100,
        },
    }
    (path := folder / "tokenizer.json").write_text(json.dumps(tokenizer))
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
