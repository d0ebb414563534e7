"""The result of `predict`."""

import copy
import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from mcdrop.batch import Part, object_array
from mcdrop.description import Description

if TYPE_CHECKING:
    import pandas

WIDEST_IN_COLUMNS = 1000  # a longer vector is one cell of a DataFrame


def _join(arrays: list[NDArray[Any]]) -> NDArray[Any]:
    if len({(array.shape[1:], array.dtype == object) for array in arrays}) == 1:
        return np.concatenate(arrays)
    return object_array([row for array in arrays for row in array])


class Answers(Mapping[str, NDArray[Any]]):
    """Each field of the API's answer, as an array with a row for each input."""

    def __init__(self, parts: Sequence[Part], description: Description, index: object = None) -> None:
        facts, self._fields = parts[0]
        if len(parts) > 1:
            self._fields = {name: _join([part.fields[name] for part in parts]) for name in self._fields}
        self._description = description
        self._prefixes = {name: description.prefix(name) for name in description.outputs}
        self._index = index
        self.model: str = facts["model"]
        self.model_version: str = facts["model_version"]
        self.samples: int = facts["samples"]
        self.seed: int = facts["seed"]
        self.calibration_version: str | None = facts.get("calibration_version")

    def __getitem__(self, name: str) -> NDArray[Any]:
        if name not in self._fields:
            raise KeyError(f"the answers have no {name!r}; they have {', '.join(self._fields)}")
        return self._fields[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._fields)

    def __len__(self) -> int:
        return len(self._fields)

    def __repr__(self) -> str:
        lines = [f"  {name}: {array.dtype} {list(array.shape)}" for name, array in self._fields.items()]
        return "\n".join([f"Answers of {self.model}, {self.samples} samples, seed {self.seed}", *lines])

    @property
    def outputs(self) -> dict[str, "Answers"]:
        """The answers of each output, without its name before their fields."""
        result = {}
        for name in self._description.outputs:
            prefix = self._description.prefix(name)
            result[name] = own = copy.copy(self)
            own._fields = {k.removeprefix(prefix): v for k, v in self._fields.items() if k.startswith(prefix)}
            own._prefixes = {name: ""}
        return result

    def to_pandas(self) -> "pandas.DataFrame":
        """A row for each input, with the index of the DataFrame or Series that was asked about."""
        import pandas

        columns: dict[str, Any] = {}
        for name, array in self._fields.items():
            columns |= self._columns(name, array)
        return pandas.DataFrame(columns, index=self._index)

    def _columns(self, name: str, array: NDArray[Any]) -> dict[str, Any]:
        if array.ndim == 1:
            return {name: array}
        output = next(
            self._description.outputs[k] for k, prefix in self._prefixes.items() if name.startswith(prefix)
        )
        field = name.rpartition(".")[2]
        if field == "interval" and array.ndim == 3:
            return self._columns(f"{name}_low", array[..., 0]) | self._columns(f"{name}_high", array[..., 1])
        is_map = output["task"] != "regression" and len(output["shape"]) > 1
        if is_map or array.ndim > 2 or array.shape[1] > WIDEST_IN_COLUMNS:
            return {name: object_array(list(array))}
        names = None if field.startswith("top_") else output.get("classes") or output.get("targets")
        labels = names or range(array.shape[1])
        if field == "prediction_set":
            return {name: object_array([list(itertools.compress(labels, row)) for row in array])}
        if array.shape[1] == 1:
            return {name: array[:, 0]}
        return {f"{name}[{label}]": column for label, column in zip(labels, array.T, strict=True)}
