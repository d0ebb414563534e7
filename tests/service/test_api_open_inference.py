"""The Open Inference Protocol, by hand. tests/clients has the real clients."""

import json

import numpy as np
import pytest
from support import ROOT, small_models
from support.wire import OIP_LENGTH as LENGTH
from support.wire import oip_outputs as outputs

INFER = "/v2/models/small/infer"


def tensor(**changes):
    return {"name": "input", "datatype": "FP32", "shape": [1, 2, 3], "data": [1, 2, 3, 4, 5, 6]} | changes


def post_binary(server, path, array, datatype="FP32", size=None, **request):
    data = array.tobytes()
    one = {"name": "input", "datatype": datatype, "shape": array.shape}
    one["parameters"] = {"binary_data_size": size or len(data)}
    text = json.dumps({"inputs": [one], **request}).encode()
    return server.post(path, text + data, {LENGTH: len(text)})


def as_outputs(predictions):
    columns = {}
    for one in predictions:
        one |= {f"deterministic_{key}": value for key, value in one.pop("deterministic").items()}
        if one.pop("prediction_set_labels", None):
            one["prediction_set"] = [i in one["prediction_set"] for i in range(3)]
        for name, value in one.items():
            is_real = np.asarray(value).dtype == float
            columns.setdefault(name, []).append(np.float32(value).tolist() if is_real else value)
    return columns


@pytest.mark.parametrize(
    ("flags", "shape", "parameters"),
    [
        (small_models.calibrated_classifier, (2, 2, 3), {"coverage": 0.9, "max_error": 0.2, "draws": True}),
        (small_models.calibrated_regression, (3, 3), {"coverage": 0.9, "tolerance": 0.5}),
        (lambda folder: ("--model", small_models.multilabel(folder)), (1, 4), {}),
        (lambda folder: ("--model", small_models.classifier(folder)), (4000, 2, 3), {}),
    ],
    ids=["classes", "regression", "multilabel", "large"],
)
def test_every_statistic_is_an_output_equal_to_that_of_predict(serve, tmp_path, flags, shape, parameters):
    server = serve(*flags(tmp_path), "--name", "small")
    x = np.random.default_rng(0).normal(size=shape).astype(np.float32)
    parameters |= {"samples": 9, "seed": 4}
    expected = as_outputs(server.predict({"inputs": x.tolist()} | parameters)["predictions"])
    if "ood_reason" in expected:  # a tensor has no null
        expected["ood_reason"] = [reason or "" for reason in expected["ood_reason"]]
    for data in (x.tolist(), x.ravel().tolist()):
        request = {"inputs": [tensor(shape=shape, data=data)], "parameters": parameters}
        assert outputs(server.post(INFER, request)) == expected
    binary = parameters | {"binary_data_output": True}
    assert outputs(post_binary(server, INFER, x, parameters=binary)) == expected

    offered = {one["name"]: one["shape"] for one in server.get("/v2/models/small").json()["outputs"]}
    for name, values in expected.items():
        assert all(a in (-1, b) for a, b in zip(offered[name], np.shape(values), strict=True))


def test_outputs_are_chosen_and_may_mix_forms(small):
    chosen = [{"name": "label", "parameters": {"binary_data": True}}, {"name": "class"}]
    reply = post_binary(small, INFER, np.ones((2, 6), np.uint8), "UINT8", outputs=chosen, id='a "b"')
    header = json.loads(reply.body[: int(reply.headers[LENGTH])])
    assert (header["id"], header["model_name"], header["parameters"]["samples"]) == ('a "b"', "small", 100)
    assert ["data" in one for one in header["outputs"]] == [False, True]
    found = outputs(reply)
    assert found["label"] == [small_models.LABELS[i] for i in found["class"]]


def test_what_is_meant_for_other_servers_changes_nothing(small):
    expected = outputs(small.post(INFER, {"inputs": [tensor()]}, seed=1))
    theirs = {"content_type": "np", "priority": 1, "timeout": 10**6, "sequence_id": 0, "headers": {"a": [1]}}
    for parameters in (theirs, None):
        request = {"inputs": [tensor(parameters=parameters)], "parameters": parameters, "id": None}
        for chosen in (None, [{"name": name, "parameters": parameters} for name in expected]):
            assert outputs(small.post(INFER, request | {"outputs": chosen}, seed=1)) == expected


