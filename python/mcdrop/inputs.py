"""Sorts what a caller passes to `predict` into tensors, or a list of inputs in /predict's forms."""

import base64
import datetime
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mcdrop import images
from mcdrop.description import Description
from mcdrop.objects import as_array, is_frame, is_instance

Tensors = dict[str, NDArray[Any]]  # by input name; the first axis is the batch, and objects are strings
NUMERIC_KINDS = "biuf"
SCALAR_KINDS = {"number", "category", "date"}


def _is_wanted(key: object, description: Description) -> bool:
    """Other keys of a record are not sent: they may be private, or nothing that JSON can hold."""
    is_open_ended = description.is_bare or description.has_nested_columns
    return is_open_ended or key == "b64" or str(key) in description.features


def _records(frame: Any, description: Description) -> list[dict[str, object]]:
    """Only the model's columns are sent. The server names any that is missing."""
    columns = {
        str(name): frame[name].to_list() for name in frame.columns if str(name) in description.features
    }
    return [{name: values[row] for name, values in columns.items()} for row in range(len(frame))]


def _columns(frame: Any, description: Description) -> Tensors | None:
    """Binary columns are much faster than records, where each is all numbers or all strings."""
    if description.window != 1 or not description.kinds <= SCALAR_KINDS:
        return None
    tensors = {}
    for name in description.features:
        if list(frame.columns).count(name) != 1:
            return None
        tensors[name] = cells = frame[name].to_numpy()
        if cells.dtype.kind not in NUMERIC_KINDS and not (
            cells.dtype == object and set(map(type, cells)) == {str}
        ):
            return None
    return tensors


def _is_one_of_scalars(rows: list[Any], description: Description) -> bool:
    """Whether the list is itself one input: the values of a record, or the records of a window."""
    if not description.kinds <= SCALAR_KINDS:
        return False
    if description.window == 1:
        return len(description.features) > 1 and (rows[0] is None or np.isscalar(rows[0]))
    return _is_record(rows[0]) and all(np.ndim(value) == 0 for value in dict(rows[0]).values())


def _has_records(frame: Any, description: Description) -> bool:
    """Otherwise its cells are those of one tensor."""
    return not description.is_bare or any(str(name) in description.features for name in frame.columns)


def _is_record(value: Any) -> bool:
    is_row = is_instance(value, "pandas", "Series") and all(isinstance(key, str) for key in value.index)
    return is_row or isinstance(value, Mapping)


def _named_tensors(rows: Mapping[str, Any], description: Description) -> Tensors | None:
    """A mapping is one record, unless it has a batch of numbers for each of the model's features."""
    tensors = {}
    for port in description.feature_inputs:
        value = rows.get(port.name)
        if not hasattr(value, "shape"):
            return None
        tensors[port.name] = array = as_array(value)
        is_image = port.name in description.image_keys and images.is_pixels(array)
        if is_image or array.dtype.kind not in NUMERIC_KINDS or port.is_one_input(array.shape):
            return None
    lengths = {name: len(array) for name, array in tensors.items()}
    if len(set(lengths.values())) > 1:
        raise ValueError(f"the inputs have different numbers of rows: {lengths}")
    return tensors


def _records_of_columns(rows: Mapping[str, Any], description: Description) -> list[object] | None:
    """For a mapping with a list for each feature, where a feature is one value."""
    if description.window != 1 or not description.kinds <= SCALAR_KINDS | {"text"}:
        return None
    columns = {name: rows[name] for name in description.features if name in rows}
    if not all(np.ndim(column) == 1 for column in columns.values()):
        return None
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _sort_array(rows: Any, description: Description) -> Tensors | list[object]:
    try:
        array = as_array(rows)
    except ValueError:  # the lengths differ
        return list(rows)
    if description.takes_bare_images and images.is_pixels(array):
        return list(images.each_image(array, description.bare_feature["shape"]))
    port = description.whole_input
    if array.dtype.kind not in NUMERIC_KINDS:
        return list(rows if isinstance(rows, list) else array)  # a list keeps numbers beside strings
    if port.is_one_input(array.shape):
        array = array[np.newaxis]
    return {port.name: array}


def sort(rows: Any, description: Description) -> Tensors | list[object]:
    if isinstance(rows, np.ndarray):
        return _sort_array(rows, description)
    if isinstance(rows, Mapping):
        return _named_tensors(rows, description) or _records_of_columns(rows, description) or [rows]
    if isinstance(rows, str) or images.is_image(rows):
        return [rows]
    if is_frame(rows):
        if _has_records(rows, description):
            if columns := _columns(rows, description):
                return columns
            records: list[object] = list(_records(rows, description))
            return records if description.window == 1 else [records]
        cells = rows.to_numpy()
        if cells.dtype == object and cells.shape[1] == 1:  # a column of texts, files or tensors
            return list(cells[:, 0])
        return _sort_array(cells.tolist() if cells.dtype == object else cells, description)
    if _is_record(rows) and not description.is_bare:
        return [rows]
    if hasattr(rows, "shape"):
        return _sort_array(rows, description)
    rows = list(rows)
    for first in rows[:1]:
        if _is_one_of_scalars(rows, description):
            return [rows]
        is_window = is_frame(first) and _has_records(first, description)
        is_pixels = description.takes_bare_images and images.is_pixels(first) and len(first.shape) > 1
        if isinstance(first, str) or _is_record(first) or images.is_image(first) or is_window or is_pixels:
            return list(rows)
    return _sort_array(rows, description)


def plain(value: Any, description: Description, takes_image: bool = False) -> object:
    """An input, or a part of one, as what `json` can write. NaN and pandas's missing values become null."""
    if value is None or isinstance(value, int) or (isinstance(value, str) and not takes_image):
        return value
    if isinstance(value, float):
        if math.isinf(value):
            raise ValueError("an input holds an infinite number")
        return None if math.isnan(value) else value
    if images.is_image(value) or (takes_image and images.stands_for_image(value)):
        return {"b64": base64.b64encode(images.file_bytes(value)).decode()}
    if _is_record(value):
        keys = [key for key in dict(value) if _is_wanted(key, description)]
        return {str(key): plain(value[key], description, key in description.image_keys) for key in keys}
    if isinstance(value, list | tuple):
        return [plain(each, description) for each in value]
    if type(value).__name__ in ("NAType", "NaTType"):
        return None
    if isinstance(value, datetime.date):
        return value.isoformat()
    if is_frame(value) and _has_records(value, description):  # a window of a time series
        named = value.to_dict("records") if description.has_nested_columns else _records(value, description)
        return plain(named, description)
    if hasattr(value, "shape"):
        array = as_array(value)
        if array.dtype.kind in NUMERIC_KINDS and np.isfinite(array).all():
            return array.tolist()
        return plain(array.astype(str).tolist() if array.dtype.kind == "M" else array.tolist(), description)
    if hasattr(value, "__float__"):  # such as a database's Decimal
        return plain(float(value), description)
    raise TypeError(f"an input holds a {type(value).__name__}, which mcdrop can't send")
