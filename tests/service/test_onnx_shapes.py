"""Which axis of an ONNX model's input is the batch, and axes that the model leaves dynamic."""

import os
import re
from random import Random

import numpy as np
import pytest
from support.onnx_models import (
    assert_close,
    assert_matches_onnxruntime,
    build,
    deterministic,
    random_input,
    regression_server,
    run_onnxruntime,
    save,
)

LSTM = "unused, h = LSTM<hidden_size=2>(steps, w, r) y = Squeeze(h, first)"
LSTM_WEIGHTS = {"w": (1, 8, 4), "r": (1, 8, 2), "first": [0]}


def test_a_fixed_batch_may_be_merged_with_other_axes(tmp_path):
    body = """
        t = Transpose<perm=[1,0,2]>(x)  rows = Reshape(t, by_rows)  p = MatMul(rows, w)
        heads = Reshape(p, by_heads)  s = Softmax(heads)  back = Reshape(s, whole)
        shifted = Add(back, repeated)  y = Transpose<perm=[1,0,2]>(shifted)"""
    repeated = np.arange(18, dtype=np.float32).reshape(3, 1, 6).repeat(3, axis=1)
    shapes = {"by_rows": [9, 4], "by_heads": [3, 6, 3], "whole": [3, 3, 6]}
    assert_matches_onnxruntime(build("float[3,3,4] x", body, w=(4, 6), repeated=repeated, **shapes), tmp_path)


@pytest.mark.parametrize("copy", ["Tile(shared, times)", "Expand(shared, shape)"])
def test_a_computed_tensor_may_be_copied_for_each_input(tmp_path, copy):
    body = f"shared = Dropout(w) each = {copy} y = Add(x, each)"
    assert_matches_onnxruntime(build("float[3,4] x", body, w=(1, 4), times=[3, 1], shape=[3, 4]), tmp_path)


@pytest.mark.parametrize(
    "body",
    [
        "m = ReduceMean(x, zero) y = Sub(x, m)",
        "y = Softmax<axis=0>(x)",
        "y = Add(x, w)",
        "y = MatMul(w, x)",
        "t = Transpose(x) y = MatMul(x, t)",
        "t = Transpose(x) y = Add(x, t)",
        "y = Reshape(x, halves)",
        "y = Gather(x, order)",
        "y = Slice(x, zero, one)",
        "y = Concat<axis=0>(x, w)",
        "y = Concat<axis=1>(x, w)",
        "y = LayerNormalization<axis=0>(x, w)",
        "y = Trilu(x)",
    ],
)
def test_a_model_that_mixes_its_batch_takes_all_of_it_as_one_input(tmp_path, body):
    model = build("float[4,4] x", body, w=(4, 4), zero=[0], one=[1], halves=[2, 8], order=[1, 0, 3, 2])
    assert_matches_onnxruntime(model, tmp_path, batch_axis=None)


@pytest.mark.parametrize(
    ("signature", "body", "weights"),
    [
        ("float[5] x", "y = MatMul(x, w)", {"w": (5, 2)}),
        ("float[3,5,5] x", "u = Unsqueeze(x, zero) y = Conv(u, w)", {"w": (2, 3, 2, 2), "zero": [0]}),
        ("float[T,4] x", "steps = Unsqueeze(x, one) " + LSTM, LSTM_WEIGHTS | {"one": [1]}),
        ("int64[T] x", "e = Gather(table, x) y = ReduceMean(e, zero)", {"table": (7, 3), "zero": [0]}),
    ],
)
def test_an_input_without_a_batch_axis(tmp_path, signature, body, weights):
    assert_matches_onnxruntime(build(signature, body, **weights), tmp_path, batch_axis=None)


@pytest.mark.parametrize("shape", ["5,2,4", "5,1,4", "5,N,4", "T,N,4", "T,1,4", "T,2,4"])
def test_a_sequence_with_its_steps_first(tmp_path, shape):
    assert_matches_onnxruntime(build(f"float[{shape}] steps", LSTM, **LSTM_WEIGHTS), tmp_path, batch_axis=1)


@pytest.mark.parametrize("shape", ["N,T,4", "batch,T,4", "1,T,4", "2,T,4", "N,5,4"])
def test_a_sequence_with_its_batch_first(tmp_path, shape):
    model = build(f"float[{shape}] x", "steps = Transpose<perm=[1,0,2]>(x) " + LSTM, **LSTM_WEIGHTS)
    assert_matches_onnxruntime(model, tmp_path)


