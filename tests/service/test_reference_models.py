"""Every model of ../shared gets the answers of the framework that wrote it."""

import json
import re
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
SANITIZED = support.BINARY.exists() and re.search(rb"__[at]san_init", support.BINARY.read_bytes())


@pytest.mark.parametrize("file", FILES or ["absent"])
def test_answers_match_the_framework(shared, file):
    folder, name = file.split("/")
    if SANITIZED and folder == "wild":
        pytest.skip("these take minutes under a sanitizer")
    command = [sys.executable, shared / "check.py", support.BINARY, shared / folder, name]
    environment = support.environment({"MCD_REQUEST_TIMEOUT": str(support.PATIENCE_S)})
    done = subprocess.run(command, capture_output=True, text=True, env=environment)
    assert done.returncode == 0, done.stdout + done.stderr
