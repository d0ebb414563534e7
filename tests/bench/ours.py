"""mcdrop's side: the engine alone, and the server with a keep-alive client."""

import contextlib
import itertools
import json
import re
import socket

import numpy as np
from support import PATIENCE_S
from support.server import Server

from bench import SAMPLES
from bench.models import assert_deterministic
from bench.program import Program
from bench.timing import CLIENT_CORE, Runner, on_cores, processor_clock

PREDICT = f"/predict?samples={SAMPLES}"


def engine(model, inputs):
    return Program("engine", model.files[0], inputs, *inputs.shape[1:], *model.flags)


def statistics_of(answer):
    """An answer of /predict under the names that a model's cases use."""
    if "mean" in answer:
        names = "values", "mean", "std"
    else:
        names = "probabilities", "mean_probabilities", "std_probabilities"
    values = answer["deterministic"][names[0]], answer[names[1]], answer[names[2]]
    return dict(zip(("deterministic", "mean", "std"), values, strict=True))


@contextlib.contextmanager
def serving(model, threads=1):
    """A server that has been seen to give the model's reference answer."""
    # A client waits while the peers compile, and the largest model takes seconds.
    patience = [f"--{limit}-timeout=3600" for limit in ("idle", "transfer", "request")]
    flags = "--model", model.files[0], "--name", model.name, "--threads", threads, *model.flags
    with Server(*flags, *patience) as server:
        case = model.widest_case()
        answer = server.predict({"input": case["input"]}, samples=2)
        assert_deterministic("mcdrop", statistics_of(answer)["deterministic"], case)
        yield server


def json_body(values, key="input"):
    """As Python's json writes an array: integers if all are whole, and otherwise up to 17 digits."""
    whole = np.array_equal(values, np.round(values))
    return json.dumps({key: (values.astype(int) if whole else values).tolist()}).encode()


def post(path, body, headers=None):
    """The bytes of a whole request."""
    headers = {"Host": "127.0.0.1", "Content-Type": "application/json"} | (headers or {})
    lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
    return f"POST {path} HTTP/1.1\r\n{lines}Content-Length: {len(body)}\r\n\r\n".encode() + body


def predict_requests(inputs):
    return [post(PREDICT, json_body(values)) for values in inputs]


class Client(contextlib.closing):
    """Sends requests in turn on one connection, from another core than the server's."""

    def __init__(self, port, requests):
        self.port, self.requests = port, itertools.cycle(requests)
        self.socket = socket.create_connection(("127.0.0.1", port), PATIENCE_S)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        super().__init__(self.socket)

    def __enter__(self):
        return self

    def _receive(self):
        received = self.socket.recv(1 << 16)
        assert received, "the server closed the connection"
        return received

    def exchange(self):
        """The body of the next request's reply."""
        self.socket.sendall(next(self.requests))
        reply = bytearray()
        while (head_bytes := reply.find(b"\r\n\r\n")) < 0:
            reply += self._receive()
        assert reply.startswith(b"HTTP/1.1 200"), reply
        body_bytes = int(re.search(rb"(?i)content-length: *(\d+)", reply)[1])
        while len(reply) < head_bytes + 4 + body_bytes:
            reply += self._receive()
        return reply[head_bytes + 4 :]

    def run(self, calls):
        with on_cores(CLIENT_CORE):
            for _ in range(calls):
                self.exchange()

    def runner(self, server):
        """Counts the processor time of the server alone."""
        return Runner(self.run, processor_clock(server.process.pid))
