"""Each allocation fails in turn. The outcome is the usual answer, or an error that says "memory"."""

import gzip
import http.client
import json
import mmap
import resource
from pathlib import Path

import numpy as np
import pytest
from support import BINARY, FIXTURES, ROOT, run, small_models, wait_until
from support.onnx_models import build, save
from support.tools import output
from support.wire import SOAK, is_sanitized, npy

KERAS_ANSWERS = json.loads((FIXTURES / "keras/answers.json").read_text())
X = [[1, -2, 0.5], [0.25, 3, -1]]


class FailingAllocator:
    """The test's side of tests/preload/failing_allocator.c."""

    def __init__(self, folder):
        library, counter = folder / "failing_allocator.so", folder / "countdown"
        source = ROOT / "tests/preload/failing_allocator.c"
        output("cc", "-D_GNU_SOURCE", "-shared", "-fPIC", "-o", library, source)
        counter.write_bytes(bytes(8))
        with counter.open("r+b") as file:
            self.countdown = memoryview(mmap.mmap(file.fileno(), 8)).cast("q")
        # libzip 1.7 leaks the state of a source when it can't allocate the source itself.
        (folder / "known_leaks").write_text("leak:libzip.so\n")
        self.env = {
            "LSAN_OPTIONS": f"suppressions={folder / 'known_leaks'}:print_suppressions=0",
            "LD_PRELOAD": str(library),
            "FAILING_ALLOCATOR": str(counter),
            "ASAN_OPTIONS": "verify_asan_link_order=0",
        }

    def outcomes(self, action):
        """Yields each allocation's number, with what `action()` gives when that one fails."""
        self.countdown[0] = 0
        action()
        count = -self.countdown[0]
        assert count > 0, "no allocation was seen"
        for number in range(1, count + 1):
            self.countdown[0] = number
            outcome = action()
            self.countdown[0] = 0
            yield number, outcome


@pytest.fixture
def allocator(tmp_path):
    if b"__tsan_init" in BINARY.read_bytes():
        pytest.skip("ThreadSanitizer must own the allocator")
    return FailingAllocator(tmp_path)


def is_asleep(process):
    """Whether all its threads are. One that is still starting allocates, and can't survive a failure."""
    states = Path(f"/proc/{process.pid}/task").glob("*/status")
    return all("State:\tS" in state.read_text() for state in states)


def check_command(allocator, *command):
    usual = run(*command).stdout
    refusals, faults = 0, {}
    for number, done in allocator.outcomes(lambda: run(*command, status=None, env=allocator.env)):
        if done.returncode == 1 and "memory" in done.stderr:
            refusals += 1
        elif (done.returncode, done.stdout) != (0, usual):
            faults.setdefault((done.returncode, done.stderr or done.stdout), []).append(number)
    assert not faults, "\n".join(
        f"{outcome} at {numbers[:5]}" for outcome, numbers in list(faults.items())[:20]
    )
    assert refusals


def models():
    """One of each format, and in a soak all that there are."""
    if not SOAK:
        return [FIXTURES / "onnx/format_1.onnx", FIXTURES / "keras/classifier.keras"]
    return sorted(file for suffix in ("onnx", "keras", "h5") for file in FIXTURES.glob(f"*/*.{suffix}"))


@pytest.mark.parametrize("model", models(), ids=lambda model: model.name)
def test_loading_and_predicting(allocator, tmp_path, model):
    flags = ["--model", model, *(["--task", "regression"] if SOAK else [])]
    if model.name in KERAS_ANSWERS:  # some of which take records or texts
        rows = tmp_path / "rows.jsonl"
        rows.write_text(json.dumps({"input": KERAS_ANSWERS[model.name]["inputs"][0]}))
    else:
        shape = json.loads(run("inspect", "--json", *flags).stdout)["input_shape"]
        rows = tmp_path / "rows.npy"
        np.save(
            rows, np.random.default_rng(0).random([2, *(size or 3 for size in shape)], np.float32).round()
        )
    check_command(allocator, "predict", *flags, "--samples", 4, "--seed", 1, "--threads", 1, rows)


