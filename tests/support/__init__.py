"""What the tests of the real binary share. The fixtures built on it are in tests/conftest.py."""

import os
import subprocess
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("MCDROP", ROOT / "build" / "mcdrop")).resolve()
os.environ["MCDROP"] = str(BINARY)  # for the Python package, which in a checkout has no program of its own
SHARED = ROOT.parent / "shared"
FIXTURES = ROOT / "tests" / "fixtures"

# How long to wait for what should happen at once. It is generous, for sanitizers on a busy machine.
PATIENCE_S = 120


def environment(extra=None):
    """The caller's environment without its own settings for mcdrop."""
    return {k: v for k, v in os.environ.items() if not k.startswith("MCD_")} | (extra or {})


def run(*arguments, status=0, env=None, **options):
    """Runs the binary, checks its exit status (unless None), and returns the CompletedProcess, with text."""
    options = {"text": True, "errors": "replace", "timeout": PATIENCE_S} | options
    if not options["text"]:
        del options["errors"]
    done = subprocess.run(
        [BINARY, *map(str, arguments)], capture_output=True, env=environment(env), **options
    )
    assert "Sanitizer" not in str(done.stderr) and "runtime error:" not in str(done.stderr), done.stderr
    assert status is None or done.returncode == status, f"exit status {done.returncode}: {done.stderr}"
    return done


def wait_until(condition, what="the condition", patience_s=PATIENCE_S):
    """Polls until `condition()` is true, and returns its value."""
    deadline = time.monotonic() + patience_s
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.01)
    return value
