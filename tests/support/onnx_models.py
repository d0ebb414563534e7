"""Builds small ONNX models from text, and compares mcdrop's answers with ONNX Runtime's."""

import json

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

from support.server import Server


def build(signature, body, opset=20, functions="", **weights):
    """build("float[N,3] x", "y = MatMul(x, w)", w=(3, 2)). A tuple is the shape of random weights, a list
    holds integers, and a number is a scalar. Dropout is added after `y`."""
    model = onnx.parser.parse_model(
        f'<ir_version: 10, opset_import: ["" : {opset}, "local" : 1]>'
        f"main ({signature}) => (float[] out) {{ {body}\n out = Dropout(y) }} {functions}"
    )
    random = np.random.default_rng(0)
    for name, value in weights.items():
        if isinstance(value, tuple):
            value = random.normal(0, 0.5, value).astype(np.float32)
        elif not isinstance(value, np.ndarray):
            value = np.array(value, np.float32 if isinstance(value, float) else np.int64)
        model.graph.initializer.append(numpy_helper.from_array(value, name))
    return model


def save(model, folder, name="model.onnx"):
    path = folder / name
    path.write_bytes(model.SerializeToString())
    return path


def save_folder(path, network, **manifest):
    """A model folder with these keys."""
    save(network, path)
    manifest = {"format": "mcdrop-model", "version": 1, "model": "model.onnx"} | manifest
    (path / "mcdrop.json").write_text(json.dumps(manifest))
    return path


def run_onnxruntime(model, x):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    return session.run(None, {model.graph.input[0].name: x})[0]


def random_input(model, **dynamic_sizes):
    tensor = model.graph.input[0].type.tensor_type
    shape = [axis.dim_value or dynamic_sizes[axis.dim_param] for axis in tensor.shape.dim]
    kind = helper.tensor_dtype_to_np_dtype(tensor.elem_type)
    random = np.random.default_rng(1)
    return (random.integers(0, 7, shape) if kind.kind in "iu" else random.normal(size=shape)).astype(kind)


def regression_server(path, *flags):
    return Server("--model", path, "--task", "regression", "--threads", 1, *flags)


def deterministic(server, inputs):
    answer = server.predict({"inputs": np.asarray(inputs).tolist()}, samples=2, seed=0)
    return np.array([one["deterministic"]["values"] for one in answer["predictions"]])


def assert_close(got, want, tolerance=1e-4):
    want = np.asarray(want, np.float64)
    np.testing.assert_allclose(got, want.reshape(len(got), -1), rtol=tolerance, atol=tolerance)


def assert_matches_onnxruntime(model, folder, batch_axis=0, tolerance=1e-4):
    """Runs a batch through ONNX Runtime, and its inputs through mcdrop, at two sizes of any dynamic axes.
    With `batch_axis` None the whole tensor is one input."""
    with regression_server(save(model, folder)) as server:
        for sizes in ({"T": 6, "W": 9}, {"T": 11, "W": 8}):
            x = random_input(model, N=3, batch=3, **sizes)
            inputs = x[None] if batch_axis is None else np.moveaxis(x, batch_axis, 0)
            assert_close(deterministic(server, inputs), run_onnxruntime(model, x), tolerance)
