"""HTTP by hand, for what ordinary clients won't do, and the state of a server's process."""

import contextlib
import http.client
import io
import json
import os
import re
import signal
import struct
from pathlib import Path

import numpy as np

from support import BINARY, wait_until
from support.server import Reply

SOAK = os.environ.get("SOAK") == "1"
OIP_LENGTH = "Inference-Header-Content-Length"

# Any digit model takes this.
PIXELS = [255 if 8 <= i // 28 < 20 and 13 <= i % 28 < 16 else 0 for i in range(784)]
DIGIT = json.dumps({"input": PIXELS}).encode()

# With these flags, a request to this path computes until it is stopped.
ENDLESS_FLAGS = ("--max-samples", 10**9, "--request-timeout", 86400, "--max-wait", 86400)
ENDLESS = "/predict?samples=1000000000"


def npy(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


def message(path, body=b"", method="POST", headers=()):
    lines = [f"{method} {path} HTTP/1.1", "Host: test", f"Content-Length: {len(body)}", *headers]
    return "\r\n".join([*lines, "", ""]).encode() + body


def send(server, data):
    """A new socket that has sent the bytes."""
    client = server.socket()
    client.sendall(data)
    return client


def receive(client):
    with http.client.HTTPResponse(client) as response:
        response.begin()
        return Reply.read(response)


def exchange(server, data):
    with send(server, data) as client:
        return receive(client)


def is_closed(client):
    """Waits for the server's next move, and tells whether that was to close the connection."""
    try:
        return client.recv(1) == b""
    except ConnectionResetError:
        return True


def wait_for_metric(server, name, condition):
    """`condition` is a value, or a function of the value."""
    holds = condition if callable(condition) else lambda value: value == condition
    wait_until(lambda: holds(server.metrics().get(f"mcdrop_{name}", 0)), name)


def refusals(reason):
    return f'refusals_total{{reason="{reason}"}}'


def start_endless(server):
    """A socket whose request is being computed."""
    started = server.metrics()["mcdrop_queue_wait_seconds_count"]
    client = send(server, message(ENDLESS, DIGIT))
    wait_for_metric(server, "queue_wait_seconds_count", started + 1)
    return client


@contextlib.contextmanager
def paused(server):
    """Stops the process, so that it finds at once all that is sent meanwhile."""
    server.process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        server.process.send_signal(signal.SIGCONT)


def memory_bytes(server, kind="VmRSS"):
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    return 1024 * int(re.search(rf"{kind}:\s*(\d+)", status)[1])


def is_sanitized():
    """Such a build's memory says nothing about the real one's."""
    return re.search(rb"__[at]san_init", BINARY.read_bytes()) is not None


def _strings(data):
    while data:
        (length,) = struct.unpack_from("<I", data)
        yield data[4 : 4 + length].decode()
        data = data[4 + length :]


def oip_outputs(reply):
    """Each output of an Open Inference answer as nested lists, whether it came as JSON or as binary data."""
    assert reply.status == 200, reply.body
    at = int(reply.headers.get(OIP_LENGTH, len(reply.body)))
    found = {}
    for one in json.loads(reply.body[:at])["outputs"]:
        kind = {"FP32": "<f4", "INT64": "<i8", "BOOL": "?"}.get(one["datatype"], object)
        if "data" not in one:
            data = reply.body[at : (at := at + one["parameters"]["binary_data_size"])]
            one["data"] = list(_strings(data)) if kind is object else np.frombuffer(data, kind)
        found[one["name"]] = np.array(one["data"], kind).reshape(one["shape"]).tolist()
    assert at == len(reply.body)
    return found
