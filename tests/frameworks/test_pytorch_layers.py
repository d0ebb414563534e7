"""Random models through both of PyTorch's exporters. PYTORCH_SEEDS=10:50 tries other seeds."""

import os
from random import Random

import pytest
import pytorch_models
import torch

SEEDS = range(*map(int, os.environ.get("PYTORCH_SEEDS", "0:6").split(":")))
torch.set_num_threads(1)


def export_random_model(family, random, legacy, path):
    model, batch, dynamic_axes = pytorch_models.make(family, random, legacy)
    size = random.choice([1, 2, 3, None])
    if dynamic_axes and size:
        size = 1
    options = (
        {"opset_version": random.choice([14, 17, 20])} if legacy else {"optimize": random.random() < 0.5}
    )
    pytorch_models.write(model, batch(size or 2), path, legacy, dynamic_axes + [0] * (not size), **options)
    return model, batch


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("exporter", ["dynamo", "legacy"])
@pytest.mark.parametrize("family", pytorch_models.FAMILIES)
def test_random_model_matches_pytorch(tmp_path, family, exporter, seed):
    random, path = Random(f"{family.__name__} {exporter} {seed}"), tmp_path / "model.onnx"
    refusals = []
    while True:
        try:
            model, batch = export_random_model(family, random, exporter == "legacy", path)
            break
        except torch.onnx.OnnxExporterError as error:  # PyTorch can't export every model, so draw another
            refusals.append(str(error.__cause__ or error)[:150])
            assert len(refusals) < 8, refusals
    pytorch_models.verify(model, batch(2, length=8), path, samples=1000)
