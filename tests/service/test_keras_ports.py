"""Keras models with several inputs and outputs, and files of weights only."""

import json
import math

import h5py
import numpy as np
import pytest
import support
from support.keras_files import called, chain, functional, layer, read_zip, sequential, write_h5, write_keras

DROPOUT = layer("Dropout", "dropout", rate=0.5)
LOGITS = {"class_name": "SparseCategoricalCrossentropy", "config": {"from_logits": True}}


def run(path, x, *flags, status=0):
    request = json.dumps({"input": x})
    return support.run("predict", "--model", path, "--seed", 1, *flags, "-", input=request, status=status)


def predict(path, x, *flags):
    return json.loads(run(path, x, *flags).stdout)


def two_heads(keys=None):
    """The outputs "twice" and "thrice", in a list or under these keys."""
    heads = [layer("Rescaling", "twice", scale=2), layer("Rescaling", "thrice", scale=3)]
    entries = [called(DROPOUT, [("input", 0)]), *(called(head, [("dropout", 0)]) for head in heads)]
    config = functional("model", [2], entries, [("twice", 0), ("thrice", 0)])
    if keys:
        config["config"]["output_layers"] = dict(zip(keys, config["config"]["output_layers"], strict=True))
    return config


@pytest.mark.parametrize(
    "keys, loss",
    [
        (None, ["mse", LOGITS]),
        (None, {"thrice": LOGITS, "twice": "mae"}),
        (["z", "a"], {"a": LOGITS, "z": "mse"}),
        (["z", "a"], [LOGITS, "mse"]),  # a list goes with the sorted keys
    ],
)
def test_each_output_has_its_name_and_its_loss(tmp_path, keys, loss):
    outputs = predict(write_h5(tmp_path / "m.h5", two_heads(keys), version="2.15.0", loss=loss), [0, 1])[
        "outputs"
    ]
    assert list(outputs) == (keys or ["twice", "thrice"])
    values, classes = outputs.values()
    assert values["deterministic"]["values"] == [0, 2]
    assert classes["deterministic"]["probabilities"][1] == pytest.approx(1 / (1 + math.exp(-3)))


def test_an_output_without_a_loss_needs_its_task(tmp_path):
    path = write_h5(tmp_path / "m.h5", two_heads(), version="2.15.0", loss=["mse", None])
    assert "output 'thrice'" in run(path, [0, 1], status=1).stderr
    assert predict(path, [0, 1], "--output", "twice")["deterministic"]["values"] == [0, 2]


def test_outputs_of_one_layer_are_numbered(tmp_path):
    config = chain("model", [1], DROPOUT)
    config["config"]["output_layers"] = {"both": [["dropout", 0, 0], ["dropout", 0, 0]]}
    assert list(predict(write_h5(tmp_path / "m.h5", config), [1])["outputs"]) == ["dropout", "dropout_1"]


def test_a_loss_names_the_class_axis(tmp_path):
    loss = {**LOGITS, "config": {"from_logits": True, "axis": 1}}
    path = write_h5(tmp_path / "m.h5", sequential([2, 3], DROPOUT), loss=loss)
    assert predict(path, [[9, 0, 9], [0, 9, 0]])["deterministic"]["class"] == [0, 1, 0]


def test_an_integer_input_takes_whole_numbers(tmp_path):
    path = write_h5(
        tmp_path / "m.h5", chain("model", [1], layer("Rescaling", "a", scale=1), DROPOUT, dtype="uint8")
    )
    for wrong in (1.5, 256):
        done = run(path, [wrong], status=1)
        assert "whole numbers from 0 to 255" in done.stdout + done.stderr


