"""The guides that need no framework. The others are in tests/frameworks/."""

import json

import pytest
from support import guides


@pytest.fixture(scope="module")
def venv(tmp_path_factory):
    return guides.new_environment(tmp_path_factory.mktemp("venv"))


def test_choosing_thresholds(venv, tmp_path):
    *_, frame = guides.follow("thresholds", venv, tmp_path)
    assert [line.split()[2] for line in frame.splitlines()[1:]] == ["False", "False", "True", "True"]


def test_deploying(venv, tmp_path):
    printed = guides.follow("deploying", venv, tmp_path)
    assert next(json.loads(each) for each in printed if each.startswith("{"))["label"] == "large"
    assert "mcdrop_predictions_total" in "".join(printed)
