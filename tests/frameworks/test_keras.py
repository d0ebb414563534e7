"""Random models, saved by several releases of Keras in both containers, get that release's own answers.

KERAS_SEEDS=100:200 tries other models than the usual ones, and KERAS_FAMILIES="text masks" only those kinds.
KERAS_RELEASES is the folder in which `make test-frameworks` has installed the older releases of Keras 3.
"""

import functools
import importlib
import importlib.metadata
import json
import os
import sys
from pathlib import Path

import keras_answers
import keras_models
import numpy as np
import pytest
import support
from support import tools
from support.keras_files import joined
from support.server import Server

SEEDS = range(*map(int, os.environ.get("KERAS_SEEDS", "0:8").split(":")))
FAMILIES = os.environ.get("KERAS_FAMILIES", "").split() or keras_models.FAMILIES
OLDER = Path(os.environ.get("KERAS_RELEASES", support.ROOT / "build" / "keras-releases"))
RELEASES = ["keras", "tf_keras", *sorted(path.name for path in OLDER.glob("3.*"))]
SAMPLES = 10_000

pytestmark = pytest.mark.filterwarnings("ignore")


def serve(path, *flags):
    return Server("--model", path, *flags, "--task", "regression", "--threads", 1)


def assert_same_spread(answer, want):
    """Within five standard errors, that of the variance judged by the fourth moment."""
    noise = 5 * np.sqrt(1 / keras_answers.PASSES + 1 / SAMPLES)
    mean, std, std_of_squares = (np.array(want[key]) for key in ("mean", "std", "std_of_squares"))
    rounding = 1e-3 * (1 + np.abs(mean) + std)
    np.testing.assert_array_less(
        np.abs(joined(answer, want["outputs"], "mean") - mean), noise * std + rounding
    )
    gap = np.abs(joined(answer, want["outputs"], "std") ** 2 - std**2)
    np.testing.assert_array_less(gap, 1.5 * noise * std_of_squares + rounding**2)


def assert_deterministic(server, inputs, expected, name, outputs=None):
    answers = server.predict({"inputs": inputs}, samples=2, seed=0)["predictions"]
    got = [joined(answer, outputs, "deterministic") for answer in answers]
    np.testing.assert_allclose(got, expected, atol=2e-4 * np.abs(expected).max(), err_msg=name)


def assert_same_answers(model, inputs, folder):
    expected = np.asarray(model(inputs, training=False))
    for path in (folder / "model.keras", folder / "model.h5"):
        model.save(path)
        with serve(path) as server:
            assert_deterministic(server, inputs.tolist(), expected, path.name)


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


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    """Gives the folder of a release's models. One process writes all, as TensorFlow is slow to start."""

    @functools.cache
    def write(release):
        folder = tmp_path_factory.mktemp(release)
        names = [f"{family}:{seed}" for family in FAMILIES for seed in SEEDS]
        is_older = release.startswith("3.")
        command = [sys.executable, keras_answers.__file__, "keras" if is_older else release, folder, *names]
        tools.output(*command, env={"PYTHONPATH": str(OLDER / release)} if is_older else None, timeout=None)
        return folder

    return write


def complaint(form):
    return support.run("inspect", "--model", *form, status=None).stderr


def saved_forms(stem, release):
    """The path and flags of each file that Keras could write whole."""
    forms = [[stem.with_suffix(".h5")]] if stem.with_suffix(".h5").exists() else []
    architecture = stem.with_suffix(".architecture")
    if architecture.exists():
        forms.append([stem.with_suffix(".weights.h5"), "--architecture", architecture])
        if "keras_version" in complaint(forms[-1]):
            version = importlib.metadata.version("keras") if release == "keras" else release
            architecture.write_text(
                json.dumps(json.loads(architecture.read_text()) | {"keras_version": version})
            )
    if stem.name.startswith(("text", "records", "feature_space")):
        forms = [form for form in forms if "model as .keras" not in complaint(form)]
    return [[stem.with_suffix(".keras")], *forms]


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("release", RELEASES)
def test_random_model(written, release, family, seed):
    stem = written(release) / f"{family}_{seed}"
    want = json.loads(stem.with_suffix(".json").read_text())
    if "error" in want:
        pytest.skip(f"Keras itself fails: {want['error'][:200]}")
    answers = []
    for path, *flags in saved_forms(stem, release):
        with serve(path, *flags) as server:
            assert_deterministic(server, want["inputs"], want["deterministic"], path.name, want["outputs"])
            answers.append(server.predict({"input": want["inputs"][0]}, samples=SAMPLES, seed=0))
    assert_same_spread(answers[0], want)
    means = [joined(answer, want["outputs"], "mean").tolist() for answer in answers]
    assert means == means[:1] * len(means), "a seed means the same in every container"


@pytest.mark.parametrize("release", RELEASES)
def test_keras_itself_runs_most_models(written, release):
    failed = ["error" in json.loads(path.read_text()) for path in written(release).glob("*.json")]
    assert np.mean(failed) < 0.25