@pytest.mark.skipif(not SOAK, reason="a folder takes thousands of allocations")
def test_a_hugging_face_folder(allocator, tmp_path):
    (tmp_path / "rows.jsonl").write_text('{"input": {"text": "a good film", "text_pair": "Oslo"}}')
    flags = "--model", FIXTURES / "huggingface/bert", "--samples", 4, "--seed", 1, "--threads", 1
    check_command(allocator, "predict", *flags, tmp_path / "rows.jsonl")


def test_a_calibration_and_a_file_of_settings(allocator, tmp_path):
    model = small_models.classifier(tmp_path)
    calibration = small_models.calibration(model, np.resize(X, (30, 2, 3)), np.arange(30) % 3)
    flags = ["--model", model, "--calibration", calibration]
    (tmp_path / "settings.json").write_text('{"samples": 4, "seed": 1234567890, "threads": 2}')
    (tmp_path / "rows.csv").write_text("a,b,c,d,e,f\n1,2,3,4,5,6\n")
    check_command(allocator, "predict", *flags, "--config", tmp_path / "settings.json", tmp_path / "rows.csv")


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("/predict?coverage=0.9", {"input": X, "draws": True}),
        ("/predict", {"inputs": [X, X]}),
        ("/predict", npy(np.float64([X, X]))),
        (
            "/v2/models/small/infer",
            {"id": "a", "inputs": [{"name": "input", "shape": [1, 2, 3], "datatype": "FP32", "data": [X]}]},
        ),
        ("/predict", {"inputs": [{"x": X}, X], "ids": [1, "a"], "fields": ["class"], "top_k": 2}),
        ("/invocations", {"dataframe_split": {"columns": ["n", "x"], "data": [[1, X]]}}),
        ("/invocations", gzip.compress(b"1,2,3,4,5,6\n" * 40)),
    ],
    ids=["one", "batch", "npy", "open_inference", "records", "frame", "compressed"],
)
def test_a_request(allocator, serve, tmp_path, path, body):
    is_csv = isinstance(body, bytes) and path == "/invocations"
    headers = (
        {"Content-Type": "text/csv", "Content-Encoding": "gzip", "Accept-Encoding": "gzip"} if is_csv else {}
    )
    server = serve(*small_models.calibrated_classifier(tmp_path), "--seed", 1, env=allocator.env)
    wait_until(lambda: is_asleep(server.process), "the server's threads to finish starting")

    def post():
        try:
            return server.post(path, body, headers)
        except (ConnectionError, http.client.HTTPException):
            return None  # there was no memory for the connection, or for the error

    usual = post()
    assert usual.status == 200
    refusals = 0
    for number, reply in allocator.outcomes(post):
        if reply and reply.status >= 500 and b"memory" in reply.body:
            refusals += 1
        elif reply:
            assert (reply.status, reply.body) == (200, usual.body), f"allocation {number}"
        assert post().body == usual.body, f"after allocation {number}"
    assert refusals


def run_under_limit(kibibytes, *command):
    if is_sanitized():
        pytest.skip("a sanitizer can't start under a cap")
    limit = (kibibytes * 1024,) * 2
    return run(*command, status=None, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, limit))


@pytest.mark.parametrize("command", ["train", "predict"])
def test_openblas_ends_under_any_limit_on_the_address_space(tmp_path, command):
    """It retries for ever when it can't map a buffer, and wants one for each thread."""
    random, rows = np.random.default_rng(0), tmp_path / "x.npy"
    if command == "train":
        np.save(rows, random.normal(size=(512, 400)))
        np.save(tmp_path / "y.npy", np.arange(512) % 2)
        flags = ["--data", rows, "--labels", tmp_path / "y.npy", "--epochs", 2, "--out", tmp_path / "m.onnx"]
    else:
        np.save(rows, random.normal(size=(64, 128, 128)))
        body = "square = MatMul(x, x) y = ReduceMean<keepdims=0>(square, axes)"
        model = save(build("float[N,128,128] x", body, axes=[1]), tmp_path)
        flags = ["--model", model, "--task", "regression", "--samples", 2, rows]
    limits = [160_000, 240_000, 320_000, 600_000]
    outcomes = [run_under_limit(limit, command, *flags, "--threads", 2) for limit in limits]
    assert outcomes[0].returncode == 1 and "ulimit -v" in outcomes[0].stderr
    assert all(done.returncode == 0 or "memory" in done.stderr for done in outcomes)
    assert outcomes[-1].returncode == 0
