"""Finds the mcdrop program, and runs it as a private server."""

import json
import os
import secrets
import subprocess
import tempfile
import warnings
import weakref
from collections.abc import Iterator, Mapping
from pathlib import Path

from mcdrop.errors import LoadError

BUNDLE = Path(__file__).parent / "bundle"  # bin/ and lib/, in the wheel only
LONGEST_SOCKET_PATH = 107

# The only client is the owner, who can press Ctrl-C, so only memory limits a request.
PRIVATE_DEFAULTS = {
    "max_samples": 10**9,
    "max_body": "1G",
    "request_timeout": 86400,
    "transfer_timeout": 86400,
}
RESERVED_SETTINGS = (
    "host",
    "port",
    "socket",
    "exit_with_stdin",
    "api_key",
    "api_key_file",
    "tls_cert",
    "tls_key",
)
# Settings that name a file of one name a line. Python callers have the names in a list.
NAME_FILES = "classes", "features"


def path() -> Path:
    """The wheel's program. A checkout has none, and takes the one that MCDROP names."""
    if BUNDLE.is_dir():
        return BUNDLE / "bin" / "mcdrop"
    if "MCDROP" not in os.environ:
        raise LoadError(
            "this copy of the package has no program; install the wheel, or set MCDROP to its path"
        )
    return Path(os.environ["MCDROP"])


def with_libraries(environment: Mapping[str, str]) -> dict[str, str]:
    """The environment in which the program finds the wheel's libraries, those that it loads late included."""
    if BUNDLE.is_dir():
        return {**environment, "LD_LIBRARY_PATH": str(BUNDLE / "lib")}
    return dict(environment)


def _flags(settings: Mapping[str, object], scratch: Path) -> Iterator[str]:
    for key, value in settings.items():
        if value is None:
            continue
        if isinstance(value, bool):
            values = [json.dumps(value)]
        elif isinstance(value, Mapping):
            values = [f"{name}={each}" for name, each in value.items()]
        elif isinstance(value, str) or not hasattr(value, "__iter__"):
            values = [str(value)]
        elif key in NAME_FILES:
            (scratch / key).write_text("".join(f"{name}\n" for name in value), encoding="utf-8")
            values = [str(scratch / key)]
        else:
            values = [str(each) for each in value]
        yield from (f"--{key.replace('_', '-')}={each}" for each in values)


def _new_socket_path() -> str:
    name = f"mcdrop-{secrets.token_hex(8)}.sock"
    usual = os.path.join(tempfile.gettempdir(), name)
    return usual if len(os.fsencode(usual)) <= LONGEST_SOCKET_PATH else os.path.join("/tmp", name)


def _stop(process: subprocess.Popen[bytes], socket_path: str) -> None:
    process.kill()
    process.wait()
    for pipe in process.stdin, process.stderr:
        assert pipe is not None
        pipe.close()
    Path(socket_path).unlink(missing_ok=True)


class PrivateServer:
    """A server on a Unix socket that only this user can open.

    It ends when its standard input does, and this process holds the only writing end of that pipe. So it ends
    with the interpreter, however that ends.
    """

    def __init__(self, settings: Mapping[str, object]) -> None:
        for key in RESERVED_SETTINGS:
            if key in settings:
                raise TypeError(f"a private server has no {key}; run `mcdrop serve` and use mcdrop.connect")
        self.socket_path = _new_socket_path()
        own = {"socket": self.socket_path, "exit_with_stdin": True, "log_format": "json", "log_level": "info"}
        # Variables that were meant for a deployed server must not change this model's answers.
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("MCD_") or k == "MCD_KERNELS"}
        with tempfile.TemporaryDirectory() as scratch:
            self.process = subprocess.Popen(
                [path(), "serve", *_flags({**PRIVATE_DEFAULTS, **settings, **own}, Path(scratch))],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                env=with_libraries(inherited),
                start_new_session=True,  # Ctrl-C is for the caller's request, and must not end the server
            )
            self.stop = weakref.finalize(self, _stop, self.process, self.socket_path)
            _servers.add(self)
            try:
                self._wait_until_listening()
            except BaseException:
                self.stop()
                raise

    def _wait_until_listening(self) -> None:
        assert self.process.stderr is not None
        complaints = []
        with self.process.stderr as log:  # closed, so that later lines can't fill the pipe and block
            for line in log:
                if not line.startswith(b'{"time"'):
                    complaints.append(line.decode(errors="replace").removeprefix("mcdrop: "))
                    continue
                event = json.loads(line)
                if event["event"] == "listening":
                    return
                if event["level"] != "info":
                    details = (
                        f"{key}: {value}" for key, value in event.items() if key not in ("time", "level")
                    )
                    warnings.warn(", ".join(details), stacklevel=4)
        status = self.process.wait()
        raise LoadError("".join(complaints).strip() or f"the program ended with status {status}")

    def disown(self) -> None:
        """For a forked child, which may use the server, but must neither end it nor keep it alive."""
        assert self.process.stdin is not None
        self.stop.detach()
        self.process.stdin.close()
        self.process.returncode = 0  # it is not this process's child to wait for


_servers: weakref.WeakSet[PrivateServer] = weakref.WeakSet()


def _disown_all() -> None:
    for server in _servers:
        server.disown()


os.register_at_fork(after_in_child=_disown_all)
