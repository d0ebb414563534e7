"""Keras's preprocessing layers take raw texts, records and images."""

import base64
import json
import struct
import zlib

import pytest
import support
from support.keras_files import chain, layer, operation, read_zip, write_h5, write_keras, write_zip
from support.server import Server

DROPOUT = layer("Dropout", "dropout", rate=0.5)
AS_FLOATS = layer("Rescaling", "floats", scale=1)
LOOKUP_FILE = "assets/layers/string_lookup/vocabulary.txt"


def values(path, x, *flags):
    with Server("--model", path, "--threads", 1, *flags) as server:
        return server.predict({"input": x}, samples=2)["deterministic"]["values"]


def refusal(path, x):
    """The message that refuses the model, or else the input."""
    done = support.run("inspect", "--model", path, status=None)
    if done.returncode:
        return done.stderr
    with Server("--model", path, "--threads", 1) as server:
        reply = server.post("/predict", {"input": x})
    assert reply.status == 400
    return json.loads(reply.body)["error"]["message"]


@pytest.fixture
def model(tmp_path):
    def write(shape, dtype, *steps, assets=None, datasets=None, version="3.16.0"):
        config = chain("model", shape, *steps, AS_FLOATS, DROPOUT, dtype=dtype)
        path = write_keras(tmp_path / "m.keras", config, datasets, version)
        return write_zip(path, read_zip(path) | (assets or {}))

    return write


@pytest.mark.parametrize(
    "options, want",
    [
        ({}, [2, 0, 0, 2, 1]),
        ({"mask_token": ""}, [3, 1, 0, 3, 2]),
        ({"mask_token": "", "output_mode": "count"}, [1, 1, 2]),
        ({"output_mode": "multi_hot", "pad_to_max_tokens": True, "max_tokens": 4}, [1, 1, 1, 0]),
    ],
)
def test_string_lookup(model, options, want):
    lookup = layer("StringLookup", "lookup", vocabulary=["Lima", "Oslo"], **options)
    assert values(model([5], "string", lookup), {"input": ["Oslo", "oslo", "", "Oslo", "Lima"]}) == want


@pytest.mark.parametrize("buckets", [0, 2])
def test_an_unknown_string_without_one_bucket_is_refused(model, buckets):
    path = model([1], "string", layer("StringLookup", "lookup", vocabulary=["Lima"], num_oov_indices=buckets))
    assert values(path, {"input": "Lima"}) == [buckets]
    assert "Oslo" in refusal(path, {"input": "Oslo"})


@pytest.mark.parametrize("dtype", ["int64", "float32"])
def test_integer_lookup(model, dtype):
    lookup = layer("IntegerLookup", "lookup", vocabulary=[12, -4], num_oov_indices=3, mask_token=0)
    assert values(model([5], dtype, lookup), {"input": [-4, 0, 7, -7, 12]}) == [5, 0, 2, 3, 4]


def test_a_fraction_is_no_unknown_integer(model):
    assert "whole number" in refusal(model([1], "int64", layer("IntegerLookup", "a", vocabulary=[1])), [1.5])


def test_integers_that_a_float_can_not_tell_apart(model):
    lookup = layer("IntegerLookup", "lookup", vocabulary=[2**40, 2**40 + 1])
    assert values(model([2], "int64", lookup), {"input": [2**40 + 1, 2**40 + 2]}) == [2, 0]
    assert "2^24" in refusal(model([1], "float32", lookup), [2**40 + 1])


@pytest.mark.parametrize("line_break", ["\n", "\r\n"])
def test_a_vocabulary_from_windows(model, line_break):
    lookup = layer("StringLookup", "lookup", vocabulary_size=3)
    file = line_break.join(["[UNK]", "São Paulo", "Oslo"])
    assert values(
        model([2], "string", lookup, assets={LOOKUP_FILE: file}), {"input": ["São Paulo", "Oslo"]}
    ) == [1, 2]
    path = model([1], "string", lookup, assets={LOOKUP_FILE: file.encode("cp1252")})
    assert "PYTHONUTF8=1" in refusal(path, {"input": "Oslo"})


def test_the_encoding_of_the_data_is_not_that_of_the_vocabulary(model):
    path = model([1], "string", layer("StringLookup", "lookup"), assets={LOOKUP_FILE: "[UNK]\nSão Paulo"})
    assert values(path, "São Paulo", "--encoding", "windows-1252") == [1]


