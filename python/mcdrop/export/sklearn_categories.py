"""scikit-learn's imputers and encoders.

An encoder's table is filled in by running the encoder on each category, on a missing value and on an unknown
one. So dropped and infrequent categories, and every `handle_unknown`, need no rules here.
"""

import copy
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mcdrop.errors import SaveError
from mcdrop.export.columns import Block, Table, select, singles, step

Code = float | None  # None stands for a missing value


def _is_missing(value: object) -> bool:
    return value is None or type(value).__name__ == "NAType" or value != value


def _plain(value: Any) -> Any:
    value = value.item() if isinstance(value, np.generic) else value
    if not isinstance(value, str | int | float):
        raise SaveError(
            f"the category {value!r} is a {type(value).__name__}, not a string, number or boolean"
        )
    return value


def _marker(imputer: Any) -> Any:
    """What stands for a missing value beside null, such as -1 or "?"; or None."""
    return None if _is_missing(imputer.missing_values) else _plain(imputer.missing_values)


def missing_indicator(indicator: Any, table: Table, text_columns: Sequence[int] = ()) -> Table:
    marker, columns, result = _marker(indicator), singles(table), []
    for index in indicator.features_:
        if marker is None and index in text_columns:  # only a lookup reads strings, and it needs a category
            test = step("lookup", categories=["present"], codes=[0], unknown=0, missing=1)
        elif isinstance(marker, str):
            test = step("lookup", categories=[marker], codes=[1], unknown=0, missing=1)
        else:
            test = step("is_missing", missing=marker)
        result.append(columns[index].then(test))
    return result


def simple_imputer(imputer: Any, table: Table) -> Table:
    """An `impute` of strings is no step of mcdrop's: the encoder that follows takes it into its table."""
    fills = imputer.statistics_
    kept = [index for index, fill in enumerate(fills) if not _is_missing(fill)]  # empty columns are dropped
    result = []
    for column, index in zip(singles(select(table, kept)), kept, strict=True):
        result.append(column.then(step("impute", value=_plain(fills[index]), missing=_marker(imputer))))
    if imputer.add_indicator:
        text_columns = [index for index, fill in enumerate(fills) if isinstance(fill, str)]
        result += missing_indicator(imputer.indicator_, table, text_columns)
    return result


@dataclass
class Prober:
    """Runs an encoder on values of one column, with known categories in the others."""

    encoder: Any
    column: int
    read: Callable[[Any], Sequence[float]]  # from the encoder's output to a code for each row

    def codes(self, values: Sequence[object]) -> list[Code]:
        categories = self.encoder.categories_
        is_numeric = all(each.dtype.kind in "biuf" for each in categories) and not isinstance(values[0], str)
        rows = np.empty((len(values), len(categories)), float if is_numeric else object)
        rows[:] = [each[0] for each in categories]
        rows[:, self.column] = values
        return [None if math.isnan(code) else float(code) for code in self.read(self.encoder.transform(rows))]

    def code_if_accepted(self, key: str, value: object) -> dict[str, Code]:
        try:
            return {key: self.codes([value])[0]}
        except (ValueError, TypeError):
            return {}


def _lookup(column: Block, prober: Prober) -> Block:
    fitted = list(prober.encoder.categories_[prober.column])
    categories = [_plain(each) for each in fitted if not _is_missing(each)]
    if not categories:
        raise SaveError(
            f"column {prober.column} of {type(prober.encoder).__name__} was fitted on no category"
        )
    codes = prober.codes(categories)
    stranger = max(categories) + ("~" if isinstance(categories[0], str) else 1)
    others = prober.code_if_accepted("unknown", stranger)

    # JSON has one null, for None and NaN alike. It means the kind that the encoder met in training.
    met = [each for each in fitted if _is_missing(each)]
    others |= prober.code_if_accepted("missing", met[-1] if met else np.nan)
    if isinstance(column.source, str) and [each["op"] for each in column.steps] == ["impute"]:
        (impute,) = column.steps
        column = replace(column, steps=())
        filled = prober.code_if_accepted("missing", impute["value"])
        if not met:  # an imputer of NaN lets None through
            others |= filled
        if "missing" in impute and filled and impute["missing"] not in categories:
            categories, codes = [*categories, impute["missing"]], [*codes, filled["missing"]]
    return column.then(step("lookup", categories=categories, codes=codes) | others)


def _with_plain_output(encoder: Any) -> Any:
    return copy.deepcopy(encoder).set_output(transform="default")


def ordinal_encoder(encoder: Any, table: Table) -> Table:
    """Also TargetEncoder, which for several classes gives that many columns for each feature."""
    encoder = _with_plain_output(encoder)
    each_width = len(encoder.get_feature_names_out()) // len(encoder.categories_)

    def output_column(place: int) -> Callable[[Any], Any]:
        return lambda output: output[:, place]

    return [
        _lookup(column, Prober(encoder, index, output_column(index * each_width + offset)))
        for index, column in enumerate(singles(table))
        for offset in range(each_width)
    ]


def _one_hot_width(encoder: Any, index: int) -> int:
    infrequent = getattr(encoder, "infrequent_categories_", None)
    merged = 0 if infrequent is None or infrequent[index] is None else len(infrequent[index]) - 1
    is_dropped = encoder.drop_idx_ is not None and encoder.drop_idx_[index] is not None
    return len(encoder.categories_[index]) - merged - int(is_dropped)


def one_hot_encoder(encoder: Any, table: Table) -> Table:
    encoder = _with_plain_output(encoder).set_params(sparse_output=True)

    def position_among(first: int, size: int) -> Callable[[Any], Any]:
        return lambda output: output[:, first : first + size] @ np.arange(1, size + 1) - 1

    result, first = [], 0
    for index, column in enumerate(singles(table)):
        if size := _one_hot_width(encoder, index):
            looked_up = _lookup(column, Prober(encoder, index, position_among(first, size)))
            result.append(looked_up.then(step("one_hot", size=size), width=size))
        first += size
    return result


def check_no_strings_remain(table: Table) -> None:
    for block in table:
        if not isinstance(block.source, str):
            check_no_strings_remain(list(block.source))
        for each in block.steps:
            if each["op"] == "impute" and str in (type(each["value"]), type(each.get("missing"))):
                raise SaveError(
                    f"a SimpleImputer of strings must be followed by an encoder ({block.source!r})"
                )
