"""Starting, stopping and reloading."""

import os
import resource
import shutil
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest
from support import BINARY, FIXTURES, PATIENCE_S, small_models, wait_until
from support.onnx_models import build
from support.tools import free_ports, listens, running
from support.wire import (
    DIGIT,
    ENDLESS_FLAGS,
    SOAK,
    is_closed,
    message,
    paused,
    receive,
    send,
    start_endless,
    wait_for_metric,
)

X = {"input": [1, 2, 3, 4, 5, 6]}


def version(server):
    return server.predict(X)["model_version"]


def test_during_the_drain_delay_ready_fails_and_requests_are_served(serve):
    server = serve("--drain-delay", 3600)
    server.process.terminate()
    server.wait_for_event("draining")
    statuses = [server.get(path).status for path in ("/ready", "/v2/health/ready", "/health")]
    assert statuses == [503, 503, 200]
    reply = server.post("/predict", DIGIT)
    assert (reply.status, reply.headers["Connection"]) == (200, "close")
    server.process.terminate()
    assert server.process.wait(PATIENCE_S) == 1, "a second signal ends it at once"


def test_sigterm_finishes_what_was_accepted(serve):
    server = serve("--drain-delay", 0.1)
    request = message("/predict?samples=10000", DIGIT)
    with send(server, request[:-1]) as uploading, send(server, message("/health", method="GET")) as idle:
        receive(idle)
        wait_for_metric(server, "memory_reserved_bytes", lambda held: held > 0)
        server.process.terminate()
        wait_until(lambda: not listens(server.port), "the listener to close")
        assert is_closed(idle)
        uploading.sendall(request[-1:])
        assert receive(uploading).json()["samples"] == 10000
    assert server.process.wait(PATIENCE_S) == 0
    assert server.events("stopped")


def test_ctrl_c_does_not_wait_for_long_work(serve):
    server = serve(*ENDLESS_FLAGS, "--drain-delay", 3600, "--transfer-timeout", 3600)
    with start_endless(server) as working, send(server, message("/predict", DIGIT)[:-1]):
        server.process.send_signal(signal.SIGINT)
        assert receive(working).json()["error"]["code"] == "stopping"
        assert server.process.wait(PATIENCE_S) == 0


def test_failures_to_start(mcdrop, digits, tmp_path):
    assert "--port" in mcdrop("serve", "--port", digits.port, status=1).stderr
    assert "can't read" in mcdrop("serve", "--port", 0, "--model", tmp_path / "none", status=1).stderr
    (tmp_path / "junk.onnx").write_text("junk")
    assert "junk.onnx" in mcdrop("serve", "--port", 0, "--model", tmp_path / "junk.onnx", status=1).stderr
    few = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (99, 99))}
    assert "descriptors" in mcdrop("serve", "--port", 0, "--max-connections", 100, status=1, **few).stderr


def test_the_health_command(mcdrop, serve):
    server = serve()
    mcdrop("health", env={"MCD_PORT": str(server.port), "MCD_HOST": "localhost"})
    with paused(server):
        assert "did not answer" in mcdrop("health", "--port", server.port, status=1).stderr