def test_an_image_of_any_size(tmp_path):
    body = """
        c = Conv<strides=[2,1], pads=[1,1,1,1]>(x, w)  n = InstanceNormalization(c, s, s)
        p = Pad<mode="reflect">(n, pads)  m = MaxPool<kernel_shape=[2,2]>(p)  y = GlobalAveragePool(m)"""
    model = build("float[N,2,T,W] x", body, w=(3, 2, 3, 3), s=(3,), pads=[0, 0, 1, 1, 0, 0, 1, 1])
    assert_matches_onnxruntime(model, tmp_path)


@pytest.mark.parametrize(
    "body",
    [
        "rows = Slice(table, zero, length, zero) y = Add(x, rows)",
        "t = Squeeze(length) at = Range(start, t, step) rows = Gather(table, at) y = Add(x, rows)",
        "t = Cast<to=1>(length) s = ReduceSum(x, one) y = Div(s, t)",
        "to = Concat<axis=0>(n, length, two, rest) h = Reshape(x, to) y = Softmax(h)",
        "all = Mul(n, length) to = Concat<axis=0>(all, four) h = Reshape(x, to) y = Softmax(h)",
        "m = ReduceMax(x, one) s = Shape(x) e = Expand(m, s) y = Concat<axis=2>(x, e)",
        "to = Concat<axis=0>(length, length) o = ConstantOfShape<value=float[1]{1}>(to)"
        " l = Trilu<upper=0>(o) y = MatMul(l, x)",
        "y = Gather<axis=1>(x, last)",
    ],
)
def test_arithmetic_on_a_dynamic_length(tmp_path, body):
    lists = {"zero": [0], "one": [1], "two": [2], "four": [4], "rest": [-1]}
    body = "n = Shape<end=1>(x) length = Shape<start=1, end=2>(x) " + body
    model = build("float[batch,T,4] x", body, table=(20, 4), start=0, step=1, last=-1, **lists)
    assert_matches_onnxruntime(model, tmp_path)


def random_step(random, shape):
    """A node on `a`, its operand `w`, and the shape of its result. Any axis may be involved."""
    axis, axes = random.randrange(len(shape)), random.sample(range(len(shape)), len(shape))
    factors, rest = [], int(np.prod(shape))
    for _ in range(random.randint(0, 3)):
        factors.append(random.choice([f for f in range(1, rest + 1) if rest % f == 0]))
        rest //= factors[-1]

    def resized(size):
        return [*shape[:axis], size, *shape[axis + 1 :]]

    return random.choice(
        [
            (f"Transpose<perm={axes}>(a)", [0], [shape[i] for i in axes]),
            ("Reshape(a, w)", [*factors, -1], [*factors, rest]),
            (f"Softmax<axis={axis}>(a)", [0], shape),
            ("ReduceMean(a, w)", [axis], resized(1)),
            (f"Gather<axis={axis}>(a, w)", [0, -1], resized(2)),
            (f"Concat<axis={axis}>(a, a)", [0], resized(2 * shape[axis])),
            ("Add(a, w)", tuple(resized(1)), shape),
            ("Mul(a, w)", np.full(shape, 1.5, np.float32), shape),
            ("CumSum(a, w)", axis, shape),
            (f"GatherElements<axis={axis}>(a, w)", np.full(resized(2), -1), resized(2)),
            (f'ScatterElements<axis={axis}, reduction="add">(a, w, a)', np.zeros(shape, int), shape),
            ("ScatterND(a, w, a)", np.arange(shape[0])[:: random.choice([1, -1]), None], shape),
            ("GatherND(a, w)", np.arange(shape[0])[:: random.choice([1, -1]), None], shape),
            ("Tile(a, w)", [1 + (i == axis) for i in range(len(shape))], resized(2 * shape[axis])),
            ("MatMul(a, w)", (shape[-1], 4), [*shape[:-1], 4]),
        ]
    )


