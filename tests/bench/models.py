"""The models to time, with their inputs and targets. What has to be built is kept in build/bench-models."""

import json
import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import torch
from support import ROOT, SHARED
from support.datasets import mnist

from bench import BUILT, SAMPLES, networks

EMBEDDED_FILE = ROOT / "config" / "default_model.onnx"
REFERENCE_FILE = SHARED / "zoo" / "mnist_mlp.onnx"


def export(network, example, path):
    """As ONNX, with dropout on and batch norm off."""
    for module in network.modules():
        module.training = isinstance(module, torch.nn.Dropout)
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            network,
            (example,),
            path,
            input_names=["input"],
            dynamic_axes={"input": {0: "batch"}},
            training=torch.onnx.TrainingMode.PRESERVE,
            do_constant_folding=False,
            dynamo=False,
        )


def digits(path):
    """A file's network with MNIST's test digits or, without those, the example digit moved about."""
    if (SHARED / "data" / "mnist").is_dir():
        images = mnist("t10k")[0][:2000]
    else:
        digit = np.reshape(json.loads((ROOT / "examples" / "digit.json").read_text())["input"], (28, 28))
        images = [np.roll(digit, (down, right), (0, 1)) for down in range(-4, 5) for right in range(-4, 5)]
    return networks.dense_from_onnx(path), torch.from_numpy(np.float32(images))


@dataclass
class Model:
    name: str
    about: str
    build: Callable[[], tuple]
    # How many times as fast as the fastest framework a whole request should be, on one thread and on two.
    targets: tuple = (2, None)
    task: str = "classification"
    samples: int = SAMPLES
    # The samples that a peer may put in one call. With none, it is charged one plain pass.
    batches: tuple = (10, 100)
    fields: str = ""  # of the answer; all, if empty
    is_trained: bool = True
    file: Path | None = None  # for a network that needs no export

    @cached_property
    def path(self):
        """Its ONNX file, which is built on first use."""
        if self.file:
            return self.file
        path = BUILT / f"{self.name.replace(' ', '_')}.onnx"
        if not path.with_suffix(".pt").exists():
            BUILT.mkdir(exist_ok=True)
            torch.manual_seed(0)
            network, inputs = self.build()
            export(network, inputs[:1], path)
            torch.save((network, inputs), path.with_suffix(".pt"))
        return path

    @cached_property
    def _built(self):
        return self.build() if self.file else torch.load(self.path.with_suffix(".pt"), weights_only=False)

    @property
    def network(self):
        return self._built[0].eval()

    @property
    def inputs(self):
        return self._built[1].numpy()

    @property
    def flags(self):
        """The embedded model is served as by `make run`, with its out-of-distribution check."""
        return [] if self.path == EMBEDDED_FILE else ["--model", self.path, "--task", self.task]

    def answers(self, logits):
        """The network's outputs as mcdrop gives them: probabilities with the class axis last, or values."""
        logits = torch.as_tensor(logits).double()
        return (logits if self.task == "regression" else logits.softmax(1).movedim(1, -1)).numpy()


def image_classifier(name, torchvision_name, targets):
    about = "torchvision's, on 224 × 224 pixels, with dropout 0.2 before the last layer"
    build = partial(networks.image_classifier, torchvision_name)
    return Model(name, about, build, targets, batches=(), is_trained=False)


def unet(name, about, shape):
    options = {"samples": 20, "batches": (1, 4), "fields": "class,mutual_information", "is_trained": False}
    return Model(name, about, partial(networks.unet, *shape), (2, 1.7), **options)


EMBEDDED = Model(
    "Embedded",
    "What `make run` serves: 784-300-300-10 for MNIST digits, with dropout 0.25 before each layer",
    partial(digits, EMBEDDED_FILE),
    (4, None),
    file=EMBEDDED_FILE,
)
REFERENCE = Model(
    "mnist_mlp",
    "The reference network: the same shape, trained in Keras for 50 epochs, with sparser activations",
    partial(digits, REFERENCE_FILE),
    (12, None),
    file=REFERENCE_FILE,
)
DIGIT_MODELS = [EMBEDDED, REFERENCE] if REFERENCE_FILE.exists() else [EMBEDDED]
UNET_2D = unet(
    "U-Net 2D",
    "Levels of 16, 32 and 64 channels on 128 × 128 pixels, with dropout 0.3 at the bottom, and 4 classes",
    (3, 128, 128),
)
MODELS = [
    Model("Tabular", "30-128-64-2 with dropout 0.2, on scikit-learn's breast cancer data", networks.tabular),
    *DIGIT_MODELS,
    Model(
        "LSTM",
        "Two layers of 64 units with dropout 0.2 after each, forecasting from 48 steps of 4 noisy waves",
        networks.lstm,
        task="regression",
    ),
    Model(
        "Small CNN",
        "Two convolutions, then 1600-128-10 with dropout 0.25 and 0.5, on scikit-learn's digits at 28 × 28",
        networks.small_cnn,
    ),
    image_classifier("ResNet-34", "resnet34", (1.7, 1.5)),
    image_classifier("EfficientNet-B0", "efficientnet_b0", (1.5, 1.3)),
    image_classifier("MobileNetV2", "mobilenet_v2", (1.2, 1.0)),
    UNET_2D,
    unet("U-Net 3D", "The same in three dimensions, on 32 × 32 × 32 voxels", (1, 32, 32, 32)),
]
# To show what a map's whole answer costs.
EVERY_FIELD = replace(UNET_2D, name="U-Net 2D, every field", fields="")
