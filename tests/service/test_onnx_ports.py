"""ONNX models with several inputs and outputs, against ONNX Runtime."""

import numpy as np
import onnxruntime
import pytest
from onnx import TensorProto, helper
from support.onnx_models import assert_close, build, regression_server, save

GRU = """t = Transpose<perm=[1,0,2]>(x)  unused, last = GRU<hidden_size=2>(t, w, r, , {})
    y = Transpose<perm=[1,0,2]>(last)"""
WEIGHTS = {"w": (1, 6, 4), "r": (1, 6, 2), "table": (7, 4), "one": [1], "two": [2], "zero": 0.0}
SIZES = {"T": 5, "S": 4}

# The inputs, with B for the batch, and the nodes.
MODELS = {
    "ids and a mask": (
        "int64[B,T] ids, bool[B,T] mask",
        "e = Gather(table, ids) m = Unsqueeze(mask, two) kept = Where(m, e, zero) y = ReduceSum(kept, one)",
    ),
    "columns": (
        "int32[B] user, int64[B] item",
        "a = Gather(table, user) b = Gather(table, item) y = Mul(a, b)",
    ),
    "a column first": ("float[B] age, float[B,3] x", "a = Unsqueeze(age, one) y = Concat<axis=1>(a, x)"),
    "two lengths": ("float[B,T,4] x, float[B,S,4] z", "t = Transpose<perm=[0,2,1]>(z) y = MatMul(x, t)"),
    "a state with its batch second": ("float[B,T,4] x, float[1,B,2] state", GRU.format(", state")),
    "the lengths of packed sequences": ("float[B,T,4] x, int32[B] lengths", GRU.format("lengths")),
}


def draw(value, batch):
    """A batch for one input, and the axis that it lies on."""
    tensor = value.type.tensor_type
    names = [axis.dim_param or axis.dim_value for axis in tensor.shape.dim]
    shape = [SIZES.get(name, batch) if isinstance(name, str) else name for name in names]
    kind, random = helper.tensor_dtype_to_np_dtype(tensor.elem_type), np.random.default_rng(len(value.name))
    values = random.normal(size=shape) if kind.kind == "f" else random.integers(kind.kind != "b", 4, shape)
    return values.astype(kind), int(value.name == "state")


@pytest.mark.parametrize("batch", ["batch", "s7", 1, 3])
@pytest.mark.parametrize("name", MODELS)
def test_several_inputs(tmp_path, name, batch):
    signature, body = MODELS[name]
    model, size = build(signature.replace("B", str(batch)), body, **WEIGHTS), 1 if batch == 1 else 3
    drawn = {value.name: draw(value, size) for value in model.graph.input}
    session = onnxruntime.InferenceSession(model.SerializeToString())
    (want,) = session.run(None, {key: values for key, (values, _) in drawn.items()})
    records = [
        {key: values.take(i, axis).tolist() for key, (values, axis) in drawn.items()} for i in range(size)
    ]
    with regression_server(save(model, tmp_path)) as server:
        answers = server.predict({"inputs": records}, samples=2)["predictions"]
    assert_close([answer["deterministic"]["values"] for answer in answers], want)


def test_axes_with_one_name_must_agree_between_inputs(tmp_path):
    with regression_server(
        save(build("float[batch,T] a, float[batch,T] b", "y = Add(a, b)"), tmp_path)
    ) as server:
        reply = server.post("/predict", {"input": {"a": [1, 2, 3], "b": [1]}})
    assert reply.status == 400 and "'b'" in reply.json()["error"]["message"]


def test_axes_of_one_input_may_differ_whatever_their_names(tmp_path):
    with regression_server(save(build("float[batch,side,side] x", "y = Relu(x)"), tmp_path)) as server:
        assert server.predict({"input": [[1, -2, 3]]})["deterministic"]["values"] == [1, 0, 3]


def test_an_input_without_a_batch_axis_comes_with_each_record(tmp_path):
    with regression_server(save(build("float[2,3] x, float scale", "y = Mul(x, scale)"), tmp_path)) as server:
        assert server.predict({"input": {"x": [1, 2, 3], "scale": 2}})["deterministic"]["values"] == [2, 4, 6]


def with_outputs(body, *names):
    model = build("float[N,2] x", body)
    model.graph.output.extend(helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in names)
    return model


def test_several_outputs_keep_their_names(tmp_path):
    model = with_outputs(
        "y = Neg(x) sum = Add(x, x) fixed = Constant<value_float=7.0>()", "sum", "fixed", "x"
    )
    with regression_server(save(model, tmp_path)) as server:
        outputs = server.predict({"input": [1, 2]})["outputs"]
    values = {name: output["deterministic"]["values"] for name, output in outputs.items()}
    assert values == {"out": [-1, -2], "sum": [2, 4], "fixed": [7], "x": [1, 2]}
    assert outputs["sum"]["std"] == [0, 0] and min(outputs["out"]["std"]) > 0.5


def test_an_output_that_is_not_chosen_need_not_be_supported(mcdrop, tmp_path):
    path = save(with_outputs("y = Neg(x) boxes = NonZero(x)", "boxes"), tmp_path)
    assert "NonZero" in mcdrop("inspect", "--model", path, status=1).stderr
    with regression_server(path, "--output", "out") as server:
        assert server.predict({"input": [1, 2]})["deterministic"]["values"] == [-1, -2]
