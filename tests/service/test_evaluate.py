"""Each metric is computed again from the answers of `predict`, by scikit-learn where it has the metric."""

from html.parser import HTMLParser

import numpy as np
import pytest
from scipy.special import entr
from scipy.stats import norm
from sklearn import metrics
from sklearn.calibration import calibration_curve
from support import run
from support.datasets import (
    FLOWERS,
    TRAINED,
    column,
    evaluate,
    flowers,
    labelled,
    predict,
    write_csv,
    write_npy,
)

INPUTS, CLASSES = flowers(1200, seed=7)
OOD = flowers(300, seed=8)[0][:, ::-1]
SAMPLING = ["--seed", 3, "--samples", 20]


def close(value):
    return pytest.approx(value, rel=1e-4, abs=1e-6)


def files(folder, labels):
    return labelled(folder, INPUTS, labels)


def check_probabilities(result, probabilities, truth):
    right, confidence = probabilities.argmax(1) == truth, probabilities.max(1)
    entropy = entr(probabilities).sum(1)
    accuracies, confidences = calibration_curve(right, confidence, n_bins=15)
    counts = np.bincount(np.ceil(confidence * 15).astype(int))
    assert result["accuracy"] == close(metrics.accuracy_score(truth, probabilities.argmax(1)))
    assert result["nll"] == close(metrics.log_loss(truth, probabilities.clip(1e-12)))
    assert result["brier"] == close(metrics.brier_score_loss(truth, probabilities))
    assert result["ece"] == close(np.average(abs(accuracies - confidences), weights=counts[counts > 0]))
    assert result["error_auroc"] == close(metrics.roc_auc_score(~right, entropy))
    for entry, share in zip(result["set_aside"], [0.01, 0.05, 0.1], strict=True):
        kept = np.argsort(entropy)[: round(len(truth) * (1 - share))]
        expected = {
            "share": share,
            "kept": len(kept),
            "accuracy": right[kept].mean(),
            "threshold": entropy[kept].max(),
        }
        assert entry == close(expected)


def ood_auroc(familiar, ood):
    return metrics.roc_auc_score([0] * len(familiar) + [1] * len(ood), np.r_[familiar, ood])


@pytest.mark.filterwarnings("ignore:The y_prob values do not sum to one")
def test_classification(tmp_path):
    flags = ["--model", FLOWERS, "--calibration", TRAINED / "flowers.calibration.json", *SAMPLING]
    flags += ["--coverage", 0.98, "--max-error", 0.03]
    result = evaluate(*flags, *files(tmp_path, CLASSES), "--ood", write_npy(tmp_path / "z.npy", OOD))
    answers, ood = predict(tmp_path / "x.npy", *flags), predict(tmp_path / "z.npy", *flags)
    check_probabilities(result["deterministic"], column(answers, "deterministic", "probabilities"), CLASSES)
    check_probabilities(result["monte_carlo"], column(answers, "mean_probabilities"), CLASSES)
    check_probabilities(result["calibrated"], column(answers, "calibrated_probabilities"), CLASSES)

    def measures(rows):
        plain = column(rows, "deterministic", "probabilities")
        names = ["predictive_entropy", "expected_entropy", "mutual_information", "variation_ratio"]
        return {name: column(rows, name) for name in names} | {
            "low_confidence": 1 - column(rows, "mean_probabilities").max(1),
            "std": np.linalg.norm(column(rows, "std_probabilities"), axis=1),
            "deterministic_entropy": entr(plain).sum(1),
            "deterministic_low_confidence": 1 - plain.max(1),
        }

    assert result["measures"].keys() == measures(answers).keys()
    for name, values in measures(answers).items():
        wrong = column(answers, *["deterministic"][: "deterministic" in name], "class") != CLASSES
        assert result["measures"][name]["error_auroc"] == close(metrics.roc_auc_score(wrong, values))
        assert result["measures"][name]["ood_auroc"] == close(ood_auroc(values, measures(ood)[name]))

    sets = [answer["prediction_set"] for answer in answers]
    covered = np.array([truth in members for truth, members in zip(CLASSES, sets, strict=True)])
    conformal = result["conformal"]
    assert conformal["coverage"] == close(covered.mean())
    assert conformal["set_sizes"] == np.bincount([len(members) for members in sets])[1:].tolist()
    assert column(conformal["by_class"], "coverage") == close(
        [covered[k == CLASSES].mean() for k in range(3)]
    )
    referred, wrong = column(answers, "refer"), column(answers, "class") != CLASSES
    assert result["referral"] == close(
        {
            "max_error": 0.03,
            "referred": referred.mean(),
            "error": wrong[~referred].mean(),
            "ood_referred": column(ood, "refer").mean(),
        }
    )


