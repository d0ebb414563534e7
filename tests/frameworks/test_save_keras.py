"""mcdrop.save with Keras 3 and Keras 2. It compares with Keras itself, so saving is most of a test."""

import importlib
import random

import mcdrop
import numpy as np
import pandas
import pytest
import tf_keras
from PIL import Image
from sklearn import preprocessing
from support import random_pipelines

TEXTS = ["A fine film, a FINE cast!", "dull", "long but not dull " * 3, "été à Oslo", "not fine"]

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.fixture(params=["keras", "tf_keras"])
def keras(request):
    module = importlib.import_module(request.param)
    module.utils.set_random_seed(0)
    return module


def plain(folder, rows, field="deterministic_values"):
    with mcdrop.load(folder) as model:
        return model.predict(rows)[field]


def test_a_table_and_a_model_that_stays_as_it_was(keras, tmp_path):
    class AlwaysOn(keras.layers.Dropout):
        def call(self, inputs):
            return super().call(inputs, training=True)

    generator, layers = np.random.default_rng(1), keras.layers
    table = random_pipelines.table(generator, 100)
    labels = preprocessing.LabelEncoder().fit(["stays", "leaves", "upgrades"])
    columns = random_pipelines.transformer(generator).fit(table, np.arange(100) % 3)
    inputs = keras.Input(columns.transform(table).shape[1:])
    hidden = AlwaysOn(0.2)(
        layers.GaussianNoise(1.0)(layers.BatchNormalization()(layers.Dense(8, "tanh")(inputs)))
    )
    model = keras.Model(inputs, layers.Dense(3, "softmax")(layers.Dropout(0.3)(hidden, training=True)))
    before, state = [np.array(each) for each in model.variables], random.getstate()
    mcdrop.save(model, tmp_path / "m", table, preprocess=columns, classes=labels)
    np.testing.assert_equal([np.array(each) for each in model.variables], before)
    assert random.getstate() == state
    assert set(plain(tmp_path / "m", table, "label")) <= set(labels.classes_)


def test_rows_for_a_model_with_one_more_axis(keras, tmp_path):
    rows, layers = np.random.default_rng(0).normal(50, 9, (20, 6)), keras.layers
    scaler = preprocessing.StandardScaler().fit(rows)
    model = keras.Sequential([keras.Input((6, 1)), layers.GRU(4, recurrent_dropout=0.3), layers.Dense(1)])
    mcdrop.save(model, tmp_path / "m", rows, preprocess=scaler, task="regression")
    np.testing.assert_allclose(
        plain(tmp_path / "m", rows), model(scaler.transform(rows)[..., None]), atol=1e-5
    )


@pytest.mark.parametrize("options", [{}, {"padding": "post", "truncating": "post"}])
def test_a_tokenizer(keras, tmp_path, options):
    tokenizer, layers = tf_keras.preprocessing.text.Tokenizer(9, oov_token="?"), keras.layers
    tokenizer.fit_on_texts(TEXTS)
    model = keras.Sequential(
        [keras.Input((7,)), layers.Embedding(9, 4), layers.Flatten(), layers.Dropout(0.3), layers.Dense(2)]
    )
    mcdrop.save(
        model, tmp_path / "m", pandas.Series(TEXTS), preprocess=tokenizer, task="regression", **options
    )
    texts = ["not a dull film, but a long one, and not fine", "", "Oslo"]
    ids = tf_keras.utils.pad_sequences(tokenizer.texts_to_sequences(texts), 7, **options)
    np.testing.assert_allclose(plain(tmp_path / "m", texts), model(ids), atol=1e-5)


def test_a_bag_of_words(keras, tmp_path):
    tokenizer = tf_keras.preprocessing.text.Tokenizer(9)
    tokenizer.fit_on_texts(TEXTS)
    model = keras.Sequential([keras.Input((9,)), keras.layers.Dropout(0.3), keras.layers.Dense(2)])
    with pytest.raises(mcdrop.SaveError, match="mode"):
        mcdrop.save(model, tmp_path / "m", TEXTS, preprocess=tokenizer, task="regression")
    mcdrop.save(model, tmp_path / "m", TEXTS, preprocess=tokenizer, task="regression", mode="tfidf")
    np.testing.assert_allclose(
        plain(tmp_path / "m", TEXTS), model(tokenizer.texts_to_matrix(TEXTS, "tfidf")), atol=1e-5
    )


