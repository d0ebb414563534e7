"""Overload, slow clients, and many clients at once. SOAK=1 gives the long forms."""

import collections
import contextlib
import json
import re
import resource
import socket
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support import small_models, wait_until
from support.onnx_models import build, save
from support.wire import (
    DIGIT,
    ENDLESS,
    ENDLESS_FLAGS,
    PIXELS,
    SOAK,
    exchange,
    is_closed,
    is_sanitized,
    memory_bytes,
    message,
    npy,
    paused,
    receive,
    refusals,
    send,
    start_endless,
    wait_for_metric,
)

HEALTH = message("/health", method="GET")


def batch(count):
    return npy(np.tile(np.uint8(PIXELS), (count, 1)))


def test_a_huge_request_holds_up_neither_probes_nor_smaller_requests(serve):
    server = serve(*ENDLESS_FLAGS, "--threads", 1)
    with start_endless(server):
        assert server.get("/health").status == 200
        for samples in (10, 3000):
            assert server.predict(DIGIT, samples=samples)["samples"] == samples


def test_a_client_that_never_pauses_keeps_out_no_other(serve):
    server = serve("--threads", 1)
    with send(server, HEALTH) as busy, ThreadPoolExecutor(2) as pool:

        def drain():
            while busy.recv(1 << 16):
                pass

        def flood():
            while True:
                busy.sendall(HEALTH * 100)

        tasks = pool.submit(drain), pool.submit(flood)
        try:
            for samples in (10, 3000):
                assert exchange(server, message(f"/predict?samples={samples}", DIGIT)).status == 200
            assert not any(task.done() for task in tasks)
        finally:
            busy.shutdown(socket.SHUT_RDWR)


def test_work_is_dropped_when_its_client_has_gone(serve):
    server = serve(*ENDLESS_FLAGS, "--threads", 1)
    with start_endless(server), send(server, message(ENDLESS, DIGIT)):
        wait_for_metric(server, "queue_depth", 1)
    wait_for_metric(server, refusals("client_gone"), 2)
    wait_for_metric(server, "memory_reserved_bytes", 0)


def test_work_past_its_deadline_gets_a_504(serve):
    server = serve(*ENDLESS_FLAGS, "--threads", 2, "--request-timeout", 0.2)
    reply = server.post(ENDLESS + "&tolerance=1e-9", DIGIT)
    assert (reply.status, reply.json()["error"]["code"]) == (504, "deadline_exceeded")
    assert "ran past" in reply.json()["error"]["message"]
    wait_for_metric(server, "memory_reserved_bytes", 0)


def test_work_that_cannot_meet_its_deadline_is_refused_with_what_would_fit(serve):
    """The deadline is an hour away, and a hundred endless inputs would take a day."""
    server = serve("--max-samples", 10**9, "--threads", 1, "--request-timeout", 3600)
    reply = server.post(ENDLESS, {"inputs": [PIXELS] * 100})
    error = reply.json()["error"]
    assert (reply.status, error["code"]) == (504, "deadline_exceeded")
    seconds, samples = re.search(r"about ([\d.]+) s.* (\d+) samples would fit", error["message"]).groups()
    assert 0 < int(samples) < 10**9 * 3600 / float(seconds)
    wait_for_metric(server, "memory_reserved_bytes", 0)


@pytest.mark.parametrize("limit", [("--max-queue", 1), ("--max-wait", 1)])
def test_a_full_queue_gives_a_503(serve, limit):
    server = serve(*ENDLESS_FLAGS, "--threads", 1, *limit)
    with start_endless(server), send(server, message(ENDLESS, DIGIT)):
        wait_for_metric(server, "queue_depth", 1)
        reply = server.post(ENDLESS, DIGIT)
        assert (reply.status, reply.headers["Retry-After"]) == (503, "1")
        assert server.get("/ready").status == 200
        wait_for_metric(server, refusals("queue_full"), 1)


def test_a_queue_full_of_heavy_requests_refuses_no_lighter_one(serve):
    server = serve(*ENDLESS_FLAGS, "--threads", 1, "--max-queue", 1)
    with start_endless(server), send(server, message(ENDLESS, DIGIT)):
        wait_for_metric(server, "queue_depth", 1)
        for samples in (10, 3000):
            assert server.predict(DIGIT, samples=samples)["samples"] == samples


def test_a_fresh_server_does_not_refuse_on_its_estimate_alone(serve):
    """Each request is estimated at over a minute, and its tolerance stops it at once."""
    server = serve("--threads", 1, "--max-samples", 10**8, "--max-wait", 100, "--request-timeout", 3600)
    with contextlib.ExitStack() as stack:
        request = message("/predict?samples=30000000&tolerance=0.5", DIGIT)
        with paused(server):
            clients = [stack.enter_context(send(server, request)) for _ in range(8)]
        assert [receive(client).status for client in clients] == [200] * 8


