"""Prints the table under "Sizing" in docs/operations.md. `make sizing` runs it."""

import json
import re
import tempfile
from pathlib import Path

from support import ROOT
from support.server import Server
from support.tools import output
from support.wire import memory_bytes

DIGIT = json.loads((ROOT / "examples" / "digit.json").read_text())["input"]
SECONDS = 5
LOADS = [(1, 10, 32), (1, 100, 32), (1, 1000, 32), (100, 100, 32), (1, 100, 900)]  # inputs, samples, clients


def measure(inputs, samples, clients):
    body = json.dumps({"inputs": [DIGIT] * inputs}, separators=(",", ":"))
    with Server("--threads", 1) as server, tempfile.TemporaryDirectory() as folder:
        script = Path(folder) / "post.lua"
        script.write_text(f"wrk.method = 'POST'\nwrk.body = '{body}'\n")
        url = f"{server.url}/predict?samples={samples}"
        report = output("wrk", "-t1", f"-c{clients}", f"-d{SECONDS}", "--timeout=30", "-s", script, url)
        assert not re.search("Non-2xx|Socket errors", report), report
        metrics = server.metrics()
        rate = metrics["mcdrop_predictions_total"] / metrics["mcdrop_process_cpu_seconds_total"]
        return rate, memory_bytes(server, "VmHWM")


print("| Inputs a request | Samples | Clients | Predictions a CPU-second | Peak resident memory |")
print("|---|---|---|---|---|")
for load in LOADS:
    rate, peak_bytes = measure(*load)
    print(
        "|", " | ".join(f"{n:,.0f}" for n in (*load, float(f"{rate:.2g}"))), f"| {peak_bytes / 1e6:.0f} MB |"
    )
