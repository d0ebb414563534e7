"""mcdrop.save with PyTorch and torchvision. It compares with PyTorch itself, so saving is most of a test."""

import copy

import mcdrop
import numpy as np
import pytest
import torch
from PIL import Image
from pytorch_models import Apply
from sklearn import preprocessing
from support import random_pipelines
from torch import nn
from torchvision import models, transforms
from torchvision.transforms import v2

torch.set_num_threads(1)
pytestmark = pytest.mark.filterwarnings("ignore")


def head(inputs, outputs=3):
    return nn.Sequential(
        nn.Flatten(), nn.Linear(inputs, 16), nn.ReLU(), nn.Dropout(0.3), nn.Linear(16, outputs)
    )


def plain_values(folder, rows):
    with mcdrop.load(folder) as model:
        return model.predict(rows)["deterministic_values"]


def test_the_model_and_the_generator_are_left_as_they_were(tmp_path):
    model = nn.Sequential(
        nn.Linear(4, 8), nn.BatchNorm1d(8), nn.RReLU(), nn.Dropout(0.3), nn.Linear(8, 2)
    ).double()
    examples = torch.randn(5, 4, dtype=torch.float64)
    model.last = model(examples)  # as a model that keeps its attention weights has
    model[3].eval()
    before, generator = copy.deepcopy(model.state_dict()), torch.get_rng_state()
    mcdrop.save(model, tmp_path / "m", examples, task="classification", classes=["no", "yes"])
    torch.testing.assert_close(model.state_dict(), before, rtol=0, atol=0)
    assert [layer.training for layer in model] == [True, True, True, False, True]
    assert torch.equal(torch.get_rng_state(), generator)
    answers = mcdrop.load(tmp_path / "m").predict(examples)
    wanted = model.eval()(examples).softmax(1).detach()
    np.testing.assert_allclose(answers["deterministic_probabilities"], wanted, atol=1e-5)


def test_dropout_that_is_always_on_and_a_dynamic_axis(tmp_path):
    model = nn.Sequential(nn.Conv1d(2, 4, 3), Apply(lambda x: nn.functional.dropout(x, 0.3).mean(2)))
    mcdrop.save(model, tmp_path / "m", torch.randn(2, 2, 8), task="regression", dynamic_axes=[2])
    assert plain_values(tmp_path / "m", torch.randn(3, 2, 30)).shape == (3, 4)


def test_examples_of_different_lengths_through_a_recurrent_layer(tmp_path):
    lstm = nn.LSTM(2, 4, batch_first=True)
    model = nn.Sequential(Apply(lambda x, lstm: lstm(x)[0][:, -1], lstm), nn.Dropout())
    mcdrop.save(model, tmp_path / "m", [torch.randn(5, 2), torch.randn(9, 2)], task="regression")
    longer = torch.randn(1, 20, 2)
    np.testing.assert_allclose(plain_values(tmp_path / "m", longer), model.eval()(longer).detach(), atol=1e-5)


