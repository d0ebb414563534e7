"""`train` on tables as pandas writes them, and the other commands on the model's records."""

import json
import re
import unicodedata

import numpy as np
import onnxruntime
import pytest
from support import run
from support.datasets import CUSTOMER_COLUMNS, TRAINED, column, customers, evaluate, predict, write_csv

ROWS, NEW_ROWS = customers(600, seed=1), customers(200, seed=2)
SMALL = ["--hidden", 16, "--rate", 0.05, "--epochs", 40, "--learning-rate", 0.01, "--seed", 1]


def train(folder, rows, header=CUSTOMER_COLUMNS, target="left", flags=(), status=0):
    data = ["--data", write_csv(folder / "x.csv", rows, header), "--target", target]
    return run("train", *data, "--out", folder / "m.onnx", *SMALL, *flags, status=status).stderr


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("table")
    return folder / "m.onnx", train(folder, ROWS)


def test_each_column_is_described_and_learnt_from(trained, tmp_path):
    model, log = trained
    said = {line.split()[0]: line for line in log.splitlines() if line.startswith("  ")}
    expected = {
        "joined": "date",
        "plan": "one of 3",
        "paperless": "yes or no",
        "children": "one of 4",
        "income": "median",
        "note": "left out",
    }
    assert said.keys() == expected.keys() and all(words in said[name] for name, words in expected.items())
    assert "left out as ids (--keep trains on one): customer_id" in log
    data = ["--data", write_csv(tmp_path / "x.csv", NEW_ROWS, CUSTOMER_COLUMNS), "--target", "left"]
    assert evaluate("--model", model, *data)["monte_carlo"]["accuracy"] > 0.93
    run("calibrate", "--model", model, *data, "--out", tmp_path / "c.json")
    data[1] = model.parent / "x.csv"
    assert (
        "was trained on"
        in run("calibrate", "--model", model, *data, "--out", tmp_path / "c.json", status=1).stderr
    )


def encode(row):
    """The transforms that the manual describes, written again."""
    _, joined, plan, paperless, children, income, _, _ = row
    day = np.datetime64(joined).item()
    angles = 2 * np.pi * np.array([day.month / 12, day.weekday() / 7])
    median = np.median([each[5] for each in ROWS if each[5] != ""])
    return [
        np.datetime64(joined).astype(int),
        *np.c_[np.sin(angles), np.cos(angles)].ravel(),
        *(plan == name for name in ["Month-to-month", "One year", "Två år"]),
        paperless == "Yes",
        *(children == name for name in ["0", "1", "2", "3+"]),
        *([median, 1] if income == "" else [income, 0]),
    ]


def test_every_form_of_a_record_gives_the_networks_own_answer(trained, serve, tmp_path):
    model, rows = trained[0], NEW_ROWS[:20]
    [expected] = onnxruntime.InferenceSession(model).run(
        None, {"input": np.float32([encode(row) for row in rows])}
    )
    records = [dict(zip(CUSTOMER_COLUMNS, row, strict=True)) | {"income": row[5] or None} for row in rows]
    files = [
        write_csv(tmp_path / "a.csv", [row[::-1] for row in rows], CUSTOMER_COLUMNS[::-1]),
        write_csv(
            tmp_path / "b.csv",
            [[str(cell).replace(".", ",") or "NA" for cell in row] for row in rows],
            CUSTOMER_COLUMNS,
            ";",
        ),
        write_csv(tmp_path / "c.csv", [row[1:6] for row in rows]),
        write_csv(tmp_path / "d.jsonl", [[json.dumps(record)] for record in records]),
        write_csv(tmp_path / "e.jsonl", [[json.dumps({"input": record})] for record in records]),
    ]
    served = serve("--model", model).predict({"inputs": records})["predictions"]
    for answers in [served, *(predict(file, "--model", model) for file in files)]:
        np.testing.assert_allclose(column(answers, "deterministic", "probabilities"), expected, atol=1e-4)
    assert column(predict(files[0], "--model", model), "id").tolist() == [row[0] for row in rows]


