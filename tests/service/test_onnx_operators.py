"""Each operator against ONNX Runtime, in files with a fixed batch of 2 unless they say otherwise."""

import math

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from support.onnx_cases import CASES, ROWS, side_by_side
from support.onnx_models import (
    assert_close,
    assert_matches_onnxruntime,
    build,
    deterministic,
    regression_server,
    save,
)


@pytest.mark.parametrize("name", CASES)
def test_operators_match_onnxruntime(tmp_path, name):
    assert_matches_onnxruntime(CASES[name], tmp_path)


def test_local_functions_take_attributes_and_nest(tmp_path):
    functions = """
        <domain: "local", opset_import: ["" : 20]>
        Leak <slope: float = 0.25> (a) => (b) { b = LeakyRelu<alpha: float = @slope>(a) }
        <domain: "local", opset_import: ["" : 20, "local" : 1]>
        Layer <tilt> (a, weights, bias) => (b) {
            p = Gemm(a, weights, bias)  b = local.Leak<slope: float = @tilt>(p)
        }"""
    body = "h = local.Layer<tilt=0.5>(x, w, c) g = local.Layer<tilt=0.1>(h, w) y = local.Leak(g)"
    assert_matches_onnxruntime(build(ROWS, body, functions=functions, w=(6, 6), c=(6,)), tmp_path)


@pytest.mark.parametrize("raw", [True, False])
def test_every_element_type(tmp_path, raw):
    reals, signed, unsigned = [0, -1.5, 2.0**-16, 384], [0, -1, -128, 127], [0, 1, 200, 255]
    kinds = dict.fromkeys(["FLOAT", "DOUBLE", "FLOAT16", "BFLOAT16"], reals) | {"BOOL": [0, 1, 1, 0]}
    for bits in (8, 16, 32, 64):
        kinds |= {f"INT{bits}": signed, f"UINT{bits}": unsigned}
    body = side_by_side(*(f"real{kind} = Cast<to=1>({kind}S); Add(x, real{kind})" for kind in kinds))
    model = build("float[1,4] x", body)
    for kind, values in kinds.items():
        tensor = helper.make_tensor(kind + "S", getattr(TensorProto, kind), [4], values)
        model.graph.initializer.append(
            numpy_helper.from_array(numpy_helper.to_array(tensor), tensor.name) if raw else tensor
        )
    with regression_server(save(model, tmp_path)) as server:
        assert_close(deterministic(server, [[0] * 4]), list(kinds.values()), 1e-7)


def conformance_model(folder):
    """The case with its further inputs bound as weights, and dropout after its first output."""
    model = onnx.load(folder / "model.onnx")
    tensors = [
        onnx.load_tensor(folder / "test_data_set_0" / f"input_{i}.pb") for i in range(len(model.graph.input))
    ]
    for declared, tensor in zip(model.graph.input[1:], tensors[1:], strict=True):
        tensor.name = declared.name
        model.graph.initializer.append(tensor)
    output = model.graph.output[0]
    model.graph.node.append(helper.make_node("Dropout", [output.name], ["dropped"]))
    output.name = "dropped"
    del model.graph.output[1:]
    expected = onnx.load_tensor(folder / "test_data_set_0" / "output_0.pb")
    return model, numpy_helper.to_array(tensors[0]), numpy_helper.to_array(expected)


def check_conformance(model, x, expected, folder):
    """A case does not say which axis of its input or output is a batch, so any that fits will do."""
    with regression_server(save(model, folder)) as server:
        shape = tuple(server.get("/model").json()["input_shape"])
        readings = [x[None], *(np.moveaxis(x, axis, 0) for axis in range(x.ndim))]
        answers = [deterministic(server, inputs) for inputs in readings if inputs.shape[1:] == shape]
    layouts = [expected, *(np.moveaxis(expected, axis, 0) for axis in range(1, expected.ndim))]
    assert any(np.allclose(got.ravel(), want.ravel(), 1e-4, 1e-4) for got in answers for want in layouts)


def test_conformance_cases(shared, tmp_path):
    failures = {}
    for path in sorted((shared / "onnx-cases").glob("*/model.onnx")):
        try:
            check_conformance(*conformance_model(path.parent), tmp_path)
        except AssertionError as error:
            failures[path.parent.name] = str(error)
    assert "peepholes is not supported" in failures.pop("lstm_with_peepholes")
    assert "empty tensors are not supported" in failures.pop("reshape_allowzero_reordered")
    assert not failures


def test_erfc_as_tf2onnx_writes_it(tmp_path):
    with regression_server(save(build("float[1,2] x", "y = Erfc(x)"), tmp_path)) as server:
        assert_close(deterministic(server, [[-1, 0.5]]), [math.erfc(-1), math.erfc(0.5)])
