"""Which dropout sites are sampled, and at what rate: --dropout and --sites."""

import json

import numpy as np
import pytest
from support import run
from support.datasets import predict, write_npy
from support.onnx_models import build, save

# Two branches, the first with two sites. `build` adds a last site after their sum.
BODY = """[a_1] p = Dropout(x) [a_2] q = Dropout(p) [b_1] r = Dropout(x) [sum] y = Add(q, r)"""


@pytest.fixture
def model(tmp_path):
    built = build("float[N,2] x", BODY)
    built.graph.node[-1].name = "last"
    return "--model", save(built, tmp_path), "--task", "regression"


def dropouts(entries):
    return [part for entry in entries.split() for part in ("--dropout", entry)]


def rates(*flags):
    sites = json.loads(run("inspect", "--json", *flags).stdout)["dropout_sites"]
    return {site["name"]: pytest.approx(site["rate"]) for site in sites}


@pytest.mark.parametrize(
    "entries, expected",
    [
        ("a_2=0.1", {"a_1": 0.5, "a_2": 0.1, "b_1": 0.5, "last": 0.5}),
        ("a_*=0", {"b_1": 0.5, "last": 0.5}),
        ("b_1=0.3 *=0 *_1=0.2", {"a_1": 0.2, "b_1": 0.3}),
        ("*=0 sum=0.25", {"sum": 0.25}),
    ],
)
def test_a_name_or_pattern_sets_rates_and_the_most_exact_wins(model, entries, expected):
    assert rates(*model, *dropouts(entries)) == expected


def test_the_last_sites_are_those_that_no_other_follows(model):
    assert rates(*model, "--sites", "last") == {"last": 0.5}
    assert rates(*model, "--sites", "last", "--dropout", "last=0") == {"a_2": 0.5, "b_1": 0.5}


def test_the_spread_is_that_of_the_rate_given(model, tmp_path):
    rows = write_npy(tmp_path / "x.npy", np.float32([[1, 3]]))
    (answer,) = predict(rows, *model, *dropouts("*=0 b_1=0.2"))
    assert answer["mean"] == pytest.approx([2, 6])
    assert answer["std"] == pytest.approx([0.5, 1.5])  # sqrt(0.2 / 0.8) of each value


@pytest.mark.parametrize(
    "entries, cause",
    [
        ("c_*=0.1", "names no node or dropout site"),
        ("sum=0", "turns nothing off"),
        ("*=0", "zero uncertainty"),
        ("a_*=0.1 *_1=0.2", "both match the site 'a_1'"),
        ("a_1=0.1 a_1=0.2", "only one of"),
        ("a_1=1", "below 1"),
    ],
)
def test_what_would_not_be_used_is_refused(model, entries, cause):
    assert cause in run("predict", "-", *model, *dropouts(entries), input="1,2\n", status=1).stderr
