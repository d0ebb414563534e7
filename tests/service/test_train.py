import json

import numpy as np
import onnx
import onnxruntime
import pytest
from support import run
from support.datasets import (
    FEATURES,
    SPECIES,
    column,
    evaluate,
    flowers,
    labelled,
    mnist_flags,
    predict,
    write_csv,
    write_flowers,
)
from support.wire import is_sanitized

USUAL = {"--hidden": 16, "--rate": 0.05, "--epochs": 40, "--learning-rate": 0.01, "--seed": 1}
QUICK = [word for pair in USUAL.items() for word in pair]
INPUTS, CLASSES = flowers(300, seed=1)


def train(folder, inputs, labels, *flags, status=0):
    """Trains on arrays, and returns the model's path and the log."""
    data = labelled(folder, inputs, labels)
    usual = [word for pair in USUAL.items() if pair[0] not in flags for word in pair]
    return folder / "m.onnx", run(
        "train", *data, "--out", folder / "m.onnx", *usual, *flags, status=status
    ).stderr


def describe(model):
    return json.loads(run("inspect", "--json", "--model", model).stdout)


def test_a_table_with_text_labels(tmp_path):
    model = tmp_path / "m.onnx"
    run(
        "train",
        "--data",
        write_flowers(tmp_path / "x.csv", 300, seed=1),
        "--target",
        "species",
        "--out",
        model,
        *QUICK,
    )
    facts = describe(model)
    assert (facts["task"], facts["classes"], facts["features"]) == ("classification", SPECIES, FEATURES)
    test = write_flowers(tmp_path / "test.csv", 500, seed=2)
    assert evaluate("--model", model, "--data", test, "--target", "species")["monte_carlo"]["accuracy"] > 0.9

    onnx.checker.check_model(model, full_check=True)
    session = onnxruntime.InferenceSession(model)
    (theirs,) = session.run(None, {session.get_inputs()[0].name: flowers(500, seed=2)[0].astype(np.float32)})
    ours = column(predict(test, "--model", model), "deterministic", "probabilities")
    np.testing.assert_allclose(ours, theirs, atol=1e-5)


def test_regression_with_badly_scaled_columns(tmp_path):
    inputs = np.c_[INPUTS * [1e-6, 1e6, 1, 1] + [0, 0, 1e3, 0], np.full(300, 7)]
    labels = np.c_[1e6 + 1e3 * (INPUTS[:, 0] - INPUTS[:, 1]), 1e-4 * INPUTS[:, 2]]
    model, log = train(tmp_path, inputs, labels, "--input-rate", 0)
    assert "regression" in log
    misses = column(predict(tmp_path / "x.npy", "--model", model, "--seed", 1), "mean") - labels
    assert (np.sqrt((misses**2).mean(0)) < 0.2 * labels.std(0)).all()


def test_multilabel(tmp_path):
    labels = INPUTS[:, :3] > np.median(INPUTS[:, :3], axis=0)
    data = write_csv(tmp_path / "x.csv", np.c_[INPUTS, labels], [*FEATURES, "a", "b", "c"])
    run("train", "--data", data, "--target", "a,b,c", "--out", tmp_path / "m.onnx", *QUICK)
    result = evaluate("--model", tmp_path / "m.onnx", "--data", data, "--target", "c,a,b")
    assert (result["task"], result["classes"]) == ("multilabel", ["a", "b", "c"])
    assert min(label["monte_carlo"]["accuracy"] for label in result["by_label"]) > 0.9


def test_zeros_of_images_stay_zero(tmp_path):
    random = np.random.default_rng(1)
    model, log = train(
        tmp_path, random.integers(0, 256, (60, 6, 6), np.uint8), np.arange(60) % 2, "--epochs", 1
    )
    assert "scaled as images" in log and describe(model)["input_shape"] == [6, 6]
    assert "Sub" not in [node.op_type for node in onnx.load(model).graph.node]


def test_a_seed_gives_the_same_bytes_on_any_threads(tmp_path):
    random = np.random.default_rng(1)
    inputs = random.random((100, 300)) * (random.random((100, 300)) < 0.3)

    def model(seed, threads):
        flags = ["--hidden", "200,200", "--epochs", 2, "--seed", seed, "--threads", threads]
        return train(tmp_path, inputs, np.arange(100) % 3, *flags)[0].read_bytes()

    assert model(5, 1) == model(5, 3) != model(6, 1)


@pytest.mark.parametrize(
    "labels, flags, classes",
    [
        (CLASSES + 1, [], ["1", "2", "3"]),
        (np.where(CLASSES == 0, -1, 1), [], ["-1", "1"]),
        (np.array([2, 10, 20240101])[CLASSES], ["--task", "classification"], ["2", "10", "20240101"]),
        (np.eye(3)[CLASSES], [], None),
    ],
)
def test_classes_keep_their_labels(labels, flags, classes, tmp_path):
    model, log = train(tmp_path, INPUTS, labels, *flags)
    assert "task: classification" in log
    result = evaluate("--model", model, "--data", tmp_path / "x.npy", "--labels", tmp_path / "y.npy")
    assert result["classes"] == classes and result["monte_carlo"]["accuracy"] > 0.9


def last_replaced(labels, label):
    return np.array([*map(str, labels[:-1]), label])


