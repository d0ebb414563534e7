"""Records and windows. tests/python/test_save.py holds random pipelines to scikit-learn."""

import io
import json
import math

import numpy as np
import pytest
from numpy.testing import assert_allclose
from support.folders import column, encoded, refusal, step, write_folder
from support.server import Server

CITIES = step("lookup", categories=["Oslo", "São Paulo", "7"], unknown=-1)
COLUMNS = [
    column("age", step("impute", value=40), step("scale", offset=30, scale=4)),
    column("city", CITIES, step("one_hot", size=3)),
    column("plan", step("lookup", categories=[1, 2.5, 20_000_001], codes=[10, 20, 30])),
    column("income", step("log")),
    column("since", step("date", part="month"), step("cycle", period=12)),
    "member",
]
RECORD = {
    "age": 32,
    "city": "São Paulo",
    "plan": 20_000_001,
    "income": 1,
    "since": "2024-03-09",
    "member": True,
}
ROW = [0.5, 0, 1, 0, 30, 0, 1, 0, 1]
SCALED = {"columns": ["a", "b"], "steps": [step("scale", offset=[1, 10], scale=[2, 5])]}
WINDOW, SCALED_WINDOW = [[3, 10], [5, 20], [7, 0]], [1, 0, 2, 2, 3, -2]


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    folder = write_folder(tmp_path_factory.mktemp("table"), "float[N,9] x", inputs=[{"columns": COLUMNS}])
    with Server("--model", folder) as server:
        yield server


@pytest.fixture(scope="module")
def series(tmp_path_factory):
    with Server(
        "--model", write_folder(tmp_path_factory.mktemp("s"), "float[N,3,2] x", inputs=[SCALED])
    ) as server:
        yield server


@pytest.mark.parametrize(
    "value",
    [
        RECORD,
        dict(reversed(RECORD.items())) | {"notes": {"a": ["}", None]}},
        RECORD | {"age": "32", "plan": "20000001", "member": "True", "since": "2024-03-31T23:59:00-05:00"},
        {key: [value] for key, value in RECORD.items()},
        list(RECORD.values()),
        [RECORD],
    ],
)
def test_forms_of_a_record(table, value):
    assert_allclose(encoded(table, value), ROW, atol=1e-7)


def test_missing_and_unknown_values(table):
    assert encoded(table, RECORD | {"age": None})[0] == encoded(table, RECORD | {"age": math.nan})[0] == 2.5
    assert encoded(table, RECORD | {"city": "Lima"})[1:4].tolist() == [0, 0, 0]
    assert encoded(table, RECORD | {"city": 7})[1:4].tolist() == [0, 0, 1]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"plan": 20_000_000}, "'plan': 20000000 is not a category that the model knows; it knows 1, 2.5,"),
        ({"income": None}, "'income': the value is missing"),
        ({"city": None}, "'city': the value is missing"),
        ({"income": -1}, "'income': -1 is outside the range that its transform, log, takes"),
        ({"age": "old"}, "'age': \"old\" is not a number"),
        ({"age": 1e300}, "'age': the value is past a float's range"),
        ({"age": {}}, "'age': expected one value, but found an object"),
        ({"age": [1, 2]}, "the same number of values"),
        ({"since": "09/03/2024"}, "'since': \"09/03/2024\" is not an ISO date"),
    ],
)
def test_a_bad_value_is_named(table, change, words):
    assert words in refusal(table, RECORD | change)


def test_a_bad_record_is_named(table):
    assert "lacks the keys 'city', 'plan', 'income', 'since', 'member'" in refusal(
        table, {"age": 1, "City": ""}
    )
    assert "a row has 9 values, but the model takes 6" in refusal(table, ROW)
    assert "takes a record with the keys 'age', 'city'" in refusal(table, "Oslo")
    assert 'send a batch as "inputs"' in refusal(table, [RECORD, RECORD])
    body = json.dumps({"inputs": [RECORD, RECORD | {"age": 77}]}, ensure_ascii=False)
    for broken, words in [
        (body.replace("77", '1, "age": 2').encode(), "inputs[1]: the record has the key 'age' twice"),
        (body.replace("77", '1, "other": [1,]').encode(), "expected a value"),
        (body.encode("latin-1"), "UTF-8"),
    ]:
        reply = table.post("/predict", broken)
        assert reply.status == 400 and words in reply.json()["error"]["message"]


def test_the_features_are_described(table):
    age, city, plan, income, since, _ = table.get("/model").json()["input_features"]
    assert age == {"name": "age", "kind": "number", "optional": False, "nullable": True}
    assert (city["categories"], city["accepts_unknown"]) == (CITIES["categories"], True)
    assert (plan["kind"], plan["accepts_unknown"]) == ("category", False)
    assert (income["nullable"], since["kind"]) == (False, "date")


