"""Saves random models, and the answers that their Keras gives, in a folder.

usage: keras_answers.py PACKAGE FOLDER FAMILY:SEED...

It is a program so that each release of Keras gets a process of its own, through PYTHONPATH.
"""

import importlib
import json
import os
import sys
from pathlib import Path

import keras_models
import numpy as np

os.environ["TF_ENABLE_ONEDNN_OPTS"] = "1"  # without it, TensorFlow has no channels_first on a CPU

PASSES = 3000


def answers(keras, family, seed, paths, passes=PASSES):
    """Saves the model under each of the paths. The statistics are those of its first input."""
    model, inputs = keras_models.make(keras, family, seed)
    inputs = np.round(inputs.astype(float), 2)
    model.save(paths[0])
    for path in paths[1:]:
        try:
            model.save(path)
        except TypeError:  # early releases of Keras 3 can't put an operation in an .h5 file
            Path(path).unlink(missing_ok=True)
    plain = keras_models.without_dropout(model, inputs)
    draws = keras_models.sample(model, inputs[0], passes)
    return {
        "inputs": inputs.tolist(),
        "deterministic": plain.tolist(),
        "mean": draws.mean(0).tolist(),
        "std": draws.std(0).tolist(),
        "std_of_squares": ((draws - draws.mean(0)) ** 2).std(0).tolist(),
    }


def main(package, folder, *names):
    keras = importlib.import_module(package)
    for name in names:
        family, seed = name.split(":")
        stem = Path(folder) / f"{family}_{seed}"
        try:
            result = answers(keras, family, int(seed), [f"{stem}.keras", f"{stem}.h5"])
        except Exception as error:  # each release has models that it can't build, run or save
            result = {"error": f"{type(error).__name__}: {error}"}
        stem.with_suffix(".json").write_text(json.dumps(result))


if __name__ == "__main__":
    main(*sys.argv[1:])
