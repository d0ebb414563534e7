"""What the Python package adds to a request."""

import socket

import mcdrop
import numpy as np
from support.wire import PIXELS

from bench.sections import figure
from bench.timing import Runner, race


def captured_request(model, call):
    """The bytes that `call` sends."""
    connection, sent = model._transport._idle[-1], []
    connection.send = lambda data: (sent.append(bytes(data)), connection.sock.sendall(data))
    call()
    del connection.send
    return b"".join(sent)


def client(run):
    """The processor time of `predict` in Python, less that of sending the same bytes on a bare socket."""
    with mcdrop.load(threads=1) as model, socket.socket(socket.AF_UNIX) as bare:
        bare.connect(model._server.socket_path)
        rows = np.float32(PIXELS).reshape(1, -1)
        request = captured_request(model, lambda: model.predict(rows, samples=100, seed=1))

        def through_the_package(calls):
            for _ in range(calls):
                model.predict(rows, samples=100, seed=1)

        def on_the_socket(calls):
            for _ in range(calls):
                bare.sendall(request)
                assert bare.recv(1 << 16).startswith(b"HTTP/1.1 200")

        times_us = race({"package": Runner(through_the_package), "bare": Runner(on_the_socket)}, run.rounds)
    detail = f"{times_us['package']:.0f} µs against {times_us['bare']:.0f} µs"
    added_us = times_us["package"] - times_us["bare"]
    yield figure("Embedded", "added by predict from Python", added_us, "µs", detail, at_most=300)
