import json
import re

import numpy as np
import pytest
from support import run
from support.datasets import FLOWERS, TRAINED, column, evaluate, flowers, labelled, mnist, predict, write_npy
from support.maps import write_model
from support.wire import is_sanitized

STORED = TRAINED / "flowers.calibration.json"
ROWS = TRAINED / "flowers.csv"


def test_a_stored_model_and_calibration_still_give_their_answers():
    flags = [
        "--model",
        FLOWERS,
        "--calibration",
        STORED,
        "--seed",
        1,
        "--coverage",
        0.99,
        "--max-error",
        0.05,
    ]
    answers = predict(ROWS, *flags)
    stored = [json.loads(line) for line in (TRAINED / "flowers.answers.jsonl").read_text().splitlines()]
    for key in "model_version", "calibration_version", "label", "prediction_set", "refer":
        assert [answer[key] for answer in answers] == [answer[key] for answer in stored]
    # The stored answers were made with shared masks, which a calibration no longer allows.
    shared, key = (
        predict(ROWS, "--model", FLOWERS, "--seed", 1, "--sampling", "independent"),
        "mean_probabilities",
    )
    np.testing.assert_allclose(column(shared, key), column(stored, key), atol=1e-5)
    for each in answers, stored:
        powers = column(each, key) ** (1 / json.loads(STORED.read_text())["temperatures"][0])
        expected = powers / powers.sum(1, keepdims=True)
        np.testing.assert_allclose(column(each, "calibrated_probabilities"), expected, atol=1e-5)


@pytest.mark.parametrize(
    "sampling", [["--samples", 1], ["--samples", 333], ["--samples", 1000, "--tolerance", 0.2]]
)
def test_guarantees_rest_on_the_calibrations_own_samples(sampling, tmp_path):
    flags = [
        write_npy(tmp_path / "x.npy", flowers(200, seed=4)[0]),
        "--model",
        FLOWERS,
        "--calibration",
        STORED,
    ]
    flags += ["--seed", 2, "--coverage", 0.97, "--max-error", 0.05]
    for usual, other in zip(predict(*flags), predict(*flags, *sampling), strict=True):
        assert other["calibrated_probabilities"] == pytest.approx(usual["calibrated_probabilities"], abs=1e-5)
        assert set(other["prediction_set"]) == {*usual["prediction_set"], other["class"]}
        assert other["refer"] == (usual["refer"] or other["class"] != usual["class"])


def calibrate(folder, inputs, classes, *flags, status=0):
    data = labelled(folder, inputs, classes)
    run("calibrate", *data, "--out", folder / "c.json", *flags, status=status)
    return folder / "c.json"


def test_each_row_has_its_own_seed(tmp_path):
    path = calibrate(
        tmp_path, np.tile([6.2, 2.9, 4.6, 1.6], (3000, 1)), np.ones(3000), "--model", FLOWERS, "--samples", 10
    )
    assert len(set(json.loads(path.read_text())["scores"])) > 1490


def test_coverage_over_repeated_splits_of_files_sorted_by_class(tmp_path):
    test = labelled(tmp_path, *flowers(1000, seed=100), name="test_")
    coverages = []
    for seed in range(20):
        inputs, classes = flowers(600, seed)
        order = np.argsort(classes)
        flags = ["--model", FLOWERS, "--samples", 8]
        path = calibrate(tmp_path, inputs[order], classes[order], *flags, "--seed", 1000 * seed)
        result = evaluate(*flags, *test, "--seed", seed, "--calibration", path, "--coverage", 0.98)
        coverages.append(result["conformal"]["coverage"])
    assert np.mean(coverages) == pytest.approx(0.98, abs=0.01)


@pytest.mark.parametrize(
    "change, flags, message",
    [
        ({}, ["--coverage", 0.999], "at least 1998 rows"),
        ({}, ["--max-error", 0.001], "at least 2995 rows"),
        ({}, ["--task", "regression"], "another model"),
        ({"model_hash": "0" * 16}, [], "another model"),
        ({"version": 3}, [], "format version 3"),
        ({"version": 2}, [], "damaged"),
        ({"scores_per_row": 2}, [], "damaged"),
        ({"format": "other"}, [], "not a calibration"),
        ({"temperatures": [0]}, [], "damaged"),
        ({"temperatures": []}, [], "damaged"),
        ({"scores": list(range(200, 0, -1))}, [], "damaged"),
        ({}, ["--coverage", 0.9, "--coverage-by", "class"], "make it again"),
        ({}, ["--coverage-by", "class"], "needs coverage"),
        ({"samples": -1}, [], "damaged"),
    ],
)
def test_refusals(change, flags, message, tmp_path):
    (path := tmp_path / "c.json").write_text(json.dumps(json.loads(STORED.read_text()) | change))
    assert message in run("predict", ROWS, "--model", FLOWERS, "--calibration", path, *flags, status=1).stderr


def test_serving_with_another_model_and_asking_for_a_guarantee_without_a_calibration_are_refused():
    assert "another model" in run("serve", "--port", 0, "--calibration", STORED, status=1).stderr
    assert (
        "needs a calibration" in run("predict", ROWS, "--model", FLOWERS, "--coverage", 0.9, status=1).stderr
    )


