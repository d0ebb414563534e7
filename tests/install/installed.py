"""What any installed mcdrop must do."""

import contextlib
import json
import urllib.request

from support import BINARY, FIXTURES, PATIENCE_S, ROOT, wait_until
from support.tools import free_ports, listens, running

BUILD = BINARY.parent

# One of each of Keras's formats. Reading them takes HDF5, which is loaded only then.
KERAS_FILES = [FIXTURES / "keras" / "classifier.keras", FIXTURES / "keras" / "classifier.h5"]


@contextlib.contextmanager
def serving(command_for_port, patience_s=PATIENCE_S, **options):
    """Runs a command that ends up serving, and yields its process and port."""
    (port,) = free_ports(1)
    with running(*command_for_port(port), **options) as process:
        wait_until(lambda: process.poll() is not None or listens(port), "the server", patience_s)
        assert process.poll() is None
        yield process, port


def check_reads_the_example(port):
    digit = (ROOT / "examples" / "digit.json").read_bytes()
    with urllib.request.urlopen(f"http://127.0.0.1:{port}/predict?samples=100", digit, PATIENCE_S) as reply:
        answer = json.load(reply)
    assert (answer["class"], answer["deterministic"]["class"]) == (2, 2)
    assert answer["mutual_information"] > 0


def check_loads_keras(run_mcdrop, folder):
    """`run_mcdrop(*arguments)` returns the program's output, and it sees KERAS_FILES in `folder`."""
    for file in KERAS_FILES:
        assert json.loads(run_mcdrop("inspect", "--json", "--model", f"{folder}/{file.name}"))[
            "dropout_sites"
        ]