def test_the_raw_binary_form(small, serve):
    x = np.float32([1, 2, 3, 4, 5, 6])
    reply = small.post(INFER, x.tobytes(), {LENGTH: 0}, seed=1)
    assert outputs(reply) == outputs(small.post(INFER, {"inputs": [tensor()]}, seed=1))
    assert b'"data"' not in reply.body
    assert "need 24" in small.post(INFER, np.float64(x).tobytes(), {LENGTH: 0}).json()["error"]

    text = serve("--model", ROOT / "tests/fixtures/request/text.onnx", "--name", "small", "--seed", 1)
    ids = np.int64([[1, 2, 1, 0, 2]])
    assert outputs(text.post(INFER, ids.tobytes(), {LENGTH: 0})) == outputs(
        post_binary(text, INFER, ids, "INT64")
    )
    assert text.post(INFER, ids.tobytes()[:-1], {LENGTH: 0}).status == 400


def test_one_sample_leaves_out_the_spreads(small):
    found = outputs(small.post(INFER, {"inputs": [tensor()], "parameters": {"samples": 1}}))
    assert "mean_probabilities" in found and "mutual_information" not in found


def test_metadata_and_health(small):
    version = small.get("/model").json()["version"]
    assert small.get("/v2").json()["extensions"] == ["binary_tensor_data"]
    assert small.get("/v2/health/live").json() == {"live": True}
    assert small.get("/v2/health/ready").json() == {"ready": True}
    assert small.get(f"/v2/models/small/versions/{version}/ready").json() == {"name": "small", "ready": True}
    assert small.get("/v2/models/small").json()["inputs"] == [
        {"name": "input", "datatype": "FP32", "shape": [-1, 2, 3]}
    ]
    for path in ("/v2/models/smaller", "/v2/models/small/versions/0/ready"):
        reply = small.get(path)
        assert reply.status == 404 and version in reply.json()["error"]


@pytest.mark.parametrize(
    ("request_body", "words"),
    [
        ({}, "one tensor"),
        ({"inputs": [tensor(), tensor()]}, "several"),
        ({"inputs": [tensor(name="y")]}, "no input 'y'"),
        ({"inputs": [tensor(datatype="BYTES")]}, "BYTES"),
        ({"inputs": [tensor(shape=[1, 3, 2])]}, "[1, 3, 2]"),
        ({"inputs": [tensor(shape=[-1, 6])]}, "-1"),
        ({"inputs": [tensor(shape=[2, 6])]}, "6 values"),
        ({"inputs": [tensor(data=[[[1, 2], [3, 4], [5, 6]]])]}, "[3, 2]"),
        ({"inputs": [tensor(data=[1, 2, 3, 4, [5, 6]])]}, "expected a number"),
        ({"inputs": [tensor(parameters={"binary_data_size": 24})]}, "either"),
        ({"inputs": [tensor()], "parameter": {}}, "'parameter'"),
        ({"inputs": [tensor()], "parameters": {"sample": 5}}, "'sample'"),
        ({"inputs": [tensor()], "parameters": {"num_samples": 5}}, "mean 'samples'"),
        ({"inputs": [tensor()], "parameters": {"maxError": 0.1}}, "mean 'max_error'"),
        ({"inputs": [tensor()], "parameters": {"sede": 5}}, "mean 'seed'"),
        ({"inputs": [tensor(parameters={"samples": 5})]}, "in the request's parameters"),
        (
            {"inputs": [tensor()], "outputs": [{"name": "class", "parameters": {"classification": 2}}]},
            "Triton",
        ),
        ({"inputs": [tensor()], "outputs": [{"name": "mean"}]}, "mean_probabilities"),
        ({"inputs": [tensor()], "outputs": [{"name": "class"}] * 40}, "twice"),
        ({"inputs": [tensor()], "outputs": [{"name": "draws"}]}, "needs the parameter draws"),
        (
            {"inputs": [tensor()], "outputs": [{"name": "standard_error"}], "parameters": {"samples": 1}},
            "2 samples",
        ),
        ({"inputs": [tensor()], "parameters": {"draws": True, "tolerance": 0.1}}, "ragged"),
    ],
)
def test_bad_requests_get_the_protocols_form_of_error(small, request_body, words):
    reply = small.post(INFER, request_body)
    assert reply.status == 400 and words in reply.json()["error"]


def test_bad_binary_data(small):
    x = np.ones((1, 6), np.float32)
    for reply, status, words in [
        (post_binary(small, INFER, x, size=20), 400, "binary_data_size is 20"),
        (post_binary(small, INFER, x, "FP64"), 400, "need 48"),
        (post_binary(small, INFER, x * np.nan), 400, "NaN"),
        (small.post(INFER, "{}", {LENGTH: 3}), 400, "only 2 bytes"),
        (small.post(INFER, "{}", {LENGTH: "-1"}), 400, "whole number"),
        (small.post(INFER, {"inputs": [tensor(shape=[2**62, 6])]}), 413, "limit"),
    ]:
        assert reply.status == status and words in reply.json()["error"]
