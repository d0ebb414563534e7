"""Translates a model and its preprocessing, compares the answers, and only then writes the folder."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from mcdrop.errors import LoadError, RequestError, SaveError
from mcdrop.export.check import Comparison
from mcdrop.export.examples import (
    are_images,
    as_rows,
    feeds_by_input,
    first_examples,
    keys_of,
    stand_ins_for_images,
)
from mcdrop.export.feeds import TextOptions
from mcdrop.export.folder import Draft, draft_of
from mcdrop.export.keras_network import KerasNetwork, is_keras_model
from mcdrop.export.manifest import input_entries, setting_entries, target_entries
from mcdrop.export.network import Network
from mcdrop.model import load
from mcdrop.objects import is_instance

FLAG = re.compile(r"--(task|pixels|aleatoric|resize) ")  # in the program's advice; here they are keywords
# Settings that interpret the outputs, or that change the sampling on purpose.
MEANING = (
    "task",
    "classes",
    "output_classes",
    "aleatoric",
    "output",
    "class_axis",
    "calibration",
    "dropout",
    "sites",
)


def save(
    model: object,
    path: str | os.PathLike[str],
    examples: object,
    *,
    preprocess: object = None,
    target: object = None,
    task: str | Mapping[str, str] | None = None,
    classes: object = None,
    dynamic_axes: Sequence[int] = (),
    maxlen: int | None = None,
    padding: str = "pre",
    truncating: str = "pre",
    mode: str | None = None,
    check_samples: int | None = None,
    **settings: object,
) -> Path:
    """Writes a Keras or PyTorch model, with what feeds it, as a model folder. The model is not changed.

    Raises SaveError, and leaves `path` as it was, unless mcdrop gives the Python pipeline's deterministic
    answer, mean and spread on `examples`: a few raw inputs, as `Model.predict` takes them.

    preprocess: a fitted scikit-learn transformer, a Keras Tokenizer, or torchvision transforms. For a network
        with several inputs, a dict of them by input name.
    target: the fitted transformer of a regression's targets, or a dict of them by output name.
    classes: the class names or a fitted LabelEncoder, or a dict of those by output name.
    dynamic_axes: the axes of a PyTorch model's inputs that may have any size. 0 is the batch.
    maxlen, padding, truncating: as `pad_sequences` had them. mode: as `texts_to_matrix` had it.
    check_samples: how many samples the comparison draws. More notice a smaller change in the spread.
    settings: others of the model's, such as `pixels` or `aleatoric`.
    """
    examples = first_examples(examples)
    network = _network(model, examples, dynamic_axes)
    if isinstance(examples, tuple) and len(network.input_names) == 1 < len(examples):
        examples = list(examples)
    elif isinstance(examples, tuple):
        examples = dict(zip(network.input_names, examples, strict=True))
    if hasattr(target, "classes_") and classes is None:
        target, classes = None, target
    targets: dict[str | None, Any] = {}
    if isinstance(target, Mapping):
        targets = dict(target)
    elif target is not None:
        targets, task = {None: target}, task or "regression"
    raw_rows = as_rows(examples)
    if preprocess is None and are_images(network, examples, settings):
        examples = stand_ins_for_images(network, examples, settings.get("pixels"))
    destination = Path(path).expanduser().resolve()

    with draft_of(destination) as draft:
        by_input = feeds_by_input(
            network, preprocess, examples, TextOptions(maxlen, padding, truncating, mode)
        )
        tensors = [
            [each[np.newaxis] for each in row]
            for row in zip(*(f.tensors for f in by_input.values()), strict=True)
        ]
        file = draft.new_file("model", network.suffix)
        manifest = {"model": file.name, **network.write(tensors, file)}
        manifest |= setting_entries(draft, {"task": task, "classes": classes, **settings})
        if entries := input_entries(draft, by_input):
            manifest["inputs"] = entries
        if targets:
            manifest["targets"] = target_entries(targets)
        rounding = max(feed.rounding for feed in by_input.values())
        comparison = Comparison(network, tensors, as_rows(examples), targets, rounding, check_samples)
        try:
            _check_and_finish(draft, manifest, comparison, raw_rows)
        except (LoadError, RequestError) as error:
            message = str(error).replace(str(draft.folder), str(path))
            raise SaveError(FLAG.sub(r"\1=", message)) from None
        draft.publish()
    return destination


def _network(model: Any, examples: Any, dynamic_axes: Sequence[int]) -> Network:
    if is_keras_model(model):  # first, since on its PyTorch backend a Keras model is a Module too
        return KerasNetwork(model)
    if is_instance(model, "torch.nn", "Module"):
        from mcdrop.export.torch_network import TorchNetwork

        return TorchNetwork(model, keys_of(examples), dynamic_axes)
    raise SaveError(f"the model is a {type(model).__name__}; save takes a Keras model or a torch.nn.Module")


def _check_and_finish(draft: Draft, manifest: dict[str, Any], comparison: Comparison, raw_rows: Any) -> None:
    """First without what gives the outputs a meaning, so that the network's own numbers are compared."""
    has_noise = "aleatoric" in manifest  # whose target transform fits only a part of those numbers
    left_out = (*MEANING, "targets") if has_noise else MEANING
    draft.write_manifest({k: v for k, v in manifest.items() if k not in left_out} | {"task": "regression"})
    with load(draft.folder) as served:
        (replace(comparison, targets={}) if has_noise else comparison).check(served)
    draft.write_manifest(manifest)
    with load(draft.folder) as served:
        served.predict(raw_rows[:1], samples=2, progress=False)
        if has_noise and comparison.targets:
            comparison.check_predicted_mean(served)
