"""Commands, help and the three sources of settings."""

import json

import pytest
from support import ROOT, small_models
from support.onnx_models import build, save
from support.wire import DIGIT


def test_help_and_version(mcdrop):
    assert mcdrop("--version").stdout.startswith("mcdrop 0.")
    assert "inspect" in mcdrop("--help").stdout
    assert "--port N" in mcdrop("serve", "--help").stdout and "--port" not in mcdrop("help", "inspect").stdout


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([], "a command is needed"),
        (["server"], 'unknown command "server"'),
        (["serve", "--prot", "1"], "unknown flag --prot"),
        (["serve", "--port"], "needs a value"),
        (["serve", "--model", "--port", "1"], "needs a value"),
        (["serve", "--port=65536"], "from 0 to 65535"),
        (["serve", "--threads", "2x"], "whole number"),
        (["serve", "--drain-delay", "nan"], "at least 0"),
        (["serve", "--watch=maybe"], "true or false"),
        (["serve", "--samples", "20000"], "--max-samples"),
        (["inspect", "--task", "ranking"], "classification, multilabel or regression"),
        (["serve", "--model", "a", "--model", "b"], "--ensemble"),
        (["inspect", "a", "--model", "b"], "--model is given twice"),
        (["predict", "a", "--out", "b", "--out=c"], "--out is given twice"),
        (["predict", "a", "--data", "b"], "give one"),
        (["predict", "a", "--out", "b.xlsx"], "no other format"),
        (["inspect", "--port", "1"], "does not take --port"),
    ],
)
def test_wrong_usage(mcdrop, arguments, words):
    done = mcdrop(*arguments, status=2)
    assert words in done.stderr and not done.stdout


def test_a_flag_beats_a_variable_and_a_variable_the_file(serve, tmp_path):
    config = tmp_path / "config.json"
    config.write_text("\ufeff" + json.dumps({"samples": 3, "seed": 3, "name": "file", "epochs": 5}))
    variables = {"MCD_CONFIG": str(config), "MCD_SAMPLES": "2", "MCD_SEED": "2", "MCD_NAME": ""}
    answer = serve(
        "--samples", 4, "--samples", 1, env=variables | {"MCDROP_PORT": "tcp://service:80"}
    ).predict(DIGIT)
    assert (answer["samples"], answer["seed"], answer["model"]) == (1, 2, "file")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('{"prot": 1}', 'unknown key "prot"'),
        ('{"threads": 0}', "threads is"),
        ('{"threads": [1]}', "threads must be"),
        ('{"port": 1,\n "port": 2}', "line 2"),
        ('{"max-body": 1, "max_body": 2}', "twice"),
        ("[]", "object"),
    ],
)
def test_a_bad_config_file_is_named(mcdrop, tmp_path, text, words):
    (tmp_path / "config.json").write_text(text)
    message = mcdrop("serve", "--config", tmp_path / "config.json", status=2).stderr
    assert "config.json" in message and words in message


def test_a_bad_variable_is_named(mcdrop):
    assert "MCD_PORT" in mcdrop("serve", env={"MCD_PORT": "http"}, status=2).stderr
    warnings = mcdrop("inspect", env={"MCD_APIKEY": "secret", "MCD_MAX_BODY": "1M"}).stderr
    assert "MCD_APIKEY" in warnings and "secret" not in warnings and "MCD_MAX_BODY" not in warnings


def test_the_example_file(serve):
    assert (
        serve("--config", ROOT / "config/example.json").get("/model").json()["limits"]["body_bytes"]
        == 16 << 20
    )


def test_inspect(mcdrop, small, tmp_path):
    path = small_models.classifier(tmp_path)
    text = mcdrop("inspect", "--model", path).stdout
    for words in ("classification", "[2, 3]", "MatMul", "Dropout sites", "0.5", "How it runs", "été"):
        assert words in text
    described = json.loads(mcdrop("inspect", path, "--json").stdout)
    assert described["version"] == small.get("/model").json()["version"] and described["steps"]


def test_a_list_comes_from_flags_a_variable_or_the_file(mcdrop, tmp_path):
    model = build("float[N,3] x", "a = Relu(x) y = Tanh(a)")
    for node in model.graph.node:
        node.name = node.op_type
    path = save(model, tmp_path)
    (tmp_path / "config.json").write_text('{"dropout": ["Relu=0.1", "Tanh=0.2"]}')
    for flags, variables in [
        (["--dropout", "Relu=0.1", "--dropout=Tanh=0.2"], {"MCD_DROPOUT": "Relu=0.3"}),
        ([], {"MCD_DROPOUT": "Relu=0.1, Tanh=0.2"}),
        (["--config", tmp_path / "config.json"], {}),
    ]:
        described = json.loads(mcdrop("inspect", "--model", path, "--json", *flags, env=variables).stdout)
        assert [site["rate"] for site in described["dropout_sites"]] == [0.1, 0.2, 0.5]
        assert "--task" in described["refusal"]
