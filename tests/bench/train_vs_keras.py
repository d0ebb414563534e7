"""Times an epoch of 784-300-300-10 on MNIST (dropout 0.25, Nadam, batch 32) in mcdrop and in Keras.

    PYTHONPATH=tests python tests/bench/train_vs_keras.py

Both use the cores that this process may (choose them with taskset). Loading and the first epoch, in which
Keras compiles, are left out. Keras is also timed with the options that make it fastest.
"""

import os
import resource
import tempfile
import time
from pathlib import Path

from support import run
from support.datasets import mnist, mnist_flags

EPOCHS = 3


def clocks():
    """Wall time, and the processor time of this process and its finished children."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.perf_counter(), time.process_time() + children.ru_utime + children.ru_stime


def seconds(work):
    before = clocks()
    work()
    return [end - start for start, end in zip(before, clocks(), strict=True)]


def time_mcdrop(folder):
    def train(epochs):
        return seconds(
            lambda: run("train", *mnist_flags("train"), "--out", folder / "m.onnx", "--epochs", epochs)
        )

    return [(more - one) / EPOCHS for one, more in zip(train(1), train(1 + EPOCHS), strict=True)]


def time_keras(**options):
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    import keras

    images, labels = mnist("train")
    inputs = images.reshape(-1, 784).astype("float32") / 255
    model = keras.Sequential([keras.Input([784])])
    for units, activation in (300, "relu"), (300, "relu"), (10, "softmax"):
        model.add(keras.layers.Dropout(0.25))
        model.add(keras.layers.Dense(units, activation))
    model.compile("nadam", "sparse_categorical_crossentropy", **options)
    model.fit(inputs, labels, batch_size=32, verbose=0)
    times = seconds(lambda: model.fit(inputs, labels, batch_size=32, epochs=EPOCHS, verbose=0))
    return [total / EPOCHS for total in times]


def main():
    with tempfile.TemporaryDirectory() as folder:
        ours = time_mcdrop(Path(folder))
    results = {
        "mcdrop": ours,
        "Keras": time_keras(),
        "Keras, 125 steps a call": time_keras(steps_per_execution=125),
        "Keras, XLA, 125 steps a call": time_keras(steps_per_execution=125, jit_compile=True),
    }
    print(f"An epoch on {len(os.sched_getaffinity(0))} cores")
    for name, (wall, processor) in results.items():
        print(
            f"{name:30} {wall:6.2f} s ({wall / ours[0]:4.1f}x)   "
            f"processor {processor:6.2f} s ({processor / ours[1]:4.1f}x)"
        )


if __name__ == "__main__":
    main()
