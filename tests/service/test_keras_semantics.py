"""Each option, argument and dtype of a Keras file has the meaning that its Keras gave it, or is refused."""

import json
import math

import h5py
import numpy as np
import pytest
import support
from support.keras_files import (
    chain,
    layer,
    operation,
    sequential,
    tensor,
    write_h5,
    write_keras,
)

DROPOUT = layer("Dropout", "dropout", rate=0.5)


def run(path, x, *flags, status=0):
    request = json.dumps({"input": x})
    return support.run("predict", "--model", path, "--seed", 1, *flags, "-", input=request, status=status)


def predict(path, x, *flags):
    return json.loads(run(path, x, *flags).stdout)


def values(path, x, *flags):
    return np.ravel(predict(path, x, *flags)["deterministic"]["values"]).tolist()


def refusal(path, x):
    done = run(path, x, status=1)
    return done.stderr + done.stdout


def sites(path):
    return json.loads(support.run("inspect", "--model", path, "--json").stdout)["dropout_sites"]


@pytest.fixture
def model(tmp_path):
    """Writes a functional model of Keras 3 that runs the steps, and then dropout."""

    def write(size, *steps, dtype="float32", version="3.16.0", weights=None):
        config = chain("model", [size], *steps, DROPOUT, dtype=dtype)
        return write_h5(tmp_path / "m.h5", config, weights, version)

    return write


STEPS = 4


@pytest.mark.parametrize(
    "version, options, per_step",
    [
        ("2.2.4", {}, False),
        ("2.2.4-tf", {}, False),
        ("2.3.1", {}, False),
        ("2.3.0-tf", {}, True),
        ("2.15.0", {}, True),
        ("2.15.0", {"unroll": True}, False),
        ("3.8.0", {}, False),
    ],
)
def test_input_masks_for_each_step_or_sequence(tmp_path, version, options, per_step):
    """The layer sums its inputs, each of which has the variance 1."""
    adder = layer("SimpleRNN", "sum", units=1, activation="linear", use_bias=False, dropout=0.5, **options)
    path = write_h5(tmp_path / "m.h5", sequential([STEPS, 1], adder), {"sum": [[[1]], [[1]]]}, version)
    std = predict(path, [[1]] * STEPS, "--samples", 5000)["std"]
    assert std == pytest.approx([math.sqrt(STEPS) if per_step else STEPS], rel=0.05)


@pytest.mark.parametrize(
    "version, steps, variance",
    [
        ("2.15.0", STEPS, 2**3 - 1),
        ("2.15.0", None, 2**3 - 1),
        ("3.8.0", STEPS, 2**5 - 1),
        ("3.1.1", STEPS, 0),  # which draws it at the input's rate
    ],
)
def test_state_masks_for_each_step_or_sequence(tmp_path, version, steps, variance):
    """The first input is multiplied by three masks, or three times by one."""
    carrier = layer("SimpleRNN", "rnn", units=1, activation="linear", use_bias=False, recurrent_dropout=0.5)
    config = sequential([steps, 1], layer("Dropout", "faint", rate=1e-9), carrier)
    path = write_h5(tmp_path / "m.h5", config, {"rnn": [[[1]], [[1]]]}, version)
    answer = predict(path, [[1], [0], [0], [0]], "--samples", 10000)
    mean = 4 if version == "3.8.0" else 1
    assert answer["mean"] == pytest.approx([mean], rel=0.1)
    assert answer["std"] == pytest.approx([math.sqrt(variance + 1 - mean**2)], rel=0.1, abs=1e-3)


@pytest.mark.parametrize(
    "version, outer, inner, sampled",
    [
        ("3.15.1", False, False, True),
        ("3.16.0", False, None, False),
        ("3.16.0", None, False, False),
        ("3.16.0", False, True, True),
        ("3.16.0", True, False, False),
    ],
)
def test_the_innermost_training_argument_counts(model, version, outer, inner, sampled):
    base = chain("base", [1], (DROPOUT, {"training": inner}))
    names = json.dumps(sites(model(1, (base, {"training": outer}), version=version)))
    assert ('"base/dropout"' in names) == sampled
    assert '"dropout"' in names, "the argument does not reach later layers"


def test_training_true_on_other_layers_than_dropout(model):
    statistics = {"norm": [[1], [4]]}
    norm = layer("BatchNormalization", "norm", center=False, scale=False, epsilon=0)
    assert "training=True" in refusal(model(1, (norm, {"training": True}), weights=statistics), [3])
    norm["config"]["trainable"] = False
    assert values(model(1, (norm, {"training": True}), weights=statistics), [3]) == [1]
    noise = layer("GaussianNoise", "noise", stddev=1)
    assert "training=True" in refusal(model(1, (noise, {"training": True})), [3])


