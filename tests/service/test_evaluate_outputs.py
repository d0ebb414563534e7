"""The commands on a model with several outputs, and on one that predicts its noise."""

import csv
import json

import numpy as np
import pytest
from scipy.stats import norm
from support import run
from support.datasets import column, evaluate, labelled, predict, write_csv, write_npy
from support.maps import two_outputs, write_model

SAMPLING = ["--seed", 1, "--samples", 10]
RANDOM = np.random.default_rng(1)
INPUTS = RANDOM.normal(size=(400, 3)).round(3)
KINDS = (INPUTS + RANDOM.gumbel(size=INPUTS.shape)).argmax(1)
AMOUNTS = (INPUTS.sum(1) + RANDOM.normal(size=400)).round(3)


def table(folder, names=("kind", "amount")):
    return write_csv(folder / "x.csv", np.c_[KINDS, INPUTS, AMOUNTS], [names[0], *"abc", names[1]])


def label_forms(folder):
    yield ["--data", table(folder, "ky"), "--output-target", "kind=k", "--output-target", "amount=y"]
    data = ["--data", write_npy(folder / "x.npy", INPUTS)]
    kinds = ["--output-labels", f"kind={write_npy(folder / 'k.npy', KINDS)}"]
    yield [*data, *kinds, "--output-labels", f"amount={write_npy(folder / 'a.npy', AMOUNTS)}"]
    yield [*data, "--labels", write_csv(folder / "y.csv", np.c_[AMOUNTS, KINDS], ["amount", "kind"])]
    rows = zip(INPUTS.tolist(), KINDS.tolist(), AMOUNTS, strict=True)
    lines = [{"input": row, "label": {"amount": amount, "kind": kind}} for row, kind, amount in rows]
    (folder / "x.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    yield ["--data", folder / "x.jsonl"]


def test_each_output_is_scored_as_it_is_alone(tmp_path):
    flags = [*two_outputs(tmp_path), *SAMPLING]
    together = evaluate(*flags, "--data", table(tmp_path))["outputs"]
    assert together["kind"]["deterministic"]["accuracy"] == (INPUTS.argmax(1) == KINDS).mean()
    assert together["amount"]["deterministic"]["mae"] == pytest.approx(
        abs(INPUTS.sum(1) - AMOUNTS).mean(), 1e-5
    )
    for data in label_forms(tmp_path):
        assert evaluate(*flags, *data)["outputs"] == together, data
    alone = evaluate(*flags, "--output", "amount", *labelled(tmp_path, INPUTS, AMOUNTS))
    assert alone["monte_carlo"]["rmse"] == pytest.approx(together["amount"]["monte_carlo"]["rmse"], 1e-5)
    text = run("evaluate", *flags, "--data", table(tmp_path), "--report", tmp_path / "r.html").stdout
    assert "Output amount: regression" in text and "Output kind" in (tmp_path / "r.html").read_text()


def test_missing_labels_name_the_way_out(tmp_path):
    flags = ["evaluate", *two_outputs(tmp_path)]
    for data, message in [
        (["--data", table(tmp_path, "ky")], "--output-target"),
        (["--data", tmp_path / "x.csv", "--target", "k"], "--output-target"),
        (["--data", tmp_path / "x.csv", "--output-target", "sort=k"], "'kind' and 'amount'"),
        (labelled(tmp_path, INPUTS, KINDS), "--output-labels"),
    ]:
        assert message in run(*flags, *data, status=1).stderr


def test_each_output_gets_the_guarantees_of_its_task(tmp_path):
    flags = [*two_outputs(tmp_path), *SAMPLING, "--data", table(tmp_path)]
    run("calibrate", *flags, "--out", tmp_path / "c.json")
    flags += ["--calibration", tmp_path / "c.json", "--coverage", 0.9, "--max-error", 0.4]
    result, answers = evaluate(*flags)["outputs"], predict(*flags)
    low, high = column(answers, "outputs", "amount", "interval")[:, 0].T
    sets = [answer["outputs"]["kind"]["prediction_set"] for answer in answers]
    covered = {
        "amount": np.mean((low <= AMOUNTS) & (high >= AMOUNTS)),
        "kind": np.mean([kind in members for kind, members in zip(KINDS, sets, strict=True)]),
    }
    for name, share in covered.items():
        assert result[name]["conformal"]["coverage"] == pytest.approx(share) and 0.85 < share < 0.95
    assert "referral" in result["kind"] and "referral" not in result["amount"]


def test_predict_ranks_by_any_output_and_writes_a_table(tmp_path):
    names = write_csv(tmp_path / "kinds.txt", ["p", "q", "r"])
    flags = [table(tmp_path), *two_outputs(tmp_path), *SAMPLING, "--output-classes", f"kind={names}"]
    answers = predict(*flags)
    [top] = predict(*flags, "--top", 1, "--by", "amount=std")
    assert top["row"] == column(answers, "outputs", "amount", "std").argmax()
    run("predict", *flags, "--out", tmp_path / "out.csv")
    first = next(csv.DictReader((tmp_path / "out.csv").open()))
    assert (
        float(first["outputs.kind.mean_probabilities.q"])
        == answers[0]["outputs"]["kind"]["mean_probabilities"][1]
    )
    assert "regression, named amount" in run("inspect", *two_outputs(tmp_path)).stdout


def test_predicted_noise_gives_the_gaussian_nll_and_scales_the_intervals(tmp_path):
    body = "d = Dropout(x, rate) mean = MatMul(d, first) noise = MatMul(x, second)"
    signature = "(float[N,2] x) => (float[N,1] mean, float[N,1] noise)"
    model = write_model(tmp_path / "m.onnx", signature, body, first=[[1], [0]], second=[[0], [2]], rate=0.02)
    flags = ["--model", model, "--aleatoric", "log_variance", *SAMPLING]

    def rows(seed):
        first, second, draws = np.random.default_rng(seed).normal(size=(3, 2000))
        return np.c_[first, second], first + np.exp(second) * draws

    run("calibrate", *flags, *labelled(tmp_path, *rows(1)), "--out", tmp_path / "c.json")
    flags += ["--calibration", tmp_path / "c.json", "--coverage", 0.9]
    inputs, truth = rows(2)
    result, answers = (
        evaluate(*flags, *labelled(tmp_path, inputs, truth)),
        predict(tmp_path / "x.npy", *flags),
    )
    mean, total, ends = (column(answers, key)[:, 0] for key in ("mean", "total_std", "interval"))
    assert result["monte_carlo"]["nll"] == pytest.approx(-norm.logpdf(truth, mean, total).mean(), 1e-5)
    np.testing.assert_allclose((ends[:, 1] - ends[:, 0]) / total, (ends[0, 1] - ends[0, 0]) / total[0], 1e-3)
    inside = (ends[:, 0] <= truth) & (truth <= ends[:, 1])
    assert 0.85 < inside[inputs[:, 1] > 0.5].mean() < 0.94 and 0.87 < inside.mean() < 0.93
