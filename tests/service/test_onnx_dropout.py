"""Dropout in ONNX files: the operator, the forms that exporters spell out, and --dropout."""

import numpy as np
import pytest
from support.onnx_models import build, regression_server, save

WORKED_EXAMPLE = {
    "w": np.array([[-0.2141, -0.0099, 0.3015], [-0.4614, -0.1297, 0.3278]], np.float32),
    "b": np.array([0.5359, -0.3696], np.float32),
}
X = np.arange(1, 13, dtype=np.float32).reshape(3, 4)
BY_CHANNEL = "like = ConstantOfShape(channels) u = RandomUniformLike(like) "
BY_UNIT = "u = RandomUniformLike(x) "
KEPT = "kept = Less(u, keep) m = Cast<to=1>(kept) "
APPLIED = "s = Div(m, keep) y = Mul(x, s)"
NUMBERS = {"keep": 0.7, "rate": 0.3, "zero": 0.0, "one": 1.0, "channels": [2, 3, 1], "whole": [2, 3, 4]}


def without_last_dropout(model):
    model.graph.node.pop()
    model.graph.output[0].name = "y"
    return model


def sample(folder, body, **numbers):
    """The deterministic answer and 2,000 draws for X."""
    model = without_last_dropout(build("float[2,3,4] x", body, **NUMBERS, **numbers))
    with regression_server(save(model, folder)) as server:
        answer = server.predict({"input": X.tolist()}, samples=2000, seed=1, draws=True)
    return np.reshape(answer["deterministic"]["values"], X.shape), np.reshape(answer["draws"], (-1, *X.shape))


def check_worked_example(path):
    with regression_server(path) as server:
        answer = server.predict({"input": [5, 1, 6]}, samples=200, seed=3, draws=True)
    np.testing.assert_allclose(answer["deterministic"]["values"], [1.2645, -0.8395], atol=1e-5)
    factors = np.array(answer["draws"]) / [1.2645, -0.8395]
    assert {tuple(row) for row in factors.round(4)} == {(0, 0), (0, 2), (2, 0), (2, 2)}


@pytest.mark.parametrize("training", [True, False])
def test_worked_example(tmp_path, training):
    body = "h = Gemm<transB=1>(x, w, b) y, mask = Dropout(h, rate, training)"
    model = build("float[2,3] x", body, rate=0.5, training=np.array(training), **WORKED_EXAMPLE)
    check_worked_example(save(without_last_dropout(model), tmp_path))


@pytest.mark.parametrize("export", ["script", "dynamo", "always_on"])
def test_worked_example_as_pytorch_exports_it(shared, export):
    check_worked_example(shared / "zoo" / f"linear_fc.{export}.onnx")


@pytest.mark.parametrize(
    ("body", "by_channel"),
    [
        (BY_CHANNEL + KEPT + APPLIED, True),
        (BY_CHANNEL + KEPT + "s = Div(m, keep) e = Expand(s, whole) y = Mul(e, x)", True),
        (BY_UNIT + KEPT + "p = Mul(m, x) y = Div(p, keep)", False),
        (BY_UNIT + "kept = Greater(u, rate) m = CastLike(kept, x) " + APPLIED, False),
        (BY_UNIT + "gone = Less(u, rate) d = Cast<to=1>(gone) m = Sub(one, d) " + APPLIED, False),
        ("p = Expand(keep, channels) m = Bernoulli(p) " + APPLIED, True),
        (BY_CHANNEL + "a = Add(u, keep) m = Floor(a) s = Div(x, keep) y = Mul(s, m)", True),
        (BY_UNIT + "gone = Less(u, rate) p = Where(gone, zero, x) y = Div(p, keep)", False),
    ],
)
def test_spelled_out_dropout(tmp_path, body, by_channel):
    plain, draws = sample(tmp_path, body)
    np.testing.assert_allclose(plain, X)
    kept = draws != 0
    np.testing.assert_allclose(draws, kept * X / 0.7, rtol=1e-5)
    np.testing.assert_allclose(kept.mean(axis=0), 0.7, atol=0.05)
    assert (kept == kept[:, :, :1]).all() == by_channel
    assert (kept != kept[:, :1]).any()


def test_alpha_dropout(tmp_path):
    """The constants are those that PyTorch writes for AlphaDropout(0.3)."""
    body = "d = Sub(m, one) e = Mul(d, depth) s = Add(e, shift) f = Mul(m, a) p = Mul(x, f) y = Add(p, s)"
    plain, draws = sample(tmp_path, BY_UNIT + KEPT + body, depth=1.5136403, shift=0.45409206, a=0.8609526)
    np.testing.assert_allclose(plain, X)
    kept = draws > 0
    np.testing.assert_allclose(draws, np.where(kept, X * 0.8609526, -1.5136403) + 0.45409206, rtol=1e-5)
    np.testing.assert_allclose(kept.mean(), 0.7, atol=0.02)


