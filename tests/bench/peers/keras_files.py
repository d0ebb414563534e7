"""Loads a Keras file of any age, with the Keras that can read it."""

import io
import json
import shutil
import tempfile
import zipfile

import h5py
import keras
import numpy as np


def read_header(path):
    """The version of Keras that wrote the file, and the model's config as text."""
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            version = json.loads(archive.read("metadata.json"))["keras_version"]
            return version, archive.read("config.json").decode()
    with h5py.File(path) as file:
        return tuple(
            np.array(file.attrs[key]).astype(str).item() for key in ("keras_version", "model_config")
        )


def copy_with_config(path, config, copy):
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive, zipfile.ZipFile(copy, "w") as new:
            for name in archive.namelist():
                new.writestr(name, config if name == "config.json" else archive.read(name))
    else:
        with h5py.File(shutil.copyfile(path, copy), "r+") as file:
            file.attrs["model_config"] = config


def load_keras_3(path, config):
    # The references are in float32, the faster on a CPU. Keras 3.16 refuses the initializer's earlier name.
    config = config.replace('"float16"', '"float32"').replace('"OrthogonalInitializer"', '"Orthogonal"')
    with tempfile.NamedTemporaryFile(suffix=path.suffix) as copy:
        copy_with_config(path, config, copy.name)
        return keras.models.load_model(copy.name, {"Custom>MCDropout": keras.layers.Dropout}, compile=False)


def load_keras_2(path, config):
    import tf_keras
    from tf_keras.src.utils.generic_utils import to_snake_case

    if not zipfile.is_zipfile(path):
        with h5py.File(path) as file:
            return tf_keras.models.load_model(file, compile=False)
    # tf-keras can't find the weights of a zip written on Windows, whose group names have backslashes.
    model = tf_keras.models.model_from_json(config.replace('"module": "keras', '"module": "tf_keras'))
    with zipfile.ZipFile(path) as archive, h5py.File(io.BytesIO(archive.read("model.weights.h5"))) as file:
        names, seen = [], []
        file.visit(names.append)
        stored = {name.replace("\\", "/"): file[name] for name in names}
        for layer in model.layers:
            kind = to_snake_case(type(layer).__name__)
            group = f"layers/{kind}_{seen.count(kind)}".removesuffix("_0")
            seen.append(kind)
            layer.set_weights([stored[f"{group}/vars/{i}"][()] for i in range(len(layer.weights))])
    return model


def load(path):
    version, config = read_header(path)
    return (load_keras_2 if version.startswith("2.") else load_keras_3)(path, config)
