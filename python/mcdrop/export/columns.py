"""The columns of a model folder (docs/model-folder.md) while they are being built."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

Step = dict[str, Any]


@dataclass(frozen=True)
class Block:
    """Adjacent columns: a feature, or other blocks joined, after some steps."""

    source: "str | tuple[Block, ...]"
    steps: tuple[Step, ...] = ()
    width: int = 1

    def then(self, *steps: Step, width: int | None = None) -> "Block":
        return replace(self, steps=self.steps + steps, width=width or self.width)

    def to_json(self) -> dict[str, Any]:
        steps = {"steps": list(self.steps)} if self.steps else {}
        if isinstance(self.source, str):
            return {"feature": self.source} | steps
        return {"columns": [block.to_json() for block in self.source]} | steps


Table = list[Block]


def step(op: str, **parameters: object) -> Step:
    """NumPy's values become Python's, and a parameter that is None is left out."""
    given = {name: value for name, value in parameters.items() if value is not None}
    return {"op": op} | {
        k: v.tolist() if isinstance(v, np.ndarray | np.generic) else v for k, v in given.items()
    }


def width(table: Table) -> int:
    return sum(block.width for block in table)


def joined(table: Table) -> Block:
    return table[0] if len(table) == 1 else Block(tuple(table), width=width(table))


def each_column(table: Table, op: str, **parameters: Any) -> Table:
    """One step on every column. A parameter is None, one number for all, or an array with one for each."""
    result, start = [], 0
    for block in table:
        own = {}
        for name, value in parameters.items():
            if np.ndim(value):
                value = value[start] if block.width == 1 else value[start : start + block.width]
            own[name] = None if value is None else np.asarray(value, float)
        result.append(block.then(step(op, **own)))
        start += block.width
    return result


def select(table: Table, indices: Sequence[int]) -> Table:
    """These columns, in this order. Part of a block is picked by a matrix of zeros and ones."""
    places = [(number, offset) for number, block in enumerate(table) for offset in range(block.width)]
    result = []
    for number, run in itertools.groupby((places[index] for index in indices), key=lambda place: place[0]):
        block, offsets = table[number], [offset for _, offset in run]
        if offsets != list(range(block.width)):
            weights = [[float(column == offset) for column in range(block.width)] for offset in offsets]
            block = block.then(step("linear", weights=weights), width=len(offsets))
        result.append(block)
    return result


def singles(table: Table) -> Table:
    """A block for each column."""
    return [select([block], [offset])[0] for block in table for offset in range(block.width)]