def fit(folder, labels):
    """Trains and calibrates, and returns the flags that load both."""
    model, calibration, data = folder / "m.onnx", folder / "c.json", files(folder, labels)
    training = labelled(folder, INPUTS + 0.005, labels, name="training_")
    run("train", *training, "--out", model, "--hidden", 16, "--rate", 0.1, "--epochs", 15, "--seed", 1)
    run("calibrate", *data, "--model", model, "--out", calibration, *SAMPLING)
    return ["--model", model, "--calibration", calibration, *SAMPLING]


def test_multilabel(tmp_path):
    labels = (INPUTS[:, :2] > [5.8, 3]).astype(int)
    flags = fit(tmp_path, labels)
    result, answers = evaluate(*flags, *files(tmp_path, labels)), predict(tmp_path / "x.npy", *flags)
    for kind, key in ("monte_carlo", "mean_probabilities"), ("calibrated", "calibrated_probabilities"):
        yes = column(answers, key)
        check_probabilities(result[kind], np.c_[1 - yes.ravel(), yes.ravel()], labels.ravel())
        for i, label in enumerate(result["by_label"]):
            check_probabilities(label[kind], np.c_[1 - yes[:, i], yes[:, i]], labels[:, i])
    yes = column(answers, "mean_probabilities")
    assert result["monte_carlo"]["roc_auc"] == close(metrics.roc_auc_score(labels, yes))
    assert column(result["by_label"], "monte_carlo", "recall") == close(
        metrics.recall_score(labels, yes > 0.5, average=None)
    )
    assert all(label["calibrated"]["nll"] < label["monte_carlo"]["nll"] for label in result["by_label"])
    for flag in "--coverage", "--max-error":
        assert "multilabel" in run("predict", tmp_path / "x.npy", *flags, flag, 0.5, status=1).stderr


def test_regression(tmp_path):
    labels = np.c_[INPUTS[:, 0] * INPUTS[:, 2], 100 * INPUTS[:, 1]]
    flags = [*fit(tmp_path, labels), "--coverage", 0.9]
    ood = write_npy(tmp_path / "z.npy", OOD)
    result = evaluate(*flags, *files(tmp_path, labels), "--ood", ood, "--report", tmp_path / "r.html")
    answers = predict(tmp_path / "x.npy", *flags)
    mean, std, ends = (column(answers, key) for key in ("mean", "std", "interval"))
    for kind, values in ("monte_carlo", mean), ("deterministic", column(answers, "deterministic", "values")):
        assert result[kind]["rmse"] == close(metrics.mean_squared_error(labels, values) ** 0.5)
        assert result[kind]["mae"] == close(metrics.mean_absolute_error(labels, values))
        assert column(result["by_output"], kind, "rmse") == close(
            metrics.root_mean_squared_error(labels, values, multioutput="raw_values")
        )
    for entry in result["monte_carlo"]["intervals"]:
        assert entry["coverage"] == close(
            (abs(mean - labels) <= norm.ppf(0.5 + entry["nominal"] / 2) * std).mean()
        )
    spreads = [np.linalg.norm(column(rows, "std"), axis=1) for rows in (answers, predict(ood, *flags))]
    assert result["measures"]["std"]["ood_auroc"] == close(ood_auroc(*spreads))

    inside, widths = (ends[..., 0] <= labels) & (labels <= ends[..., 1]), ends[..., 1] - ends[..., 0]
    assert result["conformal"] == close(
        {"target": 0.9, "coverage": inside.all(1).mean(), "mean_width": widths.mean()}
    )
    assert 0.88 < inside.all(1).mean() < 0.92 and np.corrcoef(widths[:, 0], std[:, 0])[0, 1] > 0.999
    curve = result["calibrated"]["intervals"]
    assert curve[2] == close({"nominal": 0.9, "coverage": inside.all(1).mean()})
    assert column(curve, "coverage") == pytest.approx(column(curve, "nominal"), abs=0.04)
    assert Page(tmp_path / "r.html").tags.count("svg") == 3


