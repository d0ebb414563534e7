"""What the client needs to know of a model, from the server's /model."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote


@dataclass(frozen=True)
class Input:
    name: str
    shape: tuple[int | None, ...]  # without the batch axis; None for a dynamic axis

    def is_one_input(self, shape: tuple[int, ...]) -> bool:
        """Whether an array of this shape is one input as it stands, and so has no batch axis."""
        if len(shape) == len(self.shape):
            return _fits(shape, self.shape)
        if len(shape) > len(self.shape):
            return False
        is_flat = len(shape) == 1 and shape[0] == math.prod(size or 0 for size in self.shape)
        return is_flat or not shape or _fits(shape, [size for size in self.shape if size != 1])


def _fits(shape: Sequence[int], wanted: Sequence[int | None]) -> bool:
    return len(shape) == len(wanted) and all(w in (None, size) for w, size in zip(wanted, shape, strict=True))


def _sizes(shape: Sequence[int | None]) -> tuple[int | None, ...]:
    return tuple(size if size and size > 0 else None for size in shape)


class Description:
    def __init__(self, info: dict[str, Any]) -> None:
        self.info = info
        self.outputs: dict[str, dict[str, Any]] = {entry["name"]: entry for entry in info["outputs"]}
        self.path = f"/models/{quote(info['name'], safe='')}"
        # Apart from a second text, a feature is optional because the model does not use it.
        used = [each for each in info["input_features"] if not each["optional"] or each["kind"] == "text"]
        self.features: dict[str, dict[str, Any]] = {entry["name"]: entry for entry in used}
        self.kinds = {feature["kind"] for feature in used}
        self.window: int | None = info["window"]  # the records in an input; None for any number
        self.image_keys = {name for name, feature in self.features.items() if feature.get("accepts_files")}
        self.has_nested_columns = any("columns" in feature for feature in self.features.values())
        self.bare_feature = used[0]
        # Whether an input is one tensor, text or image, with no record round it.
        self.is_bare = len(self.features) == 1 and self.bare_feature["kind"] in ("tensor", "text", "image")
        self.takes_bare_images = self.is_bare and bool(self.image_keys)
        self.has_dynamic_output = any(None in _sizes(output["shape"]) for output in self.outputs.values())
        self.feature_inputs = [Input(name, self._shape_of(each)) for name, each in self.features.items()]
        self.whole_input = Input("input", self._whole_shape())

    def _rows_axis(self) -> tuple[int | None, ...]:
        return () if self.window == 1 else _sizes([self.window])

    def _shape_of(self, feature: dict[str, Any]) -> tuple[int | None, ...]:
        return _sizes(feature["shape"]) if "shape" in feature else self._rows_axis()

    def _whole_shape(self) -> tuple[int | None, ...]:
        """Of an input that is sent as one tensor. A row may hold columns that the model does not use."""
        if self.is_bare:
            return _sizes(self.bare_feature.get("shape", self.info["inputs"][0]["shape"]))
        return *self._rows_axis(), 1 if len(self.info["input_features"]) == 1 else None

    def prefix(self, output: str) -> str:
        """Of the names of an output's fields."""
        return f"{output}." if len(self.outputs) > 1 else ""
