"""`evaluate` and `calibrate` on maps, judged by scikit-learn on the answers of `predict`."""

import base64
import io
import json
import os
import re
import subprocess
import time

import numpy as np
import pytest
from PIL import Image
from scipy.special import entr
from sklearn import metrics
from support import BINARY, run
from support.datasets import TRAINED, column, evaluate, labelled, predict, write_csv, write_npy
from support.maps import scenes, segmenter, write_model
from support.wire import is_sanitized

SAMPLING = ["--seed", 1, "--samples", 8]
INPUTS, MASKS = scenes(12, seed=1)


def close(value):
    return pytest.approx(value, rel=1e-4, abs=1e-6)


def answers_of(folder, *flags):
    return predict(folder / "x.npy", *flags, "--masks", "per-input")


@pytest.fixture(scope="module")
def flags(tmp_path_factory):
    return ["--model", segmenter(tmp_path_factory.mktemp("maps")), *SAMPLING]


@pytest.fixture(scope="module")
def plain(flags, tmp_path_factory):
    return evaluate(*flags, *labelled(tmp_path_factory.mktemp("plain"), INPUTS, MASKS))


@pytest.mark.filterwarnings("ignore:The y_prob values do not sum to one")
def test_figures_leave_out_positions_without_a_label(flags, tmp_path):
    masks = np.where(np.random.default_rng(1).random(MASKS.shape) < 0.2, 255, MASKS)
    data = labelled(tmp_path, INPUTS, masks)
    assert "--ignore-label" in run("evaluate", *flags, *data, status=1).stderr
    result, answers = evaluate(*flags, *data, "--ignore-label", 255), answers_of(tmp_path, *flags)
    known = masks != 255
    truth, classes, sampled = masks[known], column(answers, "class")[known], result["monte_carlo"]
    assert result["positions"] == known.sum() and result["rows"] == len(masks)
    assert sampled["accuracy"] == close(metrics.accuracy_score(truth, classes))
    assert sampled["nll"] == close(metrics.log_loss(truth, column(answers, "mean_probabilities")[known]))
    for key, score in ("dice", metrics.f1_score), ("iou", metrics.jaccard_score):
        assert sampled[key] == close(score(truth, classes, average="macro"))
        assert column(result["by_class"], key) == close(score(truth, classes, average=None))
    for measure in "predictive_entropy", "mutual_information":
        expected = metrics.roc_auc_score(classes != truth, column(answers, measure)[known])
        assert result["measures"][measure]["error_auroc"] == close(expected)
    entropies = column(answers, "summary", "predictive_entropy")
    assert column(result["most_uncertain"], "row").tolist() == np.argsort(-entropies)[:6].tolist()


def write_lines(path, objects):
    path.write_text("".join(json.dumps(each) + "\n" for each in objects))
    return path


def write_pictures(folder, masks, names, mode="L"):
    folder.mkdir()
    for name, mask in zip(names, masks, strict=True):
        Image.fromarray(mask.astype(np.uint8)).convert(mode).save(folder / f"{name}.png")
    return folder


def mask_forms(folder):
    data = ["--data", write_npy(folder / "x.npy", INPUTS), "--labels"]
    yield [*data, write_npy(folder / "y.npy", MASKS[..., None].astype(np.uint8))]
    yield [*data, write_npy(folder / "y.npy", np.eye(3)[MASKS])]
    yield [*data, write_npy(folder / "y.npy", np.moveaxis(np.eye(3)[MASKS], -1, 1).copy())]
    yield [*data, write_csv(folder / "y.csv", MASKS.reshape(12, -1)), "--header", "no"]
    yield [*data, write_lines(folder / "y.jsonl", MASKS.tolist())]
    yield [*data, write_pictures(folder / "in_order", MASKS, range(12), "P")]
    rows = [{"input": row} for row in INPUTS.tolist()]
    for labels in MASKS.tolist(), [f"in_order/{i}.png" for i in range(12)]:
        lines = [row | {"label": label} for row, label in zip(rows, labels, strict=True)]
        yield ["--data", write_lines(folder / "x.jsonl", lines)]
    names = [f"scene {12 - i}" for i in range(12)]
    named = write_lines(folder / "x.jsonl", [row | {"id": n} for row, n in zip(rows, names, strict=True)])
    yield ["--data", named, "--labels", write_pictures(folder / "by_name", MASKS, names)]


def test_every_form_of_masks_gives_the_same_figures(flags, plain, tmp_path):
    for data in mask_forms(tmp_path):
        assert evaluate(*flags, *data)["monte_carlo"] == plain["monte_carlo"], data


