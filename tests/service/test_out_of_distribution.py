"""out_of_distribution, ood_p_value and ood_reason."""

import csv
import json

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score
from support import FIXTURES, ROOT, run, small_models
from support.datasets import FLOWERS, TRAINED, column, evaluate, flowers, labelled, mnist, predict, write_npy

DIGIT = np.array(json.loads((ROOT / "examples/digit.json").read_text())["input"], float)
FIELDS = "--fields", "out_of_distribution,ood_p_value,ood_reason"


def calibrated(folder, inputs, labels, *flags):
    run(
        "calibrate",
        *flags,
        *labelled(folder, inputs, labels),
        "--samples",
        10,
        "--seed",
        1,
        "--out",
        folder / "c.json",
    )
    return *flags, "--calibration", folder / "c.json"


def judged(folder, inputs, *flags):
    return predict(write_npy(folder / "judged.npy", np.float32(inputs)), *flags, "--samples", 10, *FIELDS)


def people(rows, seed):
    """An age, an income, and a debt that is often 0."""
    random = np.random.default_rng(seed)
    debts = random.uniform(500, 9000, rows) * random.integers(0, 2, rows)
    return np.round([random.uniform(18, 90, rows), random.lognormal(10.5, 0.4, rows), debts]).T


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    folder = tmp_path_factory.mktemp("people")
    (folder / "names").write_text("age\nincome\ndebt\n")
    rows = people(400, 1)
    rows[:4] = [18, 4000, 500], [119, 250000, 9000], [30, 30000, 0], [40, 40000, 0]
    model = "--model", small_models.worked_example(folder), "--features", folder / "names"
    return calibrated(folder, rows, np.random.default_rng(0).normal(size=(400, 2)), *model)


@pytest.mark.parametrize(
    "record, reason",
    [
        ({"age": 40, "income": 40000, "debt": 0}, None),
        ({"age": 40000, "income": 40, "debt": 0}, "age is 40,000; calibration saw 18 to 119"),
        ({"age": 40, "income": 40, "debt": 0}, "income is 40; calibration saw 4000 to 250,000"),
        ({"age": 40, "income": 40000, "debt": 2.5}, "debt is 2.5; calibration saw 0, or 500 to 9000"),
        ({"age": -99, "income": 40000, "debt": 0}, "age is -99; calibration saw 18 to 119"),
    ],
)
def test_a_column_in_the_wrong_unit_is_named(table, tmp_path, record, reason):
    (tmp_path / "rows.jsonl").write_text(json.dumps({"input": record}))
    (answer,) = predict(tmp_path / "rows.jsonl", *table)
    assert (answer["out_of_distribution"], answer["ood_reason"]) == (reason is not None, reason)
    assert 1 / 402 < answer["ood_p_value"] <= 0.01 if reason else answer["ood_p_value"] == 1


@pytest.mark.parametrize("rows", [40, 300])
def test_about_one_in_a_hundred_ordinary_inputs_is_flagged(tmp_path, rows):
    others, flagged, p_values = flowers(600, seed=0)[0], [], []
    for seed in range(1, 13):
        answers = judged(tmp_path, others, *calibrated(tmp_path, *flowers(rows, seed), "--model", FLOWERS))
        flagged.append(column(answers, "out_of_distribution"))
        p_values.append(column(answers, "ood_p_value"))
    assert 0 < np.mean(flagged) < 0.02
    assert 0.1 < np.mean(np.array(p_values) <= 0.2) < 0.23


def test_the_embedded_model_notices_pixels_of_the_wrong_scale(digits):
    inputs = [DIGIT, DIGIT / 255, DIGIT * 255, 255 - DIGIT, 0 * DIGIT]
    answers = digits.predict({"inputs": np.array(inputs).tolist()})["predictions"]
    assert [answer["out_of_distribution"] for answer in answers] == [False, True, True, True, True]
    assert answers[1]["ood_reason"].startswith("the scale of the input")
    assert "is 0; training mostly saw" in answers[4]["ood_reason"]
    shuffled = np.random.default_rng(0).permutation(DIGIT.ravel()).reshape(DIGIT.shape)
    assert "hidden features" in digits.predict({"input": shuffled.tolist()})["ood_reason"]


def test_a_flagged_answer_is_referred_however_sure_it_is(tmp_path):
    flags = calibrated(tmp_path, *flowers(600, seed=1), "--model", FLOWERS)
    inputs = write_npy(tmp_path / "sure.npy", np.float32([[5, 3.4, 1.5, 0.3], [5, 3400, 1.5, 0.3]]))
    usual, blunder = predict(inputs, *flags, "--max-error", 0.05, "--seed", 1)
    assert (usual["out_of_distribution"], usual["refer"]) == (False, False)
    assert (blunder["out_of_distribution"], blunder["refer"]) == (True, True)


def test_it_is_an_output_of_the_open_inference_protocol(digits):
    tensor = {
        "name": "input",
        "shape": [2, 28, 28],
        "datatype": "FP32",
        "data": [*DIGIT.flat, *(DIGIT / 255).flat],
    }
    wanted = [{"name": "out_of_distribution"}, {"name": "ood_reason"}]
    flags, reasons = digits.post("/v2/models/digits/infer", {"inputs": [tensor], "outputs": wanted}).json()[
        "outputs"
    ]
    assert flags["data"] == [False, True]
    assert reasons["datatype"] == "BYTES" and [text[:9] for text in reasons["data"]] == ["", "the scale"]


