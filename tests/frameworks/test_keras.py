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


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("family", keras_models.FAMILIES)
@pytest.mark.parametrize("package", ["keras", "tf_keras"])
def test_random_model(package, family, seed, tmp_path):
    model, inputs = keras_models.make(importlib.import_module(package), family, seed)
    model.compile(loss="mse")
    paths = [tmp_path / "model.keras", tmp_path / "model.h5"]
    for path in paths:
        model.save(path)
    expected = np.asarray(model(inputs, training=False))
    draws = keras_models.sample(model, inputs[0], PASSES)

    answers = []
    for path in paths:
        with Server("--model", path, "--task", "regression", "--threads", 1) as server:
            plain = server.predict({"inputs": inputs.tolist()}, samples=2, seed=0)["predictions"]
            answers.append(server.predict({"input": inputs[0].tolist()}, samples=SAMPLES, seed=0))
        got = [one["deterministic"]["values"] for one in plain]
        np.testing.assert_allclose(
            got, expected, atol=2e-4 * max(1, np.abs(expected).max()), err_msg=path.name
        )
        assert_same_spread(answers[-1], draws)
    assert answers[0]["mean"] == answers[1]["mean"], "a seed means the same in both containers"
