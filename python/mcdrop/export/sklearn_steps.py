"""Translates fitted scikit-learn transformers into steps on columns, from their public attributes."""

import copy
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from mcdrop.errors import SaveError
from mcdrop.export import sklearn_categories as categories
from mcdrop.export.columns import Block, Step, Table, each_column, joined, select, singles, step, width
from mcdrop.objects import as_array

FUNCTIONS: dict[object, str] = {np.log: "log", np.log1p: "log1p", np.sqrt: "sqrt"}
INVERTIBLE_OPS = "scale", *FUNCTIONS.values()


def _standard_scaler(scaler: Any, table: Table) -> Table:
    return each_column(table, "scale", offset=scaler.mean_ if scaler.with_mean else None, scale=scaler.scale_)


def _robust_scaler(scaler: Any, table: Table) -> Table:
    return each_column(table, "scale", offset=scaler.center_, scale=scaler.scale_)


def _min_max_scaler(scaler: Any, table: Table) -> Table:
    factor, shift = np.asarray(scaler.scale_, float), np.asarray(scaler.min_, float)
    table = each_column(table, "scale", offset=-shift / factor, scale=1 / factor)
    low, high = scaler.feature_range
    return each_column(table, "clip", min=low, max=high) if scaler.clip else table


def _max_abs_scaler(scaler: Any, table: Table) -> Table:
    table = each_column(table, "scale", scale=scaler.scale_)
    return each_column(table, "clip", min=-1, max=1) if getattr(scaler, "clip", False) else table


def _power_transformer(power: Any, table: Table) -> Table:
    table = each_column(table, power.method.replace("-", "_"), **{"lambda": power.lambdas_})
    if not power.standardize:
        return table
    # Its scaler is private. Two standardised values, taken back and then only to the power, determine it.
    gap = 0.01
    unscaled = copy.copy(power).set_params(standardize=False)
    standardised = np.outer([0, gap], np.ones(width(table)))
    mean, beside = as_array(unscaled.transform(power.inverse_transform(standardised)))
    return each_column(table, "scale", offset=mean, scale=(beside - mean) / gap)


def _quantile_transformer(quantile: Any, table: Table) -> Table:
    normal = quantile.output_distribution == "normal"
    return [
        column.then(step("quantile", quantiles=own, references=quantile.references_, normal=normal))
        for column, own in zip(singles(table), quantile.quantiles_.T, strict=True)
    ]


def _bins(discretizer: Any, table: Table) -> Table:
    result = []
    for column, edges in zip(singles(table), discretizer.bin_edges_, strict=True):
        size = len(edges) - 1
        binned = column.then(step("bins", edges=edges[1:-1]) if size > 1 else step("clip", min=0, max=0))
        if discretizer.encode != "ordinal":
            binned = binned.then(step("one_hot", size=size), width=size)
        result.append(binned)
    return result


def _projection(projection: Any, table: Table) -> Table:
    """Any affine map is known from its results for 0 and the unit vectors."""
    size = width(table)
    results = as_array(projection.transform(np.eye(size + 1, size, -1)))
    bias, weights = results[0], (results[1:] - results[0]).T
    return [joined(table).then(step("linear", weights=weights, bias=bias), width=len(bias))]


def _polynomial_features(polynomial: Any, table: Table) -> Table:
    return [joined(table).then(step("products", powers=polynomial.powers_), width=len(polynomial.powers_))]


def _function(function: Any, table: Table) -> Table:
    if function not in FUNCTIONS:
        name = getattr(function, "__name__", type(function).__name__)
        raise SaveError(f"the function {name} can't be translated; np.log, np.log1p and np.sqrt can")
    return each_column(table, FUNCTIONS[function])


def _function_transformer(transformer: Any, table: Table) -> Table:
    if transformer.kw_args:
        raise SaveError("a FunctionTransformer with kw_args can't be translated")
    return table if transformer.func is None else _function(transformer.func, table)


def _pipeline(pipeline: Any, table: Table) -> Table:
    for _, transformer in pipeline.steps:
        table = _translate(transformer, table)
    return table


def _weighted(union: Any, name: str, table: Table) -> Table:
    weight = (union.transformer_weights or {}).get(name, 1)
    if weight == 0:
        return each_column(table, "clip", min=0, max=0)
    return table if weight == 1 else each_column(table, "scale", scale=1 / weight)


def _feature_union(union: Any, table: Table) -> Table:
    parts = [_weighted(union, name, _translate(each, table)) for name, each in union.transformer_list]
    return [block for part in parts for block in part]


