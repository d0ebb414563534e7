"""PyTorch models with random layer options, and the ways to export them.

Each family takes a random.Random and whether the older exporter must be able to write the model, which rules
out all dropout but the plain kind. It returns the model and the shape of one input; None is a dynamic axis.
"""

import copy
import warnings

import mcdrop
import torch
from mcdrop.export.check import Comparison
from mcdrop.export.torch_network import TorchNetwork, turn_dropout_on
from pytorch_unets import segmentation
from torch import nn
from torch.nn import functional


class Apply(nn.Module):
    """Apply(lambda x, layer: x + layer(x), nn.Linear(3, 3))"""

    def __init__(self, function, *layers):
        super().__init__()
        self.function, self.layers = function, nn.ModuleList(layers)

    def forward(self, x):
        return self.function(x, *self.layers)


class FunctionalDropout(nn.Module):
    def __init__(self, rate):
        super().__init__()
        self.rate = rate

    def forward(self, x):
        return functional.dropout(x, self.rate, training=self.training)


def activation(random):
    names = """ReLU ReLU6 LeakyReLU PReLU ELU SELU CELU GELU SiLU Mish Tanh Sigmoid Softplus Softsign
        Hardtanh Hardsigmoid Hardswish LogSigmoid Tanhshrink Softshrink"""
    return getattr(nn, random.choice(names.split()))()


def dropout(random, legacy, *others):
    kinds = [nn.Dropout, FunctionalDropout] + ([] if legacy else [nn.AlphaDropout, *others, *others])
    return random.choice(kinds)(random.choice([0.1, 0.25, 0.5]))


def dense(random, legacy):
    sizes = [random.randint(3, 12) for _ in range(4)]
    layers = []
    for inputs, outputs in zip(sizes, sizes[1:], strict=False):
        norm = random.choice([nn.BatchNorm1d, nn.LayerNorm, nn.Identity] + [nn.RMSNorm] * (not legacy))
        layers += [
            nn.Linear(inputs, outputs, random.random() < 0.8),
            norm(outputs),
            activation(random),
            dropout(random, legacy),
        ]
    head = random.choice(
        [
            lambda y: y.softmax(-1),
            lambda y: y.log_softmax(1),
            lambda y: y[:, :1].squeeze(1),
            lambda y: y.sum(1),
            lambda y: functional.normalize(y + 1),
            lambda y: torch.cat([y[:, :1], y[:, 1:].exp()], 1),
            lambda y: torch.stack(y[:, :2].unbind(1), 1).clamp(-1, 2),
            lambda y: functional.glu(y[:, :2]),
        ]
    )
    return nn.Sequential(*layers, Apply(head)), (sizes[0],)


def convolution(random, axes, channels, filters):
    options = {
        "dilation": random.choice([1, 1, 2]),
        "groups": random.choice([1, 2, channels]),
        "bias": random.random() < 0.7,
    }
    if random.random() < 0.4:
        options |= {"padding": "same"}
    else:
        mode = random.choice(["zeros", "zeros", "reflect", "replicate", "circular"])
        options |= {"stride": random.randint(1, 2), "padding": random.randint(1, 2), "padding_mode": mode}
    window = [random.randint(1, 3) for _ in range(axes)]
    return getattr(nn, f"Conv{axes}d")(channels, filters, window, **options)


def image(random, legacy):
    axes = random.randint(1, 2)

    def layer(name):
        return getattr(nn, f"{name}{axes}d")

    norm = random.choice([layer("BatchNorm")(4), layer("InstanceNorm")(4, affine=True), nn.GroupNorm(2, 4)])
    window = {
        "kernel_size": 3,
        "stride": 2,
        "padding": random.randint(0, 1),
        "ceil_mode": random.random() < 0.5,
    }
    pool = random.choice(
        [layer("MaxPool")(**window), layer("AvgPool")(**window, count_include_pad=random.random() < 0.5)]
    )
    grow = random.choice(
        [
            nn.Identity(),
            nn.Upsample(scale_factor=2),
            layer("ConvTranspose")(4, 4, 3, 2),
            layer("ZeroPad")(1),
            nn.Upsample(scale_factor=2, mode=["linear", "bilinear"][axes - 1]),
        ]
    )
    side = 1 if legacy else random.randint(1, 3)
    last_pool = layer(
        "AdaptiveAvgPool" if side > 1 else random.choice(["AdaptiveAvgPool", "AdaptiveMaxPool"])
    )(side)
    flatten = random.choice(
        [
            nn.Flatten(),
            Apply(lambda x: x.reshape(x.size(0), -1)),
            Apply(lambda x: x.reshape(-1, 4 * side**axes)),
        ]
    )
    branch = nn.Sequential(layer("Conv")(4, 4, 3, padding=1), layer("BatchNorm")(4), activation(random))
    return nn.Sequential(
        convolution(random, axes, 2, 4),
        norm,
        activation(random),
        pool,
        dropout(random, legacy, layer("Dropout"), nn.FeatureAlphaDropout),
        Apply(lambda x, branch: x + branch(x), branch),
        grow,
        convolution(random, axes, 4, 4),
        last_pool,
        flatten,
        dropout(random, legacy),
        nn.Linear(4 * side**axes, 3),
    ), (2, *(random.randint(16, 20) for _ in range(axes)))


