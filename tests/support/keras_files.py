"""Writes and reads Keras files without Keras, so that tests can make ones that it never would."""

import io
import json
import zipfile

import h5py
import numpy as np


def layer(class_name, name, **config):
    return {"class_name": class_name, "config": {"name": name, "trainable": True, **config}}


def sequential(shape, *layers):
    start = {"class_name": "InputLayer", "config": {"name": "input", "batch_shape": [None, *shape]}}
    return layer("Sequential", "model", layers=[start, *layers])


def called(entry, *calls):
    """An entry of a functional model, in Keras 2's form. A call is a list of (layer, call) pairs."""
    nodes = [[[name, index, 0, {}] for name, index in call] for call in calls]
    return {**entry, "name": entry["config"]["name"], "inbound_nodes": nodes}


def functional(name, shape, layers, outputs, inputs=("input",)):
    starts = [called(layer("InputLayer", start, batch_input_shape=[None, *shape])) for start in inputs]
    return layer(
        "Functional",
        name,
        layers=starts + layers,
        input_layers=[[start, 0, 0] for start in inputs],
        output_layers=[[output, index, 0] for output, index in outputs],
    )


def operation(class_name, name, **config):
    """An entry of Keras 3 for a function of keras.ops."""
    return {"module": "keras.src.ops.numpy", "class_name": class_name, "config": {"name": name, **config}}


def tensor(name, dtype="float32", output=0):
    """A reference to a layer's output, in Keras 3's form."""
    return {"class_name": "__keras_tensor__", "config": {"dtype": dtype, "keras_history": [name, 0, output]}}


def chain(name, shape, *steps, dtype="float32"):
    """A functional model of Keras 3. A step is an entry, (entry, keywords) or (entry, keywords, dtype)."""
    entries = [layer("InputLayer", "input", batch_shape=[None, *shape], dtype=dtype)]
    last = "input"
    for step in steps:
        entry, keywords, *result = step if isinstance(step, tuple) else (step, {})
        entries.append({**entry, "inbound_nodes": [{"args": [tensor(last, dtype)], "kwargs": keywords}]})
        last, dtype = entry["config"]["name"], result[0] if result else "float32"
    ends = {"input_layers": ["input", 0, 0], "output_layers": [last, 0, 0]}
    return layer("Functional", name, layers=entries, **ends)


def write_h5(path, config, weights=None, version="3.8.0", loss="mse"):
    """`weights` has a list of arrays for each layer's name."""
    with h5py.File(path, "w") as file:
        file.attrs["model_config"] = config if isinstance(config, str) else json.dumps(config)
        file.attrs["keras_version"] = version
        file.attrs["training_config"] = json.dumps({"loss": loss})
        layers = file.create_group("model_weights")
        layers.attrs["layer_names"] = list(weights or {})
        for name, arrays in (weights or {}).items():
            group = layers.create_group(name)
            group.attrs["weight_names"] = [f"w{i}" for i in range(len(arrays))]
            for i, array in enumerate(arrays):
                group[f"w{i}"] = np.array(array, np.float32) if isinstance(array, list) else array
    return path


def write_zip(path, members, compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile(path, "w", compression) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


def write_keras(path, config, datasets=None, version="3.8.0"):
    """`datasets` has an array for each path in model.weights.h5."""
    image = io.BytesIO()
    with h5py.File(image, "w") as file:
        for name, array in (datasets or {}).items():
            file[name] = np.array(array, np.float32)
    members = {
        "metadata.json": json.dumps({"keras_version": version}),
        "config.json": json.dumps({**config, "compile_config": {"loss": "mse"}}),
        "model.weights.h5": image.getvalue(),
    }
    return write_zip(path, members)


def read_zip(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def read(path):
    """The config's text, the version, and [owner, name, shape] for each array, or text for an asset."""
    arrays = []

    def add(owner, name, item):
        if isinstance(item, h5py.Dataset) and item.dtype.kind == "f" and not name.startswith("optimizer"):
            arrays.append([owner, name, item.shape])

    if zipfile.is_zipfile(path):
        members = read_zip(path)
        with h5py.File(io.BytesIO(members["model.weights.h5"])) as file:
            file.visititems(lambda name, item: add("", name, item))
        for name, text in members.items():
            if name.startswith("assets/") and "_lookup_layer" not in name:
                arrays.append(["", name.removeprefix("assets/"), text.decode()])
        return members["config.json"], json.loads(members["metadata.json"])["keras_version"], arrays
    with h5py.File(path) as file:
        for owner, group in file["model_weights"].items():
            for name in group.attrs["weight_names"]:
                add(owner, name if isinstance(name, str) else name.decode(), group[name])
        return file.attrs["model_config"], file.attrs["keras_version"], arrays


def joined(answer, outputs, field):
    """The field's values of the outputs with these names, or with None of the only one."""
    parts = [answer["outputs"][name] for name in outputs] if outputs else [answer]
    fields = [part[field]["values"] if field == "deterministic" else part[field] for part in parts]
    return np.concatenate([np.ravel(values) for values in fields])
