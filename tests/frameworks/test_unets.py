"""U-Nets in 2D and 3D, saved with dynamic sizes, give the framework's map at sizes that they never saw."""

import importlib
from random import Random

import numpy as np
import pytest
import pytorch_models
import torch
from support.server import Server
from torch import nn
from torch.nn import functional

torch.set_num_threads(1)
pytestmark = pytest.mark.filterwarnings("ignore")


def assert_same_map(server, x, want):
    answer = server.predict({"input": x.tolist()}, samples=2, seed=0)
    got = np.ravel(answer["deterministic"]["values"])
    np.testing.assert_allclose(got, np.ravel(want), atol=1e-4 * np.abs(want).max())


def serve(path):
    return Server("--model", path, "--task", "regression", "--threads", 1)


def pad_to_match(x, skip):
    lacks = [skip.size(axis) - x.size(axis) for axis in range(x.dim() - 1, 1, -1)]
    return functional.pad(x, [side for lack in lacks for side in (lack // 2, lack - lack // 2)]), skip


def crop_to_match(x, skip):
    for axis in range(2, x.dim()):
        skip = skip.narrow(axis, (skip.size(axis) - x.size(axis)) // 2, x.size(axis))
    return x, skip


def slice_to_match(x, skip):
    return x, skip[(..., *(slice(size) for size in x.shape[2:]))]


def resize_to_match(x, skip):
    mode = "bilinear" if x.dim() == 4 else "trilinear"
    return functional.interpolate(x, size=skip.shape[2:], mode=mode), skip


class UNet(nn.Module):
    def __init__(self, random, axes, match):
        super().__init__()
        self.match = match

        def layer(name):
            return getattr(nn, name.replace("#", f"{axes}d"))

        def block(channels, filters):
            norm = random.choice(
                [
                    layer("BatchNorm#")(filters),
                    layer("InstanceNorm#")(filters, affine=True),
                    nn.GroupNorm(2, filters),
                ]
            )
            return nn.Sequential(layer("Conv#")(channels, filters, 3, padding=1), norm, nn.LeakyReLU())

        def enlarger():
            linear = "bilinear" if axes == 2 else "trilinear"
            return random.choice(
                [
                    layer("ConvTranspose#")(16, 16, 2, 2),
                    layer("ConvTranspose#")(16, 16, 3, 2, 1, 1, groups=random.choice([1, 2, 16])),
                    layer("ConvTranspose#")(16, 16, 4, 2, 1),
                    nn.Upsample(scale_factor=2),
                    nn.Upsample(scale_factor=2, mode=linear, align_corners=random.random() < 0.5),
                ]
            )

        self.encoder = nn.ModuleList([block(2, 16), block(16, 16), block(16, 16)])
        self.pools = nn.ModuleList([layer("MaxPool#")(2), layer("AvgPool#")(2)])
        self.dropout = nn.Dropout(0.2)
        self.enlargers = nn.ModuleList([enlarger(), enlarger()])
        self.decoder = nn.ModuleList([block(32, 16), block(32, 16)])
        self.head = layer("Conv#")(16, 3, 1)

    def forward(self, x):
        skips = []
        for block, pool in zip(self.encoder, self.pools, strict=False):
            skips.append(block(x))
            x = pool(skips[-1])
        x = self.dropout(self.encoder[-1](x))
        for enlarger, block in zip(self.enlargers, self.decoder, strict=True):
            x = block(torch.cat(self.match(enlarger(x), skips.pop()), 1))
        return self.head(x)


@pytest.mark.parametrize("exporter", ["dynamo", "legacy"])
@pytest.mark.parametrize("axes", [2, 3])
@pytest.mark.parametrize("match", [pad_to_match, crop_to_match, slice_to_match, resize_to_match])
def test_pytorch_unet_matches_its_skips_at_any_size(tmp_path, match, axes, exporter):
    random, path = Random(f"{match.__name__} {axes} {exporter}"), tmp_path / "model.onnx"
    model, _, dynamic = pytorch_models.make(
        lambda *_: (UNet(random, axes, match), [2] + [None] * axes), random, False
    )
    pytorch_models.write(model, torch.randn(1, 2, *[19, 22, 17][:axes]), path, exporter == "legacy", dynamic)
    with serve(path) as server, torch.no_grad():
        for sizes in [8, 12, 8], [9, 15, 10]:
            x = torch.randn(1, 2, *sizes[:axes])
            assert_same_map(server, x[0], model.eval()(x).numpy())


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("axes", [2, 3])
@pytest.mark.parametrize("package", ["keras", "tf_keras"])
def test_keras_unet_takes_multiples_of_its_pools(tmp_path, package, axes, seed):
    keras, random = importlib.import_module(package), Random(f"{package} {axes} {seed}")
    keras.utils.set_random_seed(seed)

    def layer(name):
        return getattr(keras.layers, name.replace("#", f"{axes}D"))

    def enlarger():
        smoothly = {"interpolation": "bilinear"} if axes == 2 else {}
        return random.choice(
            [
                lambda: layer("Conv#Transpose")(
                    5, random.randint(1, 4), 2, "same", bias_initializer="normal"
                ),
                lambda: layer("Conv#Transpose")(5, 3, 2, "same", output_padding=1),
                lambda: layer("Conv#Transpose")(5, 1, 2, output_padding=1, activation="relu"),
                lambda: layer("UpSampling#")(),
                lambda: layer("UpSampling#")(**smoothly),
            ]
        )()

    x = start = keras.Input([None] * axes + [2])
    skips = []
    for pool in "MaxPooling#", "AveragePooling#":
        skips.append(layer("Conv#")(16, 3, activation="relu")(layer("ZeroPadding#")(1)(x)))
        x = layer(pool)(2)(skips[-1])
    x = layer("SpatialDropout#")(0.2)(x)
    for skip in reversed(skips):
        x = layer("Conv#")(16, 3, padding="same")(keras.layers.Concatenate()([enlarger()(x), skip]))
    model = keras.Model(start, layer("Cropping#")(1)(x))
    model.save(path := tmp_path / random.choice(["model.keras", "model.h5"]))

    with serve(path) as server:
        x = np.random.default_rng(seed).normal(size=[1, *[8, 12, 4][:axes], 2]).astype("float32")
        assert_same_map(server, x[0], np.asarray(model(x)))

        refusal = server.post("/predict", {"input": np.zeros([*[6, 9, 4][:axes], 2]).tolist()})
        assert refusal.status == 400
        assert f"it can take {list(x.shape[1:])}" in refusal.json()["error"]["message"]