def test_coverage_holds_for_each_seed(tmp_path):
    """The sampling error of a linear model on inputs of one sign is nearly the same in every row that shares
    its masks, and here it is larger than the noise."""
    signature, body = "(float[N,8] x) => (float[N,1] y)", "d = Dropout(x, rate) y = MatMul(d, ones)"
    model = write_model(tmp_path / "m.onnx", signature, body, ones=np.ones((8, 1)), rate=0.5)
    flags = ["--model", model, "--task", "regression", "--samples", 10]
    random = np.random.default_rng(1)
    inputs = random.uniform(1, 2, (6000, 8))
    truth = inputs.sum(1) + random.normal(0, 0.1, 6000)
    flags += ["--calibration", calibrate(tmp_path, inputs[:5000], truth[:5000], *flags, "--seed", 99)]
    test = labelled(tmp_path, inputs[5000:], truth[5000:])
    for seed in range(12):
        asked = [*flags, "--coverage", 0.9, "--seed", seed]
        low, high = column(predict(tmp_path / "x.npy", *asked), "interval")[:, 0].T
        covered = np.mean((low <= truth[5000:]) & (truth[5000:] <= high))
        assert covered == pytest.approx(0.9, abs=0.04)
        assert evaluate(*asked, *test)["conformal"]["coverage"] == pytest.approx(covered)


def test_coverage_by_class_holds_for_a_rare_class_that_the_model_misses(tmp_path):
    def rows(count, seed):
        inputs, classes = flowers(count, seed)
        kept = (classes != 1) | (inputs[:, 2] > 4.4)  # the daisies that look like poppies
        return inputs[kept], classes[kept]

    flags = ["--model", FLOWERS, "--samples", 4, "--seed", 1]
    flags += ["--calibration", calibrate(tmp_path, *rows(12000, seed=1), *flags), "--coverage", 0.9]
    flags += labelled(tmp_path, *rows(9000, seed=2))
    on_average, each = (evaluate(*flags, "--coverage-by", by)["conformal"] for by in ("all", "class"))
    assert on_average["by_class"][1]["coverage"] < 0.8 and each["by_class"][1]["coverage"] < 0.95
    assert min(column(each["by_class"], "coverage")) > 0.86


def test_the_costs_that_are_printed_are_those_of_the_answers(tmp_path):
    flags = ["--model", FLOWERS, "--samples", 20, "--seed", 1, *labelled(tmp_path, *flowers(3000, seed=1))]
    log = run("calibrate", *flags, "--out", tmp_path / "c.json").stderr
    result = evaluate(*flags, "--calibration", tmp_path / "c.json", "--coverage", 0.99, "--max-error", 0.02)
    assert float(re.search(r"coverage=0.99 +mean set size (\S+)", log)[1]) == pytest.approx(
        result["conformal"]["mean_set_size"], abs=0.02
    )
    assert float(re.search(r"max_error=0.02 +(\S+)%", log)[1]) == pytest.approx(
        100 * result["referral"]["referred"], abs=2
    )


def trained_on(folder, inputs, classes):
    run("train", *labelled(folder, inputs, classes), "--hidden", 2, "--epochs", 1, "--out", folder / "m.onnx")
    return ["--model", folder / "m.onnx", "--samples", 2, "--out", folder / "c.json"]


@pytest.mark.parametrize("rows", [150, 10000])
def test_training_rows_are_refused(rows, tmp_path):
    random = np.random.default_rng(1)
    inputs, classes = random.normal(size=(2 * rows, 4)), np.arange(2 * rows) % 2
    flags = trained_on(tmp_path, inputs[:rows], classes[:rows])
    resaved = np.char.mod("%.6g", inputs).astype(float)
    shuffled, overlapping = random.permutation(rows)[:150], np.arange(rows - 60, rows + 140)
    for chosen in shuffled, overlapping:
        refusal = run("calibrate", *labelled(tmp_path, resaved[chosen], classes[chosen]), *flags, status=1)
        assert "was trained on" in refusal.stderr
    run("calibrate", *labelled(tmp_path, inputs[rows:][:500], classes[rows:][:500]), *flags)


def test_rows_that_repeat_by_chance_are_accepted(tmp_path):
    random = np.random.default_rng(1)
    inputs, classes = random.integers(0, 3, (1000, 4)), random.integers(0, 2, 1000)
    flags = trained_on(tmp_path, inputs[:500], classes[:500])
    run("calibrate", *labelled(tmp_path, inputs[500:], classes[500:]), *flags)
    run("calibrate", *labelled(tmp_path, inputs[499::-1], classes[499::-1]), *flags, status=1)


def test_the_least_max_error_that_is_offered_answers_some_rows(tmp_path):
    inputs, classes = flowers(1000, seed=3)
    classes[::10] = (classes[::10] + 1) % 3
    flags = ["--model", FLOWERS, "--samples", 10, "--seed", 1]
    log = run("calibrate", *labelled(tmp_path, inputs, classes), *flags, "--out", tmp_path / "c.json").stderr
    least = float(re.search(r"down to ([\d.]+),", log)[1])
    flags += [tmp_path / "x.npy", "--calibration", tmp_path / "c.json", "--max-error"]
    assert not column(predict(*flags, least), "refer").all()
    assert column(predict(*flags, least - 1e-4), "refer").all()


def test_calibration_fixes_the_reference_networks_underconfidence(shared, tmp_path):
    if is_sanitized():
        pytest.skip("10,000 digits are slow under sanitizers")
    images, labels = mnist("t10k")
    model = ["--model", shared / "zoo" / "mnist_mlp.onnx", "--seed", 1]
    path = calibrate(tmp_path, images[::2], labels[::2], *model)
    test = labelled(tmp_path, images[1::2], labels[1::2])
    result = evaluate(*model, *test, "--calibration", path)
    assert result["monte_carlo"]["ece"] > 0.04 and result["calibrated"]["ece"] <= 0.008
