"""Random models, saved by Keras 3 and by Keras 2 in both containers, get the framework's own answers.

KERAS_SEEDS=100:200 tries other models than the usual ones.
"""

import importlib
import os

import keras_models
import numpy as np
import pytest
from support.server import Server

os.environ["TF_ENABLE_ONEDNN_OPTS"] = "1"  # without it, TensorFlow has no channels_first on a CPU

SEEDS = range(*map(int, os.environ.get("KERAS_SEEDS", "0:12").split(":")))
PASSES, SAMPLES = 3000, 10_000

pytestmark = pytest.mark.filterwarnings("ignore")


def assert_same_spread(answer, draws):
    """Within five standard errors, that of the variance judged by the fourth moment."""
    noise = 5 * np.sqrt(1 / PASSES + 1 / SAMPLES)
    squares = (draws - draws.mean(0)) ** 2
    rounding = 1e-3 * (1 + np.abs(draws).mean(0))
    np.testing.assert_array_less(np.abs(answer["mean"] - draws.mean(0)), noise * draws.std(0) + rounding)
    gap = np.abs(np.square(answer["std"]) - squares.mean(0))
    np.testing.assert_array_less(gap, 1.5 * noise * squares.std(0) + rounding**2)


def assert_same_answers(model, inputs, folder):
    expected = np.asarray(model(inputs, training=False))
    for path in (folder / "model.keras", folder / "model.h5"):
        model.save(path)
        with Server("--model", path, "--task", "regression", "--threads", 1) as server:
            answers = server.predict({"inputs": inputs.tolist()}, samples=2, seed=0)["predictions"]
        got = [answer["deterministic"]["values"] for answer in answers]
        np.testing.assert_allclose(got, expected, atol=2e-4 * np.abs(expected).max(), err_msg=path.name)


@pytest.mark.parametrize("package, name", [("keras", "MobileNetV3Small"), ("tf_keras", "EfficientNetB0")])
def test_transfer_learning(package, name, tmp_path):
    keras = importlib.import_module(package)
    keras.utils.set_random_seed(0)  # with some random weights, one rounding moves the answer past the limit
    base = getattr(keras.applications, name)(input_shape=(32, 32, 3), include_top=False, weights=None)
    inputs = np.random.default_rng(0).uniform(0, 255, (8, 32, 32, 3)).astype("float32")
    for layer in base.layers:
        layer.momentum = 0.0
    base(inputs, training=True)  # gives the batch norms statistics that keep the signal alive
    for layer in base.layers[:60]:
        layer.trainable = False
    head = [keras.layers.GlobalAveragePooling2D(), keras.layers.Dropout(0.2), keras.layers.Dense(3)]
    assert_same_answers(keras.Sequential([keras.Input((32, 32, 3)), base, *head]), inputs, tmp_path)


def test_layers_that_only_keras_3_has(tmp_path):
    keras = importlib.import_module("keras")
    layers = keras.layers
    model = keras.Sequential(
        [
            keras.Input((4, 4, 3)),
            layers.Pipeline([layers.RandomInvert(1.0), layers.Rescaling([1.0, 2.0, 3.0], 0.5)]),
            layers.Dense(8),
            layers.RMSNormalization(),
            layers.Dense(4, "hard_shrink"),
            layers.LayerNormalization(rms_scaling=True),
            layers.Identity(),
            layers.Flatten(),
            layers.Dropout(0.1),
            layers.Activation("glu"),
        ]
    )
    maker = keras_models.Maker(keras, 0)
    maker.randomize(model)
    assert_same_answers(model, maker.numbers.normal(size=(2, 4, 4, 3)).astype("float32"), tmp_path)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("family", keras_models.FAMILIES)
@pytest.mark.parametrize("package", ["keras", "tf_keras"])
def test_random_model(package, family, seed, tmp_path):
    model, inputs = keras_models.make(importlib.import_module(package), family, seed)
    assert_same_answers(model, inputs, tmp_path)
    answers = []
    for name in ("model.keras", "model.h5"):
        with Server("--model", tmp_path / name, "--task", "regression", "--threads", 1) as server:
            answers.append(server.predict({"input": inputs[0].tolist()}, samples=SAMPLES, seed=0))
    assert_same_spread(answers[0], keras_models.sample(model, inputs[0], PASSES))
    assert answers[0]["mean"] == answers[1]["mean"], "a seed means the same in both containers"
