"""Every bad request gets its status and a message that names the cause, and the server carries on."""

import json

import numpy as np
import pytest
from support import small_models
from support.tools import output
from support.wire import DIGIT, exchange, is_closed, message, npy, receive, send, wait_for_metric

GOOD = '{"input": [1, 2, 3, 4, 5, 6]}'


def assert_error(reply, status, code, words):
    assert (reply.status, reply.headers["Content-Type"]) == (status, "application/json"), reply.body
    error = reply.json()["error"]
    assert error["code"] == code and words in error["message"], error


BAD_BODIES = [
    ("", "invalid_json", "no body"),
    ("[1, 2, 3, 4, 5, 6]", "invalid_json", '{"input": TENSOR}'),
    ("{}", "bad_request", "no input"),
    ("{'input': [1]}", "invalid_json", "double quotes"),
    ('{"input": [1, 2, 3', "invalid_json", "the text ends"),
    ('{"input":\n [1, 2,, 4, 5, 6]}', "invalid_json", "line 2, column 8"),
    ('{"input": [1, 2, 3, 4, 5, 6,]}', "invalid_json", "found ']'"),
    ('{"input": [1, 2, 3, 4, 5, 06]}', "invalid_json", "found '6'"),
    ('{"input": [1, 2, 3, 4, 5, 6] [7]}', "invalid_json", "found '[7'"),
    (GOOD + " x", "invalid_json", "the end of the JSON"),
    (GOOD.encode("utf-16"), "invalid_json", "byte 0xFF"),
    (GOOD + "\0", "invalid_json", "byte 0x00"),
    ('{"input": [1, 2, 3, 4, 5, NaN]}', "invalid_value", "NaN"),
    ('{"input": [1, 2, 3, 4, 5, 1e39]}', "invalid_value", "1e39"),
    ('{"input": [1, 2, 3, 4, 5, "6"]}', "invalid_value", '"6"'),
    ('{"input": [1, 2, 3, 4, 5, null]}', "invalid_value", "null"),
    ('{"input": {"a": 1}}', "invalid_value", "'x'"),
    ('{"input": [1, 2, 3]}', "wrong_shape", "shape [3], but the model takes [2, 3]"),
    ('{"input": [[1, 2], [3, 4], [5, 6]]}', "wrong_shape", "shape [3, 2]"),
    ('{"input": [[1, 2], [3, 4, 5, 6]]}', "wrong_shape", "ragged"),
    ('{"input": [[1, 2, 3], 4, 5, 6]}', "wrong_shape", "expected a list"),
    ('{"input": []}', "wrong_shape", "empty"),
    ('{"input": ' + "[" * 100_000 + "]" * 100_000 + "}", "wrong_shape", "more than 8 axes"),
    (json.dumps({"input": [[1] * 6] * 2}), "wrong_shape", 'under "inputs"'),
    ('{"inputs": []}', "wrong_shape", "empty"),
    ('{"inputs": 1}', "wrong_shape", "list of tensors"),
    (
        json.dumps({"inputs": [[1] * 6] * 30_000 + [[1] * 5] + [[1] * 7] * 30_000}),
        "wrong_shape",
        "inputs[30000]",
    ),
    (GOOD[:-1] + ', "inputs": [[1]]}', "bad_request", "only one"),
    (GOOD[:-1] + ', "input": [1]}', "bad_request", "only one"),
    (GOOD[:-1] + ', "sample": 5}', "unknown_parameter", "'sample'"),
    (GOOD[:-1] + ', "x": ' + "[" * 30_000 + "}", "unknown_parameter", "'x'"),
    (GOOD[:-1] + ', "seed": 1, "seed": 1}', "invalid_parameter", "twice"),
    (GOOD[:-1] + ', "samples": "5"}', "invalid_parameter", "no quotes"),
    (GOOD[:-1] + ', "samples": 2.5}', "invalid_parameter", "2.5"),
    (GOOD[:-1] + ', "samples": true}', "invalid_parameter", "true"),
    (GOOD[:-1] + ', "draws": 1}', "invalid_parameter", "true or false"),
    (npy(np.zeros((3, 2))), "wrong_shape", "shape [3, 2]"),
    (npy(np.zeros((0, 2, 3))), "wrong_shape", "empty"),
    (npy(np.zeros(6))[:-1], "bad_request", "bytes"),
    (npy(np.array([None] * 6)), "bad_request", "object"),
    (npy(np.array([[0] * 6, [0, 0, np.inf, 0, 0, 0]])), "invalid_value", "value 2 of input 1"),
]


@pytest.mark.parametrize(("body", "code", "words"), BAD_BODIES, ids=range(len(BAD_BODIES)))
def test_bad_bodies(small, body, code, words):
    assert_error(small.post("/predict", body), 400, code, words)