@pytest.mark.parametrize(
    "step, words",
    [
        (layer("ReLU", "a", ceiling=0), "the option ceiling"),
        (layer("ReLU", "a", rectify=False), "the option rectify"),
        ((layer("ReLU", "a"), {"scale": 0}), "the argument scale"),
        (operation("Sum", "a", axis=1, keepdims=True, offset=0), "the argument offset"),
        ((operation("Average", "a", axis=1), {"weights": [1, 2]}), "the argument weights"),
        (operation("Dot", "a"), "the function Dot"),
        (operation("Softmax", "a", axis=None), "all axes"),
        (operation("Cast", "a", dtype="complex64"), "complex64"),
        (layer("ReLU", "a", dtype="float8_e4m3fn"), "float8_e4m3fn"),
        (layer("Rescaling", "a", scale=0.5, dtype="uint8"), "uint8"),
        (layer("Activation", "a", activation="square"), "--layer square=BUILTIN"),
        (
            layer(
                "Activation", "a", activation={"module": "mine", "class_name": "function", "config": "elu"}
            ),
            "--layer elu=BUILTIN",
        ),
    ],
)
def test_what_is_not_understood_is_refused_by_name(model, step, words):
    assert words in refusal(model(2, step), [1, 2])


def test_harmless_options_and_those_that_layer_vouches_for(model):
    assert values(model(1, layer("ReLU", "a", future=None, activity_regularizer={"l2": 1})), [2]) == [2]
    assert values(model(1, layer("ReLU", "a", future=True)), [2], "--layer", "ReLU=ReLU") == [2]


def test_a_function_of_another_module_of_tensorflow(tmp_path):
    config = sequential([2], DROPOUT, layer("TFOpLambda", "a", function="sparse.softmax"))
    assert "sparse.softmax" in refusal(write_h5(tmp_path / "m.h5", config, version="2.15.0"), [1, 2])


def gelu_of(module):
    return layer("Activation", "a", activation={"module": module, "class_name": "function", "config": "gelu"})


@pytest.mark.parametrize(
    "step, want",
    [
        (operation("Squareplus", "a", b=5), [0.5, 2.5]),
        (operation("Celu", "a", alpha=2), [2 * math.expm1(-1), 2]),
        (operation("SoftShrink", "a", threshold=1.5), [-0.5, 0.5]),
        (operation("HardShrink", "a", threshold=3), [0, 0]),
        (operation("Glu", "a", axis=1), [-2 / (1 + math.exp(-2))]),
        (operation("Average", "a", axis=1), [0]),
        ((operation("LogicalAnd", "a"), {"x2": [3, 0]}), [1, 0]),
        (operation("Expm1", "a"), [math.expm1(-2), math.expm1(2)]),
        (operation("Sign", "a"), [-1, 1]),
        (operation("Std", "a", axis=1, keepdims=True), [2]),
        (operation("Var", "a", axis=1, keepdims=True), [4]),
        (gelu_of("keras.activations"), [-0.0455003, 1.9544997]),
        (gelu_of("keras.ops"), [-0.0454023, 1.9545977]),
    ],
)
def test_arguments_of_functions(model, step, want):
    assert values(model(2, step), [-2, 2]) == pytest.approx(want, abs=1e-5)


@pytest.mark.parametrize("version, mean", [("3.3.3", 3), ("3.4.0", 6)])
def test_a_merge_gives_no_mask_before_keras_3_4(tmp_path, version, mean):
    steps = [layer("Masking", "masking"), layer("Add", "add"), layer("GlobalAveragePooling1D", "mean")]
    config = chain("model", [2, 1], *steps, DROPOUT)
    config["config"]["layers"][2]["inbound_nodes"][0]["args"] = [[tensor("masking"), tensor("masking")]]
    assert values(write_h5(tmp_path / "m.h5", config, version=version), [[3], [0]]) == [mean]


def test_a_cast_to_the_same_type_keeps_the_mask(tmp_path):
    steps = [layer("Masking", "masking"), operation("Cast", "cast", dtype="float32")]
    config = chain("model", [2, 1], *steps, layer("GlobalAveragePooling1D", "mean"), DROPOUT)
    assert values(write_h5(tmp_path / "m.h5", config), [[3], [0]]) == [3]


