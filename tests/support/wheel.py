"""The wheel that `make wheel` built."""

import sys

from support import BINARY
from support.tools import output


def wheel():
    found = list((BINARY.parent / "dist").glob("mcdrop-*.whl"))
    assert len(found) == 1, "run `make wheel` first"
    return found[0]


def install_wheel(venv, *flags):
    """Into a new virtual environment, which has nothing else, not even pip."""
    output(sys.executable, "-m", "venv", "--without-pip", venv)
    output(
        sys.executable,
        "-m",
        "pip",
        "--python",
        venv / "bin/python",
        "install",
        "--no-compile",
        *flags,
        wheel(),
    )
    return venv
