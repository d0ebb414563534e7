"""Sorts what a caller passes to `predict` into tensors, or a list of inputs in /predict's forms."""

import base64
import datetime
import io
import math
import os
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mcdrop.description import Description

Tensors = dict[str, NDArray[Any]]  # by input name; the first axis is the batch
NUMERIC_KINDS = "biuf"
PNG_MODES = "1", "L", "LA", "P", "RGB", "RGBA", "I;16"


def is_instance(value: object, module: str, name: str) -> bool:
    """Without importing the module: if nobody has, there is no instance."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def is_frame(value: object) -> bool:
    """A DataFrame of pandas or Polars."""
    return hasattr(value, "columns") and hasattr(value, "to_numpy")


def _is_image(value: object) -> bool:
    return isinstance(value, bytes | os.PathLike) or is_instance(value, "PIL.Image", "Image")


def as_array(value: Any) -> NDArray[Any]:
    if is_instance(value, "torch", "Tensor"):
        value = value.detach().cpu()
    elif hasattr(value, "toarray"):  # SciPy's sparse matrices
        value = value.toarray()
    return np.asarray(value)


def _records(frame: Any, description: Description) -> list[dict[str, object]]:
    """Only the model's columns are sent. The server names any that is missing."""
    wanted = set(description.record_keys)
    columns = {str(name): frame[name].to_list() for name in frame.columns if str(name) in wanted}
    return [{name: values[row] for name, values in columns.items()} for row in range(len(frame))]


def _as_batch(array: NDArray[Any], description: Description) -> Tensors:
    port = description.inputs[0]
    if port.is_one_input(array.shape):
        array = array[np.newaxis]
    return {port.name: array}


def _named_tensors(rows: Mapping[str, Any], description: Description) -> Tensors | None:
    """A mapping is one record, unless each of the model's inputs has an array with a batch axis in it."""
    tensors = {}
    for port in description.inputs:
        if not hasattr(rows.get(port.name), "shape"):
            return None
        tensors[port.name] = array = as_array(rows[port.name])
        if array.dtype.kind not in NUMERIC_KINDS or port.is_one_input(array.shape):
            return None
    lengths = {name: len(array) for name, array in tensors.items()}
    if len(set(lengths.values())) > 1:
        raise ValueError(f"the inputs have different numbers of rows: {lengths}")
    return tensors


def sort(rows: Any, description: Description) -> Tensors | Sequence[object]:
    if isinstance(rows, Mapping):
        return _named_tensors(rows, description) or [rows]
    if isinstance(rows, str) or _is_image(rows):
        return [rows]
    if is_frame(rows) and description.record_keys:
        return _records(rows, description)
    if is_instance(rows, "pandas", "Series") and set(description.record_keys) & set(map(str, rows.index)):
        return [rows]
    if is_frame(rows):
        rows = rows.to_numpy().tolist() if rows.to_numpy().dtype == object else rows.to_numpy()
    if not hasattr(rows, "shape"):
        rows = list(rows)
        if rows and (isinstance(rows[0], str | Mapping) or _is_image(rows[0])):
            return list(rows)
        if (
            rows
            and description.record_keys
            and (is_frame(rows[0]) or is_instance(rows[0], "pandas", "Series"))
        ):
            return list(rows)
    try:
        array = as_array(rows)
    except ValueError:  # the lengths differ
        return list(rows)
    if array.dtype.kind in NUMERIC_KINDS:
        return _as_batch(array, description)
    return list(rows if isinstance(rows, list) else array)


def _image_bytes(image: Any) -> bytes:
    if isinstance(image, bytes):
        return image
    if isinstance(image, str | os.PathLike):
        return Path(image).read_bytes()
    file = io.BytesIO()
    (image if image.mode in PNG_MODES else image.convert("RGB")).save(file, "PNG", compress_level=1)
    return file.getvalue()


def plain(value: Any, description: Description) -> object:
    """An input, or a part of one, as what `json` can write. NaN and pandas's missing values become null."""
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float):
        if math.isinf(value):
            raise ValueError("an input holds an infinite number")
        return None if math.isnan(value) else value
    if isinstance(value, Mapping) or (
        is_instance(value, "pandas", "Series") and value.index.dtype.kind == "O"
    ):
        return {str(key): plain(each, description) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [plain(each, description) for each in value]
    if _is_image(value):
        return {"b64": base64.b64encode(_image_bytes(value)).decode()}
    if type(value).__name__ in ("NAType", "NaTType"):
        return None
    if isinstance(value, datetime.date):
        return value.isoformat()
    if is_frame(value) and description.record_keys:  # a window of a time series
        return plain(_records(value, description), description)
    if hasattr(value, "shape"):
        array = as_array(value)
        if array.dtype.kind in NUMERIC_KINDS and np.isfinite(array).all():
            return array.tolist()
        return plain(array.astype(str).tolist() if array.dtype.kind == "M" else array.tolist(), description)
    if hasattr(value, "__float__"):  # such as a database's Decimal
        return plain(float(value), description)
    raise TypeError(f"an input holds a {type(value).__name__}, which mcdrop can't send")