def test_files_of_release_0_1_answer_without_it(tmp_path):
    rows = write_npy(tmp_path / "x.npy", np.float32([[5, 3400, 1.5, 0.3]]))
    for flags in [], ["--calibration", TRAINED / "flowers.calibration.json"]:
        assert "out_of_distribution" not in predict(rows, "--model", FLOWERS, *flags)[0]


@pytest.mark.parametrize(
    "key, value", [("scores", [2, 1]), ("columns", [0]), ("centroids", [[[1]]]), ("spreads", [0] * 5)]
)
def test_a_damaged_check_is_refused(table, tmp_path, key, value):
    contents = json.loads(table[-1].read_text())
    contents["detector"][key] = value
    (tmp_path / "c.json").write_text(json.dumps(contents))
    assert key in run("inspect", *table[:-1], tmp_path / "c.json", status=1).stderr


def test_real_digits_pass_and_other_scales_do_not(shared, tmp_path):
    images, labels = mnist("t10k")
    order = np.random.default_rng(0).permutation(len(images))
    flags = calibrated(tmp_path, images[order[:1000]], labels[order[:1000]])
    others = np.float32(images[order[1000:2000]])
    assert column(judged(tmp_path, others, *flags), "out_of_distribution").mean() <= 0.02
    blunders = np.concatenate([others[:100] * 255, others[:100] / 255])
    assert column(judged(tmp_path, blunders, *flags), "out_of_distribution").all()


def test_sequences_of_any_length_are_judged_by_their_tokens(tmp_path):
    model = FIXTURES / "huggingface/xlm_roberta_tagger"
    random = np.random.default_rng(0)

    def texts(words, count):
        return [" ".join(random.choice(words, random.integers(6, 12))) for _ in range(count)]

    lines = [json.dumps({"input": text}) + "\n" for text in texts(["the", "a", "of", "and"], 150)]
    (tmp_path / "texts.jsonl").write_text("".join(lines))
    files = "--data", tmp_path / "texts.jsonl", "--out", tmp_path / "c.json"
    run("calibrate", "--model", model, *files, "--samples", 2, "--seed", 1)
    lines = [
        json.dumps({"input": text}) + "\n" for text in [*texts(["the", "a", "of", "and"], 20), "7 7 7 7 7 7"]
    ]
    answers = predict("-", "--model", model, "--calibration", tmp_path / "c.json", input="".join(lines))
    flagged = column(answers, "out_of_distribution")
    assert flagged[-1] and flagged[:-1].sum() <= 2


def test_a_calibration_without_labels_has_the_check_alone(tmp_path):
    data = write_npy(tmp_path / "x.npy", flowers(300, seed=1)[0])
    flags = ["--model", FLOWERS, "--seed", 1]
    assert "no labels" in run("calibrate", "--data", data, *flags, "--out", tmp_path / "c.json").stderr
    calibration = ["--calibration", tmp_path / "c.json"]
    for plain, checked in zip(predict(data, *flags), predict(data, *flags, *calibration), strict=True):
        assert checked.keys() - plain.keys() == {"calibration_version", *FIELDS[1].split(",")}
        assert checked["mean_probabilities"] == pytest.approx(plain["mean_probabilities"], abs=1e-6)
    assert "without labels" in run("predict", data, *flags, *calibration, "--coverage", 0.9, status=1).stderr
    assert "calibrated" not in evaluate(*flags, *calibration, *labelled(tmp_path, *flowers(50, seed=2)))
    few = ["--data", write_npy(data, flowers(19, seed=1)[0]), "--out", tmp_path / "c.json"]
    assert "labels are needed" in run("calibrate", *few, *flags, status=1).stderr


def test_a_trained_model_has_the_check_and_the_commands_report_it(tmp_path):
    flags = ["--model", tmp_path / "m.onnx", "--seed", 1, "--samples", 10]
    run(
        "train",
        *labelled(tmp_path, *flowers(600, seed=1)),
        "--hidden",
        16,
        "--epochs",
        5,
        "--seed",
        1,
        "--out",
        flags[1],
    )
    inputs, classes = flowers(1000, seed=2)
    wrong = write_npy(tmp_path / "wrong.npy", inputs[:200] * [1, 1000, 1, 1])
    result = evaluate(*flags, *labelled(tmp_path, inputs, classes), "--ood", wrong)["out_of_distribution"]
    answers = predict(tmp_path / "x.npy", *flags) + predict(wrong, *flags)
    flagged, auroc = (
        column(answers, "out_of_distribution"),
        roc_auc_score(np.arange(1200) >= 1000, -column(answers, "ood_p_value")),
    )
    assert result == pytest.approx({"flagged": flagged[:1000].mean(), "ood_flagged": 1, "ood_auroc": auroc})
    assert result["flagged"] < 0.03
    assert "200 of 200 rows" in run("predict", wrong, *flags, "--out", tmp_path / "out.csv").stderr
    assert "training saw" in next(csv.DictReader((tmp_path / "out.csv").open()))["ood_reason"]

    run("calibrate", *flags, *labelled(tmp_path, inputs, classes), "--out", tmp_path / "c.json")
    asked = ["--calibration", tmp_path / "c.json", "--max-error", 0.3]
    assert (
        evaluate(*flags, *asked, *labelled(tmp_path, np.load(wrong), classes[:200]))["referral"]["referred"]
        == 1
    )
