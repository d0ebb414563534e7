"""ONNX files as wholes: external weights, metadata, and those that are refused."""

import json
import os

import numpy as np
import onnx
import pytest
from onnx import helper
from support.onnx_models import assert_close, build, deterministic, regression_server, run_onnxruntime, save


def dense():
    return build("float[N,3] x", "y = MatMul(x, w)", w=(3, 2))


def save_with_external_weights(folder):
    folder.mkdir(exist_ok=True)
    onnx.save(
        dense(), folder / "m.onnx", save_as_external_data=True, location="m.onnx.data", size_threshold=0
    )
    return folder / "m.onnx"


def set_external(path, **entries):
    model = onnx.load(path, load_external_data=False)
    for entry in model.graph.initializer[0].external_data:
        entry.value = entries.get(entry.key, entry.value)
    path.write_bytes(model.SerializeToString())


@pytest.fixture
def refusal(mcdrop, tmp_path):
    def message(model):
        path = save(model, tmp_path) if isinstance(model, onnx.ModelProto) else model
        return mcdrop("inspect", "--model", path, status=1).stderr

    return message


def test_external_weights_behind_the_links_of_a_kubernetes_volume(tmp_path):
    save_with_external_weights(tmp_path / "..2027_01_01")
    (tmp_path / "..data").symlink_to("..2027_01_01")
    for name in ("m.onnx", "m.onnx.data"):
        (tmp_path / name).symlink_to(f"..data/{name}")
    x = np.array([[1, 2, 3]], np.float32)
    with regression_server(tmp_path / "m.onnx") as server:
        assert_close(deterministic(server, x), run_onnxruntime(dense(), x))


def test_external_weights_count_towards_the_version(tmp_path):
    path = save_with_external_weights(tmp_path)
    versions = set()
    for value in (1, 2):
        np.full(6, value, np.float32).tofile(tmp_path / "m.onnx.data")
        with regression_server(path) as server:
            versions.add(server.predict({"input": [1, 2, 3]})["model_version"])
    assert len(versions) == 2


@pytest.mark.parametrize("way", ["parent", "absolute", "link", "similar name"])
def test_external_weights_outside_the_folder_are_refused(refusal, tmp_path, way):
    path = save_with_external_weights(tmp_path / "model")
    outside = tmp_path / ("model2" if way == "similar name" else "weights")
    (path.parent / "m.onnx.data").rename(outside)
    if way == "link":
        (path.parent / "m.onnx.data").symlink_to(outside)
    else:
        set_external(path, location=str(outside) if way == "absolute" else f"../{outside.name}")
    assert "outside the model's folder" in refusal(path)


def test_damaged_external_weights(refusal, tmp_path):
    path, data = save_with_external_weights(tmp_path), tmp_path / "m.onnx.data"
    data.write_bytes(data.read_bytes()[:-1])
    assert "truncated" in refusal(path)
    data.unlink()
    assert "'m.onnx.data', which can't be opened" in refusal(path)
    os.mkfifo(data)
    assert "not a regular file" in refusal(path)
    set_external(path, offset="-4")
    assert "offset" in refusal(path)


def test_weights_may_also_be_listed_as_inputs(tmp_path):
    model = build("float[3,2] w, float[N,3] x", "y = MatMul(x, w)", w=(3, 2))
    with regression_server(save(model, tmp_path)) as server:
        assert server.get("/model").json()["input_shape"] == [3]


def test_metadata_gives_the_name_task_and_classes(serve, tmp_path):
    model = dense()
    entries = {"name": "pets", "task": "classification", "classes": json.dumps(["cat", "Hündin"])}
    helper.set_model_props(model, {f"mcdrop.{key}": value for key, value in entries.items()})
    described = serve("--model", save(model, tmp_path)).get("/model").json()
    assert (described["task"], described["classes"]) == ("classification", ["cat", "Hündin"])
    assert "pets" in described.values()


@pytest.mark.parametrize(
    ("key", "value", "cause"),
    [
        ("task", "ranking", "'ranking'"),
        ("classes", "a,b", "JSON array"),
        ("features", "[1]", "JSON array"),
        ("format", "3", "upgrade mcdrop"),
    ],
)
def test_bad_metadata(refusal, key, value, cause):
    model = dense()
    helper.set_model_props(model, {f"mcdrop.{key}": value})
    assert cause in refusal(model)


def test_all_that_is_unsupported_is_listed_at_once(refusal):
    body = """
        [first] a = BitShift(x, x)  b = BitShift(a, a)  c = Multinomial(b)  d = Resize<antialias=1>(c)
        e = LSTM<clip=1.0, input_forget=1>(d, d, d)  f = local.Inner(e)  g = vendor.Relu(f)
        y = Relu<fast=1>(g)"""
    functions = '<domain: "local", opset_import: ["" : 20]> Inner (p) => (q) { q = Det(p) }'
    message = refusal(build("float[1,3] x", body, functions=functions))
    for finding in [
        "BitShift, in node 'first' and 1 more",
        "Multinomial",
        "Resize with antialias=1",
        "LSTM with clip",
        "LSTM with input_forget=1",
        "Det",
        "vendor.Relu",
        "Relu with fast",
    ]:
        assert finding in message


