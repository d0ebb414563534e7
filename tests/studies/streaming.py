"""Processor time of `predict` and `evaluate` on the MNIST test set, by format, and how it and memory grow.

One thread, the reference network, 100 samples, the least of several runs. The same run with one sample bounds
all that is not sampling: starting, reading, and printing or scoring.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from support import BINARY, SHARED
from support.datasets import labelled, mnist, mnist_flags, write_npy

RUNS = int(sys.argv[1]) if len(sys.argv) > 1 else 3
MODEL = ["--model", SHARED / "zoo/mnist_mlp.onnx", "--threads", 1]


def cost(*arguments):
    """Seconds, and the peak of resident megabytes."""
    process = subprocess.Popen([BINARY, *map(str, [*arguments, *MODEL])], stdout=subprocess.PIPE)
    peak_mb = 0
    while process.stdout.read(1 << 20):
        status = Path(f"/proc/{process.pid}/status").read_text().partition("VmHWM:")[2].split()
        peak_mb = int(status[0]) / 1000 if status else peak_mb
    _, exit_status, usage = os.wait4(process.pid, 0)
    assert exit_status == 0
    return usage.ru_utime + usage.ru_stime, peak_mb


def least(*arguments):
    return min(cost(*arguments) for _ in range(RUNS))


def main(folder):
    images, labels = mnist("t10k")
    rows = images.reshape(len(images), -1)
    np.savetxt(folder / "integers.csv", rows, "%d", ",")
    np.savetxt(folder / "18-decimals.csv", rows, delimiter=",")
    (folder / "lists.jsonl").write_text("".join(json.dumps(image.tolist()) + "\n" for image in images))
    for path in [
        write_npy(folder / "uint8.npy", images),
        mnist_flags("t10k")[1],
        *sorted(folder.glob("*.[cj]s*")),
    ]:
        for command in ["predict"], ["evaluate", *mnist_flags("t10k")[2:]]:
            whole, rest = (least(*command, "--data", path, "--samples", samples)[0] for samples in (100, 1))
            print(f"{command[0]:9}{path.name:27}{whole:6.2f} s; with one sample {rest:5.2f} s", flush=True)
    for times in 1, 10:
        data = labelled(folder, np.tile(images, (times, 1, 1)), np.tile(labels, times))
        (seconds, peak_mb), (evaluating, _) = least("predict", *data[:2]), least("evaluate", *data)
        print(
            f"{times * len(images)} rows: predict {seconds:.2f} s, {peak_mb:.1f} MB; "
            f"evaluate {evaluating:.2f} s"
        )


with tempfile.TemporaryDirectory() as scratch:
    main(Path(scratch))
