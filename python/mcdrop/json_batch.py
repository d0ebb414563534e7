"""Records, text, and tensors of different lengths, over /predict."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mcdrop import inputs
from mcdrop.batch import EncodedRows, Part, object_array
from mcdrop.description import Description
from mcdrop.transport import Transport

FACTS = "model", "model_version", "samples", "seed", "calibration_version"


def _stack(rows: list[Any]) -> NDArray[Any]:
    """Rows of different shapes give an array of arrays."""
    try:
        array = np.array(rows)
    except ValueError:
        return object_array([_stack(row) for row in rows])
    return array.astype(np.float32) if array.dtype.kind == "f" else array


def _prefixed(prefix: str, fields: dict[str, NDArray[Any]]) -> dict[str, NDArray[Any]]:
    return {prefix + name: array for name, array in fields.items()}


def _innermost(nested: Any) -> Any:
    """The first object within nested lists; empty if there is none."""
    return next(filter(None, map(_innermost, nested)), {}) if isinstance(nested, list) else nested


def _picked(nested: Any, key: str) -> Any:
    return [_picked(each, key) for each in nested] if isinstance(nested, list) else nested[key]


def _set_flags(sets: list[Any], shape: list[Any]) -> list[Any]:
    """Each prediction set as a flag for each class. `shape` is that of one entry's flags."""
    if len(shape) > 1:
        return [_set_flags(each, shape[1:]) for each in sets]
    return [[index in members for index in range(shape[0])] for members in map(set, sets)]


class JsonBatch(EncodedRows):
    def __init__(self, rows: Sequence[object], description: Description) -> None:
        def encode(row: object) -> bytes:
            return json.dumps(inputs.plain(row, description, description.takes_bare_images)).encode()

        super().__init__(rows, encode)
        self._description = description

    def send(self, transport: Transport, start: int, end: int, query: str) -> Part:
        body = b'{"inputs":[%b]}' % b",".join(self.take(start, end))
        answer = json.loads(
            transport.request(
                f"{self._description.path}/predict?{query}", body, {"Content-Type": "application/json"}
            ).body
        )
        facts = {key: answer[key] for key in FACTS if key in answer}
        predictions = answer["predictions"]
        fields = self._fields(predictions, next(iter(self._description.outputs)))
        return Part(facts, fields)

    def _fields(self, objects: list[dict[str, Any]], output: str) -> dict[str, NDArray[Any]]:
        """From an object for each input. They are named and shaped as the binary outputs are."""
        fields: dict[str, NDArray[Any]] = {}
        for key, first in objects[0].items():
            rows = [each[key] for each in objects]
            if key == "ood_reason":
                fields[key] = np.array([reason or "" for reason in rows])
            elif first is None or key == "prediction_set_labels":
                continue
            elif key == "outputs":
                for name in first:
                    fields |= _prefixed(f"{name}.", self._fields([row[name] for row in rows], name))
            elif key == "tokens":
                fields[key] = object_array(rows)
            elif key == "top":
                fields |= {f"top_{name}": _stack(_picked(rows, name)) for name in _innermost(rows)}
            elif isinstance(first, dict):
                fields |= _prefixed(f"{key}_", self._fields(rows, output))
            elif key == "prediction_set":
                fields[key] = _stack(_set_flags(rows, self._description.outputs[output]["shape"]))
            else:
                fields[key] = _stack(rows)
        return fields
