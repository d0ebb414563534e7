"""The models of ../shared get the answers of the framework that wrote them."""

import json
import subprocess
import sys

import pytest
import support
from support.hugging_face import download
from support.wire import is_sanitized

# The beginnings of the paths of the references to check, such as "pipelines/map_".
REFERENCES = [
    "zoo/",
    "wild/",
    "faults/",
    "pipelines/",
]


def files_of(prefix):
    """A prefix that matches nothing stands for itself, so that it fails, or skips without ../shared."""
    return [
        f"{reference.parent.name}/{file}"
        for reference in sorted(support.SHARED.glob(f"{prefix}*.json"))
        for file in json.loads(reference.read_text())["files"]
    ] or [f"{prefix}absent"]


@pytest.mark.parametrize("file", [file for prefix in REFERENCES for file in files_of(prefix)])
def test_answers_match_the_framework(shared, file):
    folder, name = file.split("/", 1)
    if folder == "wild" and is_sanitized():
        pytest.skip("these take minutes under a sanitizer")
    if "/" in name:  # on the hub
        download(name)
    command = [sys.executable, shared / "check.py", support.BINARY, shared / folder, name]
    environment = support.environment({"MCD_REQUEST_TIMEOUT": str(support.PATIENCE_S)})
    done = subprocess.run(command, capture_output=True, text=True, env=environment)
    assert done.returncode == 0, done.stdout + done.stderr
