"""Keras files give the right answers: those of Keras for the fixtures, and closed forms for the rest."""

import json
import math
import zipfile

import h5py
import numpy as np
import pytest
import support
from support.keras_files import (
    called,
    functional,
    joined,
    layer,
    read_zip,
    sequential,
    write_h5,
    write_keras,
    write_zip,
)

FOLDER = support.FIXTURES / "keras"
ANSWERS = json.loads((FOLDER / "answers.json").read_text())
ANSWERS |= {f"{path.stem}.h5": json.loads(path.read_text()) for path in sorted(FOLDER.glob("keras*.json"))}

DROPOUT = layer("Dropout", "dropout", rate=0.5)


def predict(path, x, *flags):
    done = support.run("predict", "--model", path, "--seed", 1, *flags, "-", input=json.dumps({"input": x}))
    return json.loads(done.stdout)


def values(path, x, *flags):
    return predict(path, x, *flags)["deterministic"]["values"]


def inspect(path, *flags):
    return json.loads(support.run("inspect", "--model", path, "--json", *flags).stdout)


def dense(name, units=1, **config):
    return layer("Dense", name, units=units, use_bias=False, **config)


@pytest.mark.parametrize("name", ANSWERS)
def test_fixture(serve, name):
    want = ANSWERS[name]
    server = serve("--model", FOLDER / name, "--task", "regression", "--threads", 1)
    answers = server.predict({"inputs": want["inputs"]}, samples=2, seed=0)["predictions"]
    got = [joined(answer, want.get("outputs"), "deterministic") for answer in answers]
    np.testing.assert_allclose(got, want["deterministic"], rtol=1e-4, atol=1e-4)
    if "std" in want:
        answer = server.predict({"input": want["inputs"][0]}, samples=4000, seed=0)
        mean, std = (joined(answer, want["outputs"], field) for field in ("mean", "std"))
        np.testing.assert_array_less(np.abs(mean - want["mean"]), np.multiply(want["std"], 0.09) + 1e-5)
        np.testing.assert_allclose(std, want["std"], rtol=0.12, atol=1e-5)


def test_both_containers_give_one_answer_whatever_the_extension(tmp_path):
    (tmp_path / "a.keras").write_bytes((FOLDER / "classifier.h5").read_bytes())
    (tmp_path / "b.h5").write_bytes((FOLDER / "classifier.keras").read_bytes())
    first, second = (predict(tmp_path / name, [1, 2, 3, 4]) for name in ("a.keras", "b.h5"))
    assert first["std_probabilities"] == second["std_probabilities"] != [0, 0, 0]


def test_a_zip_that_was_unpacked_and_compressed_again(tmp_path):
    members = {f"model/{name}": content for name, content in read_zip(FOLDER / "classifier.keras").items()}
    again = write_zip(tmp_path / "model.zip", members, zipfile.ZIP_DEFLATED)
    x = [1, 2, 3, 4]
    assert predict(again, x)["deterministic"] == predict(FOLDER / "classifier.keras", x)["deterministic"]


@pytest.mark.parametrize(
    "first, second",
    [
        ("layers/dense/vars/0", "layers/dense_1/vars/0"),
        ("layers\\dense/vars/0", "layers\\dense_1/vars/0"),
        ("_layer_checkpoint_dependencies/dense/vars/0", "_layer_checkpoint_dependencies/dense_2/vars/0"),
    ],
)
def test_a_zip_names_weights_by_class_and_order(tmp_path, first, second):
    config = sequential([1], dense("dense_1", activation="relu"), DROPOUT, dense("dense"))
    datasets = {first: [[2]], second: [[-3]], "optimizer/vars/0": [[7]]}
    assert values(write_keras(tmp_path / "model.keras", config, datasets), [1]) == [-6]


@pytest.mark.parametrize("version, slope", [("2.2.4-tf", 0.2), ("2.15.0", 0.2), ("3.0.0", 1 / 6)])
def test_hard_sigmoid_is_that_of_the_writer(tmp_path, version, slope):
    config = sequential([1], DROPOUT, layer("Activation", "gate", activation="hard_sigmoid"))
    assert values(write_h5(tmp_path / "m.h5", config, version=version), [1]) == pytest.approx([0.5 + slope])


@pytest.mark.parametrize("dtype", ["<f2", ">f2", ">f4", "<f8", "bfloat16"])
def test_weights_of_any_precision(tmp_path, dtype):
    kernel = np.arange(-300_000, 300_000, dtype=np.float32).reshape(-1, 1) % 17 - 7.5
    stored = (
        (kernel.view(np.uint32) >> 16).astype("<u2").view("V2")
        if dtype == "bfloat16"
        else kernel.astype(dtype)
    )
    config = sequential([1], layer("Embedding", "table", input_dim=len(kernel), output_dim=1), DROPOUT)
    path = write_h5(tmp_path / "m.h5", config, {"table": [stored]})
    assert values(path, [len(kernel) - 2]) == kernel[-2].tolist()


def test_compressed_datasets_and_split_lists(tmp_path):
    path = write_h5(
        tmp_path / "m.h5", sequential([1], dense("a"), DROPOUT, dense("b")), {"a": [[[2]]], "b": [[[0]]]}
    )
    with h5py.File(path, "r+") as file:
        layers = file["model_weights"]
        del layers.attrs["layer_names"], layers["b/w0"]
        layers.attrs["layer_names0"], layers.attrs["layer_names1"] = np.array([b"a"]), np.array([b"b"])
        layers.create_dataset("b/w0", data=np.float32([[5]]), compression="gzip")
    assert values(path, [1]) == [10]


