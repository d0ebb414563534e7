"""What mcdrop can not run gets a message with the cause and the way out. Damage is never a crash."""

import gzip
import io
import pickle
import random
import tarfile
import zipfile

import h5py
import numpy as np
import pytest
import support
from support.keras_files import (
    called,
    functional,
    layer,
    read_zip,
    sequential,
    write_h5,
    write_keras,
    write_zip,
)

FOLDER = support.FIXTURES / "keras"
DROPOUT = layer("Dropout", "dropout", rate=0.5)
DENSE = layer("Dense", "dense", units=1, use_bias=False)


def refusal(path, *flags):
    return support.run("inspect", "--model", path, *flags, status=1).stderr


def assert_says(message, *parts):
    assert all(part in message for part in parts), message


def tar_of(path):
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w", format=tarfile.GNU_FORMAT) as archive:
        archive.add(path, path.name)
    return data.getvalue()


OTHER_FILES = {
    "empty": b"",
    "git lfs pull": b"version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12345\n",
    "pickle": pickle.dumps({"weights": [1.0]}),
    "safetensors": (20).to_bytes(8, "little") + b'{"w":{"dtype":"F32"}}',
    "TensorFlow Lite": b"\x1c\0\0\0TFL3\x14\0 \0",
    "SavedModel": b"\x08\x01\x12\x9c\x0b\n\x90",
    "gzip": gzip.compress(b"model"),
    "tar archive": tar_of(FOLDER / "classifier.h5"),
    "raw file": b"\n\n<!DOCTYPE html><html>",
    "to_json()": b'\xef\xbb\xbf{"class_name": "Sequential"}',
    "text file": b"a,b\n1,2\n",
}


@pytest.mark.parametrize("words", OTHER_FILES)
def test_other_kinds_of_file(tmp_path, words):
    (tmp_path / "model.keras").write_bytes(OTHER_FILES[words])
    assert_says(refusal(tmp_path / "model.keras").replace(str(tmp_path), ""), words)


def test_the_folder_of_a_saved_model(tmp_path):
    (tmp_path / "saved_model.pb").write_bytes(OTHER_FILES["SavedModel"])
    assert_says(refusal(tmp_path), "SavedModel", "model.save(")


@pytest.mark.parametrize(
    "member, words",
    [
        ("archive/data.pkl", "mcdrop.save"),
        ("model/saved_model.pb", "SavedModel"),
        ("model.weights.h5", "without an architecture"),
        ("config.json", "without weights"),
        ("best/model.keras", "unpack it"),
        ("arr_0.npy", ".npz"),
        ("notes.txt", "no Keras model"),
    ],
)
def test_other_kinds_of_zip(tmp_path, member, words):
    assert_says(refusal(write_zip(tmp_path / "m", {member: "x"})), words)


@pytest.mark.parametrize(
    "fill, words",
    [
        (lambda file: file.attrs.create("layer_names", [b"dense"]), "load_weights()"),
        (lambda file: file.create_group("layers/dense/vars"), "load_weights()"),
        (lambda file: file.create_dataset("images", data=[1.0]), "no Keras model"),
    ],
)
def test_other_kinds_of_hdf5(tmp_path, fill, words):
    with h5py.File(tmp_path / "m.h5", "w") as file:
        fill(file)
    assert_says(refusal(tmp_path / "m.h5"), words, "model.save(")


def test_all_unsupported_layers_and_options_are_listed_at_once(tmp_path):
    config = sequential(
        [4],
        layer("Lambda", "scale", function=["4wEAAAAA", None, None]),
        layer("MCDropout", "mc_1", rate=0.5),
        layer("MCDropout", "mc_2", rate=0.5),
        layer("Hashing", "words"),
        layer("TimeDistributed", "frames", layer=layer("Conv3D", "cube")),
        layer("LSTM", "memory", units=1, stateful=True, time_major=True),
        layer("Dense", "odd", units=1, activation="sparsemax"),
        layer("Dense", "small", units=1, dtype={"config": {"mode": "int8"}}),
        layer("Resizing", "fit", interpolation="bicubic"),
        layer("TFOpLambda", "spectrum", function="signal.fft"),
        layer("Dropout", "all", rate=1),
    )
    assert_says(
        refusal(write_h5(tmp_path / "m.h5", config)),
        "'scale' (Lambda): it holds Python code",
        "'mc_1' and 1 more (MCDropout)",
        "--layer MCDropout=Dropout",
        "'words' (Hashing): mcdrop lacks",
        "'frames' (Conv3D)",
        "'memory' (LSTM): stateful",
        "'memory' (LSTM): time_major",
        "'odd' (Dense): activation='sparsemax'",
        "'small' (Dense): quantized",
        "interpolation='bicubic' is not supported; use 'bilinear' or 'nearest'",
        "'spectrum' (TFOpLambda): the function signal.fft",
        "'all' (Dropout): its rate is 1",
    )


