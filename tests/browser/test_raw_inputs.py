"""The playground fits the model: forms, text and images, several outputs, maps and guarantees."""

import json

import numpy as np
import onnx
import pytest
from pages import MARKUP, PHONE, answer, curl, sent_input
from PIL import Image, ImageDraw
from playwright.sync_api import expect
from support import FIXTURES, small_models
from support.onnx_models import build, save, save_folder
from support.tools import output
from support.wire import PIXELS


def customers(path):
    """Takes a record, and has a class and a value."""
    network = build(
        "float[N,6] x", "d = Dropout(x) y = MatMul(d, w) spend = MatMul(d, v)", w=(6, 3), v=(6, 1)
    )
    network.graph.output.append(onnx.helper.make_tensor_value_info("spend", onnx.TensorProto.FLOAT, ["N", 1]))
    city = [{"op": "lookup", "categories": ["Oslo", MARKUP, 7], "missing": -1}, {"op": "one_hot", "size": 3}]
    columns = [
        {"feature": "age", "steps": [{"op": "impute", "value": 41}, {"op": "scale", "scale": 40}]},
        {"feature": "city", "steps": city},
        {"feature": "joined", "steps": [{"op": "date", "part": "weekday"}]},
        "visits",
    ]
    return save_folder(
        path, network, task=["out=classification", "spend=regression"], inputs=[{"columns": columns}]
    )


def test_a_form_with_categories_and_several_outputs(visit, serve, tmp_path):
    page = visit(serve("--model", customers(tmp_path)))
    expect(page.get_by_label("city").locator("option")).to_have_text(["Oslo", MARKUP, "7", "(missing)"])
    page.get_by_label("age", exact=True).fill("")
    page.get_by_label("city").select_option(MARKUP)
    page.get_by_label("joined").fill("2024-02-29")
    assert sent_input(page) == {"age": None, "city": MARKUP, "joined": "2024-02-29", "visits": 0}
    expect(page.locator(".output > h2")).to_have_text(["out", "spend"])
    shown = answer(page)["outputs"]
    expect(page.locator(".verdict.mean b")).to_have_text(str(shown["out"]["class"]))
    mean = page.locator(".output").nth(1).locator("tbody td").nth(1).text_content()
    assert float(mean) == pytest.approx(shown["spend"]["mean"][0], rel=1e-4)
    expect(page.locator("img")).to_have_count(0)


def test_a_window_starts_as_a_list_of_records(visit, serve, tmp_path):
    network = build("float[N,3,2] x", "f = Flatten(x) y = MatMul(f, w)", w=(6, 1))
    page = visit(
        serve("--model", save_folder(tmp_path, network, task="regression", inputs=[{"columns": ["a", "b"]}]))
    )
    assert sent_input(page) == [{"a": 0, "b": 0}] * 3


def test_tokens_are_coloured_within_the_text(visit, serve, tmp_path):
    vocabulary = {word: i for i, word in enumerate(["[UNK]", "Ada", "went", "to", "Os", "##lo", "<", ">"])}
    model = {
        "type": "WordPiece",
        "vocab": vocabulary,
        "unk_token": "[UNK]",
        "continuing_subword_prefix": "##",
        "max_input_chars_per_word": 100,
    }
    (tmp_path / "tokenizer.json").write_text(
        json.dumps({"model": model, "pre_tokenizer": {"type": "BertPreTokenizer"}})
    )
    (tmp_path / "classes.txt").write_text("O\nPER\n<b>\n")
    table = np.float32(np.random.default_rng(0).normal(size=(8, 3)) * np.arange(8)[:, None])
    network = build("int64[N,T] x", "y = Gather(table, x)", table=table)
    settings = {"task": "classification", "classes": "classes.txt", "tokenizer": "tokenizer.json"}
    page = visit(serve("--model", save_folder(tmp_path, network, **settings)))
    expect(page.locator("#waiting")).to_contain_text("Type a text")
    text = f"😀 Ada  went to Oslo {MARKUP}"
    page.get_by_role("textbox", name="text", exact=True).fill(text)
    shown = answer(page)
    assert (
        page.locator(".tokens").evaluate(
            "p => [...p.childNodes].map(n => (n.firstChild ?? n).textContent).join('')"
        )
        == text
    )
    expect(page.locator(".token rt")).to_have_text(shown["label"])
    heat = page.locator(".token").evaluate_all(
        "all => all.map(t => parseFloat(t.style.getPropertyValue('--heat')))"
    )
    scores = np.array(shown["mutual_information"])
    assert heat == pytest.approx(70 * scores / scores.max(), abs=0.1)
    expect(page.locator("img, #result b")).to_have_count(0)


def segmenter(path, **image):
    """The class of a pixel is its strongest colour."""
    weights = np.float32(9 * np.eye(3)).reshape(3, 3, 1, 1)
    network = build("float[N,3,32,32] x", "y = Conv(x, w)", w=weights)
    (path / "classes.txt").write_text(f"red\ngreen\n{MARKUP}\n")
    settings = {"inputs": [{"image": image}]} if image else {}
    return save_folder(path, network, task="classification", classes="classes.txt", **settings)


