"""The wheel of `make wheel`, installed outside the checkout."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
import zipfile
from pathlib import Path

import pytest
from installed import KERAS_FILES, check_loads_keras, check_reads_the_example, serving
from support import ROOT
from support.tools import output
from support.wheel import install_wheel, wheel

# Keras files need HDF5 and training needs OpenBLAS, which the program loads only then.
USE = """
import json, subprocess, sys, mcdrop, numpy as np
assert mcdrop.load().predict(json.load(open("digit.json"))["input"])["class"].tolist() == [2]
for file in "classifier.keras", "classifier.h5":
    model = mcdrop.load(file)
    assert model.predict(np.ones([3, *model.info["input_shape"]]))["mutual_information"].min() > 0
np.save("x.npy", np.random.default_rng(0).normal(size=(200, 4)))
np.save("y.npy", np.load("x.npy").argmax(1))
train = "-m mcdrop train --data x.npy --labels y.npy --hidden 32 --seed 1 --out trained.onnx"
subprocess.run([sys.executable, *train.split()], check=True)
assert mcdrop.load("trained.onnx").predict(3 * np.eye(4))["class"].tolist() == [0, 1, 2, 3]
print("used")
"""


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """A folder with a fresh virtual environment, and the files of USE."""
    home = tmp_path_factory.mktemp("home")
    install_wheel(home / "venv")
    for file in *KERAS_FILES, ROOT / "examples" / "digit.json":
        shutil.copy(file, home)
    return home


def test_it_brings_only_numpy_and_has_its_licences(home):
    installed = {each.name.partition("-")[0] for each in home.glob("venv/lib/*/site-packages/*.dist-info")}
    assert installed == {"mcdrop", "numpy"}
    assert re.fullmatch(r"mcdrop-[\d.]+-py3-none-manylinux_2_\d+_\w+\.whl", wheel().name)
    with zipfile.ZipFile(wheel()) as archive:
        names = archive.namelist()
        sources = archive.read(next(name for name in names if name.endswith("/SOURCES"))).decode()
    assert "mcdrop/py.typed" in names and not any("libc.so" in name for name in names)
    packages = re.findall(r"^(\S+): \S+=", sources, re.MULTILINE)
    assert any("hdf5" in each for each in packages) and any("openblas" in each for each in packages)
    for notice in "LICENSE", "LGPL-2.1", *(f"{package}/copyright" for package in packages):
        assert any(name.endswith(notice) for name in names), notice


def test_the_command(home):
    command = home / "venv/bin/mcdrop"
    version = output(home / "venv/bin/python", "-c", "import mcdrop; print('mcdrop', mcdrop.__version__)")
    assert output(command, "--version") == version
    check_loads_keras(lambda *arguments: output(command, *arguments), home)
    with serving(lambda port: [command, "serve", "--port", port]) as (_, port):
        check_reads_the_example(port)


def test_the_package(home):
    assert output(home / "venv/bin/python", "-c", USE, cwd=home).endswith("used\n")


def copy_into(root, path):
    target = root / Path(path).relative_to("/")
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(path, target)


def libraries_of(*files):
    listed = subprocess.run(["ldd", *files], capture_output=True, text=True).stdout
    return set(re.findall(r"^\s.*?(/\S+) \(0x", listed, re.MULTILINE))


@pytest.mark.skipif(os.geteuid() != 0, reason="chroot needs root")
def test_in_a_root_that_has_only_python(home, tmp_path):
    """No /proc, /etc or shell, and of libraries, only those that Python and NumPy link to."""
    root, python = tmp_path / "root", Path(sys._base_executable).resolve()
    standard = Path(sysconfig.get_path("stdlib"))
    skipped = shutil.ignore_patterns("site-packages", "test", "config-*", "*.opt-?.pyc", "idlelib")
    shutil.copytree(standard, root / standard.relative_to("/"), ignore=skipped, ignore_dangling_symlinks=True)
    shutil.copytree(home, root / "home", symlinks=True)
    packages = next(home.glob("venv/lib/*/site-packages"))
    extensions = [*standard.glob("lib-dynload/*.so"), *packages.glob("numpy/**/*.so")]
    for path in python, *libraries_of(python, *extensions):
        if not str(path).startswith(str(home)):
            copy_into(root, path)
    for library in libraries_of(packages / "mcdrop/bundle/bin/mcdrop"):
        if re.search(r"/lib(c|m|resolv)\.so", library):  # glibc's, which every system has
            copy_into(root, library)
    assert not list(root.glob("lib/**/libjansson*"))
    (root / "tmp").mkdir(exist_ok=True)
    (root / "dev").mkdir()
    (root / "dev" / "null").touch()

    variables = {"PYTHONPATH": str("/home" / packages.relative_to(home))}
    command = [shutil.which("chroot", path="/usr/sbin:/usr/bin"), root, python, "-c"]
    script = f"import os; os.chdir('/home')\n{USE}"
    done = subprocess.run([*command, script], env=variables, capture_output=True, text=True)
    assert done.stdout.endswith("used\n"), done.stderr
