"""Times mcdrop and its peers, prints a line a result, and writes them all as JSON."""

import argparse
import importlib.metadata
import json
import os
import platform
import re
import shlex
import sys
import tempfile
import time
from pathlib import Path

from support import SHARED
from support.server import Server

from bench import RESULTS
from bench.results import line, verdict
from bench.sections import Run, compute, footprint, load, python, raw, transformer
from bench.timing import CORES, TIMED_CORE, on_cores

SECTIONS = {
    section.__name__: section
    for section in (
        *(load.throughput, load.latency, load.threads, footprint.memory, footprint.loading),
        *(compute.digits, compute.binary, compute.peak, compute.models, compute.sizes),
        python.client,
        raw.raw,
        transformer.transformer,
    )
}
PEER_PACKAGES = "onnxruntime torch keras tf-keras tensorflow-cpu fastapi uvicorn litserve".split()  # noqa: SIM905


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
    add(
        "--models",
        nargs="+",
        default=[],
        metavar="NAME",
        help="for models, sizes, binary and peak; a prefix will do",
    )
    add("--rounds", type=int, default=9, help="turns that each contender gets; at least 2 (default: 9)")
    add("--seed", type=int, default=1, help="decides the held-out models (default: 1)")
    add("--update", action="store_true", help=f"keep the rows of {RESULTS.name} that are not measured again")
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


def keep(rows, row):
    """Adds the row, in place of an earlier measurement of the same case."""
    earlier = (i for i, old in enumerate(rows) if (old["model"], old["case"]) == (row["model"], row["case"]))
    place = next(earlier, len(rows))
    rows[place : place + 1] = [row]


def measure(arguments, run):
    results = json.loads(RESULTS.read_text()) if arguments.update else {"runs": [], "sections": {}}
    results["machine"] = describe_machine()
    results["runs"].append({"flags": shlex.join(sys.argv[1:]), "load_before": os.getloadavg()[0]})
    missed = []
    for name in arguments.only:
        print(f"\n{name}: {SECTIONS[name].__doc__}", flush=True)
        start = time.monotonic()
        for row in SECTIONS[name](run):
            print(line(row), flush=True)
            missed += [row] * (verdict(row) == "no")
            keep(results["sections"].setdefault(name, []), row)
            RESULTS.write_text(json.dumps(results, indent=1))
        print(f"({time.monotonic() - start:.0f} s)")
    print(f"\nTargets missed: {len(missed)}", *map(line, missed), f"The results are in {RESULTS}.", sep="\n")


def main():
    arguments = parse_arguments()
    if not (SHARED / "zoo").is_dir():
        sys.exit(f"The benchmark needs the models and data of {SHARED}.")
    if len(CORES) < 2:
        sys.exit("The benchmark needs two cores.")
    with tempfile.TemporaryDirectory() as folder, on_cores(TIMED_CORE):
        run = Run(arguments.models, arguments.rounds, arguments.seed, Path(folder))
        for prefix in arguments.models:
            if not any(name.startswith(prefix) for name in run.names):
                sys.exit(f"No model is called {prefix}. There are: {', '.join(run.names)}.")
        measure(arguments, run)


if __name__ == "__main__":
    main()
