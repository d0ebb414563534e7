"""TextVectorization and the older Tokenizer, against Keras 3 and tf-keras on random texts."""

import itertools
import json
import random

import keras
import numpy as np
import pytest
import tensorflow as tf
import tf_keras
from support.text import random_text, tokenize

# The values of mc_text_mode and mc_text_split.
MODES = {"int": 0, "multi_hot": 1, "binary": 1, "count": 2, "freq": 3, "tf_idf": 4, "tfidf": 4}
SPLITS = {"whitespace": 0, "character": 1, None: 2}
NGRAM_WIDTHS = {None: [], 3: [1, 2, 3], (3, 1): [3, 1]}


def texts(seed, count):
    rng = random.Random(seed)
    return [random_text(rng, ["[UNK]", "<OOV>", "true"]) for _ in range(count)] + ["", " ", "!", "the"]


# A vocabulary with NUL in a word is refused, since jansson takes none in a key.
CORPUS = [text.replace("\0", "") for text in texts(1, 200)]
TEXTS = CORPUS[:100] + texts(2, 200)


def check_layer(layer, vocabulary, idf_weights=()):
    config = layer.get_config()
    mode, standardize, ngrams = config["output_mode"], config["standardize"] or "", config["ngrams"]
    options = {
        "lower": "lower" in standardize,
        "strip_punctuation": "strip" in standardize,
        "split": SPLITS[config["split"]],
        "ngram_widths": NGRAM_WIDTHS[tuple(ngrams) if isinstance(ngrams, list | tuple) else ngrams],
        "output_mode": MODES[mode],
        "vocabulary": [str(token) for token in vocabulary],
        "idf_weights": [float(weight) for weight in idf_weights],
        "output_sequence_length": config["output_sequence_length"],
        "pad_to_max_tokens": config["max_tokens"] if config["pad_to_max_tokens"] else 0,
    }
    expected = np.asarray(layer(tf.constant([[text] for text in TEXTS])))
    replies = tokenize(options, [{"text": text, "bag": MODES[mode]} for text in TEXTS])
    if mode != "int":
        np.testing.assert_allclose([reply["values"] for reply in replies], expected, rtol=1e-6)
        return
    for reply, row in zip(replies, expected.tolist(), strict=True):
        ids = [token[0] for token in reply["tokens"]]
        if not config["output_sequence_length"]:  # Keras pads a batch to its longest text
            ids += [0] * (len(row) - len(ids))
        assert ids == row


@pytest.mark.parametrize("framework", [keras, tf_keras])
@pytest.mark.parametrize("mode", ["int", "multi_hot", "count", "tf_idf"])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"standardize": "lower", "ngrams": 3, "max_tokens": 300},
        {"standardize": "strip_punctuation", "split": "character", "ngrams": (3, 1), "max_tokens": 500},
        {"standardize": None, "max_tokens": 2000, "pad_to_max_tokens": True},
        {"split": None},
    ],
)
def test_adapted_layer(framework, mode, options):
    if mode == "int" and "max_tokens" in options:
        options = options | {"output_sequence_length": 12}
    layer = framework.layers.TextVectorization(output_mode=mode, **options)
    layer.adapt(tf.constant([[text] for text in CORPUS if text != "[UNK]"]))
    idf_weights = layer._lookup_layer.idf_weights.numpy() if mode == "tf_idf" else ()
    check_layer(layer, layer.get_vocabulary(), idf_weights)


@pytest.mark.parametrize("framework", [keras, tf_keras])
@pytest.mark.parametrize("mode", ["int", "count", "tf_idf"])
def test_given_vocabulary(framework, mode):
    vocabulary, weights = ["the", "film", "dont"], [0.5, 1.25, 4] if mode == "tf_idf" else None
    layer = framework.layers.TextVectorization(output_mode=mode, vocabulary=vocabulary, idf_weights=weights)
    check_layer(layer, vocabulary, weights or ())


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"num_words": 50},
        {"num_words": 50, "oov_token": "<OOV>", "lower": False},
        {"num_words": 900, "oov_token": True},
        {"oov_token": "?", "filters": "é. ", "split": "ll"},
        {"filters": ["a", "!"], "split": "\n"},
        {"char_level": True, "oov_token": "<OOV>"},
    ],
)
def test_tokenizer(options, tmp_path):
    tokenizer = tf_keras.preprocessing.text.Tokenizer(**options)
    tokenizer.fit_on_texts([text.replace("true", "") for text in CORPUS])
    saved = tokenizer.to_json()
    (tmp_path / "tokenizer.json").write_text(json.dumps(saved) if "num_words" in options else saved)
    sequences = tokenizer.texts_to_sequences(TEXTS)
    for padding, truncating in itertools.product(["pre", "post"], repeat=2):
        pad = {"length": 6, "pad_post": padding == "post", "truncate_post": truncating == "post", "value": 7}
        replies = tokenize(tmp_path, [{"text": text, "padding": pad} for text in TEXTS])
        assert [[token[0] for token in reply["tokens"]] for reply in replies] == sequences
        expected = keras.utils.pad_sequences(sequences, 6, padding=padding, truncating=truncating, value=7)
        assert [reply["values"] for reply in replies] == expected.tolist()
    for mode in ["binary", "count", "freq", "tfidf"]:
        replies = tokenize(tmp_path, [{"text": text, "bag": MODES[mode]} for text in TEXTS])
        expected = tokenizer.texts_to_matrix(TEXTS, mode)
        np.testing.assert_allclose([reply["values"] for reply in replies], expected, rtol=1e-6)
