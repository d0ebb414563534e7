"""Small models that between them use every ONNX operator. Each has a fixed batch of 2."""

import sys
from pathlib import Path

import numpy as np

from support.onnx_models import build, save

ROWS, CUBE, IMAGE = "float[2,6] x", "float[2,3,4] x", "float[2,4,7,6] x"
CASES = {}


def floats(*values):
    return np.array(values, np.float32)


def side_by_side(*calls):
    """Several calls in one model, flattened and joined. A call may follow lines that end in semicolons."""
    lines = []
    for i, call in enumerate(calls):
        *before, last = call.split(";")
        lines += [*before, f"part{i} = {last}", f"flat{i} = Flatten(part{i})"]
    return "\n".join([*lines, f"y = Concat<axis=1>({', '.join(f'flat{i}' for i in range(len(calls)))})"])


def case(name, signature, *calls, **weights):
    CASES[name] = build(signature, side_by_side(*calls), **weights)


def recurrent(name, gates, attributes, directions=1, outputs="Y, H"):
    layer = f"{outputs} = {name.split()[-1]}<hidden_size=5, {attributes}>(t, w, r, b, , h)"
    calls = [f"t = Transpose<perm=[1,0,2]>(x); {layer}; Transpose<perm=[1,0,2]>(H)"]
    calls += ["Transpose<perm=[2,0,1,3]>(Y)"] * ("Y" in outputs) + ["Transpose<perm=[1,0,2]>(C)"] * (
        "C" in outputs
    )
    state = np.linspace(-1, 1, 5 * directions, dtype=np.float32).reshape(directions, 1, 5).repeat(2, axis=1)
    shapes = {"w": (directions, 5 * gates, 4), "r": (directions, 5 * gates, 5), "b": (directions, 10 * gates)}
    case(name, CUBE, *calls, h=state, **shapes)


UNARY = """Abs Ceil Cos Elu Erf Exp Floor Gelu HardSigmoid HardSwish Identity LeakyRelu Mish Neg Reciprocal
    Relu Selu Sigmoid Sign Sin Softplus Softsign Tanh ThresholdedRelu"""
REDUCTIONS = "L1 L2 LogSumExp Max Mean Min Prod Sum SumSquare"
COMPARISONS = "Less LessOrEqual Greater GreaterOrEqual Equal"
RESIZINGS = [
    f'Resize<{mode}, coordinate_transformation_mode="{place}">(x, , {target})'
    for mode in [
        'mode="linear"',
        'mode="nearest"',
        'mode="cubic"',
        'mode="cubic", cubic_coeff_a=-0.5, exclude_outside=1',
    ]
    + [f'nearest_mode="{way}"' for way in ["floor", "ceil", "round_prefer_ceil"]]
    for place in ["half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric"]
    for target in ["scales", ", sizes"]
]

