"""The two ways to send a batch. Both give the same fields, as arrays with a row for each input."""

import json
import struct
from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol
from urllib.parse import quote

import numpy as np
from numpy.typing import NDArray

from mcdrop import inputs
from mcdrop.description import Description
from mcdrop.transport import Transport

LENGTH_HEADER = "Inference-Header-Content-Length"
DTYPES: dict[str, np.dtype[Any]] = {
    "BOOL": np.dtype("?"),
    **{f"FP{8 * size}": np.dtype(f"<f{size}") for size in (2, 4, 8)},
    **{f"INT{8 * size}": np.dtype(f"<i{size}") for size in (1, 2, 4, 8)},
    **{f"UINT{8 * size}": np.dtype(f"<u{size}") for size in (1, 2, 4, 8)},
}
DATATYPES = {dtype: name for name, dtype in DTYPES.items()}
FACTS = "model", "model_version", "samples", "seed", "calibration_version"


class Part(NamedTuple):
    """The answer to one request."""

    facts: dict[str, Any]  # those of FACTS that it has
    fields: dict[str, NDArray[Any]]


class Batch(Protocol):
    def __len__(self) -> int: ...

    def end_of_part(self, start: int, most_rows: int, most_bytes: int) -> int:
        """Where the request that begins at row `start` ends. It has at least one row."""

    def send(self, transport: Transport, start: int, end: int, query: str) -> Part: ...


def _read_strings(data: memoryview) -> NDArray[np.str_]:
    strings, offset = [], 0
    while offset < len(data):
        (length,) = struct.unpack_from("<I", data, offset)
        strings.append(str(data[offset + 4 : offset + 4 + length], "utf-8"))
        offset += 4 + length
    return np.array(strings)


class TensorBatch:
    """Binary tensors, over the Open Inference Protocol."""

    def __init__(self, tensors: inputs.Tensors, description: Description) -> None:
        self._tensors = tensors
        self._path = f"/v2/models/{quote(description.info['name'], safe='')}/infer"

    def __len__(self) -> int:
        return len(next(iter(self._tensors.values())))

    def end_of_part(self, start: int, most_rows: int, most_bytes: int) -> int:
        row_bytes = sum(tensor[:1].nbytes for tensor in self._tensors.values())
        return min(len(self), start + max(1, min(most_rows, most_bytes // max(row_bytes, 1))))

    def send(self, transport: Transport, start: int, end: int, query: str) -> Part:
        entries, payloads = [], []
        for name, tensor in self._tensors.items():
            rows = tensor[start:end]
            if rows.dtype not in DATATYPES:  # big-endian, or long double
                rows = rows.astype(np.float64)
            payloads.append(rows.tobytes())
            entries.append(
                {
                    "name": name,
                    "shape": rows.shape,
                    "datatype": DATATYPES[rows.dtype],
                    "parameters": {"binary_data_size": rows.nbytes},
                }
            )
        header = json.dumps({"inputs": entries, "parameters": {"binary_data_output": True}})
        reply = transport.request(
            f"{self._path}?{query}", b"".join([header.encode(), *payloads]), {LENGTH_HEADER: str(len(header))}
        )

        offset = int(reply.headers[LENGTH_HEADER])
        answer, body, fields = json.loads(reply.body[:offset]), memoryview(reply.body), {}
        for output in answer["outputs"]:
            data = body[offset : offset + output["parameters"]["binary_data_size"]]
            offset += len(data)
            if output["datatype"] == "BYTES":
                fields[output["name"]] = _read_strings(data).reshape(output["shape"])
            else:  # copied, to be aligned and writable
                fields[output["name"]] = np.ndarray(output["shape"], DTYPES[output["datatype"]], data).copy()
        facts = {"model": answer["model_name"], "model_version": answer["model_version"]}
        return Part(facts | answer["parameters"], fields)


def object_array(rows: Sequence[object]) -> NDArray[np.object_]:
    array = np.empty(len(rows), object)
    for index, row in enumerate(rows):
        array[index] = row
    return array


def _stack(rows: list[Any]) -> NDArray[Any]:
    """Rows of different shapes give an array of arrays."""
    try:
        array = np.array(rows)
    except ValueError:
        return object_array([_stack(row) for row in rows])
    return array.astype(np.float32) if array.dtype.kind == "f" else array


def _set_flags(classes: list[Any], count: int) -> list[Any]:
    """A prediction set, or nested lists of them, as a flag for each class."""
    if classes and isinstance(classes[0], list):
        return [_set_flags(each, count) for each in classes]
    members = set(classes)
    return [index in members for index in range(count)]


class JsonBatch:
    """Records, text, images and tensors of different lengths, over /predict."""

    def __init__(self, rows: Sequence[object], description: Description) -> None:
        self._rows = rows
        self._description = description
        self._encoded: dict[int, bytes] = {}  # the rows of the next request, so files are read as needed

    def __len__(self) -> int:
        return len(self._rows)

    def _encode(self, row: int) -> bytes:
        if row not in self._encoded:
            try:
                self._encoded[row] = json.dumps(inputs.plain(self._rows[row], self._description)).encode()
            except (TypeError, ValueError) as error:
                raise type(error)(f"row {row}: {error}") from None
        return self._encoded[row]

    def end_of_part(self, start: int, most_rows: int, most_bytes: int) -> int:
        last, size = min(len(self), start + most_rows), 0
        for row in range(start, last):
            size += len(self._encode(row)) + len(",")
            if size > most_bytes and row > start:
                return row
        return last

    def send(self, transport: Transport, start: int, end: int, query: str) -> Part:
        body = b'{"inputs":[%b]}' % b",".join(self._encoded.pop(row) for row in range(start, end))
        answer = json.loads(
            transport.request(f"/predict?{query}", body, {"Content-Type": "application/json"}).body
        )
        facts = {key: answer[key] for key in FACTS if key in answer}
        return Part(facts, self._fields(answer["predictions"]))

    def _fields(
        self, predictions: list[dict[str, Any]], output: str | None = None
    ) -> dict[str, NDArray[Any]]:
        """Named and shaped as the Open Inference Protocol's outputs are."""
        fields: dict[str, NDArray[Any]] = {}
        for key, first in predictions[0].items():
            rows = [prediction[key] for prediction in predictions]
            if first is None or key == "prediction_set_labels":
                continue
            if key == "deterministic":
                fields |= {f"{key}_{name}": array for name, array in self._fields(rows, output).items()}
            elif key == "prediction_set":
                fields[key] = _stack(_set_flags(rows, self._description.class_count(output)))
            else:
                fields[key] = _stack(rows)
        return fields
