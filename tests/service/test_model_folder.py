"""A model with its settings in one folder."""

import json
import shutil

import pytest
from support import FIXTURES, ROOT, run, wait_until
from support.folders import column, encoded, step, write_folder, write_manifest

VERSION_1 = FIXTURES / "folders" / "version-1"


def describe(folder, *flags):
    return json.loads(run("inspect", folder, "--json", *flags).stdout)


def scaled_by(factor):
    return [{"columns": [column("a", step("scale", scale=1 / factor)), "b"]}]


def test_version_1_is_read_whole(serve):
    assert (VERSION_1 / "mcdrop.json").read_text() in (ROOT / "docs/model-folder.md").read_text()
    answer = serve("--model", f"{VERSION_1}/").predict({"input": {"city": "Oslo", "age": None}})
    assert (answer["model"], answer["model_version"]) == ("version-1", "669ed62799f2")
    # The network's weights are 1, 10 and 100.
    assert answer["deterministic"]["values"] == pytest.approx([((41 - 43.2) / 12.5 + 100) * 18000 + 52000])


def test_a_flag_overrides_a_key(tmp_path):
    folder = write_folder(
        tmp_path / "m", "float[N,2] x", task="classification", classes="sub/c.txt", name="Mine"
    )
    (folder / "sub").mkdir()
    (folder / "sub/c.txt").write_text("no\nyes\n")
    (tmp_path / "other.txt").write_text("cat\ndog\n")
    assert [describe(folder)[key] for key in ("name", "classes")] == ["Mine", ["no", "yes"]]
    (folder / "sub/c.txt").unlink()
    overridden = describe(folder, "--classes", tmp_path / "other.txt", "--task", "multilabel")
    assert [overridden[key] for key in ("task", "classes")] == ["multilabel", ["cat", "dog"]]


def test_the_version_covers_what_decides_an_answer_and_nothing_else(tmp_path):
    folder = write_folder(tmp_path, "float[N,2] x")
    plain = describe(folder / "model.onnx", "--task", "regression")["version"]
    assert describe(write_manifest(folder, name="other", inputs=[]))["version"] == plain
    changes = [{"inputs": scaled_by(2)}, {"inputs": scaled_by(3)}, {"targets": [{"steps": [step("log")]}]}]
    versions = [describe(write_manifest(folder, **change))["version"] for change in changes]
    assert len({plain, *versions}) == 4
    reordered = [{"columns": [{"steps": [{"scale": 0.5, "op": "scale"}], "feature": "a"}, "b"]}]
    assert describe(write_manifest(folder, inputs=reordered))["version"] == versions[0]


def test_a_folder_is_calibrated_in_place(serve, tmp_path):
    folder = write_folder(tmp_path / "m", "float[N,2] x", inputs=scaled_by(2), calibration="calibration.json")
    (tmp_path / "rows.csv").write_text(
        "b,a,u,v\n" + "".join(f"{i},{i % 7},{i % 5},{i}\n" for i in range(1, 60))
    )
    flags = "--model", folder, "--data", tmp_path / "rows.csv", "--target", "u,v", "--samples", 10
    run("calibrate", *flags, "--out", folder / "calibration.json")
    assert serve("--model", folder).get("/model").json()["calibration"]["samples"] == 10
    for member in ("mcdrop.json", "model.onnx"):
        before = (folder / member).read_bytes()
        run("calibrate", *flags, "--out", folder / member, status=1)
        assert (folder / member).read_bytes() == before


def columns(*steps):
    return {"inputs": [{"columns": [column("a", *steps), "b"]}]}


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"version": 2}, "version 2, and this mcdrop reads up to 1"),
        ({"format": None}, 'needs "format": "mcdrop-model"'),
        ({"model": None}, 'needs the key "model"'),
        ({"model": "../outside.onnx"}, "is not within the model's folder"),
        ({"model": "."}, "folder"),
        ({"classes": "/outside.txt"}, "is not within the model's folder"),
        ({"output_classes": ["out=../outside.onnx"]}, "is not within the model's folder"),
        ({"model": "link"}, "a link to a file outside"),
        ({"inputs": [{"text": {"tokenizer": "link"}}]}, "a link to a file outside"),
        ({"pixel": "0-1"}, 'unknown key "pixel"'),
        ({"host": "0.0.0.0"}, '"host" does not describe the model'),
        ({"inputs": [{"colums": ["a"]}]}, 'inputs[0]: the key "colums" is unknown'),
        ({"inputs": [{"port": "y", "columns": ["a"]}]}, "no input named 'y'; it has 'x'"),
        ({"inputs": [{"columns": ["a", "b", "c"]}]}, "rows of 3 numbers, but it has the shape [2]"),
        ({"inputs": scaled_by(1) * 2}, "filled in two ways"),
        (columns(step("square")), "'a': the step \"square\" is unknown"),
        (columns(step("scale", scale=0)), '"scale" must not be 0'),
        (columns(step("scale", mean=1)), 'the key "mean" is unknown'),
        (columns(step("lookup", categories=[1, 1.0])), "the category 1 is listed twice"),
        (columns(step("one_hot", size=2**20), step("one_hot", size=2**20)), "gives more than"),
        ({"targets": [{"steps": [step("clip", min=0)]}]}, "can't undo the step clip"),
        ({"targets": [{"steps": [step("log")]}], "task": "classification"}, "is for a regression"),
    ],
)
def test_a_bad_folder_is_refused_with_the_cause(tmp_path, keys, words):
    folder = write_folder(tmp_path / "m", "float[N,2] x", **keys)
    shutil.copy(folder / "model.onnx", tmp_path / "outside.onnx")
    (folder / "link").symlink_to("../outside.onnx")
    (tmp_path / "row.csv").write_text("1,2\n")
    assert words in run("predict", "--model", folder, tmp_path / "row.csv", status=1).stderr


def test_watching_follows_every_file(serve, tmp_path):
    folder = write_folder(tmp_path, "float[N,2] x", inputs=scaled_by(2))
    server, record = serve("--model", folder, "--watch", "--watch-interval", 0.02), {"a": 1, "b": 5}
    write_manifest(folder, inputs=scaled_by(4))
    wait_until(lambda: encoded(server, record).tolist() == [4, 5], "the new scale")
    failures = len(server.events("reload_failed"))

    (folder / "names").mkdir()
    write_manifest(folder, features="names/late.txt")
    server.wait_for_event("reload_failed", failures + 1)
    assert encoded(server, record).tolist() == [4, 5]
    for names, row in [("b\na\n", [5, 1]), ("a\nb\n", [1, 5])]:
        (folder / ".next").write_text(names)
        (folder / ".next").replace(folder / "names/late.txt")
        wait_until(lambda row=row: encoded(server, record).tolist() == row, "the new names")