def test_a_bad_file_leaves_the_old_model_serving(serve, tmp_path):
    path = small_models.classifier(tmp_path)
    server, whole = serve("--model", path), path.read_bytes()
    old = version(server)
    for count, damage in enumerate([lambda: path.write_bytes(whole[: len(whole) // 2]), path.unlink], 1):
        damage()
        server.process.send_signal(signal.SIGHUP)
        assert "small.onnx" in server.wait_for_event("reload_failed", count)["error"]
        assert version(server) == old
    metrics = server.metrics()
    assert (metrics['mcdrop_reloads_total{result="failure"}'], metrics["mcdrop_last_reload_successful"]) == (
        2,
        0,
    )
    small_models.classifier(tmp_path, scale=2.0)
    server.process.send_signal(signal.SIGHUP)
    assert server.wait_for_event("reloaded")["model_version"] == version(server) != old
    assert server.metrics()["mcdrop_last_reload_successful"] == 1


@pytest.fixture
def releases(tmp_path):
    """Two folders, each with a model and its calibration, and the flags for a link to the first."""
    for name, scale in (("a", 1.0), ("b", 2.0)):
        (tmp_path / name).mkdir()
        small_models.calibrated_classifier(tmp_path / name, scale)
    (tmp_path / "now").symlink_to("a")
    return "--model", tmp_path / "now/small.onnx", "--calibration", tmp_path / "now/small.json"


def switch(folder, name):
    """As Kubernetes updates a volume."""
    (folder / "next").symlink_to(name)
    os.replace(folder / "next", folder / "now")


def test_watching_takes_a_model_only_with_its_calibration(serve, tmp_path, releases):
    server = serve(*releases, "--watch", "--watch-interval", 0.05)
    old = version(server)
    shutil.copy(tmp_path / "b/small.onnx", tmp_path / "a")
    server.wait_for_event("reload_failed")
    assert version(server) == old
    shutil.copy(tmp_path / "b/small.json", tmp_path / "a")
    assert server.wait_for_event("reloaded")["model_version"] == version(server) != old
    switch(tmp_path, "b")
    server.wait_for_event("reloaded", 2)


def export(folder, scale, location):
    """A model with one factor in its graph, and one in its external weights."""
    folder.mkdir()
    weights = np.full((6, 300), scale, np.float32)
    model = build("float[N,6] x", "s = Mul(x, scale) y = MatMul(s, w)", scale=scale, w=weights)
    onnx.save(model, folder / "m.onnx", save_as_external_data=True, location=location)


@pytest.mark.parametrize("location", ["m.onnx.data", "weights.bin"])
@pytest.mark.parametrize("weights_first", [True, False])
def test_watching_never_mixes_a_graph_with_other_weights(serve, tmp_path, location, weights_first):
    for name, scale in (("now", 1.0), ("second", 2.0), ("third", 3.0)):
        export(tmp_path / name, scale, location)
    flags = "--task", "regression", "--watch", "--watch-interval", 0.02
    server = serve("--model", tmp_path / "now/m.onnx", *flags)
    first, last = (location, "m.onnx") if weights_first else ("m.onnx", location)

    def factor():
        return server.predict(X)["deterministic"]["values"][0] / sum(X["input"])

    os.replace(tmp_path / "second" / first, tmp_path / "now" / first)
    assert f"{last} has not changed" in server.wait_for_event("reload_failed")["error"]
    assert factor() == 1 * 1
    os.replace(tmp_path / "second" / last, tmp_path / "now" / last)
    server.wait_for_event("reloaded")
    assert factor() == 2 * 2
    os.replace(tmp_path / "third" / first, tmp_path / "now" / first)
    server.wait_for_event("reload_failed", 2)
    server.process.send_signal(signal.SIGHUP)
    server.wait_for_event("reloaded", 2)
    assert factor() == 3 * 2, "SIGHUP says that the files belong together"


def test_a_rollout_during_the_first_load_is_served(serve, tmp_path):
    """The class names come through a pipe, which holds the load up until the files have been replaced."""
    model, names = small_models.classifier(tmp_path), tmp_path / "names"
    os.mkfifo(names)
    with ThreadPoolExecutor(1) as pool:
        starting = pool.submit(serve, "--model", model, "--classes", names)
        with names.open("w") as pipe:
            small_models.classifier(tmp_path, scale=2.0)
            names.unlink()
            names.write_text("new\nnewer\nnewest\n")
            pipe.write("a\nb\nc\n")
        assert starting.result().get("/model").json()["classes"] == ["new", "newer", "newest"]


def test_sighup_to_the_process_group_during_the_first_load():
    """A Keras file is read by a child process, which gets the signal too."""
    (port,) = free_ports(1)
    command = BINARY, "serve", "--port", port, "--model", FIXTURES / "keras/classifier.h5"
    with running(
        *command, preexec_fn=lambda: signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGHUP])
    ) as process:
        while process.poll() is None and not listens(port):
            os.killpg(process.pid, signal.SIGHUP)
            time.sleep(0.001)
        assert process.poll() is None


def test_a_stalled_reload_holds_up_neither_requests_nor_sigterm(serve, tmp_path):
    names = tmp_path / "names"
    names.write_text("a\nb\nc\n")
    server = serve("--model", small_models.classifier(tmp_path), "--classes", names, "--drain-delay", 0)
    names.unlink()
    os.mkfifo(names)
    server.process.send_signal(signal.SIGHUP)
    with names.open("w"):
        assert server.predict(X)["label"] in "abc"
        server.process.terminate()
        assert server.process.wait(PATIENCE_S) == 0


def test_reloads_under_load_lose_nothing_and_mix_nothing(serve, tmp_path, releases):
    server, done = serve(*releases, "--seed", 1), threading.Event()
    bodies = [X, {"inputs": [X["input"]] * 8, "samples": 5000}]

    def answers():
        replies = [server.post("/predict", body) for body in bodies]
        assert [reply.status for reply in replies] == [200, 200]
        return {reply.body for reply in replies}

    def keep_asking():
        seen = set()
        while not done.is_set():
            seen |= answers()
        return seen

    with ThreadPoolExecutor(2) as pool:
        clients, between = [pool.submit(keep_asking) for _ in range(2)], set()
        try:
            for count in range(1, 1001 if SOAK else 11):
                switch(tmp_path, "ab"[count % 2])
                server.process.send_signal(signal.SIGHUP)
                server.wait_for_event("reloaded", count)
                between |= answers()
        finally:
            done.set()
    assert len(between) == 4 and all(client.result() <= between for client in clients)