def test_a_model_that_takes_strings(keras, tmp_path):
    layers = keras.layers
    vectorizer = layers.TextVectorization(output_sequence_length=6)
    vectorizer.adapt(TEXTS)
    steps = [
        vectorizer,
        layers.Embedding(20, 4),
        layers.Flatten(),
        layers.Dropout(0.3),
        layers.Dense(1, "sigmoid"),
    ]
    mcdrop.save(keras.Sequential([keras.Input((1,), dtype="string"), *steps]), tmp_path / "m", TEXTS)
    assert plain(tmp_path / "m", "fine", "mean_probabilities").shape == (1, 2)


@pytest.mark.parametrize("container", [list, dict])
def test_several_inputs_and_outputs(keras, tmp_path, container):
    layers, tokenizer = keras.layers, tf_keras.preprocessing.text.Tokenizer()
    tokenizer.fit_on_texts(TEXTS)
    rows = pandas.DataFrame({"review": TEXTS, "price": [5, 9, 30, 2, 11], "stars": [5, 1, 4, 3, 2]})
    scaler = preprocessing.MinMaxScaler().fit(rows[["price", "stars"]])
    review, numbers = keras.Input((5,), name="review"), keras.Input((2,), name="numbers")
    hidden = layers.Dropout(0.3)(
        layers.Concatenate()([layers.Flatten()(layers.Embedding(20, 2)(review)), numbers])
    )
    outputs = {
        "tone": layers.Dense(3, "softmax", name="tone")(hidden),
        "sales": layers.Dense(1, name="sales")(hidden),
    }
    inputs = {"review": review, "numbers": numbers}
    model = (
        keras.Model(inputs, outputs)
        if container is dict
        else keras.Model([*inputs.values()], [*outputs.values()])
    )
    preprocess = {"review": tokenizer, "numbers": scaler}
    mcdrop.save(model, tmp_path / "m", rows, preprocess=preprocess, task={"sales": "regression"})
    table = mcdrop.load(tmp_path / "m").predict(rows).to_pandas()
    assert len(table) == 5 and {"tone.class", "sales.mean"} <= set(table.columns)


def test_images_with_the_scale_that_the_model_expects(keras, tmp_path):
    layers, pixels = keras.layers, np.random.default_rng(0).integers(0, 256, (3, 8, 8, 3), np.uint8)
    steps = [layers.RandomFlip(), layers.Conv2D(2, 3), layers.Flatten(), layers.Dropout(0.3), layers.Dense(2)]
    model = keras.Sequential([keras.Input((8, 8, 3)), *steps])
    files = [Image.fromarray(each).resize((30, 20)) for each in pixels]
    with pytest.raises(mcdrop.SaveError, match="pixels"):
        mcdrop.save(model, tmp_path / "m", files, task="regression")
    for examples in pixels / 255, pixels, files:
        mcdrop.save(model, tmp_path / "m", examples, task="regression", pixels="0-1")
    np.testing.assert_allclose(plain(tmp_path / "m", pixels), model(pixels / 255, training=False), atol=1e-5)


def test_columns_for_lookup_layers(keras, tmp_path):
    layers, rows = keras.layers, pandas.DataFrame({"plan": ["free", "pro"], "age": [31, 58], "other": [1, 2]})
    inputs = {"plan": keras.Input((1,), name="plan", dtype="string"), "age": keras.Input((1,), name="age")}
    plan = layers.StringLookup(vocabulary=["free", "pro"], output_mode="one_hot")(inputs["plan"])
    hidden = layers.Dropout(0.2)(layers.Concatenate()([plan, inputs["age"]]))
    mcdrop.save(keras.Model(inputs, layers.Dense(1)(hidden)), tmp_path / "m", rows, task="regression")
    assert plain(tmp_path / "m", rows).shape == (2, 1)


def test_examples_that_do_not_fit(keras, tmp_path):
    model = keras.Sequential([keras.Input((4,)), keras.layers.Dropout(0.3), keras.layers.Dense(2)])
    with pytest.raises(mcdrop.SaveError, match="can't run the model on the examples"):
        mcdrop.save(model, tmp_path / "m", np.ones((2, 3)), task="regression")


def test_a_subclassed_model_is_refused(keras, tmp_path):
    class Own(keras.Model):
        def call(self, inputs):
            return inputs

    with pytest.raises(mcdrop.SaveError, match="Own.*functional"):
        mcdrop.save(Own(), tmp_path / "m", np.ones((2, 3)))
