"""A real `mcdrop serve` on a free loopback port."""

import contextlib
import http.client
import json
import signal
import socket
import ssl
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlencode

from support import BINARY, PATIENCE_S, environment, wait_until


@dataclass
class Reply:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @classmethod
    def read(cls, response):
        return cls(response.status, response.headers, response.read())

    def json(self):
        return json.loads(self.body)


class Server:
    """Starts the server and waits until it listens. Use it in `with`, or through the `serve` fixture."""

    def __init__(self, *flags, env=None, tls: ssl.SSLContext | None = None, **popen_options):
        self.tls = tls
        self._folder = tempfile.TemporaryDirectory()
        self._log = Path(self._folder.name) / "log"
        with self._log.open("wb") as log:
            self.process = subprocess.Popen(
                [BINARY, "serve", *map(str, flags)],
                env=environment({"MCD_PORT": "0"} | (env or {})),
                stderr=log,
                **popen_options,
            )
        try:
            self.port = self.wait_for_event("listening")["port"]
        except BaseException:
            self.process.kill()
            self.process.wait()
            raise
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}"

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()

    def stop(self):
        """Stops it as Ctrl-C does, and checks that it ends cleanly, unless the test has waited for it."""
        with self._folder:
            if self.process.returncode is not None:
                return
            self.process.send_signal(signal.SIGINT)
            try:
                assert self.process.wait(PATIENCE_S) == 0, self.log()
            finally:
                self.process.kill()
                self.process.wait()

    def log(self):
        return self._log.read_text(errors="replace")

    def events(self, name):
        """The log's lines for one kind of event."""
        lines = [json.loads(line) for line in self.log().split("\n")[:-1] if line.startswith("{")]
        return [line for line in lines if line["event"] == name]

    def wait_for_event(self, name, count=1):
        def logged():
            ended = self.process.poll() is not None
            found = self.events(name)[count - 1 :]
            assert found or not ended, f"exit status {self.process.returncode}: {self.log()}"
            return found

        return wait_until(logged, f"the event {name}")[0]

    def socket(self):
        return socket.create_connection(("127.0.0.1", self.port), PATIENCE_S)

    def connection(self):
        if self.tls:
            return http.client.HTTPSConnection("127.0.0.1", self.port, timeout=PATIENCE_S, context=self.tls)
        return http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE_S)

    def request(self, method, path, body=None, headers=None, **query):
        """One request on a new connection. A dict or a list is sent as JSON."""
        if isinstance(body, dict | list):
            body = json.dumps(body)
        if query:
            path += "?" + urlencode(
                {k: json.dumps(v) if isinstance(v, bool) else v for k, v in query.items()}
            )
        with contextlib.closing(self.connection()) as connection:
            connection.request(method, path, body, headers or {})
            return Reply.read(connection.getresponse())

    def get(self, path, headers=None, **query):
        return self.request("GET", path, None, headers, **query)

    def post(self, path, body, headers=None, **query):
        return self.request("POST", path, body, headers, **query)

    def predict(self, body, **query):
        """The answer of a request to /predict that must succeed."""
        reply = self.post("/predict", body, **query)
        assert reply.status == 200, reply.body
        return reply.json()

    def metrics(self, headers=None):
        """Each sample's value, by its name and labels as they are printed."""
        lines = self.get("/metrics", headers).body.decode().splitlines()
        return {k: float(v) for k, v in (line.rsplit(" ", 1) for line in lines if not line.startswith("#"))}