def test_an_old_sequential_has_no_name_inside_another(tmp_path):
    inner = {"class_name": "Sequential", "config": [DROPOUT, dense("moving_on")]}
    config = {"class_name": "Sequential", "config": [dense("first", batch_input_shape=[None, 1]), inner]}
    path = write_h5(tmp_path / "m.h5", config, {"first": [[[2]]], "sequential_7": [[[5]]]}, version="2.1.3")
    assert values(path, [1]) == [10]


def test_cudnn_layers_keep_their_kernels_in_column_order(tmp_path):
    random = np.random.default_rng(0)
    kernel, recurrent, bias = (np.float32(random.normal(size=shape)) for shape in [(3, 8), (2, 8), 16])
    plain = [np.hstack([gate.reshape(2, -1).T for gate in np.hsplit(w, 4)]) for w in (kernel, recurrent)]
    answers = []
    for name, weights in [("CuDNNLSTM", [kernel, recurrent, bias]), ("LSTM", [*plain, bias[:8] + bias[8:]])]:
        config = sequential([2, 3], layer(name, "memory", units=2), DROPOUT)
        answers.append(
            values(write_h5(tmp_path / name, config, {"memory": weights}, "2.2.4"), [[1, 2, 3], [0, 1, -1]])
        )
    assert answers[0] == pytest.approx(answers[1], abs=1e-6)


def test_infinity_in_a_config(tmp_path):
    config = sequential([2], DROPOUT, layer("ReLU", 'NaN \\" Infinity', max_value=math.inf, seed=math.nan))
    path = write_h5(tmp_path / "m.h5", config)
    assert values(path, [-1, 1e30]) == pytest.approx([0, 1e30])
    assert 'NaN \\" Infinity' in [one["name"] for one in inspect(path)["layers"]]


def test_each_call_of_a_shared_dropout_is_a_site(tmp_path):
    layers = [
        called(DROPOUT, [("input", 0)], [("input", 0)]),
        called(layer("Subtract", "gap"), [("dropout", 0), ("dropout", 1)]),
    ]
    path = write_h5(tmp_path / "m.h5", functional("model", [1], layers, [("gap", 0)]))
    assert predict(path, [1], "--samples", 5000)["std"] == pytest.approx([math.sqrt(2)], rel=0.05)


@pytest.mark.parametrize("version, sites", [("2.15.0", 0), ("3.8.0", 1)])
def test_training_false_is_a_choice_only_in_keras_2(tmp_path, version, sites):
    dropout = called(DROPOUT, [("input", 0)])
    dropout["inbound_nodes"][0][0][3]["training"] = False
    path = write_h5(tmp_path / "m.h5", functional("model", [1], [dropout], [("dropout", 0)]), version=version)
    assert len(inspect(path)["dropout_sites"]) == sites


def test_layer_reads_a_custom_class_and_function_as_built_in_ones(tmp_path):
    custom = [layer("Custom>MCDropout", "mc", rate=0.5), layer("Activation", "a", activation="Mine>rectify")]
    path = write_h5(tmp_path / "m.h5", sequential([2], *custom))
    answer = predict(
        path, [-1, 1], "--layer", "MCDropout=Dropout", "--layer", "rectify=relu", "--samples", 5000
    )
    assert answer["deterministic"]["values"] == [0, 1]
    assert answer["std"] == pytest.approx([0, 1], rel=0.05)


def test_dropout_can_be_added_after_a_nested_layer(tmp_path):
    inner = layer("Sequential", "base", layers=[dense("hidden")])
    path = write_h5(tmp_path / "m.h5", sequential([1], inner), {"base": [[[3]]]})
    assert predict(path, [1], "--dropout", "base/hidden=0.5", "--samples", 5000)["std"] == pytest.approx(
        [3], rel=0.05
    )


@pytest.mark.parametrize(
    "loss, units, activation, task",
    [
        ("MAE", 2, "relu", "regression"),
        (["mean_squared_error"], 1, "sigmoid", "regression"),
        ({"out": "huber"}, 1, "linear", "regression"),
        ({"class_name": "LogCosh", "config": {}}, 1, "linear", "regression"),
        ({"class_name": "function", "config": "binary_crossentropy"}, 3, "sigmoid", "multilabel"),
        (
            {"class_name": "BinaryCrossentropy", "config": {"from_logits": True}},
            1,
            "linear",
            "classification",
        ),
        (
            {"class_name": "SparseCategoricalCrossentropy", "config": {"from_logits": True}},
            3,
            "linear",
            "classification",
        ),
        ({"class_name": "function", "config": "Custom>mine"}, 3, "softmax", "classification"),
    ],
)
def test_the_saved_loss_tells_the_task(tmp_path, loss, units, activation, task):
    config = sequential([1], DROPOUT, dense("out", units, activation=activation))
    assert inspect(write_h5(tmp_path / "m.h5", config, {"out": [[[1] * units]]}, loss=loss))["task"] == task


def test_an_id_out_of_range_is_a_bad_request(serve):
    server = serve("--model", FOLDER / "keras2.2.4.h5")
    assert server.post("/predict", {"input": [1, 2, 3, 4, 5, 6, 9]}).status == 400
    assert server.post("/predict", {"input": [1, 2, 3, 4, 5, 6, 8]}).status == 200


def test_the_server_never_loads_hdf5_itself(serve):
    server = serve("--model", FOLDER / "classifier.h5")
    with open(f"/proc/{server.process.pid}/maps") as maps:
        libraries = maps.read()
    assert "libjansson" in libraries and "hdf5" not in libraries
