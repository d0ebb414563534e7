"""What people write in forward(), exported by the recipe with a batch of 2, or of 1 and a dynamic length."""

import pytest
import pytorch_models
import torch
from pytorch_idioms import ATTENTION, DROPOUTS, FUNCTIONS, INDEXING
from pytorch_models import Apply
from torch import nn
from torch.nn import functional

torch.set_num_threads(1)
torch.manual_seed(0)
TOKEN = torch.randn(1, 1, 4)


def locked_dropout(x, switch):
    if not switch.training:
        return x
    return x * (x.new_empty(x.size(0), 1, x.size(2)).bernoulli_(0.6) / 0.6).expand_as(x)


def attend(x):
    scores = torch.einsum("bqd,bkd->bqk", x, x) / x.size(-1) ** 0.5
    return torch.einsum("bqk,bkd->bqd", scores.masked_fill(x[:, None, :, 0] > 9, -1e9).softmax(-1), x)


IDIOMS = {
    "maximum": Apply(lambda x: x.max(dim=1)[0] + x.min(1).values),
    "moments": Apply(
        lambda x: (x - x.mean(1, keepdim=True)) / (x.std(1, keepdim=True) + x.var(1, True)[:, None])
    ),
    "class token": Apply(lambda x: torch.cat([TOKEN.expand(x.size(0), -1, -1), x], 1).softmax(1)[:, 0]),
    "gate": Apply(lambda x: torch.mul(*x.chunk(2, -1)).flip(1)),
    "pool over time": Apply(lambda x: functional.max_pool1d(x.permute(0, 2, 1), 2).amax(2)),
    "adaptive maximum": Apply(lambda x: functional.adaptive_max_pool1d(x.transpose(1, 2), 1).squeeze(-1)),
    "self-attention": Apply(
        lambda x, layer: layer(x, x, x)[0], nn.MultiheadAttention(4, 2, 0.2, batch_first=True)
    ),
    "einsum": Apply(attend),
    "locked dropout": Apply(locked_dropout, nn.Identity()),
    "GRU": Apply(lambda x, layer: layer(x)[1][-1], nn.GRU(4, 3, batch_first=True, bidirectional=True)),
}


@pytest.mark.parametrize("dynamic_length", [False, True])
@pytest.mark.parametrize("name", IDIOMS)
def test_idiom_matches_pytorch(tmp_path, name, dynamic_length):
    model, path = nn.Sequential(nn.Dropout(0.1), IDIOMS[name]), tmp_path / "model.onnx"
    legacy = dynamic_length and name in ["pool over time", "GRU"]  # the newer exporter would fix the length
    pytorch_models.write(
        model, torch.randn(2 - dynamic_length, 6, 4), path, legacy, [1] * dynamic_length, optimize=False
    )
    pytorch_models.verify(model, torch.randn(2, 6 + dynamic_length, 4), path, samples=500)


def by_hand(name):
    """The model for a function of pytorch_idioms.py."""
    if name in DROPOUTS:
        return Apply(lambda x, switch: DROPOUTS[name](x) if switch.training else x, nn.Identity())
    if name in ATTENTION:
        return Apply(lambda x, switch: ATTENTION[name](x, 0.3 * switch.training), nn.Identity())
    return nn.Sequential(Apply((INDEXING | FUNCTIONS)[name]), nn.Dropout(0.1))


NEWER_EXPORTER_ONLY = [
    "area",
    "grouped heads",
    "hyperbolic",
    "last step by take_along_dim",
    "logarithms",
    "roll",
    "shrinks",
]
WAYS = [(name, "dynamo") for name in DROPOUTS | ATTENTION | INDEXING | FUNCTIONS]
WAYS += [(name, "legacy") for name, _ in WAYS if name not in NEWER_EXPORTER_ONLY]
WAYS += [(name, way) for name in ATTENTION for way in ["optimised", "opset 23"]]


@pytest.mark.parametrize(("name", "way"), WAYS)
def test_function_matches_pytorch(tmp_path, name, way):
    model, path, legacy = by_hand(name), tmp_path / "model.onnx", way == "legacy"
    options = (
        {} if legacy else {"optimize": way != "dynamo", "opset_version": 23 if way == "opset 23" else 20}
    )
    pytorch_models.write(model, torch.randn(2 - legacy, 6, 4), path, legacy, [1] * legacy, **options)
    pytorch_models.verify(model, torch.randn(2, 6 + legacy, 4), path, samples=500)