@pytest.mark.parametrize("device", [{}, PHONE], ids=["desktop", "phone"])
def test_maps_lie_over_the_part_that_the_model_saw(visit, serve, tmp_path, device):
    picture = Image.new("RGB", (400, 200), "red")  # the crop leaves x from 100 to 300
    ImageDraw.Draw(picture).rectangle((100, 0, 300, 200), "lime")
    ImageDraw.Draw(picture).ellipse((200, 20, 290, 110), "blue")
    picture.save(tmp_path / "it's.png")
    page = visit(
        serve("--model", segmenter(tmp_path, shorter_side=32, crop=[32, 32], pixels="0-1")), **device
    )
    expect(page.locator("#waiting")).to_contain_text("Choose an image")
    page.locator("input[type=file]").set_input_files(tmp_path / "it's.png")
    expect(page.locator("figure h2")).to_have_text(
        ["Class", "Mutual information, nats", "Predictive entropy, nats"]
    )
    shown = answer(page)
    assert (
        "mean_probabilities" not in shown
        and json.loads(output("sh", "-c", curl(page), cwd=tmp_path)) == shown
    )

    def colours():
        read = """canvas => [[10, 400], [370, 160]].map(at =>
            [...canvas.getContext("2d").getImageData(...at, 1, 1).data].slice(0, 3))"""
        return page.get_by_role("img", name="Class").evaluate(read)

    page.get_by_label("Opacity").fill("0")
    assert colours() == [[182] * 3, [18] * 3]  # green and blue, as greys
    page.get_by_label("Opacity").fill("1")
    assert colours() == [[230, 159, 0], [86, 180, 233]]
    page.get_by_label("Opacity").fill("0.65")
    expect(page.locator("figcaption").first).to_contain_text(MARKUP)
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_no_upload_without_a_pixel_scale(visit, serve, tmp_path):
    page = visit(serve("--model", segmenter(tmp_path)))
    expect(page.locator("#json-help")).to_contain_text("--pixels")
    expect(page.locator("input[type=file]")).to_have_count(0)


def test_the_slices_of_a_volume(visit, serve, tmp_path):
    network = build("float[N,2,3,4,5] x", "y = Identity(x)")
    page = visit(serve("--model", save(network, tmp_path), "--task", "classification", "--class-axis", 1))
    volume = np.zeros((2, 3, 4, 5))
    volume[0, :2] = volume[1, 2] = 9
    page.get_by_label("JSON", exact=True).check()
    page.locator("#text").fill(json.dumps(volume.tolist()))
    answer(page)
    expect(page.locator("figcaption").first).to_have_text("0 100.0%")
    page.get_by_label("Slice").fill("2")
    expect(page.locator("figcaption").first).to_have_text("1 100.0%")


def fill_numbers(page, values):
    for index, value in enumerate(values):
        page.get_by_role("spinbutton").nth(index).fill(str(value))


def test_sets_and_referrals(visit, serve):
    trained = FIXTURES / "trained"
    page = visit(
        serve(
            "--model",
            trained / "flowers.onnx",
            "--calibration",
            trained / "flowers.calibration.json",
            "--seed",
            1,
        )
    )
    page.get_by_label("Coverage").select_option("95%")
    seen = set()
    for flower in [5.0, 3.4, 1.5, 0.3], [6.25, 2.9, 4.6, 1.65]:
        fill_numbers(page, flower)
        shown = answer(page)
        expect(page.locator(".member")).to_have_text(shown["prediction_set_labels"])
        expect(page.locator(".guarantees")).to_contain_text("Refer to" if shown["refer"] else "No need")
        seen.add(shown["refer"])
    assert seen == {True, False} and "coverage=0.95" in curl(page)


def test_intervals(visit, serve, tmp_path):
    page = visit(serve(*small_models.calibrated_regression(tmp_path)))
    shown = answer(page)["interval"][0]
    ends = page.locator("tbody tr").first.locator("td").last.text_content().split(" to ")
    assert list(map(float, ends)) == pytest.approx(shown, rel=1e-4)


def test_a_menu_of_several_models(visit, serve, tmp_path):
    (tmp_path / "a b").mkdir()
    customers(tmp_path / "a b")
    small_models.classifier(tmp_path)
    page = visit(serve("--models", tmp_path))
    assert answer(page)["model"] == "a b"
    page.get_by_label("Model", exact=True).select_option("small")
    expect(page.locator("#about")).to_contain_text("small")
    assert json.loads(output("sh", "-c", curl(page))) == answer(page) and answer(page)["model"] == "small"


def test_an_input_that_is_out_of_distribution_is_marked(visit, digits):
    page = visit(digits)
    page.get_by_label("JSON", exact=True).check()
    for factor, is_unusual in (1000, True), (1, False):
        page.locator("#text").fill(json.dumps((factor * np.ravel(PIXELS)).tolist()))
        reason = answer(page)["ood_reason"]
        expect(page.locator("#remarks .alarm")).to_have_text([f"Out of distribution: {reason}"] * is_unusual)
