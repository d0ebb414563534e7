"""Choosing what an answer holds: fields, top_k, pictures, and several outputs and maps in both protocols."""

import io
import json

import numpy as np
import pytest
from PIL import Image
from support import small_models
from support.wire import is_sanitized, memory_bytes, npy, oip_outputs

X = [1, 2, 3, 4, 5, 6]
HEADER = {"model", "model_version", "samples", "seed"}
PNG = {"Accept": "image/png"}
IMAGE = np.random.default_rng(0).normal(size=(2, 4, 5)).astype(np.float32)


def infer(server, x, binary=False, outputs=None, **parameters):
    tensor = {"name": "input", "datatype": "FP32", "shape": np.shape(x), "data": np.ravel(x).tolist()}
    request = {"inputs": [tensor], "parameters": parameters | {"binary_data_output": binary}}
    request["outputs"] = outputs and [{"name": name} for name in outputs]
    return server.post(f"/v2/models/{server.get('/model').json()['name']}/infer", request)


def test_fields_may_be_a_list_or_have_commas(small):
    whole = small.predict({"input": X}, seed=1)
    expected = {key: whole[key] for key in HEADER | {"class", "mutual_information"}}
    assert small.predict({"input": X}, seed=1, fields="class,mutual_information") == expected
    for fields in ("class, mutual_information", ["mutual_information", "class"]):
        assert small.predict({"input": X, "fields": fields}, seed=1) == expected
    assert set(oip_outputs(infer(small, [X], fields="class,label"))) == {"class", "label"}


@pytest.mark.parametrize(
    ("parameters", "words"),
    [
        ({"fields": "clas"}, "have only class"),
        ({"fields": []}, "fields is empty"),
        ({"fields": [1]}, "expected a string"),
        ({"fields": ["class"] * 200}, "511 bytes"),
        ({"fields": "draws"}, "needs the parameter draws"),
        ({"top_k": 0}, "from 1"),
    ],
)
def test_bad_choices(small, parameters, words):
    error = small.post("/predict", {"input": X} | parameters).json()["error"]
    assert error["code"] == "invalid_parameter" and words in error["message"]


def test_top_k_gives_the_likeliest_classes_in_both_protocols(small):
    means = np.float32(small.predict({"input": X}, seed=1)["mean_probabilities"])
    order = np.argsort(-means)[:2].tolist()
    answer = small.predict({"input": X}, seed=1, top_k=2)
    assert [each["class"] for each in answer["top"]] == order and "mean_probabilities" not in answer
    for binary in (False, True):
        found = oip_outputs(infer(small, [X], binary, seed=1, top_k=2))
        assert found["top_label"] == [[small_models.LABELS[i] for i in order]]
        assert found["top_probability"] == [means[order].tolist()] and "mean_probabilities" not in found


def test_several_outputs(serve, tmp_path):
    server = serve(*small_models.two_outputs(tmp_path), "--seed", 1)
    described = [
        (each["name"], each["task"], each["shape"]) for each in server.get("/model").json()["outputs"]
    ]
    assert described == [("out", "classification", [3]), ("size", "regression", [2])]
    answer = server.predict({"input": X[:4]})["outputs"]
    for binary in (False, True):
        found = oip_outputs(infer(server, [X[:4]], binary))
        assert found["out.class"] == [answer["out"]["class"]]
        assert (
            found["size.deterministic_values"]
            == np.float32([answer["size"]["deterministic"]["values"]]).tolist()
        )
    assert list(oip_outputs(infer(server, [X[:4]], outputs=["size.std", "out.class"]))) == [
        "size.std",
        "out.class",
    ]
    assert "give one" in infer(server, [X[:4]], outputs=["size.std"], fields="std").json()["error"]


def test_a_map_is_the_same_in_both_protocols(serve, tmp_path):
    server = serve("--model", small_models.segmenter(tmp_path), "--seed", 1)
    images = np.stack([IMAGE, -IMAGE])
    answers = server.predict(npy(images))["predictions"]
    offered = {each["name"]: each["shape"] for each in server.get("/v2/models/map").json()["outputs"]}
    assert (offered["label"], offered["mean_probabilities"]) == ([-1, -1, -1], [-1, -1, -1, 3])
    for binary in (False, True):
        found = oip_outputs(infer(server, images, binary))
        for key in "class", "label":
            assert found[key] == [each[key] for each in answers]
        assert (
            found["mean_probabilities"]
            == np.float32([each["mean_probabilities"] for each in answers]).tolist()
        )
        assert found["summary_mutual_information"] == pytest.approx(
            np.mean(found["mutual_information"], (1, 2))
        )


def test_a_map_as_a_picture(serve, small, tmp_path):
    server = serve("--model", small_models.segmenter(tmp_path))
    reply = server.post("/predict", npy(IMAGE), PNG, fields="mutual_information")
    assert reply.headers["Content-Type"] == "image/png"
    answer = server.predict(npy(IMAGE), seed=reply.headers["X-Seed"])
    low, high = json.loads(f"[{reply.headers['X-Value-Range']}]")
    shown = low + (high - low) * np.asarray(Image.open(io.BytesIO(reply.body))) / 255
    np.testing.assert_allclose(shown, answer["mutual_information"], atol=(high - low) / 255)
    reply = server.post("/predict", npy(IMAGE), PNG, fields="class", seed=answer["seed"])
    assert np.asarray(Image.open(io.BytesIO(reply.body))).tolist() == answer["class"]

    for reply, words in [
        (server.post("/predict", npy(IMAGE), PNG), "fields=mutual_information"),
        (server.post("/predict", npy(np.stack([IMAGE] * 2)), PNG, fields="class"), "one input"),
        (small.post("/predict", {"input": X}, PNG, fields="class"), "2D map"),
    ]:
        assert reply.status == 400 and words in reply.json()["error"]["message"]
    assert "class" in small.post("/predict", {"input": X}, {"Accept": "text/html,image/png,*/*"}).json()


@pytest.mark.skipif(is_sanitized(), reason="sanitizers take memory of their own")
def test_a_large_map_takes_under_500_mb_or_is_refused(serve, tmp_path):
    model = small_models.segmenter(tmp_path, "512,512", classes=21)
    image = npy(np.random.default_rng(0).normal(size=(2, 512, 512)).astype(np.float32))
    server = serve("--model", model, "--threads", 2, "--max-memory", "2G")
    reply = server.post("/predict", image, samples=8)
    assert reply.status == 200 and reply.body.count(b"[") > 3 * 512 * 512
    assert memory_bytes(server, "VmHWM") < 500e6

    reply = serve("--model", model, "--max-memory", "100M").post("/predict", image, samples=10000)
    assert reply.status == 413 and "fields" in reply.json()["error"]["message"]