@pytest.mark.parametrize(
    "place, value, message",
    [
        (2, "Weekly", '"Weekly" is not a category'),
        (3, "", "'paperless'"),
        (5, "inf", "'income'"),
        (1, "3/4/2020", "'joined'"),
    ],
)
def test_a_bad_cell_is_named(place, value, message, trained, tmp_path):
    rows = [list(row) for row in NEW_ROWS[:5]]
    rows[3][place] = value
    error = run(
        "predict", write_csv(tmp_path / "x.csv", rows, CUSTOMER_COLUMNS), "--model", trained[0], status=1
    ).stderr
    assert "line 5" in error and message in error


def test_all_missing_columns_are_named(trained, tmp_path):
    data = write_csv(tmp_path / "x.csv", [row[2:5] for row in NEW_ROWS], CUSTOMER_COLUMNS[2:5])
    assert 'named "joined", "income"' in run("predict", data, "--model", trained[0], status=1).stderr


def test_all_problems_are_listed_at_once(tmp_path):
    rows = [[*row, f"${100 + i % 50}", f"{1 + i % 28}/02/2024", 7 * i] for i, row in enumerate(ROWS)]
    rows[10][5], rows[20][1], rows[30][7] = "12o00", "2021-02-30", ""
    log = train(tmp_path, rows, [*CUSTOMER_COLUMNS, "price", "seen", "counter"], status=1)
    for words in (
        '"12o00" on line 12',
        '"2021-02-30" on line 22',
        "first on line 32",
        '"price"',
        '"seen"',
        "6 problems",
    ):
        assert words in log
    assert not (tmp_path / "m.onnx").exists()


def test_a_text_that_repeats_the_label_is_refused(tmp_path):
    rows = [[*row, {"Yes": "gone", "No": "here"}[row[-1]]] for row in ROWS]
    assert '"status" repeats the label' in train(tmp_path, rows, [*CUSTOMER_COLUMNS, "status"], status=1)


def test_spellings_of_a_category_are_one(tmp_path):
    spellings = {1: str.upper, 2: lambda text: unicodedata.normalize("NFD", text)}
    rows = [[*row[:2], spellings.get(i % 9, str)(row[2]), *row[3:]] for i, row in enumerate(ROWS)]
    assert re.search("plan +category, one of 3", train(tmp_path, rows))


def test_rare_categories_share_a_code_with_new_ones(tmp_path):
    rows = [[f"town {i % 25 if i < 290 else i}x", i % 7, i % 25 % 2] for i in range(300)]
    assert "10 rarer ones" in train(tmp_path, rows, ["town", "size", "odd"], "odd")
    towns = write_csv(tmp_path / "new.csv", [["town 295x", 1], ["Oslo", 1], ["town 3x", 1]], ["town", "size"])
    rare, new, known = column(predict(towns, "--model", tmp_path / "m.onnx"), "deterministic")
    assert rare == new != known and known["label"] == "1"


def test_json_records_and_a_table_without_a_header_train_alike(trained, tmp_path):
    records = [dict(zip(CUSTOMER_COLUMNS, row, strict=True)) | {"income": row[5] or None} for row in ROWS]
    flags = ["--model", tmp_path / "m.onnx"]
    new = write_csv(tmp_path / "new.csv", NEW_ROWS, CUSTOMER_COLUMNS)
    expected = column(predict(new, "--model", trained[0]), "deterministic", "probabilities")
    train(tmp_path, [[json.dumps(record)] for record in records], header=None)
    np.testing.assert_allclose(
        column(predict(new, *flags), "deterministic", "probabilities"), expected, atol=1e-5
    )
    train(tmp_path, ROWS, header=None, target="last")
    answers = predict(write_csv(new, NEW_ROWS), *flags, "--target", "last")
    np.testing.assert_allclose(column(answers, "deterministic", "probabilities"), expected, atol=1e-5)


def test_a_stored_model_of_format_2_still_gives_its_answers():
    answers = predict(TRAINED / "customers.csv", "--model", TRAINED / "customers.onnx")
    stored = [json.loads(line) for line in (TRAINED / "customers.answers.jsonl").read_text().splitlines()]
    assert answers[0]["model_version"] == stored[0]["model_version"]
    now, then = (column(each, "deterministic", "probabilities") for each in (answers, stored))
    np.testing.assert_allclose(now, then, atol=1e-5)
    np.testing.assert_allclose(column(answers, "ood_p_value"), column(stored, "ood_p_value"), atol=0.005)