def test_a_long_list_of_refusals_says_what_it_leaves_out(tmp_path):
    config = sequential([1], *(layer(f"Class{i}", f"layer_{i}") for i in range(200)))
    message = refusal(write_h5(tmp_path / "m.h5", config))
    assert_says(message, "200 things", f"and {200 - message.count('--layer')} more")


def called_with(entry, **keywords):
    entry = called(entry, [("input", 0)])
    entry["inbound_nodes"][0][0][3] = keywords
    return functional("model", [2], [entry], [(entry["name"], 0)])


BAD_CONFIGS = {
    "0 inputs": functional("model", [1], [DROPOUT], [("dropout", 0)], inputs=()),
    "65 outputs": functional("model", [1], [], [("input", 0)] * 65),
    "subclassed model": layer("MyModel", "model"),
    "keras.Input(shape)": layer("Sequential", "model", layers=[DROPOUT]),
    "single layer": DROPOUT,
    "does not describe a Keras model": [1, 2],
    "not valid JSON": '{"class_name": ',
    "does not follow from its input": functional(
        "model", [1], [called(DROPOUT, [("dropout", 0)])], [("dropout", 0)]
    ),
    "'ghost' that does not exist": functional(
        "model", [1], [called(DROPOUT, [("ghost", 0)])], [("dropout", 0)]
    ),
    "the argument noise_shape of dropout": called_with(
        layer("TFOpLambda", "op", function="nn.dropout"), rate=0.5, noise_shape=[1, 1]
    ),
    "does not fit its input": sequential([4], layer("Dropout", "d", rate=0.5, noise_shape=[None, 3])),
    "get_config()": sequential([4], layer("Dropout", "d")),
    "fewer weights": sequential([1], DENSE),
}


@pytest.mark.parametrize("words", BAD_CONFIGS)
def test_models_that_can_not_be_served(tmp_path, words):
    assert_says(refusal(write_h5(tmp_path / "m.h5", BAD_CONFIGS[words])), words)


@pytest.mark.parametrize("version", ["1.2.2", "4.0.0"])
def test_other_generations_of_keras(tmp_path, version):
    assert_says(
        refusal(write_h5(tmp_path / "m.h5", sequential([1], DROPOUT), version=version)), f"Keras {version}"
    )


def test_convolutions_of_theano(tmp_path):
    path = write_h5(tmp_path / "m.h5", sequential([4, 1], layer("Conv1D", "conv", filters=1, kernel_size=3)))
    with h5py.File(path, "r+") as file:
        file.attrs["backend"] = "theano"
    assert_says(refusal(path), "'conv' (Conv1D): Theano")


def test_weights_must_fit_their_layer(tmp_path):
    config = sequential([2], DENSE)
    assert_says(
        refusal(write_h5(tmp_path / "a.h5", config, {"dense": [[[1]]]})), "'dense'", "[1, 1]", "[2, 1]"
    )
    assert_says(refusal(write_h5(tmp_path / "b.h5", config, {"dense": [[[1], [1]], [1]]})), "more weights")
    datasets = {"layers/dense/vars/0": [[1], [1]], "layers/dense/vars/1": [1]}
    assert_says(refusal(write_keras(tmp_path / "c.keras", config, datasets)), "'dense'", "more weights")


def test_a_users_class_is_not_taken_for_the_built_in_one_of_its_name(tmp_path):
    config = sequential([1], {**DROPOUT, "module": None, "registered_name": "Dropout"})
    assert_says(refusal(write_keras(tmp_path / "m.keras", config)), "--layer Dropout=Dropout")


def test_layer_does_not_hide_weights_or_accept_unknown_classes(tmp_path):
    config = sequential([1], layer("ConcreteDropout", "learned", rate=0.1))
    path = write_keras(tmp_path / "m.keras", config, {"layers/concrete_dropout/vars/0": [0.3]})
    assert_says(refusal(path, "--layer", "ConcreteDropout=Dropout"), "'learned'", "computes something else")
    assert_says(refusal(path, "--layer", "ConcreteDropout=Dropuot"), "--layer names 'Dropuot'")


def replace_kernel(tmp_path, create):
    path = write_h5(tmp_path / "m.h5", sequential([1], DENSE, DROPOUT), {"dense": [[[1]]]})
    with h5py.File(path, "r+") as file:
        del file["model_weights/dense/w0"]
        create(file["model_weights/dense"])
    return path


