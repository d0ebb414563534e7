"""mcdrop's side: the engine alone, and the server with a keep-alive client."""

import contextlib
import itertools
import json
import re
import socket
import subprocess
import tempfile
from dataclasses import dataclass

import numpy as np
from support import PATIENCE_S
from support.server import Server
from support.wire import npy

from bench import ENGINE, SAMPLES
from bench.timing import CLIENT_CORE, Runner, on_cores, processor_clock

LARGEST_JSON_TENSOR = 1000


class Engine(contextlib.ExitStack):
    """engine.c as a child process, until the `with` ends."""

    def __init__(self, model):
        super().__init__()
        file = self.enter_context(tempfile.NamedTemporaryFile())  # noqa: SIM115
        model.inputs.tofile(file.name)
        command = [ENGINE, model.path, file.name, str(model.inputs[0].size)]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        self.enter_context(self.process)

    def runner(self, samples):
        def run(calls):
            print(calls, samples, file=self.process.stdin, flush=True)
            assert self.process.stdout.readline(), "the engine has stopped"

        return Runner(run, processor_clock(self.process.pid))


def serving(*flags, threads=1):
    # A client waits while the peers run, and the largest requests take seconds.
    patience = [f"--{limit}-timeout=3600" for limit in ("idle", "transfer", "request")]
    return Server(*flags, "--threads", threads, *patience)


@dataclass
class Reference:
    """mcdrop's answer to one input, which the peers must agree with."""

    input: np.ndarray
    deterministic: np.ndarray
    mean: np.ndarray
    std: np.ndarray


def mean_field(model):
    return "mean" if model.task == "regression" else "mean_probabilities"


def reference_answer(server, model):
    """For the input that dropout moves most, among the first few."""
    std, plain = ("std", "values") if model.task == "regression" else ("std_probabilities", "probabilities")
    inputs, samples = (model.inputs[:50], 2000) if model.is_trained else (model.inputs[:1], 2 * model.samples)
    answers = server.predict(npy(inputs), samples=samples)["predictions"]
    x, answer = max(zip(inputs, answers, strict=True), key=lambda pair: np.linalg.norm(pair[1][std]))
    values = answer["deterministic"][plain], answer[mean_field(model)], answer[std]
    return Reference(x, *map(np.array, values))


def post(path, body, headers=None):
    """The bytes of a whole request."""
    headers = {"Host": "127.0.0.1", "Content-Type": "application/json"} | (headers or {})
    lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
    return f"POST {path} HTTP/1.1\r\n{lines}Content-Length: {len(body)}\r\n\r\n".encode() + body


def predict_request(x, samples=SAMPLES, fields=""):
    """A large tensor goes as .npy, and all else as Python's json writes it."""
    path = f"/predict?samples={samples}" + (f"&fields={fields}" if fields else "")
    if isinstance(x, np.ndarray):
        if x.size > LARGEST_JSON_TENSOR:
            return post(path, npy(x), {"Content-Type": "application/octet-stream"})
        x = (x.astype(int) if np.array_equal(x, x.round()) else x).tolist()
    return post(path, json.dumps({"input": x}).encode())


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
