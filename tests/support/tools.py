"""Runs programs other than mcdrop."""

import contextlib
import os
import shutil
import signal
import socket
import subprocess

import pytest

from support import PATIENCE_S, environment


def need(*programs):
    for program in programs:
        if not shutil.which(program):
            pytest.skip(f"{program} is not installed")


def output(*command, env=None, timeout=PATIENCE_S, **options):
    """The standard output of a command that must succeed."""
    need(command[0])
    done = subprocess.run(
        list(map(str, command)),
        capture_output=True,
        text=True,
        env=environment(env),
        timeout=timeout,
        **options,
    )
    assert done.returncode == 0, (
        f"{command}: exit status {done.returncode}: {done.stdout[-4000:]}{done.stderr[-4000:]}"
    )
    return done.stdout


@contextlib.contextmanager
def running(*command, env=None, **options):
    """Keeps a command running in a process group of its own, which ends with the block."""
    need(command[0])
    with subprocess.Popen(
        list(map(str, command)), env=environment(env), start_new_session=True, **options
    ) as process:
        try:
            yield process
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def free_ports(count):
    with contextlib.ExitStack() as held:
        return [
            held.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)
        ]


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