class Shop(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.embedding, self.body = nn.Embedding(9, 4), head(width + 4)

    def forward(self, customer, basket, unused=None):
        result = self.body(torch.cat([customer, self.embedding(basket).mean(1)], 1))
        return {"spend": result[:, :1], "churn": result[:, 1:]}


def test_several_inputs_and_outputs(tmp_path):
    random = np.random.default_rng(0)
    table = random_pipelines.table(random, 100)
    columns = random_pipelines.transformer(random).fit(table, np.arange(100) % 3)
    table["basket"] = list(random.integers(0, 9, (100, 5)))
    model, spend = Shop(columns.transform(table).shape[1]), preprocessing.StandardScaler().fit([[100], [300]])
    mcdrop.save(
        model,
        tmp_path / "m",
        table[:9],
        preprocess={"customer": columns},
        target={"spend": spend},
        task={"spend": "regression", "churn": "classification"},
        classes={"churn": ["stays", "leaves"]},
    )
    answers = mcdrop.load(tmp_path / "m").predict(table)
    wanted = model.eval()(
        torch.tensor(columns.transform(table)).float(), torch.tensor(np.stack(table["basket"]))
    )
    np.testing.assert_allclose(
        answers["spend.deterministic_values"], 200 + 100 * wanted["spend"].detach(), 1e-4
    )
    assert set(answers.outputs["churn"]["label"]) <= {"stays", "leaves"}


def test_a_tuple_of_batches(tmp_path):
    examples = torch.randn(3, 2), torch.randint(0, 9, (3, 5))
    mcdrop.save(Shop(2), tmp_path / "m", examples, task="regression")
    answers = mcdrop.load(tmp_path / "m").predict({"basket": examples[1], "customer": examples[0]})
    assert answers["churn.mean"].shape == (3, 2)


def photographs(folder):
    """Smooth, of different sizes, as a Pillow image, a PNG file and a JPEG file's name."""
    random = np.random.default_rng(0)
    images = [
        Image.fromarray(random.integers(0, 256, (9, 9, 3), np.uint8)).resize(size, Image.BICUBIC)
        for size in [(50, 37), (41, 64), (90, 90)]
    ]
    images[1].save(folder / "a.png")
    images[2].save(folder / "b.jpg")
    return [images[0], folder / "a.png", str(folder / "b.jpg")]


NORMALIZE = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
TRANSFORMS = {
    "classic": [
        transforms.Resize(20),
        transforms.CenterCrop(16),
        transforms.ToTensor(),
        transforms.Normalize(*NORMALIZE),
    ],
    "bicubic": [transforms.Resize((16, 16), transforms.InterpolationMode.BICUBIC), transforms.ToTensor()],
    "nearest": [transforms.Resize((16, 16), transforms.InterpolationMode.NEAREST), transforms.ToTensor()],
    "grey first": [
        transforms.Grayscale(),
        transforms.Resize((16, 16)),
        transforms.ToTensor(),
        transforms.Normalize(0.5, 0.5),
    ],
    "grey last": [transforms.Resize((16, 16)), transforms.Grayscale(), transforms.ToTensor()],
    "of a tensor": [transforms.ToTensor(), transforms.Resize((16, 16), antialias=False)],
    "v2": [
        v2.ToImage(),
        v2.Resize(17),
        v2.CenterCrop(16),
        v2.ToDtype(torch.float32, scale=True),
        v2.Normalize(*NORMALIZE),
    ],
    "unscaled": [v2.CenterCrop(16), v2.PILToTensor(), v2.ToDtype(torch.float32)],
}


@pytest.mark.parametrize("name", TRANSFORMS)
def test_transforms(tmp_path, name):
    transform, examples = transforms.Compose(TRANSFORMS[name]), photographs(tmp_path)
    tensor = transform(examples[0])
    model = head(tensor.numel())
    mcdrop.save(model, tmp_path / "m", examples, preprocess=transform, task="regression")
    wanted = model.eval()(tensor[None]).detach()
    for form in examples[0], np.asarray(examples[0]):
        np.testing.assert_allclose(
            plain_values(tmp_path / "m", [form]), wanted, atol=0.02 * wanted.abs().max()
        )


def test_a_torchvision_model_with_the_transforms_of_its_weights(tmp_path):
    model = models.mobilenet_v3_small(num_classes=4)
    transform = models.MobileNet_V3_Small_Weights.DEFAULT.transforms(crop_size=32, resize_size=36)
    for _ in range(30):
        model(torch.randn(8, 3, 32, 32))  # gives the batch norms statistics that keep the signal alive
    mcdrop.save(model, tmp_path / "m", photographs(tmp_path), preprocess=transform, task="classification")
    assert mcdrop.load(tmp_path / "m").predict(tmp_path / "b.jpg")["mutual_information"] > 0


def test_a_map(tmp_path):
    model = nn.Sequential(nn.Conv2d(3, 6, 3, padding=1), nn.Dropout2d(0.3), nn.Conv2d(6, 4, 1))
    transform, examples = transforms.Compose(TRANSFORMS["classic"]), photographs(tmp_path)
    mcdrop.save(model, tmp_path / "m", examples, preprocess=transform, task="classification")
    wanted = model.eval()(transform(examples[0])[None]).softmax(1).permute(0, 2, 3, 1).detach()
    got = mcdrop.load(tmp_path / "m").predict(examples)["deterministic_probabilities"]
    np.testing.assert_allclose(got[:1], wanted, atol=1e-4)


@pytest.mark.parametrize(
    ("steps", "words"),
    [
        ([transforms.RandomHorizontalFlip(), transforms.ToTensor()], "RandomHorizontalFlip.*evaluation"),
        ([transforms.ToTensor(), transforms.Lambda(torch.sqrt)], "Lambda"),
        ([transforms.CenterCrop(30), transforms.Resize(16), transforms.ToTensor()], "resizes once"),
        ([transforms.Resize(16)], "ToTensor"),
    ],
)
def test_transforms_that_are_refused(tmp_path, steps, words):
    with pytest.raises(mcdrop.SaveError, match=words):
        mcdrop.save(head(768), tmp_path / "m", photographs(tmp_path), preprocess=transforms.Compose(steps))


def test_a_model_without_dropout_is_refused(tmp_path):
    with pytest.raises(mcdrop.SaveError, match="dropout"):
        mcdrop.save(nn.Linear(3, 2), tmp_path / "m", torch.ones(1, 3), task="regression")
    assert not list(tmp_path.iterdir())
