"""Wall-clock figures of the server on two cores, which it shares with the client. All on loopback."""

import contextlib
import json
import os
import re
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from support import wait_until

from bench import SAMPLES
from bench.models import DIGIT_MODELS, REFERENCE
from bench.ours import Client, predict_request, reference_answer, serving
from bench.sections import contest
from bench.sections.footprint import peak_resident_mb
from bench.timing import TWO_CORES, on_cores

THREADS = 2
CONNECTIONS = 32
BURST_S = 2


def is_serving(port, reference):
    """Whether it answers yet. Its means must then vary as those of independent samples do."""
    try:
        with Client(port, [predict_request(reference.input)]) as client:
            means = np.array([json.loads(client.exchange())["mean_probabilities"] for _ in range(200)])
    except ConnectionRefusedError:
        return False
    spread = np.linalg.norm(means.std(0)) * np.sqrt(SAMPLES)
    assert 0.7 < spread / np.linalg.norm(reference.std) < 1.4, "FastAPI samples wrongly"
    return True


@contextlib.contextmanager
def fastapi(model, reference):
    """Yields the port. The server's processes are a group of their own, which ends with the `with`."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    process = subprocess.Popen(
        [sys.executable, "-m", "bench.peers.fastapi_server", str(port), str(THREADS)],
        env=os.environ | {"BENCH_MODEL": str(model.path)},
        stdout=subprocess.DEVNULL,
        process_group=0,
    )
    try:
        wait_until(lambda: process.poll() is not None or is_serving(port, reference), "FastAPI")
        assert process.returncode is None, "FastAPI has stopped"
        yield port
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def write_requests(run, model):
    path = run.folder / "requests"
    path.write_bytes(b"".join(predict_request(x) + b"\0" for x in model.inputs))
    return path


def requests_a_second(port, requests):
    script = Path(__file__).parents[1] / "cycle.lua"
    flags = f"--threads 1 --connections {CONNECTIONS} --duration {BURST_S}s --timeout 10s".split()
    command = ["wrk", *flags, "--script", script, f"http://127.0.0.1:{port}", "--", requests]
    report = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert "Non-2xx" not in report and "Socket errors" not in report, report
    time.sleep(0.2)  # The server is still answering the requests that wrk left.
    return float(re.search(r"Requests/sec:\s*(\S+)", report)[1])


def throughput(run):
    """Requests a second against FastAPI with ONNX Runtime."""
    for model in run.among(DIGIT_MODELS):
        requests = write_requests(run, model)
        with (
            on_cores(TWO_CORES),
            serving(*model.flags, threads=THREADS) as server,
            fastapi(model, reference_answer(server, model)) as peer_port,
        ):
            ports = server.port, peer_port
            rates = [[requests_a_second(port, requests) for port in ports] for _ in range(run.rounds // 2)]
            resident_mb = peak_resident_mb(server.process)
        ours_us, peer_us = 1e6 / np.median(rates, 0)
        case, target = f"{CONNECTIONS} connections", 12 if model is REFERENCE else None
        yield contest(model.name, case, ours_us, {"FastAPI": peer_us}, target, resident_mb=resident_mb)
