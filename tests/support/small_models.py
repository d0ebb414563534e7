"""A tiny model of each kind that the service treats differently. Each function returns the file's path."""

import json

import numpy as np
from onnx import helper

from support import run
from support.onnx_models import build, save

# A quote, markup and a character outside ASCII, which must all stay text.
LABELS = ['say "a"', "<b>", "été"]


def _saved(model, folder, name, task, classes=None):
    facts = {"mcdrop.task": task} | ({"mcdrop.classes": json.dumps(classes)} if classes else {})
    helper.set_model_props(model, facts)
    return save(model, folder, f"{name}.onnx")


def classifier(folder, scale=1.0):
    """Takes [2, 3], and has three named classes."""
    body = "f = Flatten(x) s = Mul(f, scale) y = MatMul(s, w)"
    return _saved(
        build("float[N,2,3] x", body, w=(6, 3), scale=scale), folder, "small", "classification", LABELS
    )


def multilabel(folder):
    """Takes [4], and has three labels."""
    return _saved(build("float[N,4] x", "y = MatMul(x, w)", w=(4, 3)), folder, "tags", "multilabel")


def worked_example(folder):
    """Takes [3], and gives two values with dropout 0.5 on them."""
    weights = np.float32([[-0.2141, -0.0099, 0.3015], [-0.4614, -0.1297, 0.3278]])
    model = build("float[N,3] x", "y = Gemm<transB=1>(x, w, b)", w=weights, b=np.float32([0.5359, -0.3696]))
    return _saved(model, folder, "linear", "regression")


def tokens(folder):
    """Takes any number of ids below 7, and has two classes."""
    body = "e = Gather(table, x) y = ReduceMean<keepdims=0>(e, axes)"
    return _saved(build("int64[N,T] x", body, table=(7, 2), axes=[1]), folder, "text", "classification")


def calibration(model, inputs, labels):
    """Calibrates with 20 samples. The labels need not be right for the tests of the service."""
    np.save(model.with_suffix(".x.npy"), inputs)
    np.save(model.with_suffix(".y.npy"), labels)
    files = ["--data", model.with_suffix(".x.npy"), "--labels", model.with_suffix(".y.npy")]
    run("calibrate", "--model", model, *files, "--samples", 20, "--out", model.with_suffix(".json"))
    return model.with_suffix(".json")


def calibrated_classifier(folder, scale=1.0):
    """The flags that serve it."""
    model = classifier(folder, scale)
    inputs = np.random.default_rng(2).normal(size=(600, 2, 3)).astype(np.float32)
    np.save(folder / "inputs.npy", inputs)
    answers = run("predict", "--model", model, folder / "inputs.npy").stdout.splitlines()
    labels = [json.loads(line)["class"] for line in answers]
    return "--model", model, "--calibration", calibration(model, inputs, labels)


def calibrated_regression(folder):
    """The flags that serve it."""
    model, random = worked_example(folder), np.random.default_rng(3)
    return (
        "--model",
        model,
        "--calibration",
        calibration(model, random.normal(size=(200, 3)), random.normal(size=(200, 2))),
    )


def segmenter(folder, size="H,W", classes=3):
    """Takes [2, H, W], and gives a class for each pixel."""
    model = build(f"float[N,2,{size}] x", "y = Conv(x, w)", w=(classes, 2, 1, 1))
    return _saved(model, folder, "map", "classification", LABELS if classes == len(LABELS) else None)


def two_outputs(folder):
    """The flags that serve it. Takes [4], and gives three classes as `out` and two values as `size`."""
    model = build("float[N,4] x", "y = MatMul(x, w) z = MatMul(x, v) size = Dropout(z)", w=(4, 3), v=(4, 2))
    model.graph.output.append(helper.make_tensor_value_info("size", 1, ["N", 2]))
    return "--model", save(model, folder), "--task", "out=classification", "--task", "size=regression"
