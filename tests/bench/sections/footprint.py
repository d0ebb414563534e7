"""Memory, and the time from starting the server to its first ready answer."""

import contextlib
import itertools
import json
import re
import statistics
import subprocess
import time
import urllib.request
from pathlib import Path

import torch
from support import BINARY, environment
from support.server import Server

from bench import distilbert
from bench.models import EMBEDDED, export
from bench.sections import figure
from bench.timing import TWO_CORES, on_cores

LARGE_WIDTHS = [1000, 3300, 3300, 3300, 10]  # 100 MB of weights
LARGE_RATE = 0.25


def peak_resident_mb(process):
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(re.search(r"VmHWM:\s*(\d+) kB", status)[1]) * 1024 / 1e6


@contextlib.contextmanager
def started(*flags):
    """Yields the process and its seconds to ready. It reads the log as it comes, where Server would poll."""
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    command = [BINARY, "serve", "--port", "0", *flags]
    start = time.perf_counter()
    with subprocess.Popen(command, stderr=subprocess.PIPE, env=environment()) as process:
        try:
            port = next(
                line["port"] for line in map(json.loads, process.stderr) if line["event"] == "listening"
            )
            direct.open(f"http://127.0.0.1:{port}/ready").close()
            yield process, time.perf_counter() - start
        finally:
            process.kill()


def start_up(rounds, *flags):
    """The median seconds to ready, and the peak resident megabytes by then."""
    results = []
    for _ in range(rounds):
        with on_cores(TWO_CORES), started(*flags) as (process, seconds):
            results.append((seconds, peak_resident_mb(process)))
    return map(statistics.median, zip(*results, strict=True))


def large_files(folder):
    import keras

    layers = []
    for given, made in itertools.pairwise(LARGE_WIDTHS):
        layers += [torch.nn.Linear(given, made), torch.nn.ReLU(), torch.nn.Dropout(LARGE_RATE)]
    network = torch.nn.Sequential(*layers[:-2], torch.nn.Softmax(1))
    export(network, torch.zeros(1, LARGE_WIDTHS[0]), folder / "large.onnx")
    model = keras.Sequential([keras.Input(LARGE_WIDTHS[:1])])
    for units in LARGE_WIDTHS[1:-1]:
        model.add(keras.layers.Dense(units, "relu"))
        model.add(keras.layers.Dropout(LARGE_RATE))
    model.add(keras.layers.Dense(LARGE_WIDTHS[-1], "softmax"))
    model.save(folder / "large.keras")
    return folder / "large.onnx", folder / "large.keras"


def loading(name, path, weights_mb, most_s, most_memory):
    seconds, resident_mb = start_up(3, "--model", path)
    yield figure(name, "start-up", seconds, "s", f"{weights_mb:.0f} MB of weights", at_most=most_s)
    detail = f"{resident_mb:.0f} MB"
    yield figure(
        name, "peak memory over its weights", resident_mb / weights_mb, "x", detail, at_most=most_memory
    )


def memory_by_samples():
    """The first count is enough to start every thread."""
    peaks_mb, counts = [], (10_000, 1_000_000)
    with on_cores(TWO_CORES), Server("--threads", 2, "--max-samples", counts[1]) as server:
        for samples in counts:
            server.predict({"input": EMBEDDED.inputs[0].tolist()}, samples=samples)
            peaks_mb.append(peak_resident_mb(server.process))
    case = f"peak memory, {counts[1]:,} samples over {counts[0]:,}"
    return figure(EMBEDDED.name, case, peaks_mb[1] / peaks_mb[0], "x", f"{peaks_mb[1]:.0f} MB", at_most=1.1)


def footprint(run):
    """The time from starting to ready, and peak resident memory."""
    seconds, _ = start_up(run.rounds)
    yield figure(EMBEDDED.name, "start-up", 1e3 * seconds, "ms", at_most=50)
    yield memory_by_samples()
    weights_mb = 4 * distilbert.network().num_parameters() / 1e6
    yield from loading(distilbert.NAME, distilbert.folder(), weights_mb, 1, 1.5)
    for path in large_files(run.folder):
        yield from loading(f"Dense, as {path.suffix}", path, path.stat().st_size / 1e6, 2, 3)
