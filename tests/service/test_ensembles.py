"""--ensemble: several models that answer as one."""

import json

import numpy as np
import pytest
from onnx import helper
from support import run, small_models
from support.datasets import labelled, predict, write_npy
from support.onnx_models import build, save

X = [0.5, -1.0, 2.0]
WEIGHTS = np.random.default_rng(0).normal(size=(3, 3, 4)).astype(np.float32)
LOGITS = np.float64(X) @ WEIGHTS


def member(folder, index, task="classification", dropout=False, classes=None, shape="N,3", weights=None):
    model = build(f"float[{shape}] x", "y = MatMul(x, w)", w=WEIGHTS[index] if weights is None else weights)
    if not dropout:
        model.graph.node[-1].op_type = "Identity"
    helper.set_model_props(
        model, {"mcdrop.task": task} | ({"mcdrop.classes": json.dumps(classes)} if classes else {})
    )
    return save(model, folder, f"member{index}.onnx")


def ensemble(paths):
    return ["--model", paths[0], *(part for path in paths[1:] for part in ("--ensemble", path))]


def entropy(p):
    return -(p * np.log(p)).sum(-1)


def test_members_without_dropout_give_their_exact_mean_and_disagreement(serve, tmp_path):
    server = serve(*ensemble([member(tmp_path, i) for i in range(3)]))
    each = np.exp(LOGITS) / np.exp(LOGITS).sum(1, keepdims=True)
    answer = server.predict({"input": X}, samples=100, draws=True)
    assert answer["samples"] == 102
    np.testing.assert_allclose(answer["draws"], np.tile(each, (34, 1)), atol=1e-6)
    np.testing.assert_allclose(answer["mean_probabilities"], each.mean(0), atol=1e-6)
    np.testing.assert_allclose(answer["std_probabilities"], each.std(0), atol=1e-6)
    np.testing.assert_allclose(answer["deterministic"]["probabilities"], each.mean(0), atol=1e-6)
    assert answer["mutual_information"] == pytest.approx(
        entropy(each.mean(0)) - entropy(each).mean(), abs=1e-6
    )
    assert answer["standard_error"] < 1e-6


def test_members_have_masks_of_their_own_and_their_spreads_add(serve, tmp_path):
    server = serve(*ensemble([member(tmp_path, i, "regression", dropout=True) for i in range(3)]))
    answer = server.predict({"input": X}, samples=3000, seed=1, draws=True)
    # At rate 0.5 a value is 0 or doubled, so its mean square is twice its square.
    np.testing.assert_allclose(answer["mean"], LOGITS.mean(0), atol=1e-5)
    np.testing.assert_allclose(
        answer["std"], np.sqrt(2 * (LOGITS**2).mean(0) - LOGITS.mean(0) ** 2), rtol=1e-5
    )
    kept = np.reshape(answer["draws"], (1000, 3, 4)) != 0
    assert abs((kept[:, 0] == kept[:, 1]).mean() - 0.5) < 0.05


def test_the_standard_error_leaves_out_the_members_disagreement(serve, tmp_path):
    server = serve(*ensemble([member(tmp_path, i, dropout=True) for i in range(3)]))
    for samples in 150, 300:
        answers = [server.predict({"input": X}, samples=samples, seed=seed) for seed in range(60)]
        true_error = np.std([answer["mean_probabilities"] for answer in answers], axis=0).max()
        assert 0.8 < np.mean([answer["standard_error"] for answer in answers]) / true_error < 2


def test_a_map_of_any_length_and_a_batch(serve, tmp_path):
    server = serve(*ensemble([member(tmp_path, i, shape="N,T,3") for i in range(2)]))
    inputs = [np.random.default_rng(steps).normal(size=(steps, 3)) for steps in (2, 70)]
    for x, answer in zip(
        inputs, server.predict({"inputs": [x.tolist() for x in inputs]})["predictions"], strict=True
    ):
        each = np.exp(x @ WEIGHTS[:2])
        mean = (each / each.sum(-1, keepdims=True)).mean(0)
        np.testing.assert_allclose(answer["mean_probabilities"], mean, atol=1e-5)
        np.testing.assert_allclose(answer["deterministic"]["probabilities"], mean, atol=1e-5)


def test_it_is_calibrated_as_one_model_also_from_folders(tmp_path):
    paths = [member(tmp_path, i, dropout=True) for i in range(3)]
    manifest = {"format": "mcdrop-model", "version": 1, "model": paths[0].name}
    (tmp_path / "mcdrop.json").write_text(
        json.dumps(manifest | {"ensemble": [path.name for path in paths[1:]]})
    )
    (last := tmp_path / "last").mkdir()
    (last / "mcdrop.json").write_text(json.dumps(manifest | {"model": member(last, 2, dropout=True).name}))
    inputs = np.random.default_rng(1).normal(size=(60, 3)).astype(np.float32)
    run(
        "calibrate",
        *ensemble(paths),
        *labelled(tmp_path, inputs, np.arange(60) % 4),
        "--out",
        tmp_path / "c.json",
    )
    flags = write_npy(tmp_path / "x.npy", inputs[:2]), "--calibration", tmp_path / "c.json", "--seed", 1
    sets = [
        [answer["calibrated_probabilities"] for answer in predict(*flags, *model)]
        for model in (ensemble(paths), ["--model", tmp_path], ensemble([*paths[:2], last]))
    ]
    assert sets[0] == sets[1] == sets[2]
    assert "another model" in run("predict", *flags, *ensemble(paths[:2]), status=1).stderr


@pytest.mark.parametrize(
    "options, cause",
    [
        ({"task": "regression"}, "its task is regression"),
        ({"classes": list("bacd")}, "its class 0 is 'b'"),
        ({"weights": (3, 5)}, "[5]"),
        ({"shape": "N,2", "weights": (2, 4)}, "its input 'x'"),
    ],
)
def test_a_member_that_differs_is_refused(tmp_path, options, cause):
    paths = [member(tmp_path, 0, classes=list("abcd")), member(tmp_path, 1, **options)]
    message = run("inspect", *ensemble(paths), status=1).stderr
    assert "member1.onnx can't join" in message and cause in message


def test_it_needs_a_first_member(tmp_path):
    assert "--model" in run("inspect", "--ensemble", small_models.classifier(tmp_path), status=1).stderr
