"""Saves random models, and the answers that their Keras gives, in a folder.

usage: keras_answers.py PACKAGE FOLDER FAMILY:SEED...

It is a program so that each release of Keras gets a process of its own, through PYTHONPATH.
"""

import contextlib
import importlib
import json
import os
import sys
from pathlib import Path

import keras_models
import numpy as np

os.environ["TF_ENABLE_ONEDNN_OPTS"] = "1"  # without it, TensorFlow has no channels_first on a CPU

PASSES = 3000


def rounded(values):
    values = np.asarray(values)
    return np.round(values.astype(float), 2) if values.dtype.kind == "f" else values


def as_tensors(model, columns):
    """The model's argument. `columns` has an array for each input's name, or for None if there is one."""
    import tensorflow as tf

    def convert(start):
        dtype = getattr(start.dtype, "name", start.dtype)
        values = columns[None] if None in columns else columns[start.name]
        return tf.constant(values if dtype == "string" else values.astype(dtype))

    return convert(model.inputs[0]) if None in columns else tf.nest.map_structure(convert, model.input)


def output_names(model):
    """In the order of `joined`. None for a model with one output."""
    if len(model.outputs) == 1:
        return None
    return sorted(model.output) if isinstance(model.output, dict) else list(model.output_names)


def joined(outputs):
    """One row of all the outputs' values for each input."""
    import tensorflow as tf

    parts = [np.asarray(output, np.float64) for output in tf.nest.flatten(outputs)]
    return np.concatenate([part.reshape(len(part), -1) for part in parts], axis=1)


def without_dropout(model, columns):
    """The answer at inference, even of a model that calls its dropout with training=True."""
    layers = keras_models.every_layer(model)
    rates = {layer: layer.rate for layer in layers if type(layer).__name__ == "Dropout"}
    for layer in rates:
        layer.rate = 0.0
    answer = joined(model(as_tensors(model, columns), training=False))
    for layer, rate in rates.items():
        layer.rate = rate
    return answer


def sample(model, columns, count):
    """Runs the first input with dropout as under fit() and the rest as at inference. Changes the model."""
    import tensorflow as tf

    layers = keras_models.every_layer(model)
    for layer in layers:
        if type(layer).__name__.startswith(("BatchNormalization", "Random", "GaussianNoise")):
            call = getattr(layer, "inference_call", None) or layer.call
            layer.inference_call = call
            layer.call = lambda inputs, *_, call=call, **__: call(inputs, training=False)

    def run(inputs):
        return model(inputs, training=True)

    # fit() runs a graph, in which the recurrent layers of Keras 2 draw their masks differently.
    if any(hasattr(layer, "recurrent_dropout") for layer in layers):
        run = tf.function(run, autograph=False)
    copies = {name: np.repeat(values[:1], count, axis=0) for name, values in columns.items()}
    return joined(run(as_tensors(model, copies)))


def as_requests(columns):
    if None in columns:
        return columns[None].tolist()
    rows = zip(*(values.tolist() for values in columns.values()), strict=True)
    return [dict(zip(columns, row, strict=True)) for row in rows]


def answers(keras, family, seed, save, passes=PASSES):
    """Calls `save` with the model. The statistics are those of its first input."""
    model, inputs = keras_models.make(keras, family, seed)
    columns = inputs if isinstance(inputs, dict) else {None: inputs}
    columns = {name: rounded(values) for name, values in columns.items()}
    save(model)
    plain = without_dropout(model, columns)
    draws = sample(model, columns, passes)
    return {
        "inputs": as_requests(columns),
        "outputs": output_names(model),
        "deterministic": plain.tolist(),
        "mean": draws.mean(0).tolist(),
        "std": draws.std(0).tolist(),
        "std_of_squares": ((draws - draws.mean(0)) ** 2).std(0).tolist(),
    }


def save_each_way(model, stem):
    model.save(f"{stem}.keras")
    # Early releases of Keras 3 can't put an operation in an .h5 file, nor Keras 2 a vocabulary.
    with contextlib.suppress(TypeError, NotImplementedError):
        model.save(f"{stem}.partial.h5")
        Path(f"{stem}.partial.h5").rename(f"{stem}.h5")
    with contextlib.suppress(TypeError, ValueError, NotImplementedError):
        model.save_weights(f"{stem}.weights.h5")
        Path(f"{stem}.architecture").write_text(model.to_json())


def main(package, folder, *names):
    keras = importlib.import_module(package)
    for name in names:
        family, seed = name.split(":")
        stem = Path(folder) / f"{family}_{seed}"
        try:
            result = answers(keras, family, int(seed), lambda model, stem=stem: save_each_way(model, stem))
        except Exception as error:  # each release has models that it can't build, run or save
            result = {"error": f"{type(error).__name__}: {error}"}
        stem.with_suffix(".json").write_text(json.dumps(result))


if __name__ == "__main__":
    main(*sys.argv[1:])
