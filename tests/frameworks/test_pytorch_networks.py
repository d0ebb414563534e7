"""Whole networks through both exporters, with every axis dynamic that they allow, and at other sizes."""

import copy

import mcdrop
import onnx
import pytest
import torch
from mcdrop.export.check import Comparison
from mcdrop.export.torch_network import DropoutOff, turn_dropout_on
from pytorch_networks import NETWORKS, Net

torch.set_num_threads(1)
pytestmark = pytest.mark.filterwarnings("ignore")

EXPORTED_SIZES = {"batch": 2, "steps": 7, "depth": 5, "height": 10, "width": 13}
SERVED_SIZES = {"batch": 2, "steps": 9, "depth": 6, "height": 13, "width": 11}
CANNOT_EXPORT = {("segnet", "legacy"), ("uneven_pool", "legacy"), ("packed_sequences", "dynamo")}
# The older exporter writes the example's length into nn.MultiheadAttention.
KEEP_THEIR_SIZES = {(name, "legacy") for name in ["image_attention", "masked_mean", "translator"]}


class Reference:
    """The model as Comparison calls it, with the batch first in every input."""

    framework = "PyTorch"

    def __init__(self, model, inputs, output_names):
        self.model, self.output_names = model, output_names
        self.batch_axes = [each.axes.index("batch") for each in inputs.values()]

    def run(self, arrays, dropout):
        tensors = [
            torch.tensor(array).movedim(0, axis) for array, axis in zip(arrays, self.batch_axes, strict=True)
        ]
        with torch.no_grad():
            if dropout:
                outputs = turn_dropout_on(self.model)(*tensors)
            else:
                with DropoutOff():
                    outputs = self.model.eval()(*tensors)
        return [output.double().numpy() for output in (outputs if isinstance(outputs, tuple) else [outputs])]


def export(model, inputs, path, exporter):
    model = turn_dropout_on(copy.deepcopy(model))
    example = tuple(each.draw(EXPORTED_SIZES) for each in inputs.values())
    axes = {
        name: {i: axis for i, axis in enumerate(each.axes) if isinstance(axis, str)}
        for name, each in inputs.items()
    }
    if exporter == "legacy":
        options = {
            "training": torch.onnx.TrainingMode.PRESERVE,
            "do_constant_folding": False,
            "dynamic_axes": axes,
        }
    else:
        shapes = tuple(dict.fromkeys(own, torch.export.Dim.AUTO) for own in axes.values())
        options = {"optimize": False, "dynamic_shapes": (shapes,) if isinstance(model, Net) else shapes}
    torch.onnx.export(
        model, example, path, dynamo=exporter == "dynamo", input_names=list(inputs), verbose=False, **options
    )


@pytest.mark.parametrize(
    ("name", "exporter"),
    [
        (name, exporter)
        for name in NETWORKS
        for exporter in ["dynamo", "legacy"]
        if (name, exporter) not in CANNOT_EXPORT
    ],
)
def test_network_matches_pytorch(tmp_path, name, exporter):
    torch.manual_seed(0)
    (model, inputs), path = NETWORKS[name](), tmp_path / "model.onnx"
    export(model, inputs, path, exporter)
    output_names = [output.name for output in onnx.load(path, load_external_data=False).graph.output]
    reference = Reference(model, inputs, output_names)

    sizes = EXPORTED_SIZES if (name, exporter) in KEEP_THEIR_SIZES else SERVED_SIZES
    batch = [
        each.draw(sizes).movedim(axis, 0).numpy()
        for each, axis in zip(inputs.values(), reference.batch_axes, strict=True)
    ]
    examples = [[array[row : row + 1] for array in batch] for row in range(sizes["batch"])]
    records = [
        {key: array[0].tolist() for key, array in zip(inputs, example, strict=True)} for example in examples
    ]
    with mcdrop.load(path, task="regression", threads=1) as served:
        Comparison(reference, examples, records if len(inputs) > 1 else batch[0], samples=300).check(served)
