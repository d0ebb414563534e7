"""Random tables, and random scikit-learn pipelines that take them."""

import numpy as np
import pandas
from sklearn import compose, decomposition, feature_selection, impute, pipeline
from sklearn import preprocessing as pre

NUMBERS = ["age", "income", "visits"]  # positive; "income" has missing values
CATEGORIES = ["city", "plan", "grade", "member"]  # strings, strings with missing values, integers, booleans


def table(random, size, strangers=False):
    """With `strangers`, there are categories and extremes that a smaller table lacks."""
    cities = ["Oslo", "Lima", "São Paulo", "7", "Rare", "Rarer", *["Unseen"] * strangers]
    weights = np.array([9, 7, 5, 4, 1, 1, 5][: len(cities)])
    spread = 1 + strangers
    return pandas.DataFrame(
        {
            "id": [f"row {i}" for i in range(size)],
            "age": np.abs(random.normal(40, 12 * spread, size)) + 1,
            "income": np.where(random.random(size) < 0.2, np.nan, random.lognormal(10, spread / 2, size)),
            "visits": random.integers(1, 6 * spread, size),
            "city": random.choice(cities, size, p=weights / weights.sum()),
            "plan": random.choice(np.array(["free", "pro", "team", np.nan], object), size),
            "grade": random.choice([1, 2, 5, *[9] * strangers], size),
            "member": random.random(size) < 0.4,
        }
    )


def pick(random, *choices):
    return choices[random.integers(len(choices))]


def scaler(random):
    flag = lambda: bool(random.integers(2))  # noqa: E731
    return pick(
        random,
        pre.StandardScaler(with_mean=flag(), with_std=flag()),
        pre.MinMaxScaler(pick(random, (0, 1), (-1, 1)), clip=flag()),
        pre.MaxAbsScaler(),
        pre.RobustScaler(with_centering=flag(), with_scaling=flag()),
        "passthrough",
    )


def for_numbers(random):
    shaper = pick(
        random,
        pre.FunctionTransformer(pick(random, np.log, np.log1p, np.sqrt, None)),
        pre.PowerTransformer(standardize=bool(random.integers(2))),
        pre.QuantileTransformer(n_quantiles=20, output_distribution=pick(random, "uniform", "normal")),
        pre.KBinsDiscretizer(3, encode=pick(random, "ordinal", "onehot-dense"), strategy="uniform"),
        pre.Binarizer(threshold=30),
        pre.Normalizer(pick(random, "l1", "l2", "max")),
        pre.PolynomialFeatures(2, interaction_only=True),
        pipeline.FeatureUnion(
            [("a", pre.StandardScaler()), ("b", "passthrough")], transformer_weights={"a": 3}
        ),
        "passthrough",
    )
    strategy = pick(random, "mean", "median", "most_frequent")
    imputer = impute.SimpleImputer(strategy=strategy)
    if not isinstance(shaper, pre.FunctionTransformer):  # the logarithm of an indicator is not finite
        imputer.set_params(add_indicator=bool(random.integers(2)))
    return pipeline.make_pipeline(imputer, shaper, scaler(random))


def for_categories(random, columns):
    rare = pick(random, {}, {"min_frequency": 12}, {"max_categories": 3})
    unknown = pick(random, "ignore", "infrequent_if_exist")
    encoder = pick(
        random,
        pre.OneHotEncoder(handle_unknown=unknown, drop=pick(random, None, "first", "if_binary"), **rare),
        pre.OneHotEncoder(handle_unknown=unknown, sparse_output=False, **rare),
        pre.OrdinalEncoder(
            handle_unknown="use_encoded_value", unknown_value=-1, encoded_missing_value=-2, **rare
        ),
        pre.TargetEncoder(),
    )
    if "plan" not in columns or "member" in columns or random.integers(2):
        return encoder
    fill = pick(random, {"strategy": "most_frequent"}, {"strategy": "constant", "fill_value": "none"})
    return pipeline.make_pipeline(impute.SimpleImputer(**fill), encoder)


def transformer(random):
    """Not yet fitted. Fit it with labels of three classes."""
    numbers = [str(each) for each in random.permutation(NUMBERS)]
    categories = [str(each) for each in random.permutation(CATEGORIES)]
    cut, middle = random.integers(1, 4, 2)
    parts = [
        ("n1", for_numbers(random), numbers[:cut]),
        ("n2", for_numbers(random), pick(random, numbers[cut:], slice("age", "visits"), [1, -6])),
        ("c1", for_categories(random, categories[:middle]), categories[:middle]),
        ("c2", for_categories(random, categories[middle:]), categories[middle:]),
        ("plain", pick(random, "passthrough", "drop"), ["visits"]),
        ("gaps", impute.MissingIndicator(), ["income"]),
    ]
    order = random.permutation(len(parts))
    columns = compose.ColumnTransformer([parts[i] for i in order], sparse_threshold=0)
    last = pick(
        random,
        "passthrough",
        scaler(random),
        pipeline.make_pipeline(pre.StandardScaler(), decomposition.PCA(3, whiten=True)),
        feature_selection.SelectKBest(k=5),
        compose.ColumnTransformer([("some", pre.MinMaxScaler(), [0, 3, 2])], remainder="passthrough"),
    )
    return pipeline.make_pipeline(columns, last)
