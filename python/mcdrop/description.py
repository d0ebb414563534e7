"""What the client needs to know of a model, from the server's /model."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Input:
    name: str
    shape: tuple[int | None, ...]  # without the batch axis; None for a dynamic axis

    def is_one_input(self, shape: tuple[int, ...]) -> bool:
        """Whether an array of this shape is one input as it stands, and so has no batch axis."""
        if len(shape) != len(self.shape):
            return not shape
        return all(wanted in (None, size) for wanted, size in zip(self.shape, shape, strict=True))


class Description:
    def __init__(self, info: dict[str, Any]) -> None:
        self.info = info
        self.inputs = [
            Input("input", tuple(size if size and size > 0 else None for size in info["input_shape"]))
        ]
        self.record_keys: list[str] = info["features"] or []

    def classes(self, output: str | None) -> list[str] | None:
        names: list[str] | None = self.info["classes"]
        return names

    def class_count(self, output: str | None) -> int:
        return int(self.info["output_size"])
