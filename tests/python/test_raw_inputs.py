"""Images, text and named tensors from Python, and the answers of several outputs and maps."""

import datetime
import decimal
import json

import mcdrop
import numpy as np
import onnx
import pandas
import pytest
from PIL import Image
from support.onnx_models import build, save, save_folder

PIXELS = np.random.default_rng(0).integers(0, 256, (2, 5, 6, 3), np.uint8)


@pytest.fixture(scope="module")
def mirror(tmp_path_factory):
    """Answers an image of any size with its own tensor."""
    path = save(build("float[N,3,H,W] x", "y = Identity(x)"), tmp_path_factory.mktemp("mirror"))
    with mcdrop.load(path, task="regression", pixels="0-1") as model:
        yield model


def test_each_form_of_an_image_is_scaled(mirror, tmp_path):
    path, tensor = tmp_path / "a.png", PIXELS.transpose(0, 3, 1, 2) / 255
    Image.fromarray(PIXELS[0]).save(path)
    alone = [path, str(path), path.read_bytes(), Image.open(path), PIXELS[0], tensor[0]]
    batches = [
        PIXELS,
        list(PIXELS),
        PIXELS.transpose(0, 3, 1, 2),
        [path, tensor[1]],
        pandas.Series([str(path)]),
    ]
    for form in *alone, *batches, {"x": str(path)}, pandas.DataFrame({"x": [path], "other": [1]}):
        got = mirror.predict(form, samples=1)["deterministic_values"]
        np.testing.assert_allclose(got, tensor.reshape(2, -1)[: len(got)], atol=1e-6)


def test_images_of_different_sizes(mirror):
    assert [len(each) for each in mirror.predict([PIXELS[0], PIXELS[0, :2, :, 0]])["mean"]] == [90, 36]
    with pytest.raises(FileNotFoundError):
        mirror.predict(["absent.png"])
    with pytest.raises(mcdrop.RequestError, match="PNG"):
        mirror.predict([b"not an image"])


def test_flat_bytes_are_images_too(digits):
    model, pixels = mcdrop.connect(digits.url), np.random.default_rng(0).integers(0, 256, (3, 784), np.uint8)
    wanted = model.predict(pixels.astype(np.float32))["deterministic_probabilities"]
    for form in pixels, pixels.reshape(3, 28, 28), pixels[0], pixels[0].reshape(28, 28):
        got = model.predict(form)["deterministic_probabilities"]
        np.testing.assert_allclose(got, wanted[: len(got)], atol=1e-5)


def test_named_tensors_and_several_outputs_by_both_protocols(tmp_path):
    network = build(
        "float[N,4,3] a, float[N,2] b", "y = Identity(a) d = Dropout(b) total = MatMul(d, w)", w=(2, 1)
    )
    network.graph.output.append(onnx.helper.make_tensor_value_info("total", onnx.TensorProto.FLOAT, ["N", 1]))
    random = np.random.default_rng(0)
    a, b = random.normal(size=(5, 4, 3)), random.normal(size=(5, 2))
    tasks = {"out": "classification", "total": "regression"}
    with mcdrop.load(save(network, tmp_path), task=tasks, class_axis=2, seed=1) as model:
        for options in {}, {"top_k": 2}, {"fields": ["out.class", "summary", "mean"]}:
            binary = model.predict({"b": b, "a": a}, **options)
            as_json = model.predict(pandas.DataFrame({"a": list(a), "b": list(b)}), **options)
            assert list(binary) == list(as_json)
            for name, array in binary.items():
                np.testing.assert_allclose(as_json[name], array, atol=1e-6, strict=True, err_msg=name)
            assert len(binary.to_pandas()) == 5
        assert model.predict({"a": a[0], "b": b[0]})["out.class"].shape == (1, 4)
        with pytest.raises(ValueError, match="different numbers of rows"):
            model.predict({"a": a, "b": b[:2]})
    assert list(binary.outputs["total"].to_pandas()) == ["mean"]
    assert binary.to_pandas()["out.class"][0].shape == (4,)


def test_the_cells_of_a_frame(tmp_path):
    columns = [
        {"feature": "price", "steps": [{"op": "impute", "value": -1}]},
        {"feature": "day", "steps": [{"op": "date", "part": "day"}, {"op": "impute", "value": -2}]},
    ]
    network = build("float[N,2] x", "y = Identity(x)")
    frame = pandas.DataFrame({"day": pandas.to_datetime(["2024-02-29", None]), "private": [{1}, {2}]})
    with mcdrop.load(
        save_folder(tmp_path, network, task="regression", inputs=[{"columns": columns}])
    ) as model:
        for prices in pandas.array([3, None], "Int64"), [decimal.Decimal(3), None], np.float32([3, np.nan]):
            got = model.predict(frame.assign(price=prices))["deterministic_values"]
            assert got.tolist() == [[3, 29], [-1, -2]]
        for record in frame.assign(price=3).iloc[0], {"price": np.int8(3), "day": datetime.date(2024, 2, 29)}:
            assert model.predict(record)["deterministic_values"].tolist() == [[3, 29]]


def test_texts_and_their_tokens(tmp_path):
    vocabulary = {"[UNK]": 0, "été": 1, "b": 2}
    words = {"type": "WordPiece", "vocab": vocabulary, "unk_token": "[UNK]"}
    words |= {"continuing_subword_prefix": "##", "max_input_chars_per_word": 100}
    tokenizer = {"model": words, "pre_tokenizer": {"type": "BertPreTokenizer"}}
    (tmp_path / "tokenizer.json").write_text(json.dumps(tokenizer))
    network = build("int64[N,T] x", "y = Gather(table, x)", table=np.eye(3, dtype=np.float32))
    texts = pandas.Series(["b été", "x"], index=[7, 9])
    with mcdrop.load(
        save_folder(tmp_path, network, task="classification", tokenizer="tokenizer.json")
    ) as model:
        for form in texts, texts.tolist(), texts.to_numpy(str), texts.to_frame("text"):
            answers = model.predict(form)
            assert [each.tolist() for each in answers["deterministic_class"]] == [[2, 1], [0]]
        assert answers.to_pandas()["tokens"][7][1] == {"text": "été", "start": 2, "end": 5}
