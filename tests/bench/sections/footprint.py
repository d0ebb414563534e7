"""Memory, and the time from starting the server to its first ready answer."""

import contextlib
import json
import re
import statistics
import subprocess
import time
import urllib.request
from pathlib import Path

import numpy as np
from support import BINARY, environment
from support.server import Server

from bench.held_out import relu_network
from bench.models import REFERENCE_MODEL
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

    relu_network(np.random.default_rng(0), LARGE_WIDTHS, LARGE_RATE).save(
        folder / "large.onnx", LARGE_WIDTHS[-1]
    )
    model = keras.Sequential([keras.Input(LARGE_WIDTHS[:1])])
    for units in LARGE_WIDTHS[1:-1]:
        model.add(keras.layers.Dense(units, "relu"))
        model.add(keras.layers.Dropout(LARGE_RATE))
    model.add(keras.layers.Dense(LARGE_WIDTHS[-1], "softmax"))
    model.save(folder / "large.keras")
    return folder / "large.onnx", folder / "large.keras"


def loading(run):
    """Start-up with the embedded model, and with 100 MB files."""
    seconds, _ = start_up(run.rounds)
    yield figure("embedded", "start-up to ready", 1e3 * seconds, "ms", at_most=50)
    for path in large_files(run.folder):
        seconds, resident_mb = start_up(3, "--model", path)
        file_mb = path.stat().st_size / 1e6
        yield figure(path.name, "start-up to ready", seconds, "s", f"a file of {file_mb:.0f} MB", at_most=2)
        case = "peak resident memory over the file's size"
        yield figure(path.name, case, resident_mb / file_mb, "x", f"{resident_mb:.0f} MB", at_most=3)


def memory(run):
    """Peak resident memory as `samples` grows. The first count is enough to start every thread."""
    for name, counts in (REFERENCE_MODEL, (10_000, 1_000_000)), ("torch_resnet", (1000, 30_000)):
        model, peaks_mb = run.model(name), []
        flags = "--model", model.files[0], "--threads", 2, "--max-samples", counts[-1], *model.flags
        with on_cores(TWO_CORES), Server(*flags) as server:
            for samples in counts:
                server.predict({"input": model.cases[0]["input"]}, samples=samples)
                peaks_mb.append(peak_resident_mb(server.process))
        case = f"peak resident memory, {counts[1]:,} samples over {counts[0]:,}"
        detail = f"{peaks_mb[1]:.1f} MB against {peaks_mb[0]:.1f} MB"
        yield figure(name, case, peaks_mb[1] / peaks_mb[0], "x", detail, at_most=1.1)
