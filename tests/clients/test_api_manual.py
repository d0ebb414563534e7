"""Runs the examples of docs/api.md, and checks its tables against the server."""

import re
import sys

import pytest
from support import ROOT, manual
from support.tools import output

MANUAL = (ROOT / "docs/api.md").read_text()


def examples(language):
    found = re.findall(rf"```{language}\n(.*?)```", MANUAL, re.DOTALL)
    assert found
    return pytest.mark.parametrize("example", found, ids=range(len(found)))


@pytest.mark.parametrize("example", manual.examples("docs/api.md"), ids=lambda example: example.command)
def test_commands_answer_as_shown(digits, example):
    example.check(example.ask(digits.port))


@examples("python")
def test_programs_run(digits, example):
    expected = digits.predict((ROOT / "examples/digit.json").read_bytes())["class"]
    program = example.replace("localhost:8080", f"127.0.0.1:{digits.port}")
    assert output(sys.executable, "-c", program, cwd=ROOT).lstrip("[").startswith(str(expected))


def test_the_metrics_are_those_listed(digits):
    served = re.findall(r"# TYPE mcdrop_(\w+)", digits.get("/metrics").body.decode())
    rows = re.findall(r"^\| (`.*?) \|", MANUAL.split("## Metrics")[1], re.MULTILINE)
    assert set(re.findall(r"`(\w+)", " ".join(rows))) == set(served)