def test_the_memory_budget_tells_never_from_not_now(serve):
    server = serve("--max-memory", "16M", "--threads", 1, "--samples", 2)
    for reply in (
        server.post("/predict", batch(100), samples=10_000, draws=True),
        server.post("/predict", batch(5000)),
        server.post("/predict", b" " * 12_000_000),
    ):
        assert reply.status == 413 and "--max-memory" in reply.json()["error"]["message"]
    upload = message("/predict", DIGIT.ljust(9_000_000))
    with send(server, upload[:-1]) as holder:
        wait_for_metric(server, "memory_reserved_bytes", 9_000_000)
        reply = server.post("/predict", batch(600))
        assert (reply.status, reply.headers["Retry-After"]) == (503, "1")
        assert server.post("/predict", DIGIT).status == 200
        holder.sendall(upload[-1:])
        assert receive(holder).status == 200
    assert server.post("/predict", batch(600)).status == 200


def test_a_promised_body_holds_no_memory(serve):
    server = serve("--max-memory", "16M")
    with send(server, message("/predict", b" " * 9_000_000)[:1000]):
        wait_for_metric(server, "memory_reserved_bytes", lambda held: 0 < held < 10_000)


def test_a_body_in_a_block_that_was_used_before_is_read_and_held_like_any_other(serve):
    server = serve("--samples", 2, "--seed", 1)
    longer, shorter = (
        json.dumps({"inputs": [PIXELS] * count}).encode().ljust(count + 900_000) for count in (201, 200)
    )
    expected = server.post("/predict", shorter).body
    assert server.post("/predict", longer).status == 200
    assert server.post("/predict", shorter).body == expected
    with send(server, message("/predict", longer)[:1000]):
        wait_for_metric(server, "memory_reserved_bytes", lambda held: 0 < held < 10_000)
        assert server.post("/predict", shorter).body == expected


def test_slow_and_idle_clients_are_cut_off(serve):
    server = serve("--transfer-timeout", 0.3, "--idle-timeout", 0.3)
    request = message("/predict", DIGIT)
    with server.socket() as silent, send(server, HEALTH) as idle:
        assert receive(idle).status == 200
        for start in (1, 30, 100):  # in the first line, the headers and the body
            with send(server, request[:start]) as client, pytest.raises(ConnectionError):
                for _ in range(len(DIGIT) - 100):
                    client.sendall(b"1")
                    time.sleep(0.02)
        assert is_closed(silent) and is_closed(idle)
    wait_for_metric(server, refusals("slow_client"), 2)


def test_a_client_that_does_not_read_is_cut_off(serve, tmp_path):
    server = serve("--model", small_models.classifier(tmp_path), "--transfer-timeout", 1)
    body = json.dumps({"inputs": [[1] * 6] * 40, "samples": 10_000, "draws": True}).encode()
    with send(server, message("/predict", body)):
        wait_for_metric(server, "predictions_total", 40)
        wait_for_metric(server, "memory_reserved_bytes", 0)


def test_at_the_connection_limit_probes_are_answered_and_idle_clients_make_room(serve):
    server = serve(
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (100, 100)), env={"MCD_THREADS": "2"}
    )
    limit = server.events("listening")[0]["max_connections"]
    assert 30 < limit < 100
    stalled = message("/predict", DIGIT)[:-1]
    with contextlib.ExitStack() as clients:
        for _ in range(limit):
            clients.enter_context(send(server, stalled))
        wait_for_metric(server, "memory_reserved_bytes", lambda held: held >= limit * (len(DIGIT) - 1))
        reply = server.post("/predict", DIGIT)
        assert (reply.status, reply.headers["Retry-After"]) == (503, "1")
        assert server.get("/health").status == 200
    with contextlib.ExitStack() as clients:
        for _ in range(120):
            clients.enter_context(server.socket())
        wait_until(lambda: server.post("/predict", DIGIT).status == 200)


@pytest.mark.parametrize("sent", [0, 20, -1], ids=["nothing", "first line", "upload"])
def test_a_probe_is_answered_behind_many_stalled_clients(serve, sent):
    """The clients are first in the kernel's queue, so all of them must be let in before the probe is."""
    server = serve("--max-connections", 4, "--transfer-timeout", 3600, "--threads", 2)
    stalled = message("/predict", DIGIT)[:sent]
    with contextlib.ExitStack() as clients:
        for _ in range(300):
            clients.enter_context(send(server, stalled))
        assert exchange(server, HEALTH).status == 200
        metrics = server.metrics()
    # None of them was waited for until the second that is the limit when the server is merely full.
    durations = 'mcdrop_request_duration_seconds_bucket{route="/predict",le="%s"}'
    assert metrics[durations % "1"] == metrics[durations % "+Inf"] >= (250 if sent == -1 else 0)


