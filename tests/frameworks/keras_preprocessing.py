"""Random Keras models that begin with preprocessing layers, and raw texts and records for them."""

import numpy as np

WORDS = [
    *["the", "The", "film", "isn't", "good", "GOOD", "bad!", "at-all", "...", "4.50", "<br />", "[UNK]", "a"],
    *["naïve", "CAFÉ", "東京", "😀", "€5", "x\u00a0y", "“so”"],
]
CITIES = ["Oslo", "São Paulo", "oslo", "Lyon ", "東京", "7", "a,b", "None"]


def sentence(maker, words):
    parts = [
        maker.pick(*words) + maker.pick(" ", " ", "  ", "\t", "\n", ", ") for _ in range(maker.size(3, 9))
    ]
    return maker.pick("", " ") + "".join(parts)


def text_layer(maker):
    mode, split = (
        maker.pick("int", "int", "multi_hot", "count", "tf_idf"),
        maker.pick("whitespace", "whitespace", "character"),
    )
    options = {
        "output_mode": mode,
        "split": split,
        "standardize": maker.pick("lower_and_strip_punctuation", "lower", "strip_punctuation", None),
        "ngrams": maker.pick(None, None, 2, (1, 3)) if split == "whitespace" else None,
        "max_tokens": maker.pick(None, 12, 500),
    }
    if mode == "int":
        options["output_sequence_length"] = maker.pick(None, 4, 30)
    elif options["max_tokens"]:
        options["pad_to_max_tokens"] = maker.flag()
    if maker.random.random() < 0.3:
        options["vocabulary"] = ["the", "good", "a", "東京", "the film", "naïve"]
        options |= {"idf_weights": maker.numbers.uniform(1, 2, 6).tolist()} if mode == "tf_idf" else {}
    layer = maker.layers.TextVectorization(**options)
    if "vocabulary" not in options:
        layer.adapt([sentence(maker, WORDS[:-2]) for _ in range(8)])
    return layer, options


def text(maker):
    """Keras pads a batch to its longest text, so without a fixed length there is one."""
    layers = maker.layers
    layer, options = text_layer(maker)
    start = maker.keras.Input(maker.pick((), (1,)), dtype="string")
    head = [layers.Dense(3), layers.Dropout(0.2)]
    if options["output_mode"] == "int":
        pooling = maker.pick(layers.GlobalAveragePooling1D(), layers.SimpleRNN(3))
        head = [layers.Embedding(layer.vocabulary_size(), 3, mask_zero=maker.flag()), pooling, *head]
    if maker.flag():
        nests = options["output_mode"] == "int"  # Keras 3 misjudges the shape of a bag of words
        model = maker.keras.Sequential([start, layer, *([maker.keras.Sequential(head)] if nests else head)])
    else:
        x = layer(start)
        for part in head:
            x = part(x)
        model = maker.keras.Model(start, x)
    is_open = options["output_mode"] == "int" and not options["output_sequence_length"]
    texts = np.array([sentence(maker, WORDS) for _ in range(1 if is_open else 4)], object)
    return model, texts.reshape(-1, *start.shape[1:])


def lookup(maker, kind, pool, mask, buckets):
    """A lookup of some of the values in `pool`."""
    mode = maker.pick("int", "one_hot", "multi_hot", "count", "tf_idf")
    options = {"output_mode": mode, "mask_token": maker.pick(None, mask), "num_oov_indices": buckets}
    if mode != "int" and maker.flag():
        options |= {"max_tokens": 14, "pad_to_max_tokens": True}
    known = maker.random.sample(pool, len(pool) - 2)
    if maker.flag():
        weights = (
            {"idf_weights": maker.numbers.uniform(1, 2, len(known)).tolist()} if mode == "tf_idf" else {}
        )
        return kind(vocabulary=known, **weights, **options)
    layer = kind(**options)
    layer.adapt(np.array(known + known[:2])[:, None])
    return layer


def records(maker):
    layers, ops = maker.layers, maker.functions()
    inputs, features = {}, []

    def add_input(name, dtype, pool):
        width = maker.pick(1, 1, 3) if maker.modern else 1  # Keras 2 has no one_hot of a list
        inputs[name] = np.array([[maker.pick(*pool) for _ in range(width)] for _ in range(6)], object)
        if dtype != "string":
            inputs[name] = inputs[name].astype(dtype)
        return maker.keras.Input((width,), dtype=dtype, name=name)

    def add_feature(layer, x):
        x = layer(x)
        if layer.output_mode == "int":
            encoding = layers.CategoryEncoding(14, maker.pick("one_hot", "multi_hot", "count"))
            x = maker.pick(layers.Embedding(14, 2), encoding)(x)
        features.append(layers.Flatten()(ops.cast(x, "float32")))

    city = add_input("city", "string", [*CITIES, ""])
    for _ in range(maker.size(1, 2)):
        add_feature(lookup(maker, layers.StringLookup, CITIES, "", 1), city)
    numbers, dtype = [3, -4, 17, 2000, 5, 99, 12], maker.pick("int64", "int64", "int32", "float32")
    is_direct = maker.flag()
    numbers += [2**40, 2**40 + 1] if dtype == "int64" and is_direct else []
    plan = add_input("plan", dtype, [*numbers, 0, -7])
    add_feature(
        lookup(maker, layers.IntegerLookup, numbers, 0, maker.pick(1, 3)), plan if is_direct else plan * 1
    )
    if max(numbers) < 2**24 and maker.flag():
        features.append(ops.cast(plan, "float32") / 2000.0)
    ages = maker.numbers.integers(18, 70, maker.pick(5, 300)) / 2
    age = add_input("age", "float32", [*ages, 0.0, 99.0])
    mode = maker.pick("int", "one_hot", "multi_hot", "count")
    bins = layers.Discretization(
        output_mode=mode,
        **maker.pick({"num_bins": maker.size(2, 10)}, {"bin_boundaries": sorted(ages[:3].tolist())}),
    )
    if bins.num_bins:
        bins.adapt(ages)
    add_feature(bins, age)
    starts = [city, plan, age]
    starts = maker.pick(starts, dict(zip(inputs, starts, strict=True)))
    end = layers.Dense(3)(layers.Dropout(0.2)(layers.Concatenate()(features)))
    return maker.keras.Model(starts, end), inputs


def feature_space(maker):
    import tensorflow as tf

    space = maker.keras.utils.FeatureSpace
    kinds = {
        "score": maker.pick("float", "float_normalized", space.float_rescaled(0.5, 1.0)),
        "age": space.float_discretized(maker.size(2, 6)),
        "plan": space.integer_categorical(num_oov_indices=maker.size(1, 2)),
        "city": space.string_categorical(max_tokens=maker.pick(None, 4)),
    }
    data = {
        "score": maker.numbers.normal(3, 2, 60).astype("float32"),
        "age": maker.numbers.integers(18, 70, 60).astype("float32"),
        "plan": maker.numbers.integers(-3, 20, 60),
        "city": np.array([maker.pick(*CITIES) for _ in range(60)], object),
    }
    crosses = [("age", "plan"), space.cross(("city", "plan"), maker.size(5, 40))]
    features = space(kinds, crosses=maker.pick(None, crosses, crosses), crossing_dim=7)
    features.adapt(tf.data.Dataset.from_tensor_slices({name: values[:50] for name, values in data.items()}))
    end = maker.layers.Dense(3)(maker.layers.Dropout(0.2)(features.get_encoded_features()))
    model = maker.keras.Model(features.get_inputs(), end)
    return model, {name: values[45:, None] for name, values in data.items()}