@pytest.mark.parametrize(
    "value",
    [
        WINDOW,
        [WINDOW],
        np.ravel(WINDOW).tolist(),
        [{"b": b, "a": a} for a, b in WINDOW],
        dict(zip("ab", np.transpose(WINDOW).tolist(), strict=True)),
    ],
)
def test_forms_of_a_window(series, value):
    assert encoded(series, value).tolist() == SCALED_WINDOW


def test_binary_tensors_are_transformed_too(series):
    np.save(file := io.BytesIO(), np.float32([WINDOW, WINDOW]))
    answer = series.post("/predict", file.getvalue(), {"Content-Type": "application/x-npy"}).json()
    assert [one["deterministic"]["values"] for one in answer["predictions"]] == [SCALED_WINDOW] * 2


def test_a_bad_window_is_named(series):
    assert "a window of 3 rows of 'a', 'b', but this has 2" in refusal(series, WINDOW[:2])
    assert "has more than 3" in refusal(series, WINDOW * 1000)
    assert "a row has 3 values" in refusal(series, np.transpose(WINDOW).tolist())
    assert "row 1: 'b': the value is missing" in refusal(series, [[1, 2], [3, None], [5, 6]])
    assert "row 1: the record lacks the key 'b'" in refusal(series, [{"a": 1, "b": 2}, {"a": 1}])


def test_a_window_of_any_length_beside_other_inputs(serve, tmp_path):
    inputs = [
        SCALED | {"port": "past", "feature": "history", "columns_first": True},
        {"port": "tags", "pool": "sum", "columns": [column("seen", CITIES, step("one_hot", size=3))]},
    ]
    ports, body = (
        "float[N,1] size, float[N,3] tags, float[N,2,T] past",
        "f = Flatten(past) y = Concat<axis=1>(size, tags, f)",
    )
    server = serve("--model", write_folder(tmp_path, ports, body, inputs=inputs), "--max-steps", 3)
    record = {"history": WINDOW, "size": 9, "seen": ["7", "Oslo", "7"]}
    assert encoded(server, record).tolist() == [9, 1, 0, 2, 1, 2, 3, 0, 2, -2]
    assert encoded(server, record | {"history": [{"a": 1, "b": 5}], "seen": []}).tolist() == [
        9,
        0,
        0,
        0,
        0,
        -1,
    ]
    assert "the limit of 3 rows" in refusal(server, record | {"history": WINDOW * 2}, 413)


def test_features_name_the_columns_of_a_plain_model(serve, tmp_path):
    model, names = write_folder(tmp_path, "float[N,T,2] x") / "model.onnx", tmp_path / "names.txt"
    names.write_bytes("\ufeffhigh\r\nlow\r\n".encode())
    server = serve("--model", model, "--task", "regression", "--features", names)
    assert encoded(server, [{"low": 1, "high": 2}, {"low": 3, "high": 4}]).tolist() == [2, 1, 4, 3]
    assert encoded(server, [[1, 2]]).tolist() == [1, 2]


@pytest.mark.parametrize(
    ("steps", "inverse"),
    [
        ([step("scale", offset=[100, -5], scale=[-3, 0.5])], lambda y: y * [-3, 0.5] + [100, -5]),
        ([step("log1p"), step("scale", offset=1, scale=2)], lambda y: np.expm1(2 * y + 1)),
        ([step("sqrt"), step("log")], lambda y: np.exp(y) ** 2),
    ],
)
def test_targets_are_undone_on_every_sample(serve, tmp_path, steps, inverse):
    folder = write_folder(tmp_path, "float[N,2] x", targets=[{"steps": steps}])
    plain, undone = (
        serve("--model", path, "--task", "regression").predict({"input": [0.5, 0.25]}, seed=1, draws=True)
        for path in (folder / "model.onnx", folder)
    )
    draws = inverse(np.array(plain["draws"]))
    for field, wanted in [("draws", draws), ("mean", draws.mean(0)), ("std", draws.std(0))]:
        assert_allclose(undone[field], wanted, rtol=1e-5)


@pytest.mark.parametrize(("form", "noise"), [("std", 3), ("variance", 9), ("log_variance", math.log(9))])
def test_predicted_noise_is_scaled_with_its_target(serve, tmp_path, form, noise):
    targets = [{"steps": [step("scale", offset=7, scale=-10)]}]
    folder = write_folder(tmp_path, "float[N,2] x", aleatoric=form, targets=targets, dropout="*=1e-9")
    answer = serve("--model", folder).predict({"input": [2, noise]}, samples=2)
    assert_allclose([answer["mean"], answer["aleatoric_std"]], [[-13], [30]], rtol=1e-5)
