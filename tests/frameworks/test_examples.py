"""The examples of docs/python.md, from the wheel, in a fresh environment outside the checkout."""

import shutil
import sysconfig

import numpy as np
import pytest
from support import ROOT
from support.tools import output
from support.wheel import install_wheel


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    """The frameworks are gigabytes, so it borrows those of this environment."""
    venv = install_wheel(tmp_path_factory.mktemp("venv"), "--no-deps")
    (next(venv.glob("lib/*/site-packages")) / "frameworks.pth").write_text(sysconfig.get_path("purelib"))
    return venv / "bin" / "python"


def printed_table(python, name, folder):
    example = ROOT / "examples" / name
    assert len(example.read_text().splitlines()) < 20
    assert example.read_text().partition("\n\n")[2] in (ROOT / "docs" / "python.md").read_text()
    shutil.copy(example, folder)
    printed = output(python, name, cwd=folder, env={"MCDROP": "unused", "PYTHONPATH": ""}, timeout=600)
    return np.loadtxt(printed.splitlines()[1:], ndmin=2)[:, 1:].T


def test_the_table(python, tmp_path):
    mean, std = printed_table(python, "table.py", tmp_path)
    assert np.abs(mean - [151, 75, 141, 206, 135]).mean() < 60 and ((std > 2) & (std < 50)).all()


def test_the_forecast(python, tmp_path):
    (mean,), (std,) = printed_table(python, "forecast.py", tmp_path)
    assert mean == pytest.approx(500 + 100 * np.sin(1000 * 2 * np.pi / 24), abs=25) and 0.5 < std < 30


def test_the_images(python, tmp_path):
    classes, mutual_information = printed_table(python, "images.py", tmp_path)
    assert (classes == range(5)).sum() >= 4 and mutual_information.max() > 0
