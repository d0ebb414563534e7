"""A model of Keras 3 or Keras 2, written in Keras's own format."""

import functools
import importlib
import inspect
import random
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from mcdrop.errors import SaveError
from mcdrop.export.network import Arrays
from mcdrop.objects import as_array

PACKAGES = "keras", "tf_keras"
DROPOUT_LAYERS = "Dropout", "GaussianDropout", "AlphaDropout"


def _built_in(kind: type) -> type | None:
    """The nearest of Keras's own classes that it derives from."""
    return next((base for base in kind.__mro__ if base.__module__.partition(".")[0] in PACKAGES), None)


def is_keras_model(model: object) -> bool:
    return _built_in(type(model)) is not None and hasattr(model, "layers")


def _is_a(layer: object, *names: str) -> bool:
    return any(base.__name__ in names for base in type(layer).__mro__)


def _layers(model: Any) -> Iterator[Any]:
    """With those inside nested models and wrappers."""
    wrapped = [model.layer] if hasattr(model, "layer") else []
    for layer in getattr(model, "layers", wrapped):
        yield layer
        yield from _layers(layer)


def _in_inference_mode(call: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(call)
    def wrapped(*arguments: object, **keywords: object) -> object:
        return call(*arguments, **keywords | {"training": False})

    return wrapped


def _skipped_unless(is_on: Callable[[], bool], call: Callable[..., Any]) -> Callable[..., Any]:
    """Also turns off a layer that is always called with training=True."""

    @functools.wraps(call)
    def wrapped(inputs: object, *arguments: object, **keywords: object) -> object:
        return call(inputs, *arguments, **keywords) if is_on() else inputs

    return wrapped


class KerasNetwork:
    framework = "Keras"
    suffix = ".keras"

    def __init__(self, model: Any) -> None:
        self._model = model
        self._inputs: list[Any] = getattr(model, "inputs", None) or []
        if not self._inputs:
            raise SaveError(
                f"the Keras model {type(model).__name__} has no graph of layers. "
                "A Sequential one must be built, and a subclassed one rebuilt with the functional API"
            )
        built_in = _built_in(type(model))
        assert built_in is not None
        self._keras = importlib.import_module(built_in.__module__.partition(".")[0])
        self.input_names = list(getattr(model, "input_names", None) or [each.name for each in self._inputs])
        self.output_names = ["output"]
        if len(model.outputs) > 1:
            self.output_names = (
                sorted(model.output) if isinstance(model.output, dict) else list(model.output_names)
            )
        self.has_embedding = any(_is_a(layer, "Embedding") for layer in _layers(model))
        self._custom = {type(layer) for layer in _layers(model) if _built_in(type(layer)) is not type(layer)}
        self._copy: Any = None
        self._dropout = False

    def shape(self, name: str) -> list[int | None]:
        """Of an input, without the batch axis."""
        return list(self._inputs[self.input_names.index(name)].shape[1:])

    def write(self, examples: Sequence[Arrays], path: Path) -> dict[str, Any]:
        """A subclass of a dropout layer is read as that layer. The comparison shows whether it is one."""
        self._model.save(path)
        self._path = path
        bases = {kind.__name__: getattr(_built_in(kind), "__name__", "") for kind in self._custom}
        aliases = [f"{name}={base}" for name, base in sorted(bases.items()) if "Dropout" in base]
        return {"layer": aliases} if aliases else {}

    def _load_copy(self) -> Any:
        state = random.getstate()  # new layers draw their seeds from it
        try:
            custom = {kind.__name__: kind for kind in self._custom}
            copy = self._keras.models.load_model(self._path, custom, compile=False, safe_mode=False)
        finally:
            random.setstate(state)
        for layer in _layers(copy):
            is_augmentation = ".preprocessing." in type(layer).__module__
            has_modes = "training" in inspect.signature(layer.call).parameters
            if _is_a(layer, "GaussianNoise"):  # augmentation, which mcdrop leaves off
                layer.call = _skipped_unless(lambda: False, layer.call)
            elif _is_a(layer, *DROPOUT_LAYERS):
                layer.call = _skipped_unless(lambda: self._dropout, layer.call)
            elif (_is_a(layer, "BatchNormalization") or is_augmentation) and has_modes:
                layer.call = _in_inference_mode(layer.call)
        return copy

    def _tensor(self, array: Any, declared: Any) -> Any:
        """Adds axes of size 1, as between a row of 8 features and Input((8, 1))."""
        shape, dtype = list(declared.shape[1:]), str(getattr(declared.dtype, "name", declared.dtype))
        if len(shape) != array.ndim - 1 and shape.count(None) <= 1:
            array = array.reshape(len(array), *(-1 if size is None else size for size in shape))
        if dtype == "string":
            return array.astype(object)
        if array.dtype.kind in "US" or any(isinstance(each, str) for each in array.flat[:1]):
            raise SaveError("the examples are not numbers; pass what encodes them as `preprocess`")
        return array.astype(np.float32 if "float" in dtype else dtype)

    @functools.cached_property
    def _training_call(self) -> Any:
        """Keras 2's recurrent layers draw other masks in a graph, as under fit(), than eagerly."""

        def call(inputs: object) -> object:
            return self._copy(inputs, training=True)

        is_keras_2 = self._keras.__version__.startswith("2.")
        return importlib.import_module("tensorflow").function(call) if is_keras_2 else call

    def run(self, inputs: Arrays, dropout: bool) -> Arrays:
        self._copy = self._copy or self._load_copy()
        self._dropout = dropout
        tensors = [self._tensor(*pair) for pair in zip(inputs, self._inputs, strict=True)]
        if any(
            each.dtype == object for each in tensors
        ):  # only TensorFlow has strings, and Keras mixes no kinds
            tensors = list(map(importlib.import_module("tensorflow").constant, tensors))
        call = self._training_call if dropout else functools.partial(self._copy, training=False)
        outputs = call(self._structured(tensors))
        return [as_array(each).astype(float) for each in _flattened(outputs)]

    def _structured(self, tensors: list[Any]) -> Any:
        """As the model was given its inputs: one, a list, or a dict."""
        if len(tensors) == 1 and _is_a(self._model, "Sequential"):
            return tensors[0]
        declared, by_identity = self._model.input, dict(zip(map(id, self._inputs), tensors, strict=True))
        if isinstance(declared, dict):
            return {key: by_identity[id(each)] for key, each in declared.items()}
        return tensors if isinstance(declared, list | tuple) else tensors[0]


def _flattened(outputs: Any) -> list[Any]:
    """In the order of the model's file, where a dict's keys are sorted."""
    if isinstance(outputs, dict):
        outputs = [outputs[key] for key in sorted(outputs)]
    if isinstance(outputs, list | tuple):
        return [tensor for each in outputs for tensor in _flattened(each)]
    return [outputs]
