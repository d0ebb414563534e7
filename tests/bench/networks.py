"""The benchmark's networks in PyTorch. Each builder returns a network and some inputs for it."""

import onnx
import torch
import torchvision
from sklearn import datasets
from torch import nn
from torch.nn import functional


class Split(nn.Module):
    """A network in two parts: `shared` precedes the first dropout, and gives the arguments of `sampled`."""

    def forward(self, x):
        return self.sampled(*self.shared(x))


class Chain(Split):
    def __init__(self, *layers):
        super().__init__()
        first = next(i for i, layer in enumerate(layers) if isinstance(layer, nn.Dropout))
        self.before, self.sampled = nn.Sequential(*layers[:first]), nn.Sequential(*layers[first:])

    def shared(self, x):
        return [self.before(x)]


class UNet(Split):
    """Three levels of 16, 32 and 64 channels, with dropout at the bottom, and four classes."""

    def __init__(self, axes, channels):
        super().__init__()
        convolution, norm, pool, transposed = (
            getattr(nn, f"{name}{axes}d") for name in ("Conv", "BatchNorm", "MaxPool", "ConvTranspose")
        )

        def block(given, made):
            return nn.Sequential(
                *(convolution(given, made, 3, padding=1), norm(made), nn.ReLU()),
                *(convolution(made, made, 3, padding=1), norm(made), nn.ReLU()),
            )

        self.encoder = nn.ModuleList([block(channels, 16), block(16, 32), block(32, 64)])
        self.pool, self.dropout = pool(2), nn.Dropout(0.3)
        self.up = nn.ModuleList([transposed(64, 32, 2, 2), transposed(32, 16, 2, 2)])
        self.decoder = nn.ModuleList([block(64, 32), block(32, 16)])
        self.head = convolution(16, 4, 1)

    def shared(self, x):
        top = self.encoder[0](x)
        middle = self.encoder[1](self.pool(top))
        return self.encoder[2](self.pool(middle)), middle, top

    def sampled(self, bottom, *skips):
        x = self.dropout(bottom)
        for up, block, skip in zip(self.up, self.decoder, skips, strict=True):
            x = block(torch.cat([skip, up(x)], 1))
        return self.head(x)


class Lstm(nn.Module):
    def __init__(self, features, units, last_step_only):
        super().__init__()
        self.lstm, self.last_step_only = nn.LSTM(features, units, batch_first=True), last_step_only

    def forward(self, x):
        steps = self.lstm(x)[0]
        return steps[:, -1] if self.last_step_only else steps


class Scale(nn.Module):
    def __init__(self, factor):
        super().__init__()
        self.factor = factor

    def forward(self, x):
        return x * self.factor


def trained(network, inputs, targets, loss):
    """Trains briefly on all but 100 rows, and returns the network with those."""
    order = torch.randperm(len(inputs))
    held_out, rows = order[:100], order[100:]
    optimizer = torch.optim.Adam(network.parameters(), 2e-3)
    with torch.enable_grad():
        for batch in rows[torch.randint(len(rows), (300, 32))]:
            optimizer.zero_grad()
            loss(network(inputs[batch]), targets[batch]).backward()
            optimizer.step()
    return network, inputs[held_out]


def untrained(network, *shape):
    """Gives batch norm the statistics of noise, so that the activations keep a realistic size."""
    inputs = torch.randn(4, *shape)
    for module in network.modules():
        if isinstance(module, nn.BatchNorm2d | nn.BatchNorm3d):
            module.momentum = 1
            module.weight.uniform_(0.5, 1)
            module.bias.normal_(0, 0.1)
    network.train()(inputs)
    return network, inputs


def tabular():
    rows, labels = map(torch.tensor, datasets.load_breast_cancer(return_X_y=True))
    network = Chain(
        *(nn.Linear(30, 128), nn.ReLU(), nn.Dropout(0.2)),
        *(nn.Linear(128, 64), nn.ReLU(), nn.Dropout(0.2), nn.Linear(64, 2)),
    )
    return trained(network, ((rows - rows.mean(0)) / rows.std(0)).float(), labels, functional.cross_entropy)


def lstm():
    """Forecasts the next step of the first of four noisy waves."""
    angles = torch.arange(49)[:, None] * torch.rand(2000, 1, 4) + 7 * torch.rand(2000, 1, 4)
    waves = angles.sin() + 0.1 * torch.randn_like(angles)
    network = Chain(
        Lstm(4, 64, False), nn.Dropout(0.2), Lstm(64, 64, True), nn.Dropout(0.2), nn.Linear(64, 1)
    )
    return trained(network, waves[:, :-1], waves[:, -1, :1], functional.mse_loss)


def small_cnn():
    digits = datasets.load_digits()
    images = functional.interpolate(torch.tensor(digits.images).float()[:, None] / 16, 28, mode="bilinear")
    network = Chain(
        *(nn.Conv2d(1, 32, 3), nn.ReLU(), nn.MaxPool2d(2), nn.Conv2d(32, 64, 3), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Dropout(0.25), nn.Flatten(), nn.Linear(1600, 128), nn.ReLU()),
        *(nn.Dropout(0.5), nn.Linear(128, 10)),
    )
    return trained(network, images, torch.tensor(digits.target), functional.cross_entropy)


def image_classifier(name):
    """One of torchvision's, with dropout of 0.2 before its last layer."""
    body = torchvision.models.get_model(name)
    head_name = "fc" if hasattr(body, "fc") else "classifier"
    *_, last = getattr(body, head_name).modules()
    setattr(body, head_name, nn.Identity())
    return untrained(Chain(body, nn.Dropout(0.2), nn.Linear(last.in_features, 1000)), 3, 224, 224)


def unet(*shape):
    return untrained(UNet(len(shape) - 1, shape[0]), *shape)


def dense_from_onnx(path):
    """The plain ReLU network of an ONNX file, without its softmax."""
    graph = onnx.load(path).graph
    known = {tensor.name: torch.tensor(onnx.numpy_helper.to_array(tensor)) for tensor in graph.initializer}
    layers = []
    for node in graph.node:
        given = [known[name] for name in node.input if name in known]
        match node.op_type:
            case "Gemm":
                is_transposed = any(each.name == "transB" and each.i for each in node.attribute)
                weight = given[0] if is_transposed else given[0].T.contiguous()
                layers.append(nn.Linear(weight.shape[1], weight.shape[0]))
                layers[-1].load_state_dict({"weight": weight, "bias": given[1]})
            case "Dropout":
                layers.append(nn.Dropout(float(given[0])))
            case "Mul":
                layers.append(Scale(given[0]))
            case "Softmax":
                pass
            case other:
                layers.append({"Flatten": nn.Flatten, "Relu": nn.ReLU}[other]())
    return Chain(*layers)
