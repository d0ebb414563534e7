"""A model behind a server, private or shared."""

import functools
import http.client
import json
import os
import ssl
from collections.abc import Callable
from http import HTTPStatus
from typing import Any
from urllib.parse import quote, urlencode, urlsplit

import numpy as np

from mcdrop import images, inputs
from mcdrop.answers import Answers
from mcdrop.batch import Batch, Part
from mcdrop.binary_batch import ImageBatch, TensorBatch
from mcdrop.description import Description
from mcdrop.errors import Error, RequestError
from mcdrop.json_batch import JsonBatch
from mcdrop.objects import is_instance
from mcdrop.program import PrivateServer
from mcdrop.progress import Progress
from mcdrop.transport import Transport, UnixConnection

# A request's size depends on the model and the inputs, and not on the clock, so that a seed repeats exactly.
PART_ROWS = 4096
PART_BYTES = 4 << 20
PART_WORK = 2 * 10**10  # parameters times samples times rows: about a second for a dense network
ENVELOPE_BYTES = 1024  # room for what a request holds beside its inputs
HALVE_AFTER = HTTPStatus.REQUEST_ENTITY_TOO_LARGE, HTTPStatus.GATEWAY_TIMEOUT


class Model:
    """Made by `load` or `connect`. Threads may share one."""

    def __init__(
        self, transport: Transport, server: PrivateServer | None = None, name: str | None = None
    ) -> None:
        self._transport = transport
        self._server = server
        self._closed = False
        self._info_path = "/model" if name is None else f"/models/{quote(name, safe='')}"
        self._describe()

    def _describe(self) -> None:
        reply = self._transport.request(self._info_path)
        try:
            self._description = Description(json.loads(reply.body))
        except (ValueError, KeyError, TypeError) as error:
            raise Error("the server's /model is not that of mcdrop, or is of another release") from error

    @property
    def info(self) -> dict[str, Any]:
        """What the server's /model says: name, version, task, shapes, classes, dropout sites and limits."""
        return self._description.info

    def predict(
        self,
        rows: object,
        *,
        samples: int | None = None,
        seed: int | None = None,
        progress: bool | Callable[[int, int], object] = True,
        **parameters: object,
    ) -> Answers:
        """Answers an array, a DataFrame, or a list of tensors, records, strings or images.

        Keywords are the API's parameters, such as `tolerance`, `coverage`, `max_error` and `draws`. A long
        batch goes in several requests with one seed. `progress` may be a function of (done, total).
        """
        if self._closed:
            raise Error("the model is closed")
        given = {"samples": samples, "seed": seed, **parameters}
        parameters = {key: _parameter(value) for key, value in given.items() if value is not None}
        batch = self._batch(rows)
        if not len(batch):
            raise ValueError("there are no inputs")
        parts = self._send_in_parts(batch, parameters, Progress() if progress is True else progress or None)
        if parts[0].facts["model_version"] != self.info["version"]:  # the server has reloaded
            self._describe()
        index: Any = getattr(rows, "index", None)
        has_index = is_instance(index, "pandas", "Index") and len(index) == len(batch)
        return Answers(parts, self._description, index if has_index else None)

    def _batch(self, rows: object) -> Batch:
        description = self._description
        sorted_rows = inputs.sort(rows, description)
        if isinstance(sorted_rows, dict):
            return TensorBatch(sorted_rows, description)
        if description.takes_bare_images and all(map(images.stands_for_image, sorted_rows)):
            return ImageBatch(sorted_rows, description)
        return JsonBatch(sorted_rows, description)

    def _send_in_parts(
        self, batch: Batch, parameters: dict[str, object], report: Callable[[int, int], object] | None
    ) -> list[Part]:
        limits, samples = self.info["limits"], parameters.get("samples")
        row_work = self.info["parameters"] * (
            samples if isinstance(samples, int) else self.info["default_samples"]
        )
        most_rows = max(1, min(PART_ROWS, limits["inputs"], PART_WORK // max(row_work, 1)))
        most_bytes = min(PART_BYTES, limits["body_bytes"] - ENVELOPE_BYTES)
        parts: list[Part] = []
        start = 0
        while start < len(batch):
            end = batch.end_of_part(start, most_rows, most_bytes)
            try:
                part = batch.send(self._transport, start, end, urlencode(parameters))
            except RequestError as error:
                if error.status in HALVE_AFTER and end - start > 1:
                    most_rows = (end - start) // 2
                    continue
                if start:
                    error.args = (f"{error} (in the request for rows {start} to {end - 1})",)
                raise
            if parts and part.facts != parts[0].facts:
                raise Error("the server's model changed during the batch; ask again")
            parts.append(part)
            parameters = {**parameters, "seed": part.facts["seed"]}
            start = end
            if report:
                report(end, len(batch))
        return parts

    def close(self) -> None:
        """Ends a private server now. Otherwise it ends with this object, or with the interpreter."""
        self._closed = True
        self._transport.close()
        if self._server:
            self._server.stop()

    def __enter__(self) -> "Model":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<mcdrop.Model {self.info['name']}, version {self.info['version']}>"


def _parameter(value: object) -> object:
    """For the query, where the server refuses a name that it does not know."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, bool):
        return json.dumps(value)
    if isinstance(value, list | tuple):
        return ",".join(map(str, value))
    return value


def load(model: str | os.PathLike[str] | None = None, **settings: object) -> Model:
    """Starts a private server for a model file or folder; without one, for the embedded digit classifier.

    Keywords are the settings of `mcdrop serve`: `task="regression"`, `calibration="cal.json"`, `threads=2`.
    A repeatable one takes a list or a dict, and `classes` and `features` a file or a list of names.
    """
    if model is not None and not isinstance(model, str | os.PathLike):
        raise TypeError(f"load takes a path, not a {type(model).__name__}; write the model with mcdrop.save")
    server = PrivateServer({"model": model and os.path.expanduser(model), **settings})
    return Model(
        Transport(functools.partial(UnixConnection, server.socket_path), "the private server"), server
    )


def connect(
    url: str = "http://localhost:8080",
    *,
    model: str | None = None,
    api_key: str | None = None,
    timeout: float | None = 120,
    tls: ssl.SSLContext | None = None,
) -> Model:
    """The model of a running service, which `model` names if there are several.

    `timeout` is in seconds, and `tls` is for a certificate of your own.
    """
    parts = urlsplit(url if "://" in url else f"http://{url}")
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.username or parts.query:
        raise ValueError("the address must be like http://localhost:8080 or https://example.org/mcdrop")
    new_connection: Callable[[], http.client.HTTPConnection]
    if parts.scheme == "https":
        context = tls or ssl.create_default_context()
        new_connection = functools.partial(
            http.client.HTTPSConnection, parts.netloc, timeout=timeout, context=context
        )
    else:
        new_connection = functools.partial(http.client.HTTPConnection, parts.netloc, timeout=timeout)
    return Model(Transport(new_connection, parts.netloc, parts.path.rstrip("/"), api_key), name=model)