def test_an_lstm_passes_on_the_cell_state_of_the_same_sample(tmp_path):
    """With open gates and no activation, the hidden state is the cell state, whatever was dropped."""
    options = {"activation": "linear", "dropout": 0.5, "recurrent_dropout": 0.5, "return_state": True}
    lstm = called(layer("LSTM", "lstm", units=1, **options), [("input", 0)])
    config = functional("model", [3, 1], [lstm], [("lstm", 0)])
    config["config"]["output_layers"] = {"hidden": ["lstm", 0, 1], "cell": ["lstm", 0, 2]}
    weights = {"lstm": [[[0, 0, 1, 0]], [[0, 0, 1, 0]], [50, 50, 0, 50]]}
    hidden, cell = predict(write_h5(tmp_path / "m.h5", config, weights, "2.15.0"), [[1]] * 3)[
        "outputs"
    ].values()
    assert hidden["std"][0] > 1
    assert (cell["mean"], cell["std"]) == (hidden["mean"], hidden["std"])


def dense(name):
    return layer("Dense", name, units=1, use_bias=False)


ARCHITECTURE = sequential([1], dense("first"), DROPOUT, layer("ReLU", "relu"), dense("second"))


def listed_weights(path, *kernels):
    """As Keras 2's save_weights(), from a model that was built under other names."""
    with h5py.File(path, "w") as file:
        file.attrs["keras_version"] = "2.15.0"
        file.attrs["layer_names"] = [f"dense_{9 + i}" for i in range(len(kernels))]
        for name, kernel in zip(file.attrs["layer_names"], kernels, strict=True):
            file.create_group(name).attrs["weight_names"] = ["kernel"]
            file[name]["kernel"] = np.float32([[kernel]])
    return path


def weights_by_path(path, *kernels):
    """As Keras 3's save_weights()."""
    folders = ["dense", "dense_1", "dense_2"]
    datasets = {f"layers/{name}/vars/0": [[kernel]] for name, kernel in zip(folders, kernels, strict=False)}
    path.write_bytes(read_zip(write_keras(path, ARCHITECTURE, datasets))["model.weights.h5"])
    return path


def architecture_flags(folder, text):
    (folder / "model.json").write_text(text)
    return "--architecture", folder / "model.json", "--task", "regression"


@pytest.mark.parametrize("write", [listed_weights, weights_by_path])
@pytest.mark.parametrize("spell", [str, json.dumps, lambda text: "\ufeff" + text + "\r\n"])
def test_weights_with_their_architecture(tmp_path, write, spell):
    flags = architecture_flags(tmp_path, spell(json.dumps(ARCHITECTURE | {"module": "keras"})))
    assert predict(write(tmp_path / "m.h5", 2, -3), [1], *flags)["deterministic"]["values"] == [-6]
    assert "--architecture" in run(tmp_path / "m.h5", [1], status=1).stderr
    for kernels in ([2], [2, 3, 4]):
        assert "not from one model" in run(write(tmp_path / "m.h5", *kernels), [1], *flags, status=1).stderr


def test_the_version_covers_the_architecture(tmp_path):
    def version(rate):
        flags = architecture_flags(tmp_path, json.dumps(ARCHITECTURE).replace("0.5", rate))
        done = support.run("inspect", "--json", "--model", listed_weights(tmp_path / "m.h5", 2, 3), *flags)
        return json.loads(done.stdout)["version"]

    assert version("0.5") != version("0.25")


def test_an_architecture_must_name_its_keras_where_that_matters(tmp_path):
    gru = layer(
        "GRU", "gru", units=1, use_bias=False, recurrent_dropout=0.5, dtype={"config": {"name": "float32"}}
    )
    config = sequential([2, 1], gru) | {"module": "keras"}
    weights = {f"layers/gru/cell/vars/{i}": [[1, 1, 1]] for i in range(2)}
    path = write_keras(tmp_path / "m.weights.h5", config, weights)
    path.write_bytes(read_zip(path)["model.weights.h5"])
    flags = architecture_flags(tmp_path, json.dumps(config))
    assert "since Keras 3.8" in run(path, [[1], [1]], *flags, status=1).stderr
    flags = architecture_flags(tmp_path, json.dumps(config | {"keras_version": "3.8.0"}))
    assert predict(path, [[1], [1]], *flags)["std"][0] > 0
