"""A PyTorch model, written as ONNX by the recipe of docs/pytorch.md."""

import copy
import inspect
import warnings
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

from mcdrop.errors import SaveError
from mcdrop.export.network import Arrays, blaming_examples


class DropoutOff(torch.overrides.TorchFunctionMode):  # type: ignore[misc, unused-ignore]
    """Also turns off F.dropout(training=True), which eval() leaves on."""

    def __torch_function__(
        self,
        function: Callable[..., object],
        types: object,
        args: tuple[object, ...] = (),
        kwargs: dict[str, object] | None = None,
    ) -> object:
        kwargs = kwargs or {}
        if "dropout" in getattr(function, "__name__", ""):
            return args[0] if args else kwargs["input"]
        return function(*args, **kwargs)


def turn_dropout_on(model: Any) -> Any:
    """Starts from train(), which also reaches F.dropout(training=self.training) and nn.LSTM(dropout=)."""
    model.train()
    for layer in model.modules():
        if hasattr(layer, "running_mean") or isinstance(layer, torch.nn.RReLU):
            layer.eval()
    return model


def _by_name(result: Any) -> dict[str, Any]:
    if isinstance(result, torch.Tensor):
        return {"output": result}
    if hasattr(result, "_asdict"):
        result = result._asdict()
    if isinstance(result, list | tuple):
        result = {f"output_{index}": each for index, each in enumerate(result)}
    if not isinstance(result, Mapping) or not all(isinstance(each, torch.Tensor) for each in result.values()):
        raise SaveError(
            "the model must return a tensor, or a tuple or dict of tensors; wrap it in one that does"
        )
    return dict(result)


class TorchNetwork:
    framework = "PyTorch"
    suffix = ".onnx"

    def __init__(self, model: Any, given_names: Sequence[str], dynamic_axes: Sequence[int]) -> None:
        """Of `forward`'s optional parameters, those among `given_names` become inputs too."""
        model = getattr(model, "_orig_mod", model)  # from inside torch.compile
        model = model.module if isinstance(model, torch.nn.DataParallel) else model
        # A tensor that the last forward pass left on the model, with its history, can't be deep-copied.
        computed = (
            v for layer in model.modules() for v in vars(layer).values() if isinstance(v, torch.Tensor)
        )
        self._model = (
            copy.deepcopy(model, {id(each): each.detach().clone() for each in computed}).cpu().float()
        )
        self._dynamic_axes = dynamic_axes
        self._random_state = torch.Generator().manual_seed(0).get_state()
        self.has_embedding = any(
            isinstance(m, torch.nn.Embedding | torch.nn.EmbeddingBag) for m in model.modules()
        )
        parameters = list(inspect.signature(model.forward).parameters.values())
        needed = [each for each in parameters if each.default is each.empty and each.kind != each.VAR_KEYWORD]
        chosen = [each for each in parameters if each in needed or each.name in given_names] or parameters[:1]
        self.input_names = [each.name for each in chosen]
        self.output_names = ["output"]
        self._positional = next(
            (i for i, each in enumerate(chosen) if each is not parameters[i]), len(chosen)
        )

    def _tensors(self, inputs: Arrays) -> list[Any]:
        tensors = []
        for array in inputs:
            if array.dtype.kind not in "biuf":
                raise SaveError("the examples are not numbers; pass what encodes them as `preprocess`")
            if array.dtype.kind != "b":
                array = array.astype(
                    np.int64 if array.dtype.kind in "iu" and self.has_embedding else np.float32
                )
            tensors.append(torch.tensor(array))
        return tensors

    def _arguments(self, inputs: Arrays) -> tuple[tuple[Any, ...], dict[str, Any]]:
        tensors, count = self._tensors(inputs), self._positional
        return tuple(tensors[:count]), dict(zip(self.input_names[count:], tensors[count:], strict=True))

    def _call(self, inputs: Arrays) -> dict[str, Any]:
        """With a generator of its own, so that the user's goes on as it would have."""
        arguments, keywords = self._arguments(inputs)
        with torch.no_grad(), torch.random.fork_rng(devices=[]):
            torch.set_rng_state(self._random_state)
            result = self._model(*arguments, **keywords)
            self._random_state = torch.get_rng_state()
        return _by_name(result)

    def run(self, inputs: Arrays, dropout: bool) -> Arrays:
        if dropout:
            turn_dropout_on(self._model)
            outputs = self._call(inputs)
        else:
            self._model.eval()
            with DropoutOff():
                outputs = self._call(inputs)
        return [output.double().numpy() for output in outputs.values()]

    def _axes(self, examples: Sequence[Arrays]) -> list[list[int]]:
        """For each input, the axes that were asked for, and those along which the examples differ."""
        axes = []
        for arrays in zip(*examples, strict=True):
            sizes = enumerate(zip(*(array.shape for array in arrays), strict=True))
            axes.append([axis for axis, each in sizes if len(set(each)) > 1 or axis in self._dynamic_axes])
        return axes

    def write(self, examples: Sequence[Arrays], path: Path) -> dict[str, Any]:
        example = max(examples, key=lambda arrays: arrays[0].size)  # the exporter would fix an axis of 1
        turn_dropout_on(self._model)
        with blaming_examples(self.framework):
            self.output_names = list(self._call(example))
        names = {"input_names": self.input_names, "output_names": self.output_names}
        axes = dict(zip(self.input_names, self._axes(examples), strict=True))
        with torch.random.fork_rng(devices=[]), warnings.catch_warnings():
            warnings.simplefilter("ignore")  # they advise eval(), and the comparison finds any real fault
            try:
                self._export(example, path, names, axes)
            except torch.onnx.OnnxExporterError as error:
                try:
                    self._export_by_tracing(example, path, names, axes)
                except RuntimeError:
                    raise SaveError(f"PyTorch can't export the model: {error.__cause__ or error}") from error
        return {}

    def _export(self, example: Arrays, path: Path, names: dict[str, Any], axes: dict[str, list[int]]) -> None:
        try:
            import onnxscript  # noqa: F401
        except ImportError:
            raise SaveError("PyTorch's exporter needs `pip install onnxscript`") from None
        shapes = tuple(dict.fromkeys(own, torch.export.Dim.DYNAMIC) for own in axes.values())
        arguments, keywords = self._arguments(example)
        program = torch.onnx.export(
            self._model,
            arguments,
            kwargs=keywords,
            dynamo=True,
            optimize=False,
            dynamic_shapes=shapes if any(shapes) else None,
            verbose=False,
            **names,
        )
        assert program is not None
        for port, own in zip(program.model.graph.inputs, axes.values(), strict=True):
            if any(isinstance(port.shape[axis], int) for axis in own):
                raise torch.onnx.OnnxExporterError(f"it fixed a dynamic axis of {port.name}")
        program.save(path, external_data=False)  # past 2 GB the weights get a file of their own

    def _export_by_tracing(
        self, example: Arrays, path: Path, names: dict[str, Any], axes: dict[str, list[int]]
    ) -> None:
        """The older exporter can leave the length of a recurrent layer or a pool dynamic."""
        arguments, keywords = self._arguments(example)
        torch.onnx.export(
            self._model,
            arguments,
            str(path),
            kwargs=keywords,
            dynamo=False,
            do_constant_folding=False,
            training=torch.onnx.TrainingMode.PRESERVE,
            dynamic_axes=axes,
            **names,
        )
