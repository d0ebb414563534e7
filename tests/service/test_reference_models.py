"""Every model of ../shared gets the answers of the framework that wrote it."""

import json
import subprocess
import sys

import pytest
import support

FILES = [
    f"{folder}/{file}"
    for folder in ("zoo", "wild")
    for reference in sorted((support.SHARED / folder).glob("*.json"))
    for file in json.loads(reference.read_text())["files"]
]


@pytest.mark.parametrize("file", FILES or ["absent"])
def test_answers_match_the_framework(shared, file):
    folder, name = file.split("/")
    command = [sys.executable, shared / "check.py", support.BINARY, shared / folder, name]
    done = subprocess.run(command, capture_output=True, text=True, env=support.environment())
    assert done.returncode == 0, done.stdout + done.stderr
