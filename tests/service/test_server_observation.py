"""Metrics, logs and request ids."""

import itertools
import json
import re
import signal
import socket
import subprocess

import numpy as np
import pytest
from support import BINARY, PATIENCE_S, ROOT, small_models, wait_until
from support.tools import free_ports, listens, output, running
from support.wire import DIGIT, exchange, message, receive

X = [1.5, 2, 3, 4, 5, 987654]


def test_metrics_count_what_happened(serve, tmp_path):
    server = serve("--model", small_models.classifier(tmp_path))
    predictions = server.predict({"inputs": [[1, 0, 2, 0, 1, 1], [0.5] * 6]}, samples=30)["predictions"]
    server.post("/predict", "{")
    server.post("/predict", "{}", x=1)
    server.get("/a/path/of/the/client's/choosing")
    metrics = {name.removeprefix("mcdrop_"): value for name, value in server.metrics().items()}
    expected = {
        'requests_total{route="/predict",status="200"}': 1,
        'requests_total{route="/predict",status="400"}': 2,
        'requests_total{route="other",status="404"}': 1,
        'request_duration_seconds_count{route="/predict"}': 3,
        'request_duration_seconds_bucket{route="/predict",le="+Inf"}': 3,
        "predictions_total": 2,
        "samples_total": 60,
        "queue_depth": 0,
        "predictive_entropy_nats_sum": sum(one["predictive_entropy"] for one in predictions),
        'predictive_entropy_nats_bucket{le="1"}': sum(one["predictive_entropy"] <= 1 for one in predictions),
        "mutual_information_nats_sum": sum(one["mutual_information"] for one in predictions),
    }
    assert {name: metrics[name] for name in expected} == pytest.approx(expected)
    assert metrics["process_resident_memory_bytes"] > 1e6 and metrics["process_open_fds"] > 5


def test_metrics_count_inputs_that_are_out_of_distribution(serve):
    server, digit = serve(), np.array(json.loads((ROOT / "examples/digit.json").read_text())["input"])
    predictions = server.predict({"inputs": [digit.tolist(), (digit * 255).tolist()]})["predictions"]
    assert [each["out_of_distribution"] for each in predictions] == [False, True]
    metrics = server.metrics()
    assert (metrics["mcdrop_ood_checks_total"], metrics["mcdrop_out_of_distribution_total"]) == (2, 1)


def test_promtool_accepts_the_metrics_whatever_the_model_is_called(serve):
    server = serve("--name", 'a"b\\c\nd')
    server.predict(DIGIT)
    text = server.get("/metrics").body.decode()
    assert r'name="a\"b\\c\nd"' in text
    assert output("promtool", "check", "metrics", input=text) == ""


def test_the_request_id_is_echoed_or_made(small):
    assert small.get("/health", {"X-Request-Id": "abc-123"}).headers["X-Request-Id"] == "abc-123"
    made = [
        small.get("/nowhere", headers).headers["X-Request-Id"]
        for headers in ({}, {}, {"X-Request-Id": "x" * 200})
    ]
    made.append(
        exchange(small, message("/", method="GET", headers=["X-Request-Id: a\x1bb"])).headers["X-Request-Id"]
    )
    assert len(set(made)) == 4 and all(re.fullmatch("[0-9a-f]{16}", one) for one in made)


def test_the_access_log_has_no_inputs(serve, tmp_path):
    server = serve("--model", small_models.classifier(tmp_path), "--access-log")
    server.post("/predict", {"input": X}, {"X-Request-Id": 'a"b'}, seed=7)
    server.post("/predict", '{"input": [987654x]}')
    server.wait_for_event("request", 2)
    good, bad = sorted(server.events("request"), key=lambda line: line["status"])
    assert (
        good.items()
        >= {"request_id": 'a"b', "route": "/predict", "status": 200, "seed": 7, "inputs": 1}.items()
    )
    assert (bad["status"], bad["error"], bad["client"]) == (400, "invalid_json", "127.0.0.1")
    assert "987654" not in server.log()
    assert all(json.loads(line)["time"].endswith("Z") for line in server.log().splitlines())


def test_requests_are_not_logged_by_default(serve):
    server = serve()
    server.get("/health")
    server.process.send_signal(signal.SIGHUP)
    server.wait_for_event("reloaded")
    assert not server.events("request")


@pytest.mark.parametrize("resumes", [False, True])
def test_a_stalled_reader_of_the_log_holds_up_nothing(resumes):
    request, count = message("/health", method="GET", headers=["X-Request-Id: " + '"' * 128]), 6000
    with running(BINARY, "serve", "--port", 0, "--access-log", stderr=subprocess.PIPE, bufsize=0) as process:
        address = "127.0.0.1", json.loads(process.stderr.readline())["port"]
        with socket.create_connection(address, PATIENCE_S) as client, client.makefile("rb") as replies:
            for _ in range(count // 50):
                client.sendall(request * 50)
                for _ in range(50):
                    assert b'{"live":true}\n' in iter(replies.readline, b"")
            client.sendall(message("/metrics", method="GET"))
            dropped = int(re.search(rb"\nmcdrop_log_lines_dropped_total (\d+)", receive(client).body)[1])
        assert 0 < dropped < count
        if resumes:
            lines = itertools.islice(open(process.stderr.fileno(), closefd=False), count - dropped)  # noqa: SIM115
            assert [json.loads(line)["route"] for line in lines] == ["/health"] * (count - dropped)
        process.send_signal(signal.SIGINT)
        assert process.wait(PATIENCE_S) == 0


@pytest.mark.parametrize(
    ("level", "events"), [("info", ["listening", "reload_failed"]), ("error", ["reload_failed"])]
)
def test_the_text_form_and_the_level(tmp_path, level, events):
    model, log, (port,) = small_models.classifier(tmp_path), tmp_path / "log", free_ports(1)
    flags = ["--model", model, "--port", port, "--name", "a\nb", "--log-format", "text", "--log-level", level]
    with log.open("w") as file, running(BINARY, "serve", *flags, stderr=file) as process:
        wait_until(lambda: listens(port))
        model.unlink()
        process.send_signal(signal.SIGHUP)
        wait_until(lambda: "reload_failed" in log.read_text())
    lines = log.read_text().splitlines()
    assert [line.split()[2] for line in lines] == events and r' model="a\nb" ' in lines[-1]


def test_the_page_has_a_content_security_policy(small):
    reply = small.get("/")
    assert reply.body.lower().startswith(b"<!doctype html") and reply.body.rstrip().endswith(b"</html>")
    assert "default-src 'none'" in reply.headers["Content-Security-Policy"]
