"""The recipe that mcdrop prints, and tools/export_pytorch.py."""

import copy
import re
import subprocess
import sys
import textwrap
from random import Random

import export_pytorch
import onnx
import pytest
import pytorch_models
import torch
from pytorch_models import Apply, FunctionalDropout
from support import BINARY, ROOT
from torch import nn

SCRIPT = ROOT / "tools" / "export_pytorch.py"

torch.set_num_threads(1)


def everything():
    """What exports get wrong: batch norm, Dropout2d, F.dropout in a submodule, and an LSTM's dropout."""
    torch.manual_seed(0)
    lstm = nn.LSTM(4, 6, 2, dropout=0.3, batch_first=True)
    model = nn.Sequential(
        nn.Conv2d(1, 4, 3),
        nn.BatchNorm2d(4),
        nn.ReLU(),
        nn.Dropout2d(0.2),
        Apply(lambda x, lstm: lstm(x.flatten(2).transpose(1, 2))[0][:, -1], lstm),
        FunctionalDropout(0.4),
        nn.Linear(6, 3),
        nn.BatchNorm1d(3),
    )
    model(torch.randn(8, 1, 5, 5) * 3 + 1)  # moves the running statistics
    return model.eval(), torch.randn(2, 1, 5, 5)


def printed_recipe(mcdrop, path):
    message = mcdrop("serve", "--model", path, "--task", "regression", "--port", 0, status=1).stderr
    return textwrap.dedent("".join(re.findall(r"^    .*\n", message, re.MULTILINE)))


@pytest.mark.parametrize("batch_size", [1, 2])
def test_the_recipe_as_printed(mcdrop, serve, tmp_path, monkeypatch, batch_size):
    model, inputs = everything()
    monkeypatch.chdir(tmp_path)
    torch.onnx.export(model, (inputs,), "plain.onnx")
    recipe = printed_recipe(mcdrop, "plain.onnx")
    assert recipe in (ROOT / "docs" / "pytorch.md").read_text()

    exported = copy.deepcopy(model)
    exec(recipe, {"torch": torch, "model": exported, "example_input": inputs[:batch_size]})
    torch.testing.assert_close(exported.state_dict(), model.state_dict())
    export_pytorch.verify(model, inputs, tmp_path / "model.onnx", str(BINARY))
    sites = serve("--model", "model.onnx", "--task", "regression").get("/model").json()["dropout_sites"]
    assert [site["rate"] for site in sites] == pytest.approx([0.2, 0.3, 0.4])


def test_the_script_exports_with_the_task(serve, tmp_path):
    (tmp_path / "network.py").write_text(
        "import torch\nfrom torch import nn\n"
        "def load(): return nn.Sequential(nn.Linear(3, 9), nn.Dropout(), nn.Linear(9, 2)), torch.ones(2, 3)\n"
    )
    command = [
        sys.executable,
        SCRIPT,
        "network.py:load",
        "m.onnx",
        "--task",
        "multilabel",
        "--mcdrop",
        BINARY,
    ]
    subprocess.run(command, cwd=tmp_path, check=True)
    assert serve("--model", tmp_path / "m.onnx").get("/model").json()["task"] == "multilabel"


def test_dropout_that_is_always_on_and_a_dynamic_axis(serve, tmp_path):
    model = nn.Sequential(nn.Conv1d(2, 4, 3), Apply(lambda x: nn.functional.dropout(x, 0.3).mean(2)))
    path = tmp_path / "m.onnx"
    export_pytorch.export(model, torch.randn(2, 2, 8), path, "classification", list("abcd"), [2], str(BINARY))
    assert serve("--model", path).predict({"input": torch.randn(2, 30).tolist()})["label"] in "abcd"


def test_a_failed_export_leaves_the_old_file(tmp_path):
    path = tmp_path / "m.onnx"
    path.write_text("the last good model")
    with pytest.raises(export_pytorch.ExportError, match="dropout"):
        export_pytorch.export(nn.Linear(3, 2), torch.ones(1, 3), path, mcdrop=str(BINARY))
    assert path.read_text() == "the last good model" and list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("damage", ["spread", "deterministic answer"])
def test_the_check_notices_a_lost_site_and_a_wrong_bias(tmp_path, damage):
    model, batch, _ = pytorch_models.make(
        lambda *_: (nn.Sequential(nn.Dropout(0.3), nn.Linear(8, 8), nn.Dropout(0.3), nn.Linear(8, 2)), (8,)),
        Random(0),
        True,
    )
    path = tmp_path / "m.onnx"
    pytorch_models.write(model, batch(1), path, legacy=True)
    file = onnx.load(path)
    if damage == "spread":
        site = next(node for node in file.graph.node if node.op_type == "Dropout")
        site.op_type = "Identity"
        del site.input[1:], site.output[1:]
    else:
        next(tensor for tensor in file.graph.initializer if tensor.name == "1.bias").raw_data = bytes(32)
    onnx.save(file, path)
    with pytest.raises(export_pytorch.ExportError, match=damage):
        export_pytorch.verify(model, batch(2), path, str(BINARY))
