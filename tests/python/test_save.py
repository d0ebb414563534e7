"""mcdrop.save without a framework: the network is a stand-in that passes its input through dropout.

PIPELINE_SEEDS=100:400 tries other pipelines than the usual ones.
"""

import json
import os
import re

import mcdrop
import numpy as np
import pandas
import pytest
from sklearn import compose, impute, pipeline
from sklearn import preprocessing as pre
from support import random_pipelines
from support.onnx_models import build

SEEDS = range(*map(int, os.environ.get("PIPELINE_SEEDS", "0:8").split(":")))
ROWS = np.random.default_rng(0).lognormal(size=(40, 3)) * [1, 100, 1e4]

pytestmark = pytest.mark.filterwarnings("ignore")


class Dropout:
    """In place of Keras's and PyTorch's Network. Its file has a rate of 0.5, and no bias."""

    framework, suffix, has_embedding = "NumPy", ".onnx", False
    input_names, output_names = ["x"], ["out"]

    def __init__(self, rate=0.5, bias=0.0):
        self.rate, self.bias, self.random = rate, bias, np.random.default_rng(0)

    def write(self, examples, path):
        shape = ",".join(map(str, examples[0][0].shape[1:]))
        path.write_bytes(build(f"float[N,{shape}] x", "y = Identity(x)").SerializeToString())
        return {}

    def run(self, inputs, dropout):
        values = inputs[0].astype(float) + self.bias
        return [
            values * (self.random.random(values.shape) >= self.rate) / (1 - self.rate) if dropout else values
        ]


@pytest.fixture(autouse=True)
def stand_in(monkeypatch):
    monkeypatch.setattr("mcdrop.export.save._network", lambda model, *_: model)


def served_values(folder, rows):
    with mcdrop.load(folder) as model:
        return model.predict(rows, samples=1)["deterministic_values"]


def assert_same(got, wanted):
    wanted = np.reshape(wanted, got.shape)
    np.testing.assert_array_less(np.abs(got - wanted), 1e-6 * (1 + np.abs(wanted)))


@pytest.mark.parametrize("seed", SEEDS)
def test_random_pipelines(tmp_path, seed):
    random = np.random.default_rng(seed)
    training, others = (
        random_pipelines.table(random, 150),
        random_pipelines.table(random, 100, strangers=True),
    )
    transformer = random_pipelines.transformer(random).fit(training, random.integers(0, 3, 150))
    mcdrop.save(
        Dropout(), tmp_path / "m", training[:2], preprocess=transformer, task="regression", check_samples=500
    )
    assert_same(served_values(tmp_path / "m", others.iloc[:, ::-1]), transformer.transform(others))
    complete = others.dropna(subset="plan")  # which goes as binary columns
    assert_same(served_values(tmp_path / "m", complete), transformer.transform(complete))


def test_records_with_markers_and_unknown_categories(tmp_path):
    training = pandas.DataFrame(
        {"kind": ["a", "b", "?", "a"], "size": [1, -1, 3, 5], "note": ["x", np.nan, "y", "x"]}
    )
    kinds = impute.SimpleImputer(missing_values="?", strategy="most_frequent")
    transformer = compose.make_column_transformer(
        (pipeline.make_pipeline(kinds, pre.OneHotEncoder()), ["kind"]),
        (impute.SimpleImputer(missing_values=-1, add_indicator=True), ["size"]),
        (
            pipeline.make_pipeline(
                impute.SimpleImputer(strategy="most_frequent", add_indicator=True), pre.OrdinalEncoder()
            ),
            ["note"],
        ),
    ).fit(training)
    mcdrop.save(
        Dropout(), tmp_path / "m", training.to_dict("records"), preprocess=transformer, task="regression"
    )
    assert_same(served_values(tmp_path / "m", {"note": None, "size": -1, "kind": "?"}), [1, 0, 3, 1, 0, 1])
    assert_same(served_values(tmp_path / "m", ["?", -1, None]), [1, 0, 3, 1, 0, 1])
    assert_same(served_values(tmp_path / "m", training.to_dict("list")), transformer.transform(training))
    with pytest.raises(mcdrop.RequestError, match="kind.*zebra"):
        served_values(tmp_path / "m", training.assign(kind="zebra"))
    with pytest.raises(mcdrop.RequestError, match="size"):
        served_values(tmp_path / "m", training[["kind", "note"]])


@pytest.mark.parametrize("shape", [(40, 3), (8, 5, 3), (24, 5), (24, 5, 1)])
def test_arrays_and_windows(tmp_path, shape):
    rows = ROWS.reshape(-1, 3 if shape[-1] == 3 else 1)
    scaler = pre.StandardScaler().fit(rows)
    mcdrop.save(Dropout(), tmp_path / "m", ROWS.reshape(shape)[:2], preprocess=scaler, task="regression")
    assert_same(served_values(tmp_path / "m", ROWS.reshape(shape)), scaler.transform(rows))


