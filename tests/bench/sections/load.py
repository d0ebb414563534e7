"""Wall-clock figures of the server on two cores, which it shares with the client. All on loopback."""

import contextlib
import io
import json
import os
import re
import signal
import socket
import statistics
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from support import wait_until

from bench.models import REFERENCE_MODEL, spread_agrees
from bench.ours import Client, json_body, post, predict_requests, serving
from bench.program import Program
from bench.sections import contest, figure
from bench.sections.footprint import peak_resident_mb
from bench.timing import CLIENT_CORE, TIMED_CORE, TWO_CORES, Runner, on_cores, race

THREADS = 2
CONNECTIONS = 32
BURST_S = 2
PEER_SERVERS = {"FastAPI": "bench.peers.fastapi_server", "LitServe": "bench.peers.litserve_server"}


def is_serving(port, model):
    """Whether it answers yet. Its means must then vary around the reference's, as those of 100 samples do."""
    case = model.widest_case()
    try:
        with Client(port, predict_requests(np.float32([case["input"]]))) as client:
            means = np.array([json.loads(client.exchange())["mean_probabilities"] for _ in range(200)])
    except ConnectionRefusedError:
        return False
    assert spread_agrees(means, case | {"std": np.divide(case["std"], 10)}), "the server samples wrongly"
    return True


@contextlib.contextmanager
def peer_server(module, model):
    """Yields the port. The server's processes are a group of their own, which ends with the `with`."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    process = subprocess.Popen(
        [sys.executable, "-m", module, str(port), str(THREADS)],
        env=os.environ | {"BENCH_MODEL": str(model.file(".onnx"))},
        stdout=subprocess.DEVNULL,
        process_group=0,
    )
    try:
        wait_until(lambda: process.poll() is not None or is_serving(port, model), module)
        assert process.returncode is None, f"{module} has stopped"
        yield port
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def write_requests(run, model):
    path = run.folder / "requests"
    path.write_bytes(b"".join(request + b"\0" for request in predict_requests(model.inputs(2000))))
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
    """Requests a second, with HTTP on both sides."""
    model = run.model(REFERENCE_MODEL)
    requests = write_requests(run, model)
    with on_cores(TWO_CORES), serving(model, THREADS) as server, contextlib.ExitStack() as stack:
        ports = {
            name: stack.enter_context(peer_server(module, model)) for name, module in PEER_SERVERS.items()
        }
        ports["mcdrop"] = server.port
        rounds = [
            [requests_a_second(port, requests) for port in ports.values()] for _ in range(run.rounds // 2)
        ]
        resident_mb = peak_resident_mb(server.process)
    apart_us = dict(zip(ports, 1e6 / np.median(rounds, 0), strict=True))
    peers = {name: {"us": apart_us[name]} for name in PEER_SERVERS}
    yield contest(model.name, f"wrk, {CONNECTIONS} connections", apart_us["mcdrop"], peers, 12)
    yield figure(model.name, "peak resident memory under that load", resident_mb, "MB", at_most=40)


def latency(run):
    """The tail at half of the peak rate, with requests sent on time whether or not the last is answered."""
    model, random = run.model(REFERENCE_MODEL), np.random.default_rng(run.seed)
    requests = write_requests(run, model)
    layouts = [
        ("one thread, on a core of its own", 1, TIMED_CORE, CLIENT_CORE),
        ("two threads, sharing with the client", THREADS, TWO_CORES, TWO_CORES),
    ]
    for layout, count, server_cores, client_cores in layouts:
        with on_cores(server_cores), serving(model, count) as server, on_cores(client_cores):
            rate = statistics.median(requests_a_second(server.port, requests) for _ in range(3)) / 2
            sent = int(rate * BURST_S)
            for arrivals, gaps in ("evenly", np.ones(sent)), ("at random", random.exponential(size=sent)):
                due = np.cumsum(gaps) / rate
                rounds = [percentiles_us(server.port, requests, due) for _ in range(run.rounds // 2)]
                median_us, p99_us = np.median(rounds, 0)
                detail = f"{p99_us:,.0f} µs against {median_us:,.0f} µs, at {rate:,.0f} requests a second"
                case = f"p99 over the median; {layout}; arriving {arrivals}"
                yield figure(model.name, case, p99_us / median_us, "x", detail, at_most=3)


def percentiles_us(port, requests, due):
    """The median and the p99 of requests sent at these times."""
    with Program("pace", port, requests, due) as client:
        return np.percentile([1e6 * float(client.line()) for _ in due], [50, 99])


def npy_body(values):
    file = io.BytesIO()
    np.save(file, values)
    return file.getvalue()


def threads(run):
    """One large request on two threads, against the same on one."""
    large_requests = [
        (REFERENCE_MODEL, 2000, 100, "JSON"),
        (REFERENCE_MODEL, 2000, 100, ".npy"),
        (REFERENCE_MODEL, 1, 10_000, "JSON"),
        ("torch_convnet", 1, 10_000, "JSON"),
        ("wild27", 1, 1000, "JSON"),
    ]
    for name, batch, samples, form in large_requests:
        model = run.model(name)
        inputs = model.inputs(batch)
        body = json_body(inputs, "inputs") if form == "JSON" else npy_body(inputs)
        with on_cores(TWO_CORES), contextlib.ExitStack() as stack:
            runners = {}
            for count in 1, THREADS:
                server = stack.enter_context(serving(model, count))
                client = stack.enter_context(Client(server.port, [post(f"/predict?samples={samples}", body)]))
                runners[count] = Runner(client.run, time.perf_counter)
            one_us, two_us = race(runners, run.rounds).values()
        detail = f"{two_us / 1e3:,.1f} ms against {one_us / 1e3:,.1f} ms"
        case = f"two threads over one, {batch:,} × {samples:,} as {form}"
        yield figure(name, case, one_us / two_us, "x", detail, at_least=1.8)
