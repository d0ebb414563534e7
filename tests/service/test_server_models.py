"""Several models on one server."""

import json
import os
import shutil
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import run, small_models, wait_until
from support.folders import write_folder
from support.wire import ENDLESS_FLAGS, message, send, wait_for_metric

X = {"input": [1, 2, 3, 4, 5, 6], "seed": 1}
WATCH = "--watch", "--watch-interval", 0.02


@pytest.fixture
def folder(tmp_path):
    """Has a file, a model folder, and things that are no models."""
    models = tmp_path / "models"
    models.mkdir()
    small_models.classifier(models)
    write_folder(models / "a b", "float[N,2] x", name="other")
    (models / "README.txt").write_text("")
    (models / ".small.onnx").write_text("")
    (models / "lost+found").mkdir()
    return models


def names(server):
    return [model["name"] for model in server.get("/models").json()["models"]]


def test_each_model_answers_under_its_own_name(serve, folder):
    server = serve("--models", folder, "--access-log")
    assert names(server) == server.get("/v1/models").json()["models"] == ["a b", "small"]
    alone = serve("--model", folder / "small.onnx")
    assert server.post("/models/small/predict", X).json() == alone.predict(X)
    assert (
        server.get("/models/small").json() == alone.get("/model").json() == alone.get("/models/small").json()
    )
    assert server.post("/models/a%20b/predict", {"input": [1, 2]}).json()["model"] == "a b"
    assert server.post("/v1/models/a%20b:predict", {"instances": [[1, 2]]}).status == 200
    assert server.get("/v2/models/small").json() == alone.get("/v2/models/small").json()
    for reply in (server.get("/model"), server.post("/predict", X), server.post("/models/smal/predict", X)):
        error = reply.json()["error"]["message"]
        assert reply.status == 404 and "'a b'" in error and "'small'" in error

    metrics = server.metrics()
    assert metrics['mcdrop_predictions_total{model="a b"}'] == 2
    assert metrics['mcdrop_requests_total{model="small",route="/models/{name}/predict",status="200"}'] == 1
    assert metrics['mcdrop_requests_total{route="/predict",status="404"}'] == 1
    wait_until(lambda: {"small", "a b"} <= {line.get("model") for line in server.events("request")})

    document = server.get("/openapi.json").json()
    assert {"/models/small/predict", "/models/a%20b/predict"} <= set(document["paths"])
    assert "/predict" not in document["paths"]
    for reference in json.dumps(document).split('"#/components/')[1:]:
        kind, name = reference.split('"')[0].split("/")
        assert name in document["components"][kind]


def test_the_only_model_needs_no_name(serve, tmp_path):
    small_models.classifier(tmp_path)
    assert serve("--models", tmp_path).predict(X)["model"] == "small"


def test_a_model_that_fails_leaves_the_rest_serving(serve, folder):
    (folder / "broken.onnx").write_text("no model")
    shutil.copy(folder / "small.onnx", folder / "a b.onnx")
    server = serve("--models", folder)
    assert names(server) == ["small"] and server.get("/ready").status == 200
    twice, broken = server.get("/models").json()["failed"]
    assert "one name" in twice["error"] and broken["name"] == "broken"
    assert [line["model"] for line in server.events("load_failed")] == ["a b", "broken"]
    reply = server.post("/models/broken/predict", X)
    assert reply.status == 404 and "failed to load" in reply.json()["error"]["message"]
    assert server.post("/predict", X).status == 404, "it may have been meant for another"
    assert server.metrics()['mcdrop_last_reload_successful{model="broken"}'] == 0

    (folder / "broken.onnx").unlink()
    (folder / "a b.onnx").unlink()
    server.process.send_signal(signal.SIGHUP)
    server.wait_for_event("reloaded")
    assert names(server) == ["a b", "small"] and not server.get("/models").json()["failed"]


def test_models_come_and_go_and_no_request_is_lost(serve, folder, tmp_path):
    server, stop = serve("--models", folder, *WATCH), threading.Event()

    def call():
        statuses = []
        while not stop.is_set():
            statuses.append(server.post("/models/small/predict", X, samples=3000).status)
        return statuses

    with ThreadPoolExecutor(2) as pool:
        callers = [pool.submit(call) for _ in range(2)]
        try:
            os.replace(small_models.multilabel(tmp_path), folder / "new.onnx")
            wait_until(lambda: "new" in names(server))
            os.replace(small_models.classifier(tmp_path, scale=2.0), folder / "small.onnx")
            assert server.wait_for_event("reloaded")["model"] == "small"
            (folder / "a b").rename(tmp_path / "away")
            assert server.wait_for_event("removed")["model"] == "a b"
            (folder / "small.onnx").write_text("no model")
            server.wait_for_event("reload_failed")
        finally:
            stop.set()
        statuses = [status for caller in callers for status in caller.result()]
    assert set(statuses) == {200} and names(server) == ["new", "small"]
    metrics = server.metrics()
    assert metrics['mcdrop_predictions_total{model="small"}'] == len(statuses), "counts outlast a reload"
    assert metrics['mcdrop_reloads_total{model="new",result="success"}'] == 0


def test_an_empty_folder_is_waited_on_only_under_watch(serve, tmp_path):
    assert "has no .onnx" in run("serve", "--port", 0, "--models", tmp_path, status=1).stderr
    server = serve("--models", tmp_path, *WATCH)
    assert (server.get("/health").status, server.get("/ready").status, names(server)) == (200, 503, [])
    small_models.classifier(tmp_path)
    wait_until(lambda: server.get("/ready").status == 200)
    assert server.predict(X)["model"] == "small"


def test_a_costly_model_does_not_starve_a_cheap_one(serve, folder):
    server = serve("--models", folder, *ENDLESS_FLAGS, "--threads", 1, "--max-queue", 1)
    endless = message("/models/small/predict?samples=1000000000", json.dumps(X).encode())
    with send(server, endless):
        wait_for_metric(server, "queue_wait_seconds_count", 1)
        with send(server, endless):
            wait_for_metric(server, "queue_depth", 1)
            assert server.post("/models/small/predict", X, samples=10**9).status == 503
            for samples in (10, 100_000):
                assert server.post("/models/a%20b/predict", {"input": [1, 2]}, samples=samples).status == 200


@pytest.mark.parametrize("flag", ["--model", "--name", "--calibration"])
def test_settings_of_one_model_are_refused(folder, flag):
    assert f"{flag} is about one model" in run("serve", "--models", folder, flag, "x", status=2).stderr
    assert "give it to --model" in run("serve", "--models", folder / "a b", status=2).stderr