@pytest.mark.parametrize(
    ("signature", "body", "options", "cause"),
    [
        ("float[1,3] x", "y = Relu(x)", {"opset": 6}, "opset 6"),
        ("string[1,3] x", "y = Identity(x)", {}, "not a tensor of numbers"),
        ("float[] x", "y = Relu(x)", {}, "must declare a shape"),
        ("float[1,3] x", "y = Add(x, missing)", {}, "'missing'"),
        ("float[1,3] x", "y = Add(x)", {}, "lacks its input 2"),
        ("float[1,3] x", "y = Relu(x) y = Relu(x)", {}, "two tensors are named 'y'"),
        ("float[1,3] x", "y = Softmax<axis=2>(x)", {}, "no axis 2"),
        ("float[1,3] x", "[fc] y = MatMul(x, w)", {"w": (4, 2)}, "'fc'"),
        ("float[1,3] x", "a, mask = Dropout(x) y = Cast<to=1>(mask)", {}, "'mask' is an extra output"),
        ("float[1,3] x", "y = Dropout(x, x)", {}, "must be a constant"),
        ("float[1,1,3,3,3,3] x", "y = Conv(x, w)", {"w": (1, 1, 2, 2, 2, 2)}, "over 4 axes is not supported"),
        (
            "float[5,1,4] x",
            "y = RNN(x, w, r, , n)",
            {"w": (1, 2, 4), "r": (1, 2, 2), "n": [6]},
            "length must be",
        ),
        ("float[1,T] x", "s = Shape<start=1>(x) y = ReduceSum(x, s)", {}, "size of a dynamic axis"),
        ("int64[1,2] x", "s = Squeeze(x) y = Reshape(x, s)", {}, "the input's values"),
        ("float[1,3,3] x", "y = Resize(x, , , s)", {"s": [1, 2**10, 2**20]}, "limit"),
        ("float[1,3] x", 'y = Einsum<equation="ii->i">(x)', {}, "write it with matmul"),
        ("float[1,3] x", "y = Expand(x, s)", {"s": [2**20, 2**20, 3]}, "limit"),
        (
            "float[1,3] x",
            "y = local.F(x)",
            {"functions": '<domain: "local"> F (a) => (b) { b = local.F(a) }'},
            "nested",
        ),
    ],
)
def test_refusals_name_the_cause(refusal, signature, body, options, cause):
    assert cause in refusal(build(signature, body, **options))


def test_a_node_that_the_output_does_not_need_may_be_unsupported(tmp_path):
    model = build("float[N,3] x", "at = ArgMax(x) real = Cast<to=1>(at) y = ReduceMax(x, one)", one=[1])
    with regression_server(save(model, tmp_path)) as server:
        assert_close(deterministic(server, [[1, 5, 2]]), [5])


@pytest.mark.parametrize(
    ("dims", "cause"), [([3, 3], "holds 6 values"), ([-3, -2], "negative"), ([2**40, 2**40], "limit")]
)
def test_weights_that_disagree_with_their_shape(refusal, dims, cause):
    model = dense()
    model.graph.initializer[0].dims[:] = dims
    assert cause in refusal(model)


def test_deeply_nested_graphs_do_not_overflow_the_stack(refusal, tmp_path):
    def field(number, payload):
        size, prefix = len(payload), bytes([number << 3 | 2])
        while size > 127:
            prefix, size = prefix + bytes([size & 127 | 128]), size >> 7
        return prefix + bytes([size]) + payload

    graph = b""
    for _ in range(5000):
        graph = field(1, field(4, b"If") + field(5, field(1, b"then_branch") + field(6, graph)))
    path = tmp_path / "nested.onnx"
    path.write_bytes(b"\x08\x08" + field(7, graph) + field(8, b"\x10\x14"))
    assert "nested" in refusal(path)


@pytest.mark.parametrize("opset", [20, 99])
def test_a_file_newer_than_any_tested_gets_a_notice(mcdrop, tmp_path, opset):
    path = save(build("float[N,3] x", "y = Relu(x)", opset=opset), tmp_path)
    np.save(tmp_path / "rows.npy", np.ones((1, 3), np.float32))
    model = ("--model", path, "--task", "regression")
    with regression_server(path) as server:
        logged = json.dumps(server.events("untested_format"))
    shown = [mcdrop("inspect", *model).stdout, mcdrop("inspect", "--json", *model).stdout]
    for text in (logged, *shown, mcdrop("predict", tmp_path / "rows.npy", *model).stderr):
        assert (f"ONNX opset {opset}" in text) == (opset == 99)
