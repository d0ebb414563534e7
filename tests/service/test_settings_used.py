"""Each command uses every setting that its help lists: giving one changes what the command does."""

import json
import re

import pytest
from support import FIXTURES, ROOT, run
from support.datasets import FLOWERS, TRAINED, write_flowers, write_tokenizer

LOADING = {"model": FLOWERS}
SAMPLING = LOADING | {"seed": 1, "samples": 4, "threads": 1}
LABELLED = {"data": "x.csv", "target": "species"}
CALIBRATION = {"calibration": TRAINED / "flowers.calibration.json"}
USUAL = {
    "inspect": LOADING,
    "predict": SAMPLING | {"data": "x.csv"},
    "evaluate": SAMPLING | LABELLED,
    "calibrate": SAMPLING | LABELLED | {"out": "out"},
    "train": LABELLED | {"out": "out", "seed": 1, "epochs": 1, "hidden": 2, "threads": 1},
}
SEQUENCES = {"model": FIXTURES / "request" / "text.onnx", "data": "steps.jsonl", "target": "label"}
TEXTS = SEQUENCES | {"data": "texts.jsonl", "tokenizer": "tokenizer.json", "max-steps": 2}

# The value to try, and the other settings that it needs. True is a switch, and None takes a setting away.
TRIALS = {
    "config": ("config.json", {}),
    "model": (FIXTURES / "request" / "small.onnx", {}),
    "task": ("regression", {}),
    "architecture": ("absent.json", {}),
    "output": ("absent", {}),
    "aleatoric": ("std", {}),
    "class-axis": (5, {}),
    "output-classes": ("absent=classes.txt", {}),
    "sites": ("last", {}),
    "features": ("twice.txt", {}),
    "tokenizer": ("absent.json", {}),
    "pixels": ("0-1", {}),
    "resize": ("nearest", {}),
    "ensemble": (FLOWERS, {}),
    "layer": ("Mine", {}),
    "dropout": ("absent=0.5", {}),
    "classes": ("twice.txt", {}),
    "encoding": ("UTF-16", {"classes": "classes.txt"}),
    "calibration": (CALIBRATION["calibration"], {}),
    "name": ("other", {}),
    "samples": (5, {}),
    "sampling": ("independent", {}),
    "seed": (2, {}),
    "tolerance": (0.5, {}),
    "coverage": (0.8, CALIBRATION),
    "coverage-by": ("class", CALIBRATION | {"coverage": 0.8}),
    "max-error": (0.2, CALIBRATION),
    "max-steps": (2, SEQUENCES),
    "masks": ("per-input", {}),
    "fields": ("class", {}),
    "top-k": (1, {}),
    "truncate": (True, TEXTS),
    "draws": (True, {}),
    "file": ("x.csv", {"data": None}),
    "data": ("other.csv", {}),
    "labels": ("other.csv", {}),
    "target": ("petal width", {}),
    "output-labels": ("absent=other.csv", {}),
    "output-target": ("absent=species", {}),
    "ignore-label": (255, {}),
    "id": ("petal width", {}),
    "ood": ("other.csv", {}),
    "separator": (";", {}),
    "decimal": (",", {}),
    "header": ("no", {}),
    "ignore": ("petal width", {}),
    "keep": ("absent", {}),
    "json": (True, {}),
    "report": ("out", {}),
    "out": ("-", {"out": "out"}),
    "top": (3, {}),
    "by": ("predictive_entropy", {"top": 30}),
    "members": (2, {}),
    "hidden": (3, {}),
    "rate": (0.1, {}),
    "input-rate": (0.1, {}),
    "scaling": ("image", {}),
    "epochs": (2, {}),
    "batch-size": (7, {}),
    "learning-rate": (0.1, {}),
    "weight-decay": (0.5, {}),
}


def accepted(command):
    return re.findall(r"^ +--([a-z-]+)", run(command, "--help").stdout, re.MULTILINE)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("settings")
    write_flowers(folder / "x.csv", 40, seed=1)
    write_flowers(folder / "other.csv", 40, seed=2)
    (folder / "config.json").write_text('{"classes": "absent"}')
    (folder / "classes.txt").write_text("aster\ndaisy\npoppy\n")
    (folder / "twice.txt").write_text("aster\naster\npoppy\n")
    lines = [json.dumps({"input": [1, 2, i % 4], "label": i % 2}) + "\n" for i in range(20)]
    (folder / "steps.jsonl").write_text("".join(lines))
    (folder / "texts.jsonl").write_text(
        "".join(json.dumps({"text": "a fine film", "label": i % 2}) + "\n" for i in range(20))
    )
    write_tokenizer(folder, ["a", "fine", "film"])
    return folder


def outcome(command, settings, folder, status=None):
    flags = [f"--{name}={value}" for name, value in settings.items() if value is not None]
    (out := folder / "out").write_bytes(b"")
    done = run(command, *flags, status=status, cwd=folder, input="")
    assert done.returncode != 2, done.stderr
    return done.returncode, done.stdout, out.read_bytes()


@pytest.mark.parametrize("command", USUAL)
def test_every_setting_has_an_effect(command, folder):
    names = accepted(command)
    assert len(names) >= 8
    usual = outcome(command, USUAL[command], folder, status=0)
    for name in names:
        if name == "threads":  # changes no result, by design
            continue
        value, needs = TRIALS[name]
        without = USUAL[command] | needs
        before = (
            outcome(command, without, folder, status=int(name in ("file", "truncate"))) if needs else usual
        )
        assert outcome(command, without | {name: value}, folder) != before, name


def test_the_service_reads_every_setting_that_it_accepts():
    """Their effects are tested with the service. This finds a setting that no code reads."""
    files = [*(ROOT / "server").rglob("*.c"), *(ROOT / "core/request").glob("*.c")]
    code = "".join(file.read_text() for file in [*files, ROOT / "config/load.c", ROOT / "cli/serve.c"])
    rows = re.findall(r'^    \{"([\w-]+)",(.*?)\},$', (ROOT / "config/table.c").read_text(), re.M | re.S)
    for name in {*accepted("serve"), *accepted("health")} - {"config"}:
        field = re.search(r"\b[A-Z]+\((?:[A-Z]+, )?(?:\w+\.)?(\w+)", dict(rows)[name])[1]
        assert re.search(rf"(->|\.){field}\b", code), name


def test_the_library_marks_settings_and_spells_no_flags():
    settings = {name for command in ["serve", *USUAL] for name in accepted(command)}
    code = "".join(file.read_text() for file in (ROOT / "core").rglob("*.[ch]"))
    texts = " ".join(re.findall(r'"(?:\\.|[^"\\\n])*"', code))
    assert not settings & set(re.findall(r"--([a-z-]+)", texts))
    assert {"task", "target"} <= set(re.findall(r"{@([a-z-]+)}", texts)) <= settings