@pytest.mark.parametrize(
    "masks, message",
    [
        (MASKS.transpose(0, 2, 1), "the shape [8, 6]"),
        (MASKS[:-1], "only 11 masks"),
        (np.r_[MASKS, MASKS], "more than 12 masks"),
        (MASKS + 1, "the label 3 is not a class's number"),
        (np.ones((12, 6, 8, 3)), "more than one class"),
        (np.full_like(MASKS, -100), "no position has a label"),
    ],
)
def test_bad_masks_are_refused(masks, message, flags, tmp_path):
    assert message in run("evaluate", *flags, *labelled(tmp_path, INPUTS, masks), status=1).stderr


def test_masks_in_another_order_are_refused(flags, tmp_path):
    data = write_lines(tmp_path / "x.jsonl", [{"id": i, "input": INPUTS[i].tolist()} for i in (0, 1)])
    masks = write_lines(tmp_path / "y.jsonl", [{"id": i, "label": MASKS[i].tolist()} for i in (1, 0)])
    assert "one order" in run("evaluate", *flags, "--data", data, "--labels", masks, status=1).stderr


def test_black_and_white_masks_are_two_classes(tmp_path):
    flags = ["--model", segmenter(tmp_path, classes=1, ending="Sigmoid"), *SAMPLING]
    flags += ["--task", "classification", "--class-axis", 3]
    inputs, masks = INPUTS[..., :1] - 0.5, (MASKS == 0).astype(int)
    result = evaluate(*flags, *labelled(tmp_path, inputs, masks))
    assert evaluate(*flags, *labelled(tmp_path, inputs, 255 * masks)) == result
    assert result["monte_carlo"]["accuracy"] > 0.7
    masks[0, 0, 0] = 255
    assert "both 1 and 255" in run("evaluate", *flags, *labelled(tmp_path, inputs, masks), status=1).stderr


def test_tags_of_sequences_go_by_name(tmp_path):
    tags = np.array(["O", "B-PER", "I-PER"])
    flags = [
        "--model",
        segmenter(tmp_path, "T"),
        "--classes",
        write_csv(tmp_path / "tags.txt", tags[:, None]),
    ]
    rows = [(INPUTS[i, 0, : 1 + i % 8], MASKS[i, 0, : 1 + i % 8]) for i in range(12)]
    data = write_lines(tmp_path / "x.jsonl", [{"input": x.tolist(), "label": list(tags[y])} for x, y in rows])
    right = np.concatenate([x.argmax(1) == y for x, y in rows])
    assert evaluate(*flags, "--data", data)["deterministic"]["accuracy"] == close(right.mean())


def test_labels_for_each_pixel(tmp_path):
    flags = [
        "--model",
        segmenter(tmp_path, ending="Sigmoid"),
        "--task",
        "multilabel",
        "--class-axis",
        3,
        *SAMPLING,
    ]
    truth = np.eye(3)[MASKS]
    result = evaluate(*flags, *labelled(tmp_path, INPUTS - 0.5, truth))
    yes = column(answers_of(tmp_path, *flags), "mean_probabilities").reshape(-1, 3) > 0.5
    assert column(result["by_class"], "dice") == close(
        metrics.f1_score(truth.reshape(-1, 3), yes, average=None)
    )


def test_values_for_each_pixel(tmp_path):
    shape = "float[N,20,20]"
    model = write_model(tmp_path / "depth.onnx", f"({shape} x) => ({shape} y)", "y = Dropout(x, rate)")
    flags = ["--model", model, "--task", "regression", *SAMPLING]
    inputs, noise = np.random.default_rng(1).normal(size=(2, 60, 20, 20))
    data = labelled(tmp_path, inputs, inputs + noise)
    run("calibrate", *flags, *data, "--out", tmp_path / "c.json")
    result = evaluate(*flags, *data, "--calibration", tmp_path / "c.json", "--coverage", 0.9)
    assert result["deterministic"]["rmse"] == close(np.sqrt((noise**2).mean()))
    assert 0.9 < result["conformal"]["coverage"] < 0.94 and result["conformal"]["whole_inputs"] == 0


