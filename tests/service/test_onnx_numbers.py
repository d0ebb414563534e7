"""Integers and float64 in ONNX files: each result is the type's own, or else it is refused."""

import numpy as np
import pytest
from onnx import helper
from support.onnx_models import assert_close, build, deterministic, regression_server, save

TYPES = ["int8", "uint8", "int16", "uint16", "int32", "int64"]
TO_FLOAT = " y = Cast<to=1>(r)"


def number_of(kind):
    return helper.np_dtype_to_tensor_dtype(np.dtype(kind))


def refusal_of(model, folder, x):
    with regression_server(save(model, folder)) as server:
        reply = server.post("/predict", {"input": x})
    assert reply.status == 400
    return reply.json()["error"]["message"]


@pytest.mark.parametrize("kind", TYPES)
def test_arithmetic_wraps_and_truncates_as_numpy_does(tmp_path, kind):
    random = np.random.default_rng(0)
    least, most = max(np.iinfo(kind).min, -40000), min(np.iinfo(kind).max, 40000)
    x = random.integers(least, most, (20, 6), endpoint=True).astype(kind)
    w = (
        np.array([1, 2, 7, 100, 127, -3]).astype(kind) % 128
        if least == 0
        else np.array([1, 2, 7, 100, -128, -3], kind)
    )
    calls = [
        "Add(x, w)",
        "Sub(w, x)",
        "Mul(x, w)",
        "Div(x, w)",
        "Mod(x, w)",
        "Mod<fmod=1>(x, w)",
        "Mul(r2, w)",
    ]
    wanted = [x + w, w - x, x * w, np.trunc(x / w), x % w, np.fmod(x, w)]
    calls, wanted = (calls, [*wanted, x * w * w]) if np.iinfo(kind).bits <= 16 else (calls[:-1], wanted)
    body = " ".join(f"r{i} = {call}" for i, call in enumerate(calls))
    body += f" r = Concat<axis=1>({', '.join(f'r{i}' for i in range(len(calls)))})"
    with regression_server(save(build(f"{kind}[N,6] x", body + TO_FLOAT, w=w), tmp_path)) as server:
        np.testing.assert_array_equal(deterministic(server, x), np.concatenate(wanted, 1))


@pytest.mark.parametrize("kind", [*TYPES[:4], "bool"])
def test_a_narrowing_cast_wraps(tmp_path, kind):
    x = np.array([[0, 1, -1, 127, 128, 256, -129, 40000, 70000]])
    model = build("int64[N,9] x", f"r = Cast<to={number_of(kind)}>(x)" + TO_FLOAT)
    with regression_server(save(model, tmp_path)) as server:
        np.testing.assert_array_equal(deterministic(server, x), x.astype(kind))


def test_a_cast_to_float16_rounds(tmp_path):
    x = np.array([[0.1, -2049, 2051, 1e-7, 65000]], np.float32)
    with regression_server(save(build("float[N,5] x", "r = Cast<to=10>(x)" + TO_FLOAT), tmp_path)) as server:
        np.testing.assert_allclose(deterministic(server, x), x.astype(np.float16).astype(float), rtol=1e-7)


@pytest.mark.parametrize(
    ("signature", "body", "x", "cause"),
    [
        ("int64[N,1] x", "r = Mod(x, prime)", [2**24 + 1], "32-bit floats"),
        ("int64[N,1] x", "big = Mul(x, prime) r = Mod(big, prime)", [20000], "exact only below"),
        ("int64[N,2] x", "r = ReduceSum(x, one)", [2**24 - 1, 2], "exact only below"),
        ("int64[N,2] x", "r = CumSum(x, axis)", [2**24 - 1, 2], "exact only below"),
        ("int32[N,1] x", "r = Identity(x)", [1.5], "whole numbers"),
        ("uint8[N,1] x", "r = Identity(x)", [256], "from 0 to 255"),
        ("uint32[N,1] x", "p = Cast<to=12>(prime) r = Sub(x, p)", [3], "exact only below"),
        ("float[N,1] x", "r = Cast<to=2>(x)", [300], "can't hold it"),
        ("float[N,1] x", "i = Cast<to=7>(x) r = Mod(i, prime)", [2**24 + 1], "exact only below"),
    ],
)
def test_a_request_that_would_lose_digits_is_refused(tmp_path, signature, body, x, cause):
    model = build(signature, body + TO_FLOAT, prime=1009, one=[1], axis=1)
    assert cause in refusal_of(model, tmp_path, x)


@pytest.mark.parametrize(
    ("signature", "body", "constant", "cause"),
    [
        ("int64[N,1] x", "r = Mul(x, c)", np.array(2654435761), "exact only below"),
        ("double[N,1] x", "r = Sub(x, c)", np.array(1.7e9), "needs float64"),
    ],
)
def test_a_constant_that_would_lose_digits_is_refused(mcdrop, tmp_path, signature, body, constant, cause):
    path = save(build(signature, body + TO_FLOAT, c=constant), tmp_path)
    assert cause in mcdrop("inspect", "--model", path, status=1).stderr


def test_float64_is_served_until_its_digits_matter(tmp_path):
    body = "a, b = Split<axis=1, num_outputs=2>(x) r = Sub(b, a)" + TO_FLOAT
    model = build("double[N,2] x", body)
    with regression_server(save(model, tmp_path)) as server:
        assert_close(deterministic(server, [[0.3, 1.7], [-12.1, 40.9]]), [1.4, 53])
    assert "computes in float32" in refusal_of(model, tmp_path, [1700000000.25, 1700000003.5])


@pytest.mark.parametrize(
    "positions",
    [
        "n = Shape<start=1>(x) rows = Slice(table, zero, n, zero)",
        "real = Greater(x, start) ones = Cast<to=7>(real) at = CumSum(ones, axis) rows = Gather(table, at)",
    ],
)
def test_a_long_sequence_is_not_blamed_on_an_id(tmp_path, positions):
    body = positions + " words = Gather(table, x) y = Add(words, rows)"
    model = build("int64[batch,T] x", body, table=(8, 2), zero=[0], start=0, axis=1)
    assert "the sequence is too long: the model has 8 positions" in refusal_of(model, tmp_path, [1] * 9)
    assert "the id 8 at position 1 is out of range" in refusal_of(model, tmp_path, [1, 8])


def test_the_logarithm_of_zero_may_be_cast_and_discarded(tmp_path):
    body = "l = Log(x) i = Cast<to=7>(l) far = Add(i, eight) near = Less(x, one) r = Where(near, eight, far)"
    with regression_server(
        save(build("float[N,3] x", body + TO_FLOAT, eight=8, one=1.0), tmp_path)
    ) as server:
        assert_close(deterministic(server, [[0, 3, 30]]), [8, 9, 11])
