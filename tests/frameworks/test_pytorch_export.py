"""The recipe that mcdrop prints, and the check of mcdrop.save."""

import copy
import re
import textwrap
from random import Random

import onnx
import pytest
import pytorch_models
import torch
from mcdrop import SaveError
from pytorch_models import Apply, FunctionalDropout
from support import ROOT
from torch import nn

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
    pytorch_models.verify(model, inputs, tmp_path / "model.onnx")
    sites = serve("--model", "model.onnx", "--task", "regression").get("/model").json()["dropout_sites"]
    assert [site["rate"] for site in sites] == pytest.approx([0.2, 0.3, 0.4])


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
    with pytest.raises(SaveError, match=damage):
        pytorch_models.verify(model, batch(2), path)