@pytest.mark.parametrize(
    ("query", "words"),
    [
        ("sample=1000", "'sample'"),
        ("samples=0", "from 1 to 10000"),
        ("samples=10001", "from 1 to 10000"),
        ("samples=4294967297", "from 1 to 10000"),
        ("samples", "empty"),
        ("samples=5%00x", "NUL"),
        ("samples=5&samples=6", "twice"),
        ("seed=-1", "from 0"),
        ("seed=18446744073709551617", "from 0"),
        ("tolerance=nan", "above 0"),
        ("coverage=1", "below 1"),
        ("coverage=0.9", "calibration"),
        ("max_error=0.1", "calibration"),
        ("%ff%22=1", "'?\"'"),
    ],
)
def test_bad_queries(small, query, words):
    reply = small.post(f"/predict?{query}", GOOD)
    assert reply.status == 400 and words in reply.json()["error"]["message"]


def test_the_query_and_the_body_may_not_disagree(small):
    body = json.loads(GOOD) | {"samples": 5}
    assert small.predict(body, samples=5)["samples"] == 5
    assert_error(small.post("/predict", body, samples=6), 400, "invalid_parameter", "twice")


def test_an_output_that_is_not_finite(serve, tmp_path):
    server = serve("--model", small_models.worked_example(tmp_path))
    assert_error(
        server.post("/predict", {"inputs": [[1, 2, 3], [-3e38, -3e38, 3e38]]}), 422, "not_finite", "inputs[1]"
    )


def test_wrong_paths_and_methods(small):
    assert_error(small.get("/../../etc/passwd"), 404, "not_found", "/predict")
    assert_error(reply := small.get("/predict"), 405, "method_not_allowed", "POST")
    assert reply.headers["Allow"] == "POST"
    assert small.post("/health", "x").headers["Allow"] == "GET, HEAD"
    assert (small.request("HEAD", "/health").status, small.get("/v2/nothing").status) == (200, 404)


def test_the_connection_outlives_errors_and_takes_pipelined_requests(small):
    good = message("/predict", GOOD.encode())
    requests = [
        message("/health", method="GET"),
        message("/nowhere", b"x" * 5000),
        message("/predict?x=1", b"{}"),
        good,
    ]
    with small.socket() as client:
        for request, status in zip(requests, [200, 404, 400, 200], strict=True):
            client.sendall(request)
            assert receive(client).status == status
        slow = message("/predict?samples=10000", json.dumps({"inputs": [[1] * 6] * 20}).encode())
        client.sendall(good + slow + good + message("/health", method="GET", headers=["Connection: close"]))
        assert client.makefile("rb").read().count(b"HTTP/1.1 200 OK") == 4


@pytest.mark.parametrize(
    "headers",
    [
        ["Content-Length: 3"],
        ["Transfer-Encoding: chunked"],
        ["Transfer-Encoding : chunked"],
    ],
)
def test_ambiguous_framing_is_refused_and_ends_the_connection(small, headers):
    with send(small, message("/predict", GOOD.encode(), headers=headers)) as client:
        assert receive(client).status == 400 and is_closed(client)


def test_unknown_encodings(small):
    reply = exchange(small, b"POST /predict HTTP/1.1\r\nHost: t\r\nTransfer-Encoding: gzip\r\n\r\n")
    assert reply.status in (400, 501)  # libmicrohttpd 1.0 refuses it before we can, and later ones with 501
    assert_error(
        small.post("/predict", GOOD, {"Content-Encoding": "gzip"}), 400, "bad_request", "uncompressed"
    )


def test_what_is_not_http_does_no_harm(small):
    for junk in (
        b"\x16\x03\x01\0\0\r\n\r\n",
        b"GET / HTTP/1.1\r\nX: " + b"a" * 100_000,
        b"POST /predict HTTP/1.1\r\n",
    ):
        send(small, junk).close()
    assert small.predict(GOOD)["samples"] == 100


def test_limits_on_inputs_and_on_the_envelope(serve, tmp_path):
    server = serve("--model", small_models.classifier(tmp_path), "--max-inputs", 2, "--max-envelope", 100)
    assert len(server.predict({"inputs": [[1.23456789] * 6] * 2})["predictions"]) == 2
    assert_error(server.post("/predict", {"inputs": [[1] * 6] * 3}), 413, "too_large", "limit is 2")
    assert_error(server.post("/predict", npy(np.zeros((3, 6)))), 413, "too_large", "limit is 2")
    for filler in ("x" * 200, [0] * 200):
        assert_error(
            server.post("/predict", {"input": [1] * 6, "seed": filler}), 413, "too_large", "100 bytes"
        )


def test_ordinary_clients_see_the_413(serve, tmp_path):
    server = serve("--max-body", len(DIGIT))
    assert server.post("/predict", DIGIT).status == 200
    huge = b" " * 30_000_000
    for body in (DIGIT + b" ", huge, iter([huge])):
        assert_error(server.post("/predict", body), 413, "too_large", f"limit is {len(DIGIT)}")
    promise = b"POST /predict HTTP/1.1\r\nHost: t\r\nContent-Length: 10000000000\r\n\r\n"
    assert exchange(server, promise).status == 413
    (tmp_path / "huge").write_bytes(huge)
    for expect in ("Expect: 100-continue", "Expect:"):
        text = output(
            "curl", "-sS", "-H", expect, "--data-binary", f"@{tmp_path}/huge", f"{server.url}/predict"
        )
        assert json.loads(text)["error"]["code"] == "too_large"
    wait_for_metric(server, "connections", 1)
    wait_for_metric(server, "memory_reserved_bytes", 0)