@pytest.mark.filterwarnings("ignore:The y_prob values do not sum to one")
def test_the_figures_of_each_class_and_the_verdict(tmp_path):
    flags = ["--model", FLOWERS, *SAMPLING]
    result = evaluate(*flags, *files(tmp_path, CLASSES))
    answers = predict(tmp_path / "x.npy", *flags, "--masks", "per-input")
    classes, mean, sampled = (
        column(answers, "class"),
        column(answers, "mean_probabilities"),
        result["monte_carlo"],
    )
    assert result["confusion"] == metrics.confusion_matrix(CLASSES, classes).tolist()
    for key, score in ("precision", metrics.precision_score), ("recall", metrics.recall_score):
        assert sampled[key] == close(score(CLASSES, classes, average="macro"))
        assert column(result["by_class"], key) == close(score(CLASSES, classes, average=None))
    assert sampled["roc_auc"] == close(metrics.roc_auc_score(np.eye(3)[CLASSES], mean))

    plain = column(answers, "deterministic", "probabilities")
    rows = np.arange(len(CLASSES))
    for key, values in {
        "overconfidence": mean.max(1) - (classes == CLASSES),
        "nll_change": np.log(plain[rows, CLASSES] / mean[rows, CLASSES]),
    }.items():
        found, reach = result["bootstrap"][key], 1.96 * values.std() / len(values) ** 0.5
        assert found["value"] == close(values.mean())
        assert [found["low"], found["high"]] == pytest.approx(
            values.mean() + np.array([-reach, reach]), abs=reach / 5
        )
    enough = np.mean(column(answers, "standard_error") ** 2) * 20 / 0.01**2
    assert result["enough_samples"] == 20 * np.ceil(enough / 20)

    for labels, word in (classes, "are underconfident"), (np.roll(CLASSES, 1), "are overconfident"):
        assert word in run("evaluate", *flags, *files(tmp_path, labels)).stdout


def test_two_classes_have_the_precision_of_the_second(tmp_path):
    labels = (CLASSES == 1).astype(int)
    flags = fit(tmp_path, labels)
    result, answers = evaluate(*flags, *files(tmp_path, labels)), predict(tmp_path / "x.npy", *flags)
    assert result["monte_carlo"]["precision"] == close(
        metrics.precision_score(labels, column(answers, "class"))
    )
    yes = column(answers, "mean_probabilities")[:, 1]
    assert result["monte_carlo"]["roc_auc"] == close(metrics.roc_auc_score(labels, yes))


def test_tolerance_reports_the_samples_saved(tmp_path):
    flags = ["--model", FLOWERS, "--seed", 1, "--samples", 400, "--tolerance", 0.05]
    result = evaluate(*flags, *files(tmp_path, CLASSES))
    used = column(predict(tmp_path / "x.npy", *flags, "--masks", "per-input"), "samples_used").mean()
    assert result["tolerance"] == close(
        {"target": 0.05, "mean_samples_used": used, "samples_saved": 1 - used / 400}
    )
    assert used < 400


def test_one_row_and_one_sample_leave_out_what_is_undefined(tmp_path):
    data = write_csv(tmp_path / "x.csv", [[5, 3.4, 1.5, 0.3, "aster"]])
    flags = ["--data", data, "--target", "last", "--samples", 1, "--report", tmp_path / "r.html"]
    result = evaluate("--model", FLOWERS, *flags)
    assert result["monte_carlo"]["error_auroc"] is None and "mutual_information" not in result["measures"]
    assert "nan" not in (tmp_path / "r.html").read_text()


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.attributes, self.text = [], set(), ""
        self.feed(path.read_text())

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.attributes |= dict(attrs).keys()

    def handle_data(self, data):
        self.text += data


def test_the_table_and_the_page_show_the_figures_and_keep_names_as_text(tmp_path):
    name = "<script>alert('&amp;\x1b[2J')</script>"
    flags = [
        "--model",
        FLOWERS,
        "--calibration",
        TRAINED / "flowers.calibration.json",
        *files(tmp_path, CLASSES),
    ]
    flags += [*SAMPLING, "--classes", write_csv(tmp_path / "classes.txt", [[name], ["b"], ["c"]])]
    table = run("evaluate", *flags, "--report", tmp_path / "r.html").stdout
    page, accuracy = Page(tmp_path / "r.html"), f"{evaluate(*flags)['monte_carlo']['accuracy']:.2%}"
    assert accuracy in table and "\x1b" not in table
    assert accuracy in page.text and name in page.text
    assert "script" not in page.tags and not page.attributes & {"src", "href"}
    assert (
        "Reliability diagram" in page.text
        and "Risk-coverage curve" in page.text
        and page.tags.count("svg") == 6
    )