def _indices(chosen: Any, names: list[str], count: int) -> list[int]:
    """Of a ColumnTransformer's columns: names, positions, a mask, or a slice of names or of positions."""
    if isinstance(chosen, slice):
        if isinstance(chosen.start, str) or isinstance(chosen.stop, str):  # which includes its end
            first = 0 if chosen.start is None else names.index(chosen.start)
            chosen = slice(first, None if chosen.stop is None else names.index(chosen.stop) + 1)
        return list(range(count)[chosen])
    chosen = np.atleast_1d(np.asarray(chosen))
    if chosen.dtype == bool:
        return list(np.flatnonzero(chosen))
    return [names.index(each) if isinstance(each, str) else each % count for each in chosen.tolist()]


def _column_transformer(transformer: Any, table: Table) -> Table:
    names, result = list(getattr(transformer, "feature_names_in_", [])), []
    for name, each, chosen in transformer.transformers_:
        if indices := _indices(chosen, names, width(table)):
            result += _weighted(transformer, name, _translate(each, select(table, indices)))
    return result


def _selector(selector: Any, table: Table) -> Table:
    return select(table, selector.get_support(indices=True))


PROJECTIONS = "PCA IncrementalPCA TruncatedSVD FastICA FactorAnalysis LinearDiscriminantAnalysis"
SELECTORS = (
    "VarianceThreshold SelectKBest SelectPercentile SelectFromModel RFE RFECV SequentialFeatureSelector"
)
TRANSLATORS: dict[str, Callable[[Any, Table], Table]] = {
    "Pipeline": _pipeline,
    "ColumnTransformer": _column_transformer,
    "FeatureUnion": _feature_union,
    "FunctionTransformer": _function_transformer,
    "StandardScaler": _standard_scaler,
    "RobustScaler": _robust_scaler,
    "MinMaxScaler": _min_max_scaler,
    "MaxAbsScaler": _max_abs_scaler,
    "PowerTransformer": _power_transformer,
    "QuantileTransformer": _quantile_transformer,
    "Normalizer": lambda each, table: [joined(table).then(step("normalize", norm=each.norm))],
    "Binarizer": lambda each, table: each_column(table, "threshold", value=each.threshold),
    "KBinsDiscretizer": _bins,
    "PolynomialFeatures": _polynomial_features,
    "SimpleImputer": categories.simple_imputer,
    "MissingIndicator": categories.missing_indicator,
    "OneHotEncoder": categories.one_hot_encoder,
    "OrdinalEncoder": categories.ordinal_encoder,
    "TargetEncoder": categories.ordinal_encoder,
    **dict.fromkeys(PROJECTIONS.split(), _projection),
    **dict.fromkeys(SELECTORS.split(), _selector),
}


def _translate(transformer: Any, table: Table) -> Table:
    if transformer is None or isinstance(transformer, str):
        return [] if transformer == "drop" else table
    if isinstance(transformer, np.ufunc):
        return _function(transformer, table)
    kind = type(transformer)  # exactly: a subclass may compute anything
    if not kind.__module__.startswith("sklearn.") or kind.__name__ not in TRANSLATORS:
        name = getattr(transformer, "__name__", kind.__name__)
        raise SaveError(f"{name} can't be translated. These of scikit-learn's can: {', '.join(TRANSLATORS)}")
    from sklearn.exceptions import NotFittedError
    from sklearn.utils.validation import check_is_fitted

    try:
        if kind.__name__ not in ("Pipeline", "FeatureUnion"):  # their parts are checked, and named
            check_is_fitted(transformer)
    except NotFittedError:
        raise SaveError(f"the {kind.__name__} is not fitted") from None
    return TRANSLATORS[kind.__name__](transformer, table)


def translate(transformer: Any, names: list[str]) -> Table:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about the probes, which have no column names and unknown categories
        table = _translate(transformer, [Block(name) for name in names])
    categories.check_no_strings_remain(table)
    return table


def translate_target(transformer: Any) -> list[Step]:
    """The steps that were applied to the targets, with a list where they differ between the targets."""
    count = getattr(transformer, "n_features_in_", 1)
    source = "target"
    table = _translate(transformer, [Block(source, width=count)])
    steps = [each for block in table for each in block.steps]
    is_whole = len(table) == 1 and table[0].source == source
    if not is_whole or any(each["op"] not in INVERTIBLE_OPS for each in steps):
        raise SaveError(
            f"the target's {transformer!r} can't be undone; "
            "scalers without clip, np.log, np.log1p and np.sqrt can"
        )
    return steps