def test_a_vocabulary_that_is_missing_or_broken(model, tmp_path):
    lookup = layer("StringLookup", "lookup", vocabulary_size=3)
    assert "lacks its vocabulary" in refusal(model([1], "string", lookup), "a")
    assert "line break" in refusal(model([1], "string", lookup, assets={LOOKUP_FILE: "[UNK]\na\nb\nc"}), "a")
    config = chain("model", [1], lookup, DROPOUT, dtype="string")
    assert "as .keras" in refusal(write_h5(tmp_path / "m.h5", config), "a")


def vectorization(**options):
    usual = {"standardize": "lower_and_strip_punctuation", "split": "whitespace", "vocabulary": ["a", "film"]}
    return layer("TextVectorization", "text", **usual | options)


@pytest.mark.parametrize(
    "options, want",
    [
        ({}, [2, 1, 3, 2]),
        ({"output_sequence_length": 2}, [2, 1]),
        ({"output_sequence_length": 5}, [2, 1, 3, 2, 0]),
        ({"output_mode": "count", "ngrams": 2}, [4, 2, 1]),
        ({"output_mode": "tf_idf"}, [1, 4, 3]),
    ],
)
def test_text_vectorization(model, options, want):
    weights = {"layers/text_vectorization/vars/idf_weights": [1, 2, 3]}
    path = model([1], "string", vectorization(**options), datasets=weights)
    assert values(path, "A fine  FILM, a...") == values(path, {"text": "a good film a"}) == want


def test_a_function_of_the_user_in_text_vectorization(model):
    path = model(
        [], "string", vectorization(standardize={"class_name": "function", "config": "Custom>clean"})
    )
    assert "--layer clean=" in refusal(path, "A")
    assert values(path, "A", "--layer", "clean=lower") == [2]


@pytest.mark.parametrize(
    "step, words",
    [
        (layer("ReLU", "relu"), "strings of 'input'"),
        (layer("Hashing", "hashing", num_bins=4), "StringLookup"),
        (layer("StringLookup", "lookup", vocabulary=["a"], invert=True), "invert"),
    ],
)
def test_strings_go_to_a_lookup_or_are_refused(model, step, words):
    assert words in refusal(model([1], "string", step), "a")


def test_a_single_string_may_be_reshaped(model):
    lookup = layer("StringLookup", "lookup", vocabulary=["a", "b"], output_mode="multi_hot")
    for step in (
        layer("Reshape", "a", target_shape=[1]),
        (operation("ExpandDims", "a", axis=-1), {}, "string"),
    ):
        assert values(model([], "string", step, lookup), "b") == [0, 0, 1]


def test_discretization(model):
    bins = layer("Discretization", "bins", bin_boundaries=[0.1, 2], dtype="int64")
    assert values(model([4], "float32", bins), [0, 0.1, 1.9, 2]) == [0, 1, 1, 2]
    adapted = layer("Discretization", "bins", num_bins=2)
    summary = {"layers/discretization/vars/0": [[1, 3, 7], [1, 2, 1]]}  # whose median is 2
    assert values(model([2], "float32", adapted, datasets=summary, version="2.15.0"), [1.99, 2]) == [0, 1]


def test_an_index_out_of_range(model):
    encoding = layer("CategoryEncoding", "encoding", num_tokens=2, output_mode="count")
    assert values(model([3], "int32", encoding), [1, 2, 1]) == [0, 2]
    assert "negative" in refusal(model([1], "int32", encoding), [-1])
    assert "num_tokens" in refusal(model([1], "int32", encoding, version="2.15.0"), [2])


def grey_pixel(level):
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", 1, 1, 8, 0, 0, 0, 0))
    png = (
        b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(bytes([0, level]))) + chunk(b"IEND", b"")
    )
    return {"b64": base64.b64encode(png).decode()}


@pytest.mark.parametrize(
    "steps, want",
    [
        ([layer("Rescaling", "a", scale=1 / 255)], 0.2),
        (
            [
                layer("RandomFlip", "flip"),
                chain("base", [1, 1, 1], layer("Rescaling", "a", scale=1 / 127.5, offset=-1)),
            ],
            -0.6,
        ),
        ([(operation("TrueDivide", "a"), {"x2": 255})], 0.2),
        ([layer("Rescaling", "a", scale=2, offset=-1)], None),
        ([layer("Rescaling", "a", scale=255), layer("Rescaling", "b", scale=1 / 255)], None),
    ],
)
def test_a_leading_rescaling_states_the_pixel_scale(model, steps, want):
    path = model([1, 1, 1], "float32", *steps)
    if want is None:
        assert "--pixels" in refusal(path, grey_pixel(51))
    else:
        assert values(path, grey_pixel(51)) == pytest.approx([want])
