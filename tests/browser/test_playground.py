"""The drawing pad, pasted JSON, keys and phones."""

import base64
import io
import json

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from pages import DESKTOP, MARKUP, PHONE, answer, curl, sent_input
from PIL import Image
from playwright.sync_api import expect
from support.tools import output


def draw(page, *points):
    """One stroke, through points given as shares of the pad."""
    box = page.locator("#pad").bounding_box()
    for i, (x, y) in enumerate(points):
        page.mouse.move(box["x"] + x * box["width"], box["y"] + y * box["height"], steps=4)
        if i == 0:
            page.mouse.down()
    page.mouse.up()


def dense_model(path, input_shape, outputs):
    """Dropout, then a dense layer. A dynamic first axis is averaged away."""
    weights = np.random.default_rng(0).normal(size=(input_shape[-1], outputs)).astype("float32")
    constants = {"weights": weights, "rate": np.float32(0.25), "training": np.bool_(True)}
    flat = len(input_shape) == 1
    nodes = [
        helper.make_node("Identity", ["x"], ["rows"])
        if flat
        else helper.make_node("ReduceMean", ["x"], ["rows"], axes=[1], keepdims=0),
        helper.make_node("Dropout", ["rows", "rate", "training"], ["kept"]),
        helper.make_node("MatMul", ["kept", "weights"], ["y"]),
    ]
    x, y = (
        helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, ["batch", *shape])
        for name, shape in [("x", input_shape), ("y", [outputs])]
    )
    initializers = [numpy_helper.from_array(np.array(value), name) for name, value in constants.items()]
    graph = helper.make_graph(nodes, "dense", [x], [y], initializers)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]), path)
    return path


def test_it_shows_the_servers_numbers(visit, digits):
    page = visit(digits)
    for digit in range(10):
        page.get_by_role("button", name=str(digit), exact=True).click()
        shown = answer(page)
        assert shown["class"] == digit
    cells = page.locator("#outputs tbody tr").nth(9).locator("td")
    mean, std = (100 * shown[field][9] for field in ("mean_probabilities", "std_probabilities"))
    expect(cells).to_have_text(
        [f"{100 * shown['deterministic']['probabilities'][9]:.1f}%", f"{mean:.1f}% ±{std:.1f}"]
    )
    for field in ("predictive_entropy", "expected_entropy", "mutual_information"):
        expect(page.locator(".entropy")).to_contain_text(f"{shown[field]:.3f}")


def test_a_small_drawing_in_a_corner_is_scaled_and_centred(visit, digits):
    page = visit(digits)
    answer(page)
    draw(page, (0.05, 0.06), (0.3, 0.05), (0.16, 0.4))
    image = np.asarray(Image.open(io.BytesIO(base64.b64decode(sent_input(page)["b64"]))).convert("L"))
    centre = [np.average(np.arange(28), weights=image.sum(axis)) for axis in (0, 1)]
    assert centre == pytest.approx([14, 14], abs=0.2)
    assert 19 <= np.count_nonzero(image.any(axis=1)) <= 21
    assert (image.max(), answer(page)["class"]) == (255, 7)

    page.get_by_role("button", name="Clear").click()
    expect(page.locator(".verdicts")).to_be_hidden()


def test_a_drawing_waits_for_its_pixel_scale(visit, serve, tmp_path):
    server = serve("--model", dense_model(tmp_path / "m.onnx", [784], 3), "--task", "classification")
    page = visit(server)
    expect(page.locator("#waiting")).to_contain_text("how its pixels are scaled")
    assert server.metrics()["mcdrop_predictions_total"] == 0
    page.get_by_label("pixels").select_option("−1 to 1")
    assert (min(sent_input(page)), max(sent_input(page))) == (-1, 1)


@pytest.mark.parametrize(("control", "value"), [("Rotation", "-65"), ("Noise", "100")])
def test_spoiling_the_digit_raises_the_uncertainty(visit, digits, control, value):
    page = visit(digits)
    before = answer(page)
    page.get_by_role("slider", name=control).fill(value)
    assert answer(page)["mutual_information"] > 2 * before["mutual_information"]


def test_a_large_seed_keeps_every_digit(visit, serve):
    assert f"seed={2**63 - 1}'" in curl(visit(serve("--seed", 2**63 - 1)))