@pytest.mark.parametrize(
    "labels, flags, message",
    [
        (CLASSES + 3, [], "give --task"),
        (np.arange(300) // 7 * 2, [], "give --task"),
        (np.arange(300), [], "give --task"),
        (np.c_[CLASSES, CLASSES], [], "--task regression"),
        (last_replaced(INPUTS[:, 0], "3.4x"), [], 'row 300: the label "3.4x" is not a number'),
        (last_replaced(np.array(SPECIES)[CLASSES], "Poppy"), [], "other capitals"),
        (last_replaced(np.array(SPECIES)[CLASSES], "NA"), [], "missing value"),
        (last_replaced(np.array(SPECIES)[CLASSES], "popy"), [], "appears only once"),
        (np.array(SPECIES)[CLASSES], ["--task", "regression"], "as regression needs"),
        (np.array([b"caf\xe9", b"tea", b"milk"])[CLASSES], [], "not UTF-8"),
        (np.zeros(300), [], "the labels have 1"),
        (CLASSES, ["--hidden", "1000000,1000000"], "past the limit"),
    ],
)
def test_doubtful_labels_and_sizes_are_refused(labels, flags, message, tmp_path):
    assert message in train(tmp_path, INPUTS, labels, *flags, status=1)[1]
    assert sorted(file.name for file in tmp_path.iterdir()) == ["x.npy", "y.npy"]


@pytest.mark.parametrize("flags", [["--hidden", "3,"], ["--hidden", "0"], ["--rate", 0], ["--decimal", "x"]])
def test_wrong_usage(flags, tmp_path):
    assert flags[0] in train(tmp_path, INPUTS, CLASSES, *flags, status=2)[1]


def test_the_embedded_model_reaches_its_accuracy(shared):
    if is_sanitized():
        pytest.skip("10,000 digits are slow under sanitizers")
    assert evaluate(*mnist_flags("t10k"), "--seed", 1)["monte_carlo"]["accuracy"] >= 0.982


def train_beside(folder, name, values, *flags, status=0):
    """Trains on a table that has one more column, with the labels in another file."""
    data = write_csv(folder / "x.csv", np.c_[INPUTS, values], [*FEATURES, name])
    labels = write_csv(folder / "y.csv", CLASSES[:, None], ["species"])
    flags = [
        "--data",
        data,
        "--labels",
        labels,
        "--out",
        folder / "m.onnx",
        "--hidden",
        2,
        "--epochs",
        1,
        *flags,
    ]
    return run("train", *flags, status=status).stderr


@pytest.mark.parametrize("name", ["index", "customer_id", "PassengerId", "ID", "label"])
def test_columns_named_like_ids_are_left_out(name, tmp_path):
    assert f"features: {', '.join(FEATURES)}\n" in train_beside(tmp_path, name, np.arange(300) % 7)
    assert describe(tmp_path / "m.onnx")["features"] == FEATURES


@pytest.mark.parametrize(
    "name, values, message",
    [
        ("species", CLASSES[::-1], "name of the labels"),
        ("code", 10 - 2 * CLASSES, "repeats the label"),
        ("n", 3 * np.arange(300), "row number"),
        ("n", 1000 + np.random.default_rng(1).permutation(300), "row number"),
    ],
)
def test_a_label_or_row_number_is_no_feature_unless_kept(name, values, message, tmp_path):
    assert message in train_beside(tmp_path, name, values, status=1)
    assert f"petal width, {name}\n" in train_beside(tmp_path, name, values, "--keep", name)


@pytest.mark.parametrize("name, flags", [("malic_acid", []), ("store_id", ["--keep", "store_id"])])
def test_real_features_stay(name, flags, tmp_path):
    assert f"petal width, {name}\n" in train_beside(tmp_path, name, np.arange(300) % 7, *flags)


def test_regression_targets_are_matched_by_name(tmp_path):
    targets = np.c_[INPUTS[:, 0] + 100.5, -INPUTS[:, 2]]
    data = write_csv(tmp_path / "x.csv", np.c_[INPUTS, targets, targets], [*FEATURES, "a", "b", "c", "d"])
    run("train", "--data", data, "--target", "a,b", "--ignore", "c,d", "--out", tmp_path / "m.onnx", *QUICK)
    flags = ["--model", tmp_path / "m.onnx", "--data", data, "--seed", 1, "--samples", 5]
    assert evaluate(*flags, "--target", "b,a") == evaluate(*flags, "--target", "a,b")
    assert '"a", "b"' in run("evaluate", *flags, "--target", "d,c", status=1).stderr
    assert (
        "repeats the label"
        in run("train", "--data", data, "--target", "a,b", "--out", tmp_path / "n", status=1).stderr
    )


def test_members_are_the_networks_of_successive_seeds(tmp_path):
    flags = [*labelled(tmp_path, INPUTS, INPUTS.sum(1)), "--hidden", 4, "--epochs", 2, "--task", "regression"]
    run("train", *flags, "--seed", 5, "--members", 3, "--out", tmp_path / "three")
    alone = []
    for seed in 5, 6, 7:
        run("train", *flags, "--seed", seed, "--out", tmp_path / "m.onnx")
        alone.append(
            column(predict(tmp_path / "x.npy", "--model", tmp_path / "m.onnx"), "deterministic", "values")
        )
    answers = predict(tmp_path / "x.npy", "--model", tmp_path / "three")
    np.testing.assert_allclose(column(answers, "deterministic", "values"), np.mean(alone, 0), rtol=1e-5)
    assert "ood_p_value" in answers[0]
    run("train", *flags, "--members", 2, "--target", "x", "--out", tmp_path / "no", status=1)
    assert not (tmp_path / "no").exists()
