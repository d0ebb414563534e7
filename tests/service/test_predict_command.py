import csv
import json
import os
import pty
import signal
import subprocess

import numpy as np
import pytest
from support import BINARY, PATIENCE_S, environment, run, wait_until
from support.datasets import FLOWERS, TRAINED, column, flowers, predict, write_csv, write_flowers, write_npy
from support.wire import is_sanitized

MODEL = ["--model", FLOWERS]
CALIBRATION = ["--calibration", TRAINED / "flowers.calibration.json"]


def test_answers_are_the_services(serve, tmp_path):
    inputs, _ = flowers(5, seed=1)
    flags = ["--seed", 9, "--samples", 30, "--coverage", 0.9, "--max-error", 0.05, "--draws"]
    answers = predict(write_csv(tmp_path / "x.csv", inputs), *MODEL, *CALIBRATION, *flags)
    query = {"seed": 9, "samples": 30, "coverage": 0.9, "max_error": 0.05, "draws": "true"}
    server = serve(*MODEL, *CALIBRATION)
    assert answers == [
        {"row": i} | server.predict({"input": row}, **query) for i, row in enumerate(inputs.tolist())
    ]


def test_threads_change_no_byte_and_a_fresh_seed_replays(tmp_path):
    flags = [write_npy(tmp_path / "x.npy", flowers(5000, seed=1)[0]), *MODEL, "--samples", 5]
    first = run("predict", *flags, "--threads", 1).stdout
    seed = json.loads(first.splitlines()[-1])["seed"]
    assert run("predict", *flags, "--threads", 4, "--seed", seed).stdout == first


@pytest.mark.parametrize("by", ["mutual_information", "predictive_entropy", "variation_ratio"])
def test_top_lists_the_most_uncertain_rows(by, tmp_path):
    flags = [write_flowers(tmp_path / "x.csv", 2500, seed=1), *MODEL, "--seed", 1, "--samples", 10]
    everything = predict(*flags)
    rows = np.argsort(-column(everything, by), kind="stable")[:25]
    assert predict(*flags, "--top", 25, "--by", by) == [
        {"row": row, "line": row + 2} | everything[row] for row in rows
    ]


def test_top_with_few_rows_or_a_wrong_measure():
    assert len(predict(TRAINED / "flowers.csv", *MODEL, "--top", 1000)) == 12
    assert (
        "mutual_information"
        in run("predict", "-", *MODEL, "--top", 1, "--by", "x", status=2, input="").stderr
    )


@pytest.mark.parametrize("name, separator", [("a.csv", ","), ("a.TSV", "\t")])
@pytest.mark.parametrize("top", [[], ["--top", 5]])
def test_a_table_has_the_same_answers_and_no_formula(name, separator, top, tmp_path):
    ids = ["=1+1", "@SUM(A1)", 'a,"b"\nc', "-1", "-1+1"]
    rows = zip(ids, flowers(5, seed=1)[0].tolist(), strict=True)
    lines = "".join(json.dumps({"id": i, "input": row}) + "\n" for i, row in rows)
    classes = write_csv(tmp_path / "classes", [["+a"], ["+b,c"], ["+d"]])
    flags = [*MODEL, *CALIBRATION, "--classes", classes, "--coverage", 0.99, "--seed", 1, *top]
    run("predict", *flags, "--out", tmp_path / name, input=lines)
    with (tmp_path / name).open(newline="") as file:
        table = list(csv.DictReader(file, delimiter=separator))
    for cells, answer in zip(table, predict(*flags, input=lines), strict=True):
        assert int(cells["row"]) == answer["row"]
        assert cells["id"] == ["'=1+1", "'@SUM(A1)", 'a,"b"\nc', "-1", "'-1+1"][answer["row"]]
        assert cells["label"] == "'" + answer["label"]
        assert float(cells["mean_probabilities.+b,c"]) == answer["mean_probabilities"][1]
        assert int(cells["deterministic.class"]) == answer["deterministic"]["class"]
        assert json.loads(cells["prediction_set"]) == answer["prediction_set"]


def test_a_bad_row_ends_the_answers_there_and_leaves_the_old_file(tmp_path):
    data = write_csv(tmp_path / "x.csv", [[1.5, 2, 3, 4]] * 3000 + [[1, 2, "x", 4]] + [[1, 2, 3, 4]] * 3000)
    flags = [data, *MODEL, "--samples", 2, "--threads", 3]
    done = run("predict", *flags, status=1)
    assert len(done.stdout.splitlines()) == 3000 and "line 3001, column 3" in done.stderr
    (out := tmp_path / "out").write_text("old")
    run("predict", *flags, "--out", out, status=1)
    assert out.read_text() == "old" and sorted(tmp_path.iterdir()) == [out, data]


def test_an_input_is_never_replaced(tmp_path):
    data = write_flowers(tmp_path / "x.csv", 5, seed=1)
    assert "one of the inputs" in run("predict", data, *MODEL, "--out", data, status=1).stderr


def start(*flags, **options):
    command = [BINARY, "predict", *map(str, [*MODEL, "--samples", 2, *flags])]
    return subprocess.Popen(command, stdin=subprocess.PIPE, env=environment(), **options)


ROWS = b"1.5000,2.0000,3.0000,4.0000\n" * 10000


def test_a_signal_leaves_no_file(tmp_path):
    with start("--out", tmp_path / "out") as process:
        process.stdin.write(ROWS)
        process.stdin.flush()
        wait_until(lambda: any(file.stat().st_size for file in tmp_path.iterdir()), "answers")
        process.terminate()
    assert process.returncode == -signal.SIGTERM and not list(tmp_path.iterdir())


def test_progress_shows_on_a_terminal():
    ours, theirs = pty.openpty()
    os.set_blocking(ours, False)

    def shown():
        process.stdin.write(ROWS)
        try:
            return os.read(ours, 1000)
        except BlockingIOError:
            return None

    with start(stdout=subprocess.DEVNULL, stderr=theirs) as process:
        assert b" rows" in wait_until(shown, "progress")
    os.close(ours)
    os.close(theirs)


def test_memory_does_not_grow_with_the_rows():
    if is_sanitized():
        pytest.skip("sanitizers keep freed memory")

    def peak_kb_after(blocks):
        for _ in range(blocks):
            process.stdin.write(ROWS)
        with open(f"/proc/{process.pid}/status") as status:
            return next(int(line.split()[1]) for line in status if line.startswith("VmHWM"))

    with start("--threads", 2, stdout=subprocess.DEVNULL) as process:
        early, late = peak_kb_after(5), peak_kb_after(45)
        process.stdin.close()
        assert process.wait(PATIENCE_S) == 0
    assert late - early < 2048


def test_sequences_of_several_lengths(shared):
    cases = json.loads((shared / "zoo" / "keras_recurrent.json").read_text())["cases"]
    assert len({len(case["input"]) for case in cases}) > 1
    lines = "".join(json.dumps(case["input"]) + "\n" for case in cases)
    model = ["--model", shared / "zoo" / "keras_recurrent.keras"]
    ours = column(predict(*model, input=lines), "deterministic", "probabilities")
    np.testing.assert_allclose(ours, column(cases, "deterministic"), atol=1e-4)
    bad_token = run("predict", *model, input=lines + "\n[1, 99999]\n", status=1)
    assert f"line {len(cases) + 2}:" in bad_token.stderr
