"""Tensors and image files as binary data, over the Open Inference Protocol."""

import json
import struct
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mcdrop import images
from mcdrop.batch import EncodedRows, Part
from mcdrop.description import Description
from mcdrop.inputs import Tensors
from mcdrop.transport import Transport

LENGTH_HEADER = "Inference-Header-Content-Length"
DTYPES: dict[str, np.dtype[Any]] = {
    "BOOL": np.dtype("?"),
    **{f"FP{8 * size}": np.dtype(f"<f{size}") for size in (2, 4, 8)},
    **{f"INT{8 * size}": np.dtype(f"<i{size}") for size in (1, 2, 4, 8)},
    **{f"UINT{8 * size}": np.dtype(f"<u{size}") for size in (1, 2, 4, 8)},
}
DATATYPES = {dtype: name for name, dtype in DTYPES.items()}
LENGTH = struct.Struct("<I")  # before each element of BYTES


class Tensor(NamedTuple):
    name: str
    shape: Sequence[int]
    datatype: str
    data: bytes


def _framed(elements: Iterable[bytes]) -> bytes:
    return b"".join(LENGTH.pack(len(each)) + each for each in elements)


def _read_strings(data: memoryview) -> NDArray[np.str_]:
    strings, offset = [], 0
    while offset < len(data):
        (length,) = LENGTH.unpack_from(data, offset)
        offset += LENGTH.size + length
        strings.append(str(data[offset - length : offset], "utf-8"))
    return np.array(strings)


def _infer(transport: Transport, description: Description, tensors: list[Tensor], query: str) -> Part:
    entries = [
        {"name": name, "shape": shape, "datatype": datatype, "parameters": {"binary_data_size": len(data)}}
        for name, shape, datatype, data in tensors
    ]
    header = json.dumps({"inputs": entries, "parameters": {"binary_data_output": True}}).encode()
    reply = transport.request(
        f"/v2{description.path}/infer?{query}",
        b"".join([header, *(tensor.data for tensor in tensors)]),
        {LENGTH_HEADER: str(len(header))},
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


class TensorBatch:
    def __init__(self, tensors: Tensors, description: Description) -> None:
        self._tensors = tensors
        self._description = description

    def __len__(self) -> int:
        return len(next(iter(self._tensors.values())))

    def end_of_part(self, start: int, most_rows: int, most_bytes: int) -> int:
        row_bytes = sum(tensor[:1].nbytes for tensor in self._tensors.values())
        return min(len(self), start + max(1, min(most_rows, most_bytes // max(row_bytes, 1))))

    def send(self, transport: Transport, start: int, end: int, query: str) -> Part:
        tensors = []
        for name, whole in self._tensors.items():
            rows = whole[start:end]
            if rows.dtype == object:
                tensors.append(Tensor(name, rows.shape, "BYTES", _framed(each.encode() for each in rows)))
                continue
            if rows.dtype not in DATATYPES:  # big-endian, or long double
                rows = rows.astype(np.float64)
            tensors.append(Tensor(name, rows.shape, DATATYPES[rows.dtype], rows.tobytes()))
        return _infer(transport, self._description, tensors, query)


class ImageBatch(EncodedRows):
    def __init__(self, rows: Sequence[object], description: Description) -> None:
        super().__init__(rows, images.file_bytes)
        self._description = description

    def end_of_part(self, start: int, most_rows: int, most_bytes: int) -> int:
        """A tensor is rectangular, so maps whose sizes may differ each take a request."""
        return super().end_of_part(
            start, 1 if self._description.has_dynamic_output else most_rows, most_bytes
        )

    def send(self, transport: Transport, start: int, end: int, query: str) -> Part:
        data = _framed(self.take(start, end))
        tensor = Tensor(self._description.bare_feature["name"], [end - start], "BYTES", data)
        return _infer(transport, self._description, [tensor], query)