def test_one_sample_shows_no_spread(visit, digits):
    page = visit(digits)
    page.get_by_role("slider", name="Samples").press("Home")
    assert answer(page)["samples"] == 1
    expect(page.locator(".entropy")).to_contain_text("Mutual information n/a")
    expect(page.locator("#outputs tbody")).not_to_contain_text("±")


def test_the_keyboard_is_enough(visit, digits):
    page = visit(digits)
    answer(page)
    for key in ["Tab"] * 4 + ["Space"] + ["ArrowDown"] * 8 + ["Space"]:
        page.keyboard.press(key)
    assert answer(page)["class"] == 1


def test_on_a_phone(visit, digits):
    page = visit(digits, **PHONE, color_scheme="dark")
    answer(page)
    box, screen = page.locator("#pad").bounding_box(), page.context.new_cdp_session(page)
    for kind, heights in [("touchStart", [30]), ("touchMove", [120]), ("touchMove", [220]), ("touchEnd", [])]:
        points = [{"x": box["x"] + 130, "y": box["y"] + height} for height in heights]
        screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    expect(page.locator(".verdict.mean b")).to_have_text("1")
    expect(page.locator(".verdicts")).to_be_in_viewport()
    assert page.evaluate("[scrollY, document.documentElement.scrollWidth]") == [0, PHONE["viewport"]["width"]]


def test_with_a_key_the_curl_command_gives_the_same_answer(visit, serve):
    key = {"MCD_API_KEY": "open-sesame"}
    page = visit(serve(env=key))
    field = page.get_by_label("API key")
    field.fill("wrong")
    field.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("refused that key")
    field.fill(key["MCD_API_KEY"])
    field.press("Enter")
    assert key["MCD_API_KEY"] not in curl(page)
    assert json.loads(output("sh", "-c", curl(page), env=key)) == answer(page)


@pytest.mark.parametrize("device", [DESKTOP, PHONE], ids=["desktop", "phone"])
def test_a_form_from_the_models_names_which_stay_text(visit, serve, mcdrop, tmp_path, device):
    rows = "".join(f"{i % 7},{i % 2 + i % 5 / 100},{MARKUP if i % 2 else 'plain'}\n" for i in range(200))
    (tmp_path / "rows.csv").write_text(f"age,{MARKUP},kind\n{rows}")
    model = tmp_path / "model.onnx"
    mcdrop("train", "--data", tmp_path / "rows.csv", "--target", "kind", "--out", model, "--epochs", 5)
    page = visit(serve("--model", model), **device)
    page.get_by_label("age", exact=True).fill("")
    expect(page.get_by_role("alert")).to_have_text("age needs a number.")
    page.get_by_label("age", exact=True).fill("3.5")
    page.get_by_label(MARKUP).fill("1")
    assert sent_input(page) == {"age": 3.5, MARKUP: 1}
    expect(page.locator(".verdict.mean b")).to_have_text(MARKUP)
    expect(page.locator("img")).to_have_count(0)
    assert page.evaluate("document.documentElement.scrollWidth") == device["viewport"]["width"]


def test_of_many_labels_the_likeliest_are_shown(visit, serve, tmp_path):
    page = visit(serve("--model", dense_model(tmp_path / "tags.onnx", [3], 40), "--task", "multilabel"))
    page.get_by_label("Input 0").fill("2")
    likeliest = int(np.argmax(answer(page)["deterministic"]["probabilities"]))
    expect(page.locator("#outputs tbody th").first).to_have_text(str(likeliest))
    expect(page.locator(".shown")).to_contain_text("12 of 40")


def test_pasted_json_for_a_regression_on_sequences(visit, serve, tmp_path):
    model = dense_model(tmp_path / "series.onnx", ["steps", 2], 1)
    page = visit(serve("--model", model, "--task", "regression"))
    assert answer(page)["mean"] == [0]
    for text, complaint in [("[[1, 2],", "not JSON"), ('{"input": [[1, 2]], "sample": 5}', "sample")]:
        page.locator("#text").fill(text)
        expect(page.get_by_role("alert")).to_contain_text(complaint)
    page.locator("#text").fill('{"inputs": [[[1, 2]], [[3, 4]]], "samples": 7, "seed": 9}')
    shown = answer(page)
    assert (shown["samples"], shown["seed"]) == (7, 9)
    mean = float(page.locator("#outputs tbody td").nth(1).text_content())
    assert mean == pytest.approx(shown["predictions"][0]["mean"][0], rel=1e-4)