@pytest.mark.parametrize("kind", ["link", "external", "virtual"])
def test_hdf5_may_not_reach_into_other_files(tmp_path, kind):
    other = str(tmp_path / "other.h5")
    with h5py.File(other, "w") as file:
        file["values"] = np.float32([[1]])
    layout = h5py.VirtualLayout((1, 1), "f4")
    layout[:] = h5py.VirtualSource(other, "values", (1, 1))
    create = {
        "link": lambda group: group.update(w0=h5py.ExternalLink(other, "values")),
        "external": lambda group: group.create_dataset("w0", (1, 1), "f4", external=[(other, 0, 4)]),
        "virtual": lambda group: group.create_virtual_dataset("w0", layout),
    }[kind]
    assert_says(refusal(replace_kernel(tmp_path, create)), "w0", "Keras never")


def test_a_huge_dataset_in_a_small_file(tmp_path):
    path = replace_kernel(
        tmp_path, lambda group: group.create_dataset("w0", (1 << 20, 1 << 20), "f4", chunks=(1, 8))
    )
    assert_says(refusal(path), "would unpack to more than")


@pytest.mark.parametrize("member, size", [("config.json", 4 << 20), ("model.weights.h5", 80 << 20)])
def test_a_zip_bomb(tmp_path, member, size):
    members = read_zip(FOLDER / "classifier.keras") | {member: bytes(size)}
    assert_says(
        refusal(write_zip(tmp_path / "m.keras", members, zipfile.ZIP_DEFLATED)), member, "would unpack to"
    )


def nest(depth, wrap):
    model = layer("Identity", "inner")
    for _ in range(depth):
        model = wrap(model)
    return sequential([1, 1], model)


def call_four_times(inner):
    calls = [[("input", 0)]] + [[("inner", call)] for call in range(3)]
    return functional("inner", [1, 1], [called(inner, *calls)], [("inner", 3)])


@pytest.mark.parametrize(
    "config, words",
    [
        (nest(20, call_four_times), "more than"),
        (nest(22, lambda inner: layer("Bidirectional", "both", layer=inner)), "more than 20000 layers"),
        (nest(100, lambda inner: layer("Sequential", "inner", layers=[inner])), "deep"),
        ("[" * 100_000, "not valid JSON"),
    ],
    ids=["calls", "wrappers", "models", "json"],
)
def test_nesting_is_bounded(tmp_path, config, words):
    assert_says(refusal(write_h5(tmp_path / "m.h5", config, version="2.15.0")), words)


@pytest.mark.parametrize("name", ["classifier.keras", "classifier.h5"])
def test_a_truncated_file(tmp_path, name):
    content = (FOLDER / name).read_bytes()
    for size in (8, 100, len(content) // 2, len(content) - 1):
        (tmp_path / name).write_bytes(content[:size])
        assert_says(refusal(tmp_path / name), "truncated or damaged")


def test_a_changed_byte_in_a_zip_fails_its_checksum(tmp_path):
    content = bytearray((FOLDER / "classifier.keras").read_bytes())
    content[content.index(b"\x89HDF") + 5000] ^= 1
    (tmp_path / "m.keras").write_bytes(content)
    assert_says(refusal(tmp_path / "m.keras"), "CRC")


def test_damaged_hdf5_is_a_message_and_never_a_crash(tmp_path):
    content, damage = (FOLDER / "classifier.h5").read_bytes(), random.Random(0)
    used = [i for i, byte in enumerate(content) if 0 < byte < 32]  # structure, and not padding or text
    messages = []
    for _ in range(30):
        damaged = bytearray(content)
        for position in damage.sample(used, 5):
            damaged[position + damage.randrange(2)] = damage.randrange(256)
        (tmp_path / "m.h5").write_bytes(damaged)
        done = support.run("inspect", "--model", tmp_path / "m.h5", status=None)
        assert done.returncode == 0 or (done.returncode == 1 and done.stderr)
        messages.append(done.stderr)
    assert any("truncated or damaged" in message for message in messages)


def test_a_file_on_which_hdf5_loops_for_ever(tmp_path):
    """HDF5 1.10.8 never gets past an object of size 0 in the heap that holds the strings."""
    content = bytearray((FOLDER / "classifier.h5").read_bytes())
    first_object = content.index(b"GCOL") + 16
    content[first_object : first_object + 16] = bytes(16)
    (tmp_path / "m.h5").write_bytes(content)
    assert_says(refusal(tmp_path / "m.h5"), "truncated or damaged")


@pytest.mark.parametrize(
    "equation", ["ab,cb->ac", "abc,bd->adc", "abc,bcd->abd", "ab...,bc->ac...", "ab,bb->ab", "ab"]
)
def test_an_einsum_that_is_no_dense_layer(tmp_path, equation):
    config = sequential([2, 2], layer("EinsumDense", "mix", equation=equation, output_shape=[2, 2]))
    path = write_h5(tmp_path / "m.h5", config, {"mix": [[[1, 2], [3, 4]]]})
    assert_says(refusal(path), f"the equation '{equation}' is not supported")
