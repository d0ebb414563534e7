"""HTTP over connections that are kept alive. Threads and forked processes may share one Transport."""

import http.client
import json
import os
import socket
import time
import weakref
from collections.abc import Callable, Mapping
from http import HTTPStatus
from typing import NamedTuple

from mcdrop.errors import RequestError, UnreachableError

RETRY_PAUSES_S = 0.1, 1, 2  # after each 503


class Reply(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    body: bytes


class UnixConnection(http.client.HTTPConnection):
    def __init__(self, socket_path: str) -> None:
        super().__init__("localhost")
        self.socket_path = socket_path

    def connect(self) -> None:
        self.sock = socket.socket(socket.AF_UNIX)
        self.sock.settimeout(None)  # whatever socket.setdefaulttimeout says
        self.sock.connect(self.socket_path)


def _message(reply: Reply) -> str:
    try:
        error = json.loads(reply.body)["error"]
        return str(error["message"] if isinstance(error, dict) else error)
    except (ValueError, KeyError, TypeError):  # a proxy's page
        return f"the server answered with status {reply.status}"


def _close_all(connections: list[http.client.HTTPConnection]) -> None:
    while connections:
        connections.pop().close()


class Transport:
    def __init__(
        self,
        new_connection: Callable[[], http.client.HTTPConnection],
        peer: str,
        base_path: str = "",
        api_key: str | None = None,
    ) -> None:
        self._new_connection = new_connection
        self._peer = peer  # for messages
        self._base_path = base_path
        self._headers = {"Authorization": f"Bearer {api_key.strip()}"} if api_key else {}
        self._idle: list[http.client.HTTPConnection] = []
        self._idle_owner = os.getpid()
        weakref.finalize(self, _close_all, self._idle)

    def close(self) -> None:
        _close_all(self._idle)

    def request(
        self, path: str, body: bytes | None = None, headers: Mapping[str, str] | None = None
    ) -> Reply:
        """A POST if there is a body. Any status but 200 raises."""
        path, headers = self._base_path + path, {**self._headers, **(headers or {})}
        reply = self._send(path, body, headers)
        for pause_s in RETRY_PAUSES_S:
            if reply.status != HTTPStatus.SERVICE_UNAVAILABLE:
                break
            time.sleep(pause_s)
            reply = self._send(path, body, headers)
        if reply.status != HTTPStatus.OK:
            raise RequestError(_message(reply), reply.status)
        return reply

    def _send(self, path: str, body: bytes | None, headers: Mapping[str, str]) -> Reply:
        if self._idle_owner != os.getpid():  # the parent is still using them
            self.close()
            self._idle_owner = os.getpid()
        try:
            try:
                return self._exchange(self._idle.pop(), path, body, headers)
            except TimeoutError:
                raise
            except (IndexError, OSError):
                pass  # None was idle, or the server had closed it. Any request is safe to repeat.
            return self._exchange(self._new_connection(), path, body, headers)
        except (OSError, http.client.HTTPException) as error:
            raise UnreachableError(f"no answer from {self._peer}: {error}") from error

    def _exchange(
        self,
        connection: http.client.HTTPConnection,
        path: str,
        body: bytes | None,
        headers: Mapping[str, str],
    ) -> Reply:
        try:
            connection.request("GET" if body is None else "POST", path, body, headers)
            response = connection.getresponse()
            reply = Reply(response.status, response.headers, response.read())
        except BaseException:
            connection.close()  # after Ctrl-C, this tells the server to drop the work
            raise
        self._idle.append(connection)
        return reply
