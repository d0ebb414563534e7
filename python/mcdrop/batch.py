"""What the ways of sending a batch share. All give the same fields, as arrays with a row for each input."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from mcdrop.transport import Transport

ROW_FRAME_BYTES = 4  # a comma, or a length


class Part(NamedTuple):
    """The answer to one request."""

    facts: dict[str, Any]  # "model", "model_version", "samples", "seed" and any "calibration_version"
    fields: dict[str, NDArray[Any]]


class Batch(Protocol):
    def __len__(self) -> int: ...

    def end_of_part(self, start: int, most_rows: int, most_bytes: int) -> int:
        """Where the request that begins at row `start` ends. It has at least one row."""

    def send(self, transport: Transport, start: int, end: int, query: str) -> Part: ...


class EncodedRows:
    """Rows that become bytes only as their request nears, so that files are never all in memory."""

    def __init__(self, rows: Sequence[Any], encode: Callable[[Any], bytes]) -> None:
        self._rows = rows
        self._encode = encode
        self._ready: dict[int, bytes] = {}

    def __len__(self) -> int:
        return len(self._rows)

    def _bytes_of(self, row: int) -> bytes:
        if row not in self._ready:
            try:
                self._ready[row] = self._encode(self._rows[row])
            except (TypeError, ValueError) as error:
                raise (TypeError if isinstance(error, TypeError) else ValueError)(
                    f"row {row}: {error}"
                ) from None
        return self._ready[row]

    def end_of_part(self, start: int, most_rows: int, most_bytes: int) -> int:
        last, size = min(len(self), start + most_rows), 0
        for row in range(start, last):
            size += len(self._bytes_of(row)) + ROW_FRAME_BYTES
            if size > most_bytes and row > start:
                return row
        return last

    def take(self, start: int, end: int) -> list[bytes]:
        """After `end_of_part`."""
        return [self._ready.pop(row) for row in range(start, end)]


def object_array(rows: Sequence[object]) -> NDArray[np.object_]:
    array = np.empty(len(rows), object)
    for index, row in enumerate(rows):
        array[index] = row
    return array