def test_the_dicts_of_a_nested_model_are_in_sorted_order(tmp_path):
    inner = chain("inner", [1], layer("Rescaling", "mu", scale=2), layer("Rescaling", "logvar", scale=5))
    inner["config"]["output_layers"] = {"mu": ["mu", 0, 0], "logvar": ["logvar", 0, 0]}
    assert values(write_h5(tmp_path / "m.h5", chain("model", [1], inner, DROPOUT)), [1]) == [10]


@pytest.mark.parametrize("name", ["log1p", "expm1"])
def test_functions_that_keep_the_digits_of_small_numbers(model, name):
    x = [1e-10, -3e-6, 1e-3, 0, 5]
    want = [getattr(math, name)(value) for value in x]
    assert values(model(5, operation(name.capitalize(), "a")), x) == pytest.approx(want, rel=1e-5, abs=0)


def test_a_softmax_mask_of_floats(model):
    softmax = (layer("Softmax", "a", axis=-1), {"mask": [[0.2, 0.7, 1]]})
    assert values(model(3, softmax), [1, 1, 1]) == [0, 0.5, 0.5]
    assert "other values than 0 and 1" in refusal(model(3, softmax, version="3.12.0"), [1, 1, 1])


def test_integer_arithmetic_is_exact_or_refused(model):
    doubled = (operation("Multiply", "a"), {"x2": 2}, "uint8")
    assert values(model(1, doubled, dtype="uint8"), [127]) == [254]
    assert "overflows" in refusal(model(1, doubled, dtype="uint8"), [128])
    squared = (operation("Square", "a"), {}, "int64")
    assert values(model(1, squared, dtype="int64"), [4095]) == [4095**2]
    assert "2^24" in refusal(model(1, squared, dtype="int64"), [4097])
    centered = (operation("Subtract", "a"), {"x2": 128.0}, "float32")
    assert values(model(1, centered, dtype="uint8"), [0]) == [-128]


def test_casts(model):
    assert values(model(2, operation("Cast", "a", dtype="int8"), dtype="int32"), [200, -129]) == [-56, 127]
    assert values(model(1, operation("Cast", "a", dtype="float16")), [2049]) == [2048]
    assert "can't hold" in refusal(model(1, operation("Cast", "a", dtype="uint8")), [-3.5])
    base = chain("base", [2], layer("Identity", "same"), dtype="int32")
    assert values(model(2, base), [1.7, -1.7]) == [1, -1]


def test_float64_is_refused_where_float32_loses_the_answer(model):
    def normalization(variance):
        step = layer("Normalization", "a", axis=-1, mean=[1.7e9], variance=[variance], dtype="float64")
        return model(1, step, dtype="float64")

    assert values(normalization(1e16), [1.8e9]) == pytest.approx([1], abs=1e-5)
    assert "needs float64" in refusal(normalization(1), [1.7e9 + 0.5])


def test_a_layer_of_one_input_that_is_given_two(tmp_path):
    config = chain("model", [1], DROPOUT)
    config["config"]["layers"][1]["inbound_nodes"][0]["args"] = [[tensor("input"), tensor("input")]]
    assert "2 inputs" in refusal(write_h5(tmp_path / "m.h5", config), [1])


def test_lora_weights(tmp_path):
    config = sequential([1], layer("Dense", "dense", units=1, use_bias=False, lora_rank=1), DROPOUT)
    assert values(write_keras(tmp_path / "m.keras", config, {"layers/dense/vars/0": [[3]]}), [1]) == [3]
    path = write_h5(tmp_path / "m.h5", config, {"dense": [[[1]]] * 3})
    with h5py.File(path, "r+") as file:
        group = file["model_weights/dense"]
        group.move("w0", "dense/lora_kernel_a")
        group.attrs["weight_names"] = ["dense/lora_kernel_a", "w1", "w2"]
    assert "LoRA" in refusal(path, [1])


def test_from_logits_after_a_scaled_sigmoid(tmp_path):
    steps = [layer("Activation", "a", activation="sigmoid"), layer("Rescaling", "b", scale=4)]
    loss = {"class_name": "BinaryCrossentropy", "config": {"from_logits": True}}
    path = write_h5(tmp_path / "m.h5", sequential([1], DROPOUT, *steps), loss=loss)
    positive = predict(path, [0])["deterministic"]["probabilities"][-1]
    assert positive == pytest.approx(1 / (1 + math.exp(-2)))


@pytest.mark.parametrize("version, newer", [("3.16.2", False), ("3.17.0", True)])
def test_a_file_of_a_newer_keras_is_noted(model, version, newer):
    done = support.run("inspect", "--model", model(1, version=version))
    assert (f"Keras {version}" in done.stdout + done.stderr) == newer