def test_overload_gives_only_200s_and_503s(serve):
    """So many at once that some of the refusals are held back for a moment."""
    server = serve("--threads", 1, "--max-queue", 2)
    with contextlib.ExitStack() as stack:
        request = message("/predict?samples=5000", DIGIT)
        with paused(server):
            clients = [stack.enter_context(send(server, request)) for _ in range(120)]
        assert {receive(client).status for client in clients} == {200, 503}


def test_memory_stays_flat_through_good_and_bad_requests(serve):
    server = serve("--samples", 4, "--max-body", "200K", "--threads", 2)
    one = {"name": "input", "datatype": "FP32", "shape": [1, 784], "data": PIXELS}
    mix = [
        (message("/predict", DIGIT), 200),
        (message("/predict?draws=true", batch(3)), 200),
        (message("/v2/models/digits/infer", json.dumps({"id": "a", "inputs": [one]}).encode()), 200),
        (message("/predict", DIGIT[:-9]), 400),
        (message("/predict", b'{"inputs": [[1], [2]], "seed": 1}'), 400),
        (message("/predict?sample=1", DIGIT), 400),
        (message("/v2/models/digits/infer", b'{"id": "a", "outputs": [{"name": "\\u00e9"}]}'), 400),
        (message("/nowhere", DIGIT), 404),
        (HEALTH, 200),
    ] * 10
    mix += [(message("/predict?samples=3000", DIGIT), 200), (message("/metrics", method="GET"), 200)]
    mix += [(message("/predict", b" " * 300_000), 413)]

    def run_mix(_):
        with server.socket() as client:
            for request, status in mix:
                client.sendall(request)
                assert receive(client).status == status
        send(server, mix[0][0][:-1]).close()

    rounds = 1_000_000 // len(mix) + 1 if SOAK else 4 if is_sanitized() else 40
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(run_mix, range(min(rounds // 2, 500))))
        warm = memory_bytes(server)
        list(pool.map(run_mix, range(rounds)))
    wait_for_metric(server, "connections", 1)
    wait_for_metric(server, "memory_reserved_bytes", 0)
    print(f"{rounds * len(mix)} requests: {warm / 1e6:.1f} MB, then {memory_bytes(server) / 1e6:.1f} MB")
    assert is_sanitized() or memory_bytes(server) < min(warm + 3e6, 40e6)


def test_resident_memory_keeps_to_the_budget(serve):
    server = serve("--max-memory", "48M", "--samples", 2, "--threads", 2)
    before = memory_bytes(server)
    body = json.dumps({"inputs": [PIXELS] * 1500}).encode()
    with ThreadPoolExecutor(32) as pool:
        replies = pool.map(
            lambda _: server.post("/predict", body).status,
            range(2000 if SOAK else 8 if is_sanitized() else 32),
        )
        statuses = collections.Counter(replies)
    print(dict(statuses), f"peak {memory_bytes(server, 'VmHWM') / 1e6:.1f} MB")
    assert statuses[200] and set(statuses) <= {200, 503}
    assert is_sanitized() or memory_bytes(server, "VmHWM") < before + 56 * 2**20


def test_the_default_budget_keeps_within_a_cap_on_memory(serve):
    if is_sanitized():
        pytest.skip("a sanitizer can't start under a cap")
    cap = 192 * 2**20
    server = serve(
        "--samples",
        2,
        "--threads",
        2,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (cap, cap)),
    )
    assert cap / 4 < server.metrics()["mcdrop_memory_limit_bytes"] < cap / 2
    assert server.post("/predict", batch(30_000)).status == 413
    body = batch(5000)
    with ThreadPoolExecutor(16) as pool:
        statuses = set(pool.map(lambda _: server.post("/predict", body).status, range(1000 if SOAK else 16)))
    assert statuses <= {200, 503} and server.post("/predict", body).status == 200


@pytest.mark.parametrize(("values", "status"), [(4095, 431), (4096, 200)])
def test_only_a_model_with_large_inputs_gets_large_buffers(serve, tmp_path, values, status):
    model = save(build(f"float[N,{values}] x", "y = MatMul(x, w)", w=(values, 2)), tmp_path)
    server = serve("--model", model, "--task", "regression", "--max-connections", 10)
    long_headers = message("/health", method="GET", headers=["Padding: " + "x" * 40_000])
    with send(server, long_headers) as client:
        assert client.recv(12) == b"HTTP/1.1 %d" % status


@pytest.mark.parametrize("count", [1, 100])
def test_eight_kilobytes_of_cookies(digits, count):
    cookies = "; ".join(f"c{i}=".ljust(8192 // count, "x") for i in range(count))
    assert digits.post("/predict", DIGIT, {"Cookie": cookies}).status == 200


def test_a_target_may_be_a_whole_url(digits):
    reply = exchange(digits, message("http://test:80/predict?samples=3", DIGIT))
    assert reply.json()["samples"] == 3
    for target, status in (
        ("HTTPS://test/v2/health/live", 200),
        ("http://test", 200),
        ("http://a/b/health", 404),
    ):
        assert exchange(digits, message(target, method="GET")).status == status
