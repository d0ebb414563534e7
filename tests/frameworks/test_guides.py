"""The guides that need a framework, and the examples that they begin with."""

import json

import numpy as np
import pytest
from PIL import Image
from support import ROOT, guides


@pytest.fixture(scope="module")
def venv(tmp_path_factory):
    return guides.new_environment(tmp_path_factory.mktemp("venv"))


def columns(printed_frame):
    return np.loadtxt(printed_frame.splitlines()[1:], ndmin=2)[:, 1:].T


@pytest.mark.parametrize("name", ["table", "forecast", "images"])
def test_an_example_is_short_and_is_its_guides(name):
    example = (ROOT / "examples" / f"{name}.py").read_text()
    assert len(example.splitlines()) < 20
    assert example.partition("\n\n")[2] in (ROOT / "docs" / "guides" / f"{name}.md").read_text()


def test_a_table(venv, tmp_path):
    frame, reply, *_ = guides.follow("table", venv, tmp_path)
    mean, std = columns(frame)
    assert np.abs(mean - [151, 75, 141, 206, 135]).mean() < 60 and ((std > 2) & (std < 50)).all()
    assert json.loads(reply)["mean"][0] == pytest.approx(mean[0], abs=std[0])


def test_a_forecast(venv, tmp_path):
    frame, *_, reply = guides.follow("forecast", venv, tmp_path)
    (mean,), (std,) = columns(frame)
    assert mean == pytest.approx(500 + 100 * np.sin(1000 * 2 * np.pi / 24), abs=25) and 0.5 < std < 30
    ((low, high),) = json.loads(reply)["interval"]
    assert 450 < low < 500 < high < 550


def test_images(venv, tmp_path):
    frame, reply, *_ = guides.follow("images", venv, tmp_path)
    classes, mutual_information = columns(frame)
    assert (classes == range(5)).sum() >= 4 and mutual_information.max() > 0
    assert json.loads(reply)["class"] == 3


def test_segmentation(venv, tmp_path):
    guides.follow("segmentation", venv, tmp_path)
    entropy, mask = (
        np.asarray(Image.open(tmp_path / name).convert("L")) for name in ("entropy.png", "masks/0.png")
    )
    edge = mask != np.roll(mask, 1, 0)
    assert entropy[edge].mean() > 2 * entropy[~edge].mean()


def test_text(venv, tmp_path):
    hub = pytest.importorskip("huggingface_hub")
    try:
        hub.hf_hub_download("distilbert/distilbert-base-uncased-finetuned-sst-2-english", "config.json")
    except OSError:
        pytest.skip("the published model can't be downloaded")
    _, reply, *_ = guides.follow("text", venv, tmp_path)
    answer = json.loads(reply)
    assert answer["deterministic"]["probabilities"][1] == pytest.approx(0.98, abs=0.005)
    assert answer["mutual_information"] > 0.01