case("unary", ROWS, *(f"{name}(x)" for name in UNARY.split()), "a = Abs(x); Log(a)", "Sqrt(a)")
case(
    "activation parameters",
    ROWS,
    "Elu<alpha=0.3>(x)",
    "Celu<alpha=0.3>(x)",
    "LeakyRelu<alpha=0.3>(x)",
    "Selu<alpha=2.0, gamma=3.0>(x)",
    "HardSigmoid<alpha=0.7, beta=0.1>(x)",
    "ThresholdedRelu<alpha=0.2>(x)",
    'Gelu<approximate="tanh">(x)',
    "Clip(x, low)",
    "Clip(x, , low)",
    "PRelu(x, w)",
    low=-0.2,
    w=(6,),
)
case("swish", ROWS, "Swish(x)", "Swish<alpha=0.5>(x)", opset=24)
case(
    "arithmetic",
    CUBE,
    "Add(x, w)",
    "Sub(w, x)",
    "Mul(x, v)",
    "Div(w, x)",
    "Pow(x, two)",
    "Max(x, w, v)",
    "Min(x, w)",
    "Sum(x, w, v)",
    "Mean(x, x, x)",
    "Mod<fmod=1>(x, w)",
    w=(4,),
    v=(1, 3, 1),
    two=2.0,
)
case(
    "comparisons",
    ROWS,
    "f = Floor(x); Identity(f)",
    *(f"c{name} = {name}(f, zero); Cast<to=1>(c{name})" for name in COMPARISONS.split()),
    *(
        f"c{name} = {name}(cLessOrEqual, cGreaterOrEqual); Cast<to=1>(c{name})"
        for name in ["And", "Or", "Xor"]
    ),
    "n = Not(cLess); Where(n, x, zero)",
    "root = Sqrt(x); bad = IsNaN(root); Where(bad, zero, root)",
    "b = Cast<to=9>(f); CastLike(b, x)",
    zero=0.0,
)
case(
    "integers",
    ROWS,
    "big = Mul(x, ten); i = Cast<to=7>(big); q = Div(i, three); Cast<to=1>(q)",
    "m = Mod(i, three); Cast<to=1>(m)",
    ten=10.0,
    three=3,
)
case(
    "reductions",
    CUBE,
    *(
        f"Reduce{name}<keepdims={i % 2}>(x, {'last' if i < 4 else 'both'})"
        for i, name in enumerate(REDUCTIONS.split())
    ),
    "ReduceSum<noop_with_empty_axes=1>(x)",
    "LpNormalization<axis=1, p=1>(x)",
    "LpNormalization(x)",
    last=[-1],
    both=[1, 2],
)
case(
    "opset 7",
    CUBE,
    "Softmax(x)",
    "LogSoftmax<axis=2>(x)",
    "Clip<min=-0.1, max=0.4>(x)",
    "Slice<starts=[1], ends=[1000], axes=[2]>(x)",
    "Pad<pads=[0,1,0,0,0,2], value=3.0>(x)",
    "u = Unsqueeze<axes=[1,4]>(x); Squeeze<axes=[1]>(u)",
    "ReduceSum<axes=[1]>(x)",
    "a, b = Split<axis=2, split=[1,3]>(x); Identity(b)",
    "Dropout<ratio=0.1>(x)",
    "Upsample<scales=[1.0,1.0,2.0]>(x)",
    opset=7,
)
case("opset 11", CUBE, "Softmax<axis=-2>(x)", "Softmax(x)", "ReduceMean<axes=[-1], keepdims=0>(x)", opset=11)
case("softmax", CUBE, "Softmax(x)", "Softmax<axis=1>(x)", "LogSoftmax<axis=-2>(x)")
case(
    "slices",
    CUBE,
    "Slice(x, last, lowest, two, back)",
    "Slice(x, one, highest, two, two)",
    "Slice(x, far, lowest, one, back)",
    "a, b = Split<axis=1, num_outputs=2>(x); Identity(b)",
    "c, d = Split<axis=-1>(x, parts); Identity(d)",
    "Gather<axis=2>(x, ids)",
    "Gather<axis=1>(x, end)",
    "Tile(x, times)",
    "Trilu(x)",
    "Trilu<upper=0>(x, end)",
    last=[-1],
    lowest=[-(2**63)],
    highest=[2**63 - 1],
    one=[1],
    two=[2],
    back=[-1],
    far=[-100],
    parts=[3, 1],
    ids=[[0, -1], [2, 2]],
    end=-1,
    times=[1, 2, 3],
)
case(
    "padding",
    IMAGE,
    *(f'Pad<mode="{mode}">(x, pads)' for mode in ["constant", "edge", "reflect", "wrap"]),
    "Pad(x, crop, value, axes)",
    pads=[0, 0, 2, 1, 0, 0, 0, 3],
    crop=[-1, 2],
    value=1.5,
    axes=[-1],
)
case(
    "matrices",
    CUBE,
    "MatMul(x, w)",
    "MatMul(v, x)",
    "MatMul(x, column)",
    "MatMul(row, x)",
    "t = Transpose<perm=[0,2,1]>(x); MatMul(x, t)",
    "f = Flatten(x); Gemm<alpha=0.5, beta=2.0, transB=1>(f, g, c)",
    "ft = Transpose(f); p = Gemm(g, ft); Transpose(p)",
    "Gemm<transA=1, transB=1>(ft, g)",
    w=(4, 5),
    v=(2, 3),
    column=(4,),
    row=(3,),
    g=(5, 12),
    c=(5,),
)
case(
    "attention",
    IMAGE,
    "Attention(x, x, x)",
    "Attention<is_causal=1, scale=0.2>(x, x, x)",
    "Attention(x, x, x, bias)",
    "Attention(x, x, x, allowed)",
    bias=(7, 7),
    allowed=np.tri(7, dtype=bool),
    opset=23,
)
case(
    "convolution",
    IMAGE,
    "Conv(x, w, b)",
    "Conv<strides=[2,1], pads=[0,1,2,0], dilations=[1,2]>(x, w)",
    'Conv<auto_pad="SAME_LOWER", strides=[2,2]>(x, w)',
    'Conv<auto_pad="VALID", group=2>(x, halves)',
    'line = Reshape(x, shape); Conv<auto_pad="SAME_UPPER">(line, v, b)',
    w=(3, 4, 3, 2),
    b=(3,),
    halves=(6, 2, 2, 2),
    v=(3, 4, 4),
    shape=[0, 0, -1],
)
case(
    "transposed convolution",
    IMAGE,
    "ConvTranspose(x, w, b)",
    "ConvTranspose<strides=[2,3], pads=[1,0,2,2], output_padding=[1,0], dilations=[2,1], group=2>(x, w)",
    "line = Reshape(x, shape); ConvTranspose<strides=[2]>(line, v)",
    w=(4, 3, 3, 2),
    b=(3,),
    v=(4, 2, 3),
    shape=[0, 0, -1],
)
case(
    "pooling",
    IMAGE,
    "MaxPool<kernel_shape=[3,2], strides=[2,2], ceil_mode=1, pads=[1,0,1,0]>(x)",
    "MaxPool<kernel_shape=[2,2], dilations=[2,1]>(x)",
    "AveragePool<kernel_shape=[3,3], pads=[1,1,1,1]>(x)",
    "AveragePool<kernel_shape=[3,3], pads=[1,1,1,1], count_include_pad=1>(x)",
    "GlobalAveragePool(x)",
    "GlobalMaxPool(x)",
)
case("resizing", IMAGE, *RESIZINGS, scales=floats(1, 1, 2, 0.5), sizes=[2, 4, 12, 1])
case(
    "pixel shuffle",
    "float[2,8,2,3] x",
    "DepthToSpace<blocksize=2>(x)",
    'DepthToSpace<blocksize=2, mode="CRD">(x)',
)
case(
    "normalisation",
    IMAGE,
    "BatchNormalization<epsilon=0.1>(x, s, b, m, v)",
    "InstanceNormalization(x, s, b)",
    "GroupNormalization<num_groups=2>(x, s, b)",
    "LayerNormalization(x, w)",
    "LayerNormalization<axis=2, epsilon=0.5>(x, plane, plane)",
    "RMSNormalization(x, w)",
    "LRN<size=3, alpha=0.5, bias=2.0>(x)",
    s=(4,),
    b=(4,),
    m=(4,),
    v=floats(1, 2, 0.5, 3),
    w=(6,),
    plane=(7, 6),
    opset=23,
)
case(
    "gather by coordinates",
    IMAGE,
    "t = Transpose<perm=[2,3,0,1]>(x); g = GatherND(t, at); Transpose<perm=[1,0,2]>(g)",
    at=[[0, 1], [6, -1], [3, 3]],
)
case(
    "lookups by computed indices",
    CUBE,
    "top = ArgMax<axis=1>(x); GatherElements<axis=1>(x, top)",
    "low = ArgMin<axis=2, select_last_index=1>(x); back = Sub(low, four); GatherElements<axis=-1>(x, back)",
    "column = Transpose<perm=[0,2,1]>(top); GatherND<batch_dims=1>(x, column)",
    "step = Slice(column, zero, one, one); row = Concat<axis=2>(rows, step); GatherND(x, row)",
    "hot = OneHot<axis=1>(low, four, levels); Identity(hot)",
    "values, places = TopK(x, two); Identity(values)",
    "Cast<to=1>(places)",
    "least, unused = TopK<axis=1, largest=0>(x, two); Identity(least)",
    "CumSum(x, axis)",
    "CumSum<exclusive=1, reverse=1>(x, axis)",
    rows=[[[0]], [[1]]],
    levels=floats(-1, 3),
    four=4,
    axis=1,
    zero=[0],
    one=[1],
    two=[2],
)
case(
    "assignments",
    CUBE,
    "top = ArgMax<axis=1>(x); part = Slice(x, zero, one, one); ScatterElements<axis=1>(x, top, part)",
    *(f'ScatterElements<axis=1, reduction="{way}">(x, top, part)' for way in ["add", "mul", "max", "min"]),
    "t = Transpose<perm=[1,0,2]>(x); u = Transpose<perm=[1,0,2]>(part); s = ScatterND(t, last, u);"
    " Transpose<perm=[1,0,2]>(s)",
    "ScatterND(x, places, part)",
    'ScatterND<reduction="add">(ones, places, part)',
    places=[[[0, 2]], [[1, 2]]],
    ones=np.ones((2, 3, 4), np.float32),
    last=[[-1]],
    zero=[0],
    one=[1],
)
case(
    "indices of a pool",
    IMAGE,
    "p, at = MaxPool<kernel_shape=[3,2], strides=[2,2], dilations=[1,2], pads=[1,0,1,1]>(x);"
    " q, all = MaxPool<kernel_shape=[1,1]>(x); first = Slice(all, zeros, ones, axes);"
    " within = Sub(at, first); Cast<to=1>(within)",
    zeros=[0, 0],
    ones=[1, 1],
    axes=[2, 3],
)
case(
    "rarer functions",
    ROWS,
    "Round(x)",
    "t = Tanh(x); c = Cosh(x); Acosh(c)",
    *(f"{name}(t)" for name in ["Tan", "Asin", "Acos", "Atan", "Sinh", "Asinh", "Atanh"]),
    "f = Floor(x); ratio = Div(x, f); infinite = IsInf(ratio); Cast<to=1>(infinite)",
    "negative = IsInf<detect_positive=0>(ratio); Cast<to=1>(negative)",
    "eye = EyeLike<k=1>(w); MatMul(x, eye)",
    w=(6, 4),
)
case(
    "attention with grouped heads or an empty row",
    IMAGE,
    "shared = Slice(x, zero, two, one); Attention(x, shared, shared)",
    "rows = Reshape(x, shape); keys = Slice(rows, zero, six, two);"
    " Attention<q_num_heads=4, kv_num_heads=1>(rows, keys, keys)",
    "Attention(x, x, x, allowed)",
    "Attention(x, x, x, bias)",
    allowed=np.tri(7, k=-1, dtype=bool),
    bias=np.where(np.tri(7, k=-1), 0.5, -np.inf).astype(np.float32),
    shape=[0, 7, 24],
    zero=[0],
    one=[1],
    two=[2],
    six=[6],
    opset=23,
)
case(
    "shape arithmetic",
    CUBE,
    "s = Shape<start=1>(x); p = ReduceProd(s); n = Shape<end=1>(x); t = Concat<axis=0>(n, p); Reshape(x, t)",
    "all = Shape(x); filled = ConstantOfShape<value=float[1]{2.5}>(all); Add(x, filled)",
    "count = Size(x); r = Range(zero, count, six); rf = Cast<to=1>(r); Mul(x, rf)",
    "e = Expand(token, wide); Concat<axis=1>(e, x)",
    "k = Constant<value_floats=[1.0,2.0,3.0,4.0]>(); Add(x, k)",
    zero=0,
    six=6,
    token=(1, 1, 4),
    wide=[2, 1, 1],
)
case(
    "branch on a shape",
    CUBE,
    "s = Shape<start=2>(x); c = Equal(s, four); If(c) <then_branch = a () => (float[] p) { p = Relu(x) },"
    " else_branch = b () => (float[] q) { q = Neg(x) }>",
    four=[4],
)
case(
    "sequences",
    CUBE,
    "a = SplitToSequence<axis=2>(x, three); SequenceAt(a, last)",
    "SequenceAt(a, first)",
    "b = SplitToSequence<axis=1>(x, lengths); SequenceAt(b, last)",
    "c = SplitToSequence<axis=-1, keepdims=0>(x); SequenceAt(c, three)",
    three=3,
    first=0,
    last=-1,
    lengths=[1, 2],
)
case(
    "einsum",
    CUBE,
    *(
        f'Einsum<equation="{equation}">(x, x)'
        for equation in [
            "bqd,bkd->bkq",
            "bqd, bqd -> b",
            "bqd,bqe->bdqe",
            "...qd,...kd->...qk",
            "...qd,...kd",
            "bqd,bke->bq",
        ]
    ),
    'Einsum<equation="bqd,dhe->bheq">(x, w)',
    'Einsum<equation="d,bqd->bq">(v, x)',
    'Einsum<equation="bqd->bd">(x)',
    'Einsum<equation="bqd->bdq">(x)',
    'Einsum<equation="bqd,dhe,bkd,d->bkhq">(x, w, x, v)',
    w=(4, 2, 5),
    v=(4,),
)
case("embedding", "int64[2,5] x", "Gather(table, x)", table=(7, 3))
recurrent("bidirectional LSTM", 4, 'direction="bidirectional"', 2, "Y, H, C")
recurrent("reversed LSTM", 4, 'direction="reverse"', 1, '"", H')
recurrent(
    "hard LSTM",
    4,
    'activations=["HardSigmoid","Softsign","Softsign"], activation_alpha=[0.3], activation_beta=[0.4]',
)
recurrent("bidirectional GRU", 3, 'direction="bidirectional", linear_before_reset=1', 2)
recurrent("GRU", 3, "linear_before_reset=0")
recurrent("RNN", 1, 'direction="bidirectional", activations=["Relu","Tanh"]', 2)

if __name__ == "__main__":  # from tests/: python -m support.onnx_cases fuzz/seeds/onnx
    for name, model in CASES.items():
        save(model, Path(sys.argv[1]), name.replace(" ", "_") + ".onnx")
