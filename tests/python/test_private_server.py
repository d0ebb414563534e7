"""mcdrop.load: its settings, who can reach its server, and when that ends."""

import gc
import os
import signal
import socket
import stat
import subprocess
import sys
from pathlib import Path

import mcdrop
import numpy as np
import pytest
from support import BINARY, PATIENCE_S, ROOT, environment, run, small_models, wait_until
from support.wire import PIXELS

START = """
import mcdrop, numpy, os, sys, time
model = mcdrop.load()
ask = lambda: model.predict(numpy.zeros((1, 784)), seed=1)["mean_probabilities"].tolist()
print(model._server.process.pid, model._server.socket_path, flush=True)
"""


def interpreter(script, **options):
    return subprocess.Popen(
        [sys.executable, "-W", "error::ResourceWarning", "-c", START + script],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        env=environment({"PYTHONPATH": str(ROOT / "python")}),
        **options,
    )


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def test_keywords_are_settings_and_variables_are_not(tmp_path, monkeypatch):
    monkeypatch.setenv("MCD_TASK", "regression")
    monkeypatch.setenv("MCD_API_KEY", "of a deployed server")
    path = small_models.classifier(tmp_path)
    settings = {"classes": np.array(["x", "y", "é"]), "dropout": {"*": 0.25}, "name": "a b/c", "seed": None}
    with mcdrop.load(path, samples=7, watch=False, **settings) as model:
        answers = model.predict(np.ones((2, 2, 3)))
        assert (answers.model, answers.samples, model.info["task"]) == ("a b/c", 7, "classification")
        assert answers["label"][0] == "xyé"[answers["class"][0]]
        assert [site["rate"] for site in model.info["dropout_sites"]] == [0.25]
    with pytest.raises(mcdrop.Error, match="closed"):
        model.predict(np.ones((2, 2, 3)))


@pytest.mark.parametrize(
    ("settings", "error", "words"),
    [
        ({"model": "absent.onnx"}, mcdrop.LoadError, "absent.onnx.*No such file"),
        ({"threds": 2}, mcdrop.LoadError, "threds"),
        ({"threads": 0}, mcdrop.LoadError, "from 1 to 1024"),
        ({"port": 80}, TypeError, "private server has no port"),
        ({"model": object()}, TypeError, "mcdrop.save"),
    ],
)
def test_a_refusal_has_the_programs_message(settings, error, words):
    with pytest.raises(error, match=words):
        mcdrop.load(**settings)


def test_only_the_owner_can_reach_it_and_it_ends_with_its_object(tmp_path, monkeypatch):
    deep = tmp_path / ("d" * 110)  # too long for a socket's path
    deep.mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(deep))
    umask = os.umask(0)
    try:
        model = mcdrop.load()
    finally:
        os.umask(umask)
    pid, path = model._server.process.pid, Path(model._server.socket_path)
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    sockets = {os.readlink(each) for each in Path(f"/proc/{pid}/fd").iterdir()}
    tables = [Path("/proc/net", name) for name in ("tcp", "tcp6")]
    ports = {line.split()[9] for each in tables if each.exists() for line in each.read_text().splitlines()}
    assert not sockets & {f"socket:[{inode}]" for inode in ports}
    del model
    gc.collect()
    assert not is_running(pid) and not path.exists()


@pytest.mark.parametrize("killed", [False, True])
def test_it_ends_with_the_interpreter_although_a_forked_child_lives(killed):
    script = "if not os.fork():\n print('forked', flush=True); sys.stdin.read(); os._exit(0)\n"
    with interpreter(script + "time.sleep(1000)" * killed) as python:
        pid, path = python.stdout.readline().split()
        assert python.stdout.readline() == "forked\n"
        if killed:
            python.kill()
        python.wait(PATIENCE_S)
        wait_until(lambda: not is_running(pid), "the server's end")
        assert not Path(path).exists()


def test_a_forked_child_may_use_it_and_does_not_end_it():
    script = """
first = ask()
child = os.fork()
assert all(ask() == first for _ in range(20))
if child:
    assert os.waitpid(child, 0)[1] == 0 and ask() == first
"""
    with interpreter(script) as python:
        _, errors = python.communicate(timeout=PATIENCE_S)
        assert python.returncode == 0 and "ResourceWarning" not in errors, errors


def test_ctrl_c_stops_the_request_and_not_the_server():
    script = """
try:
    print("asking", flush=True)
    model.predict(numpy.ones((1, 784)), samples=10**9)
except KeyboardInterrupt:
    print(len(ask()))
"""
    with interpreter(script, start_new_session=True) as python:
        python.stdout.readline()
        assert python.stdout.readline() == "asking\n"
        os.killpg(python.pid, signal.SIGINT)  # as a terminal does
        assert python.communicate(timeout=PATIENCE_S)[0] == "1\n"


def test_a_server_that_died_is_an_error():
    with mcdrop.load() as model:
        model._server.process.kill()
        model._server.process.wait()
        with pytest.raises(mcdrop.UnreachableError, match="private server"):
            model.predict(PIXELS)


def test_a_socket_replaces_a_stale_one_and_nothing_else(tmp_path):
    with socket.socket(socket.AF_UNIX) as stale:
        stale.bind(str(tmp_path / "s"))
    (tmp_path / "file").write_text("kept")
    command = [BINARY, "serve", "--socket", "s", "--exit-with-stdin"]
    with subprocess.Popen(command, cwd=tmp_path, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as server:
        assert b"listening" in server.stderr.readline()
        for taken in "s", "file":
            assert "in use" in run("serve", "--socket", taken, cwd=tmp_path, status=1).stderr
        run("health", "--socket", "s", cwd=tmp_path)
        server.communicate(b"skipped", PATIENCE_S)
    assert server.returncode == 0 and [each.read_text() for each in tmp_path.iterdir()] == ["kept"]
