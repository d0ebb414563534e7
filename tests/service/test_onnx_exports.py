"""Files that PyTorch wrote, against its answers; and files that mcdrop writes, in ONNX's own tools."""

import json

import numpy as np
import onnx
import pytest
from support import FIXTURES
from support.onnx_models import assert_close, regression_server, run_onnxruntime

ANSWERS = json.loads((FIXTURES / "onnx" / "answers.json").read_text())


@pytest.mark.parametrize("name", ANSWERS)
def test_pytorch_fixture(name):
    want = ANSWERS[name]
    with regression_server(FIXTURES / "onnx" / name) as server:
        got = server.predict({"input": want["input"]}, samples=10000, seed=1)
    assert_close([got["deterministic"]["values"]], want["deterministic"])
    np.testing.assert_allclose(got["std"], want["std"], rtol=0.15, atol=1e-5)
    assert (np.abs(np.subtract(got["mean"], want["mean"])) <= 0.15 * np.array(want["std"]) + 1e-5).all()


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_trained_models_are_standard_onnx(mcdrop, serve, tmp_path, task):
    x = np.random.default_rng(0).normal(5, 3, (60, 2)).astype(np.float32)
    targets = (
        np.array(["low", "high", "mid"])[x[:, 0].astype(int) % 3] if task == "classification" else x.sum(1)
    )
    rows = [f"{a},{b},{target}" for (a, b), target in zip(x, targets, strict=True)]
    data, path = tmp_path / "data.csv", tmp_path / "m.onnx"
    data.write_text("\n".join(["width,höhe,y", *rows]))
    mcdrop(
        "train",
        "--data",
        data,
        "--target",
        "y",
        "--task",
        task,
        "--hidden",
        "5,4",
        "--epochs",
        2,
        "--out",
        path,
    )

    model = onnx.load(path)
    onnx.checker.check_model(model, full_check=True)
    metadata = {entry.key: entry.value for entry in model.metadata_props}
    assert metadata["mcdrop.task"] == task and json.loads(metadata["mcdrop.features"]) == ["width", "höhe"]
    answers = serve("--model", path).predict({"inputs": x.tolist()})["predictions"]
    field = "values" if task == "regression" else "probabilities"
    assert_close([answer["deterministic"][field] for answer in answers], run_onnxruntime(model, x))