@pytest.mark.parametrize(
    "body",
    [
        "n = RandomNormalLike<mean=1.0, scale=0.3>(x) y = Mul(x, n)",
        "n = RandomNormalLike(x) s = Mul(n, rate) f = Add(one, s) y = Mul(f, x)",
        "n = RandomNormalLike(x) s = Mul(x, n) t = Mul(s, rate) y = Add(x, t)",
    ],
)
def test_gaussian_dropout_by_hand(tmp_path, body):
    plain, draws = sample(tmp_path, body)
    np.testing.assert_allclose(plain, X)
    np.testing.assert_allclose((draws / X).mean(axis=0), 1, atol=0.03)
    np.testing.assert_allclose((draws / X).std(axis=0), 0.3, atol=0.02)


@pytest.mark.parametrize(
    ("arguments", "rate"),
    [
        ("%q, %k, %v, None, 0.3), kwargs = {})", 0.3),
        ("%q, %k, %v), kwargs = {dropout_p: 0.6})", 0.6),
        ("%q, %k, %v), kwargs = {})", 0),
    ],
)
def test_attention_dropout_that_the_optimiser_deleted_is_restored(tmp_path, arguments, rate):
    model = without_last_dropout(build("float[1,4] x", "s = Softmax(x) y = Dropout(s, tiny)", tiny=1e-9))
    call = "%a : call_function[target=torch.ops.aten.scaled_dot_product_attention.default](args = ("
    model.graph.node[0].metadata_props.add(key="pkg.torch.onnx.fx_node", value=call + arguments)
    with regression_server(save(model, tmp_path)) as server:
        draws = np.array(server.predict({"input": [0] * 4}, samples=2000, seed=1, draws=True)["draws"])
    np.testing.assert_allclose((draws == 0).mean(), rate, atol=0.03)
    np.testing.assert_allclose(draws.max(), 0.25 / (1 - rate), rtol=1e-5)


def test_a_mask_used_twice_is_drawn_once(tmp_path):
    body = BY_UNIT + KEPT + "s = Div(m, keep) p = Mul(x, s) y = Mul(p, s)"
    plain, draws = sample(tmp_path, body)
    np.testing.assert_allclose(plain, X)
    np.testing.assert_allclose(draws, (draws != 0) * X / 0.49, rtol=1e-5)
    np.testing.assert_allclose((draws != 0).mean(), 0.7, atol=0.03)


@pytest.mark.parametrize(
    "body",
    [
        BY_UNIT + "y = Add(x, u)",
        BY_UNIT + KEPT + "y = Mul(x, m)",
        BY_UNIT + KEPT + "s = Div(m, rate) y = Mul(x, s)",
        BY_UNIT + KEPT + "s = Div(m, keep) y = Add(x, s)",
        BY_UNIT + KEPT + "p = Mul(x, m) q = Div(p, keep) r = Mul(q, m) y = Div(r, keep)",
        BY_UNIT + "kept = Less(u, x) m = Cast<to=1>(kept) y = Mul(x, m)",
        "u = RandomUniformLike<high=2.0>(x) " + KEPT + APPLIED,
        "n = RandomNormalLike(x) y = Add(x, n)",
        "m = Bernoulli(x) y = Mul(x, m)",
    ],
)
def test_other_randomness_is_refused(mcdrop, tmp_path, body):
    path = save(build("float[2,3,4] x", body, **NUMBERS), tmp_path)
    message = mcdrop("inspect", "--model", path, status=1).stderr
    assert "not dropout" in message and "eval mode" not in message  # which would remove the uncertainty


def test_batch_norm_uses_running_statistics_in_training_mode(tmp_path):
    body = "n, mean, var = BatchNormalization<training_mode=1, epsilon=0.0>(x, s, b, m, v) y = Dropout(n)"
    numbers = {
        name: np.full(3, value, np.float32) for name, value in {"s": 3, "b": 1, "m": 2, "v": 4}.items()
    }
    plain, _ = sample(tmp_path, body, **numbers)
    np.testing.assert_allclose(plain, (X - 2) / 2 * 3 + 1, rtol=1e-6)


@pytest.fixture
def stripped(tmp_path):
    """The worked example after its exporter removed the dropout."""
    model = build("float[1,3] x", "[fc] h = Gemm<transB=1>(x, w, b) y = Identity(h)", **WORKED_EXAMPLE)
    return save(without_last_dropout(model), tmp_path)


def test_a_model_without_dropout_is_refused_with_the_recipe(mcdrop, stripped):
    message = mcdrop("serve", "--model", stripped, "--task", "regression", "--port", 0, status=1).stderr
    assert "model.train()" in message and "torch.onnx.export" in message and "--dropout" in message


def test_inspect_lists_the_nodes_of_a_model_without_dropout(mcdrop, stripped):
    rows = [line.split()[:2] for line in mcdrop("inspect", "--model", stripped).stdout.splitlines()]
    assert ["fc", "Gemm"] in rows and ["y", "Identity"] in rows


@pytest.mark.parametrize("name", ["fc", "h", "y"])
def test_dropout_is_put_back_by_a_node_or_output_name(stripped, name):
    with regression_server(stripped, "--dropout", f"{name}=0.5") as server:
        answer = server.predict({"input": [5, 1, 6]}, samples=10000, seed=1)
    np.testing.assert_allclose(answer["std"], [1.2645, 0.8395], rtol=0.01)