@pytest.mark.parametrize("seed", range(int(os.environ.get("ONNX_GRAPHS", 30))))
def test_whatever_is_taken_for_the_batch_the_values_are_right(tmp_path, seed):
    random, shape, lines, weights = Random(seed), [2, 4, 6], [], {}
    for i in range(random.randint(2, 5)):
        call, weights[f"w{i}"], shape = random_step(random, shape)
        lines.append(f"a{i + 1} = " + re.sub(r"\b([aw])\b", rf"\g<1>{i}", call))
    model = build("float[2,4,6] a0", " ".join(lines) + f" y = Identity(a{len(lines)})", **weights)
    x = random_input(model)
    with regression_server(save(model, tmp_path)) as server:
        readings = {(4, 6): x, (2, 6): x.swapaxes(0, 1), (2, 4, 6): x[None]}
        got = deterministic(server, readings[tuple(server.get("/model").json()["input_shape"])])
    assert_close([np.sort(got, None)], np.sort(run_onnxruntime(model, x), None))


def test_a_model_that_mixes_both_dynamic_axes_has_no_batch(tmp_path):
    model = build("float[N,T,4] x", "y = ReduceMean(x, both)", both=[0, 1])
    assert_matches_onnxruntime(model, tmp_path, batch_axis=None)


DYNAMIC_SIZES = {
    "swap two dynamic axes": "to = Concat<axis=0>(n, w, t, four) y = Reshape(x, to)",
    "merge and split again": "to = Concat<axis=0>(n, rest, four) m = Reshape(x, to) s = Softmax<axis=1>(m)"
    " back = Concat<axis=0>(n, t, w, rest) y = Reshape(s, back)",
    "split a dynamic axis": "twice = Concat<axis=1>(x, x) to = Concat<axis=0>(n, t, two, rest, four)"
    " y = Reshape(twice, to)",
    "crop the centre": "half = Div(t, two) from = Div(half, two) end = Add(from, half)"
    " y = Slice(x, from, end, one)",
    "slice from the end": "half = Div(w, two) from = Neg(half) y = Slice(x, from, far, two)",
    "slice backwards": "half = Div(w, two) y = Slice(x, far, half, two, rest)",
    "slice past the end": "long = Mul(t, two) y = Slice(x, one, long, one, two)",
    "slice a fixed axis": "some = Div(t, four) y = Slice(x, zero, some, rest)",
    "chunks": "a, y = Split<axis=1, num_outputs=2>(x)",
    "split by sizes": "left = Sub(w, two) parts = Concat<axis=0>(two, left) a, y = Split<axis=2>(x, parts)",
    "tile": "times = Concat<axis=0>(one, w, one, two) y = Tile(x, times)",
    "scale a size as a float": "f = Cast<to=1>(t) g = Mul(f, share) h = Ceil(g) end = Cast<to=7>(h)"
    " y = Slice(x, zero, end, one)",
    "count down": "top = Squeeze(w) r = Range(top, start, down)"
    " f = Cast<to=1>(r) s = ReduceSum(f) y = Add(x, s)",
    "sizes as values": "all = Size(x) area = ReduceProd(shape) sum = Add(all, area) f = Cast<to=1>(sum)"
    " each = Cast<to=1>(n) own = Div(f, each) r = Sqrt(own) y = Div(x, r)",
    "compare sizes": "tall = Less(w, t) y = Where(tall, x, share)",
    "measure a pool": "p = MaxPool<kernel_shape=[2,1], strides=[3,1], pads=[1,0,0,0]>(x)"
    " q = MaxPool<kernel_shape=[2,1], strides=[2,1], ceil_mode=1>(x) a = Shape<start=2, end=3>(p)"
    " b = Shape<start=2, end=3>(q) start_at = Sub(b, a) y = Slice(x, start_at, b, two)",
    **{
        f"pad by {mode}": "odd = Mod(t, four) crop = Sub(odd, two) half = Div(w, four)"
        f" pads = Concat<axis=0>(zero, crop, half, one, zero, zero, odd, zero)"
        f' y = Pad<mode="{mode}">(x, pads, share)'
        for mode in ["constant", "edge", "reflect", "wrap"]
    },
}


@pytest.mark.parametrize("name", DYNAMIC_SIZES)
def test_shapes_computed_from_dynamic_sizes(tmp_path, name):
    lists = {"zero": [0], "one": [1], "two": [2], "four": [4], "rest": [-1], "far": [2**63 - 1]}
    sizes = "shape = Shape(x) n = Shape<end=1>(x) t = Gather(shape, one) w = Slice(shape, two, rest) "
    model = build("float[batch,T,W,4] x", sizes + DYNAMIC_SIZES[name], share=0.7, start=0, down=-3, **lists)
    assert_matches_onnxruntime(model, tmp_path)