def test_windows_of_named_columns(tmp_path):
    frame = pandas.DataFrame(ROWS, columns=list("abc"))
    scaler, windows = pre.MinMaxScaler().fit(frame), [frame[i : i + 4] for i in range(0, 40, 4)]
    mcdrop.save(Dropout(), tmp_path / "m", windows, preprocess=[scaler], task="regression")
    for one in windows[0], windows[0].to_dict("records"), windows[0].to_dict("list"), ROWS[:4]:
        assert_same(served_values(tmp_path / "m", one), scaler.transform(windows[0]))
    assert_same(
        served_values(tmp_path / "m", [each[list("cab")] for each in windows]), scaler.transform(frame)
    )


@pytest.mark.parametrize(
    "target",
    [
        pre.StandardScaler(),
        pipeline.make_pipeline(pre.FunctionTransformer(np.log1p, np.expm1), pre.MinMaxScaler()),
    ],
)
def test_answers_are_in_the_targets_units(tmp_path, target):
    scaled = target.fit_transform(ROWS)
    mcdrop.save(Dropout(), tmp_path / "m", scaled[:3], target=target)
    np.testing.assert_allclose(served_values(tmp_path / "m", scaled), ROWS, rtol=1e-3)


def test_a_target_with_predicted_noise(tmp_path):
    target = pre.StandardScaler().fit([[10], [30]])
    mcdrop.save(Dropout(), tmp_path / "m", np.array([[1.0, 2]]), target=target, aleatoric="std")
    assert_same(served_values(tmp_path / "m", [[1, 2]]), [30])


@pytest.mark.parametrize(
    "classes", [list("abc"), {"c": 2, "a": 0, "b": 1}, pre.LabelEncoder().fit(list("cab"))]
)
def test_class_names(tmp_path, classes):
    folder = mcdrop.save(Dropout(), tmp_path / "new" / "m", ROWS, task="classification", classes=classes)
    with mcdrop.load(folder) as model:
        assert (model.info["name"], model.info["classes"]) == ("m", list("abc"))


class Doubler(pre.StandardScaler):
    def transform(self, rows):
        return 2 * rows


def contents(folder):
    return {each.relative_to(folder): each.is_dir() or each.read_bytes() for each in folder.rglob("*")}


@pytest.mark.parametrize(
    ("network", "options", "words"),
    [
        (Dropout(rate=0.3), {}, "spread for example 0 is .* in mcdrop, but .* in NumPy"),
        (Dropout(bias=50), {}, "deterministic answer"),
        (
            Dropout(bias=0.01),
            {"preprocess": pre.MinMaxScaler().fit(ROWS), "target": pre.StandardScaler().fit(ROWS + 1e3)},
            "deterministic answer",
        ),
        (Dropout(), {"preprocess": impute.KNNImputer().fit(ROWS)}, "KNNImputer can't"),
        (Dropout(), {"preprocess": pipeline.make_pipeline(Doubler()).fit(ROWS)}, "Doubler can't"),
        (Dropout(), {"preprocess": pre.FunctionTransformer(np.tanh)}, "function tanh"),
        (Dropout(), {"preprocess": pre.RobustScaler()}, "RobustScaler is not fitted"),
        (Dropout(), {"preprocess": pre.StandardScaler().fit(ROWS[:, :2])}, r"shape \[3\].* 2 columns"),
        (Dropout(), {"target": pre.PowerTransformer().fit(ROWS)}, "PowerTransformer.* can't be undone"),
        (Dropout(), {"task": "classification", "classes": ["a", "b"]}, "2 .*names"),
        (Dropout(), {"task": "classification", "classes": ["a", "b\n", "c"]}, "line break"),
        (Dropout(), {"task": None}, "task=classification"),
        (Dropout(), {"colour": "red"}, "colour"),
    ],
)
def test_a_refusal_names_its_cause_and_changes_nothing(tmp_path, network, options, words):
    (tmp_path / "old").mkdir()
    (tmp_path / "old" / "mcdrop.json").write_text('{"model": "model.onnx"}')
    (tmp_path / "old" / "model.onnx").write_text("the last good model")
    before = contents(tmp_path)
    with pytest.raises(mcdrop.SaveError, match=words):
        mcdrop.save(network, tmp_path / "old", ROWS[:3], **{"task": "regression"} | options)
    assert contents(tmp_path) == before


def test_saving_again_replaces_the_model_and_keeps_other_files(tmp_path):
    folder = tmp_path / "m"
    mcdrop.save(Dropout(), folder, ROWS, task="classification", classes=list("abc"))
    (folder / "notes.txt").write_text("mine")
    mcdrop.save(Dropout(), folder, ROWS[:, :2], task="regression")
    model = json.loads((folder / "mcdrop.json").read_text())["model"]
    assert sorted(each.name for each in folder.iterdir()) == ["mcdrop.json", model, "notes.txt"]
    assert served_values(folder, ROWS[:1, :2]).shape == (1, 2)
    (tmp_path / "usual").mkdir()
    assert folder.stat().st_mode == (tmp_path / "usual").stat().st_mode


@pytest.mark.parametrize(
    ("name", "words"), [("m.onnx", "names a file"), ("data", "names a file"), (".", "other files")]
)
def test_what_is_not_a_model_folder_is_left_alone(tmp_path, name, words):
    (tmp_path / "data").write_text("mine")
    with pytest.raises(mcdrop.SaveError, match=re.escape(words)):
        mcdrop.save(Dropout(), tmp_path / name, ROWS, task="regression")
    assert [each.read_text() for each in tmp_path.iterdir()] == ["mine"]