def test_guarantees_are_for_a_position_and_are_those_of_the_answers(flags, tmp_path):
    out = tmp_path / "c.json"
    log = run("calibrate", *flags, *labelled(tmp_path, *scenes(600, seed=2)), "--out", out).stderr
    assert "for a position" in log
    inputs, masks = scenes(300, seed=3)
    asked = [*flags, "--calibration", out, "--coverage", 0.95, "--max-error", 0.2]
    result, answers = evaluate(*asked, *labelled(tmp_path, inputs, masks)), answers_of(tmp_path, *asked)
    sets = [members for answer in answers for row in answer["prediction_set"] for members in row]
    covered = np.array([truth in members for truth, members in zip(masks.ravel(), sets, strict=True)])
    conformal, referred = result["conformal"], column(answers, "refer")
    assert conformal["coverage_per"] == answers[0]["coverage_per"] == "position"
    assert conformal["coverage"] == close(covered.mean()) and 0.93 < covered.mean() < 0.97
    assert conformal["whole_inputs"] == close(covered.reshape(300, -1).all(1).mean())
    assert result["referral"]["error"] == close((column(answers, "class") != masks)[~referred].mean())
    assert result["referral"]["error"] < 0.2 and referred.mean() < 0.6
    assert result["calibrated"]["nll"] < result["monte_carlo"]["nll"]


def test_a_stored_calibration_of_version_2_still_gives_its_answers():
    flags = ["--model", TRAINED / "scenes.onnx", "--calibration", TRAINED / "scenes.calibration.json"]
    stored = json.loads((TRAINED / "scenes.answer.json").read_text())
    [answer] = predict(TRAINED / "scenes.npy", *flags, *SAMPLING, "--coverage", 0.9, "--max-error", 0.3)
    assert answer["ood_p_value"] == pytest.approx(stored["ood_p_value"], abs=0.02)
    for key in "calibration_version", "prediction_set", "refer":
        assert answer[key] == stored[key]
    np.testing.assert_allclose(
        answer["calibrated_probabilities"], stored["calibrated_probabilities"], atol=1e-5
    )


def test_the_text_fits_a_screen_and_the_page_has_the_pictures(tmp_path):
    inputs, masks = scenes(40, seed=4, classes=21)
    flags = ["--model", segmenter(tmp_path, classes=21), *SAMPLING]
    data = labelled(tmp_path, inputs, masks)
    run("calibrate", *flags, *data, "--out", tmp_path / "c.json")
    report = ["--calibration", tmp_path / "c.json", "--report", tmp_path / "r.html"]
    text = run("evaluate", *flags, *data, *report).stdout
    assert len(text.splitlines()) <= 40 and "Mean Dice" in text and "A position (guaranteed)" in text
    page = (tmp_path / "r.html").read_text()
    row = int(re.search(r"<h3>Row (\d+)", page)[1])
    files = re.findall(r"src='data:image/png;base64,(.*?)'", page)
    _, truth, classes, entropy = (np.array(Image.open(io.BytesIO(base64.b64decode(f)))) for f in files[:4])
    answer = answers_of(tmp_path, *flags, *report[:2])[row]
    expected = np.array(answer["predictive_entropy"])
    assert len(files) == 24 and (truth == masks[row]).all() and classes.tolist() == answer["class"]
    np.testing.assert_allclose(entropy, 255 * expected / expected.max(), atol=0.51)


def test_memory_does_not_grow_with_the_positions_and_ranks_stay_accurate(tmp_path):
    if is_sanitized():
        pytest.skip("sanitizers keep freed memory")
    flags = ["--model", segmenter(tmp_path, "64,64"), "--seed", 1, "--samples", 2, "--threads", 1]
    inputs, masks = scenes(50, seed=5, size=(64, 64))

    def measure(copies):
        data = labelled(tmp_path, np.tile(inputs, (copies, 1, 1, 1)), np.tile(masks, (copies, 1, 1)))
        with subprocess.Popen(
            [BINARY, "evaluate", "--json", *map(str, flags + data)], stdout=subprocess.PIPE
        ) as child:
            peak = 0
            while os.waitid(os.P_PID, child.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT) is None:
                with open(f"/proc/{child.pid}/status") as status:
                    peak = max([peak, *map(int, re.findall(r"VmHWM:\s*(\d+)", status.read()))])
                time.sleep(0.005)
            return json.loads(child.stdout.read()), peak

    (result, peak), (_, later_peak) = measure(1), measure(6)
    assert later_peak < peak + 8000  # KiB; a float for each measure of each added position would be 32,000
    odds = np.exp(2 * inputs.astype(float))
    entropy = entr(odds / odds.sum(-1, keepdims=True)).sum(-1)
    exact = metrics.roc_auc_score((inputs.argmax(-1) != masks).ravel(), entropy.ravel())
    assert result["deterministic"]["error_auroc"] == pytest.approx(exact, abs=1e-4)
