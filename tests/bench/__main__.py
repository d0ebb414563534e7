"""Times mcdrop and its peers, prints a line a result, and writes them all as JSON."""

import argparse
import importlib.metadata
import json
import os
import platform
import re
import sys
import tempfile
import time
from pathlib import Path

import torch
from support.server import Server

from bench import RESULTS
from bench.results import line, missed_target
from bench.sections import Run, accuracy, footprint, load, python, raw, requests
from bench.timing import CORES, TIMED_CORE, on_cores

SECTIONS = {
    section.__name__: section
    for section in (
        *(requests.requests, requests.transformer, accuracy.accuracy, load.throughput),
        *(raw.raw, python.client, footprint.footprint, accuracy.variance),
    )
}
PEER_PACKAGES = ["onnxruntime", "torch", "fastapi", "uvicorn", "scikit-learn", "pillow"]


def parse_arguments():
    parser = argparse.ArgumentParser(
        "make bench BENCH_FLAGS=...",
        description=__doc__,
        epilog="sections:\n"
        + "\n".join(f"  {name:12}{section.__doc__}" for name, section in SECTIONS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add(
        "--only", nargs="+", choices=SECTIONS, default=SECTIONS, metavar="SECTION", help="the sections to run"
    )
    add("--models", nargs="+", default=[], metavar="NAME", help="the models to run; a prefix will do")
    add("--rounds", type=int, default=9, help="turns that each contender gets; at least 2 (default: 9)")
    add("--update", action="store_true", help=f"keep the other sections of {RESULTS.name}")
    arguments = parser.parse_args()
    if arguments.rounds < 2:
        parser.error("--rounds must be at least 2")
    return arguments


def describe_machine():
    with Server() as server:
        instruction_set = re.search(r'instruction_set="(\w+)"', "".join(server.metrics()))[1]
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return {
        "processor": processor[1] if processor else platform.machine(),
        "cores": len(CORES),
        "instruction_set": instruction_set,
        "system": platform.freedesktop_os_release()["PRETTY_NAME"],
        "packages": {name: importlib.metadata.version(name) for name in PEER_PACKAGES},
    }


def measure(arguments, run):
    results = json.loads(RESULTS.read_text()) if arguments.update else {"sections": {}}
    results["machine"] = describe_machine()
    print(f"The load average is {os.getloadavg()[0]:.1f}.")
    missed = []
    for name in arguments.only:
        print(f"\n{name}: {SECTIONS[name].__doc__}", flush=True)
        start, rows = time.monotonic(), []
        for row in SECTIONS[name](run):
            print(line(row), flush=True)
            if missed_target(row):
                missed.append(row)
            rows.append(row)
            results["sections"][name] = rows
            RESULTS.write_text(json.dumps(results, indent=1))
        print(f"({time.monotonic() - start:.0f} s)")
    print(f"\nTargets missed: {len(missed)}", *map(line, missed), f"The results are in {RESULTS}.", sep="\n")


def main():
    arguments = parse_arguments()
    if len(CORES) < 2:
        sys.exit("The benchmark needs two cores.")
    with tempfile.TemporaryDirectory() as folder, on_cores(TIMED_CORE), torch.no_grad():
        measure(arguments, Run(arguments.models, arguments.rounds, Path(folder)))


if __name__ == "__main__":
    main()