def recurrent(random, legacy):
    kind, depth, directions = (
        random.choice([nn.LSTM, nn.GRU, nn.RNN]),
        random.randint(1, 2),
        random.randint(1, 2),
    )
    batch_first = random.random() < 0.5
    cells = kind(
        4,
        5,
        depth,
        bias=random.random() < 0.8,
        batch_first=batch_first,
        bidirectional=directions == 2,
        dropout=0 if legacy or depth == 1 else 0.3,
    )
    summary = random.choice(["last", "mean", "state"])

    def run(x, cells):
        outputs, state = cells(x if batch_first else x.transpose(0, 1))
        outputs = outputs if batch_first else outputs.transpose(0, 1)
        if summary == "state":
            return torch.cat([(state[1] if kind is nn.LSTM else state)[-1 - i] for i in range(directions)], 1)
        return outputs[:, -1] if summary == "last" else outputs.mean(1)

    steps = None if legacy and random.random() < 0.5 else random.randint(2, 6)
    first, shape = random.choice(
        [(nn.Embedding(7, 4, padding_idx=0), (steps,)), (nn.Linear(3, 4), (steps, 3))]
    )
    return nn.Sequential(
        first,
        dropout(random, legacy),
        Apply(run, cells),
        dropout(random, legacy),
        nn.Linear(5 * directions, 3),
    ), shape


def transformer(random, legacy):
    batch_first, masking = random.random() < 0.5, random.choice([None, "causal", "padding"])
    block = nn.TransformerEncoderLayer(
        8,
        random.choice([1, 2, 4]),
        12,
        0.2,
        random.choice(["relu", "gelu"]),
        batch_first=batch_first,
        norm_first=random.random() < 0.5,
    )

    def run(ids, words, positions, block):
        steps = ids.size(1)
        x = words(ids) + positions(torch.arange(steps))
        causal = torch.ones(steps, steps).triu(1).bool() if masking == "causal" else None
        padding = ids == 0 if masking == "padding" else None
        x = block(x if batch_first else x.transpose(0, 1), causal, padding)
        return x.mean(1 if batch_first else 0)

    steps = None if not legacy and random.random() < 0.5 else 6
    return nn.Sequential(Apply(run, nn.Embedding(7, 8), nn.Embedding(16, 8), block), nn.Linear(8, 3)), (
        steps,
    )


FAMILIES = [dense, image, recurrent, transformer, segmentation]


def make(family, random, legacy):
    """The model, with weights and statistics that are not the defaults, and a maker of batches for it."""
    torch.manual_seed(random.getrandbits(32))
    model, shape = family(random, legacy)
    with torch.no_grad():
        for name, tensor in model.state_dict().items():
            if tensor.is_floating_point():
                tensor += 0.3 * (
                    torch.rand_like(tensor) if "running_var" in name else torch.randn_like(tensor)
                )
    tokens = any(isinstance(layer, nn.Embedding) for layer in model.modules())

    def batch(size, length=5):
        sizes = [size, *(axis or length + i for i, axis in enumerate(shape))]
        return torch.randint(0, 7, sizes) if tokens else torch.randn(sizes)

    return model, batch, [i + 1 for i, axis in enumerate(shape) if axis is None]


def write(model, example, path, legacy, dynamic_axes=(), **options):
    """Exports with dropout on. Axis 0 among `dynamic_axes` leaves the batch size open."""
    model = turn_dropout_on(copy.deepcopy(model))
    if legacy:
        options |= {
            "training": torch.onnx.TrainingMode.PRESERVE,
            "input_names": ["x"],
            "do_constant_folding": False,
        }
        options["dynamic_axes"] = {"x": list(dynamic_axes)}
    elif dynamic_axes:
        options["dynamic_shapes"] = (dict.fromkeys(dynamic_axes, torch.export.Dim.DYNAMIC),)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.onnx.export(model, (example,), path, dynamo=not legacy, verbose=False, **options)


def verify(model, inputs, path, samples=2000):
    """The comparison of mcdrop.save, for a file that was exported in any way."""
    rows = inputs.numpy()
    comparison = Comparison(TorchNetwork(model, (), ()), [[row[None]] for row in rows], rows, samples=samples)
    with mcdrop.load(path, task="regression", threads=1) as served:
        comparison.check(served)
