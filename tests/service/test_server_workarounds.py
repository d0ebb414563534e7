"""The bugs of libmicrohttpd that server/http/workarounds.h lists."""

import contextlib
import re
import resource
import socket

import pytest
from support import small_models
from support.wire import DIGIT, SOAK, exchange, message, paused, receive, refusals, send, wait_for_metric

HEALTH = message("/health", method="GET")


def allow_descriptors(count):
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    if hard < count + 200:
        pytest.skip("the limit on descriptors is too low")
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))


@pytest.mark.parametrize(("count", "threads"), [(100, 1), (128, 1), (256, 1), (256, 2)])
def test_many_keep_alive_clients_never_stall(serve, tmp_path, count, threads):
    allow_descriptors(count)
    server = serve("--model", small_models.classifier(tmp_path), "--threads", threads, "--max-wait", 3600)
    request = message("/predict?seed=1&samples=1000", b'{"input": [1, 2, 3, 4, 5, 6]}')
    expected = exchange(server, request).body
    with contextlib.ExitStack() as stack:
        clients = [stack.enter_context(server.socket()) for _ in range(count)]
        for _ in range(100 if SOAK else 2):
            with paused(server):
                for client in clients:
                    client.sendall(request)
            assert all(receive(client).body == expected for client in clients)


def test_more_connections_than_the_librarys_default_limit(serve):
    allow_descriptors(1100)
    server = serve("--threads", 1)
    with contextlib.ExitStack() as stack:
        clients = [stack.enter_context(send(server, HEALTH)) for _ in range(1100)]
        assert all(receive(client).status == 200 for client in clients)


@pytest.mark.parametrize("samples", [2, 1000])
def test_a_half_closed_client_is_answered_beside_other_connections(serve, samples):
    server, statuses = serve("--threads", 1), []
    with send(server, HEALTH) as other:
        receive(other)
        for _ in range(10):
            with send(server, message(f"/predict?samples={samples}", DIGIT)) as client:
                client.shutdown(socket.SHUT_WR)
                statuses.append(receive(client).status)
    assert 200 in statuses and set(statuses) <= {200, 499}, "499 is for work that a busy machine made slow"


def test_a_close_that_comes_with_the_last_bytes_is_noticed(serve):
    server = serve("--transfer-timeout", 3600)
    with paused(server):
        for _ in range(20):
            send(server, message("/predict", DIGIT)[:-5]).close()
    wait_for_metric(server, refusals("client_gone"), 20)


@pytest.mark.parametrize(
    "header",
    [
        "Host: t\r\nContent-Length:\r\n {}",
        "Host: t\r\nContent-Length:\r\n\t{}",
        "Host: t\r\nContent-Length: {}\r\n x",
        "Host: t\r\nX: y\rContent-Length: {}",
        " Content-Length: {}\r\nHost: t",
    ],
)
def test_a_folded_header_never_makes_the_body_a_request(digits, header):
    """From 1.0 on the library unfolds the header, and then the 400 is for a body that is not JSON."""
    body = message("/health", method="GET", headers=["Connection: close"])
    with send(
        digits, f"POST /predict HTTP/1.1\r\n{header.format(len(body))}\r\n\r\n".encode() + body
    ) as client:
        first = client.recv(1)
        client.shutdown(socket.SHUT_WR)
        assert re.findall(rb"HTTP/1.1 (\d+)", first + client.makefile("rb").read()) == [b"400"]
