"""Translates a model and its preprocessing, compares the answers, and only then writes the folder."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from mcdrop import images
from mcdrop.errors import LoadError, RequestError, SaveError
from mcdrop.export import feeds, sklearn_steps
from mcdrop.export.check import Comparison
from mcdrop.export.feeds import Feed, TextOptions
from mcdrop.export.folder import Draft, draft_of
from mcdrop.export.keras_network import KerasNetwork, is_keras_model
from mcdrop.export.network import Network
from mcdrop.model import load
from mcdrop.objects import as_array, is_frame, is_instance

MOST_EXAMPLES = 64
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
    examples = _first_examples(examples)
    network = _network(model, examples, dynamic_axes)
    if isinstance(examples, tuple):
        examples = dict(zip(network.input_names, examples, strict=True))
    if hasattr(target, "classes_") and classes is None:
        target, classes = None, target
    raw_rows = _as_rows(examples)
    if preprocess is None and _are_images(network, examples, settings):
        examples = _stand_ins_for_images(network, examples, settings.get("pixels"))
    destination = Path(path).expanduser().resolve()

    with draft_of(destination) as draft:
        by_input = _feeds(network, preprocess, examples, TextOptions(maxlen, padding, truncating, mode))
        tensors = [
            [each[np.newaxis] for each in row]
            for row in zip(*(f.tensors for f in by_input.values()), strict=True)
        ]
        file = draft.new_file("model", network.suffix)
        manifest = {"model": file.name, **network.write(tensors, file)}
        task = task or ("regression" if target is not None and not isinstance(target, Mapping) else None)
        manifest |= _settings(draft, {"task": task, "classes": classes, **settings})
        if entries := _input_entries(draft, by_input):
            manifest["inputs"] = entries
        targets = (
            dict(target) if isinstance(target, Mapping) else {None: target} if target is not None else {}
        )
        if targets:
            manifest["targets"] = [
                ({"output": name} if name else {}) | {"steps": sklearn_steps.translate_target(each)}
                for name, each in targets.items()
            ]
        rounding = max(feed.rounding for feed in by_input.values())
        comparison = Comparison(network, tensors, _as_rows(examples), targets, rounding, check_samples)
        try:
            _check_and_finish(draft, manifest, comparison, raw_rows)
        except (LoadError, RequestError) as error:
            message = str(error).replace(str(draft.folder), str(path))
            raise SaveError(FLAG.sub(r"\1=", message)) from None
        draft.publish()
    return destination


def _first_examples(examples: Any) -> Any:
    """A dict or tuple has a batch for each input."""
    if isinstance(examples, Mapping):
        return {name: _first_examples(each) for name, each in examples.items()}
    if isinstance(examples, tuple) and all(hasattr(each, "shape") for each in examples):
        return tuple(map(_first_examples, examples))
    if isinstance(examples, str | bytes | os.PathLike) or is_instance(examples, "PIL.Image", "Image"):
        return [examples]
    if is_frame(examples):
        first = examples.head(MOST_EXAMPLES)
    elif hasattr(examples, "shape") and not is_instance(examples, "pandas", "Series"):
        first = as_array(examples[:MOST_EXAMPLES])
    else:
        first = [each for _, each in zip(range(MOST_EXAMPLES), examples, strict=False)]
    if not len(first):
        raise SaveError("there are no examples; pass a few raw inputs")
    return first


def _as_rows(examples: Any) -> Any:
    """What `predict` takes, and a slice picks from."""
    if not isinstance(examples, Mapping):
        return examples
    columns = [each.to_dict("records") if is_frame(each) else each for each in examples.values()]
    return [dict(zip(examples, row, strict=True)) for row in zip(*columns, strict=True)]


def _keys(examples: Any) -> list[str]:
    examples = examples[0] if isinstance(examples, list) else examples
    return list(examples.columns if is_frame(examples) else examples if isinstance(examples, Mapping) else ())


def _network(model: Any, examples: Any, dynamic_axes: Sequence[int]) -> Network:
    if is_keras_model(model):  # first, since on its PyTorch backend a Keras model is a Module too
        return KerasNetwork(model)
    if is_instance(model, "torch.nn", "Module"):
        from mcdrop.export.torch_network import TorchNetwork

        return TorchNetwork(model, _keys(examples), dynamic_axes)
    raise SaveError(f"the model is a {type(model).__name__}; save takes a Keras model or a torch.nn.Module")


def _are_images(network: Network, examples: Any, settings: Mapping[str, object]) -> bool:
    """Strings and arrays of bytes may be other things, unless there is a scale for pixels."""
    if is_frame(examples) or isinstance(examples, Mapping) or len(network.input_names) > 1:
        return False
    first = examples[0]
    has_channels = isinstance(network, KerasNetwork) and len(network.shape(network.input_names[0])) == 3
    is_named_file = isinstance(first, str) and has_channels
    return (
        images.is_image(first) or is_named_file or ("pixels" in settings and images.stands_for_image(first))
    )


def _stand_ins_for_images(network: Network, examples: Any, pixels: object) -> Any:
    if isinstance(network, KerasNetwork) and len(shape := network.shape(network.input_names[0])) in (2, 3):
        return feeds.images_as_tensors(examples, shape, pixels)
    if not images.is_pixels(examples[0]):
        raise SaveError(
            "the examples are images; pass the transforms that make tensors of them as `preprocess`"
        )
    return [as_array(each) / (1 if pixels in ("0-255", "caffe") else 255) for each in examples]


def _feed(network: Network, name: str, preprocess: Any, examples: Any, text: TextOptions) -> Feed:
    if preprocess is None:
        return feeds.plain(examples)
    if isinstance(preprocess, list | tuple):
        from sklearn.pipeline import make_pipeline

        preprocess = make_pipeline(*preprocess)
    if feeds.is_image_transform(preprocess):
        return feeds.image(preprocess, examples)
    if not feeds.is_tokenizer(preprocess):
        return feeds.columns(preprocess, examples)
    if not network.has_embedding and not text.mode:
        raise SaveError(
            "the model has no Embedding for a Tokenizer's ids; pass the `mode` that texts_to_matrix had"
        )
    if text.maxlen is None and isinstance(network, KerasNetwork):
        text = replace(text, maxlen=network.shape(name)[0])
    return feeds.text(preprocess, examples, text)


def _feeds(network: Network, preprocess: Any, examples: Any, text: TextOptions) -> dict[str, Feed]:
    """An input takes the columns that its transformer was fitted on, or else the key of its own name."""
    names, keys = network.input_names, _keys(examples)
    if not isinstance(preprocess, Mapping):
        if preprocess is not None and len(names) > 1:
            raise SaveError(
                f"the model has several inputs; pass `preprocess` as a dict with keys among {names}"
            )
        preprocess = {names[0]: preprocess}
    if strangers := [name for name in preprocess if name not in names]:
        raise SaveError(f"`preprocess` has {strangers[0]!r}, but the model's inputs are {names}")
    if len(names) == 1 and not isinstance(examples, Mapping) and keys != names:
        return {names[0]: _feed(network, names[0], preprocess.get(names[0]), examples, text)}

    result = {}
    for name in names:
        transformer = preprocess.get(name)
        fitted_on = list(getattr(transformer, "feature_names_in_", []))
        if fitted_on and set(fitted_on) <= set(keys):
            result[name] = feeds.columns(transformer, _as_rows(examples))
        elif name in keys:
            own = [row[name] for row in examples] if isinstance(examples, list) else examples[name]
            result[name] = feed = _feed(network, name, transformer, own if is_frame(own) else list(own), text)
            feed.entry |= {"feature": name} if feed.entry else {}
        else:
            raise SaveError(
                f"the examples have nothing for the model's input {name!r}; its inputs are {names}"
            )
    return result


def _input_entries(draft: Draft, by_input: Mapping[str, Feed]) -> list[dict[str, Any]]:
    entries = []
    for name, feed in by_input.items():
        if feed.tokenizer:
            feed.entry["text"]["tokenizer"] = draft.add_text("tokenizer", ".json", feed.tokenizer)
        if feed.entry:
            entries.append(({"port": name} if len(by_input) > 1 else {}) | feed.entry)
    return entries


def _names_file(draft: Draft, key: str, names: Any) -> str:
    """From a file, a list, a LabelEncoder, or a dict between names and numbers such as `class_to_idx`."""
    if isinstance(names, str | os.PathLike):
        return draft.add_copy(key, ".txt", names)
    names = getattr(names, "classes_", names)
    if isinstance(names, Mapping):
        by_number = {v: k for k, v in names.items()} if isinstance(next(iter(names)), str) else names
        names = [by_number[number] for number in sorted(by_number)]
    lines = [str(name) for name in names]
    if any(line != line.strip() or len(line.splitlines()) != 1 for line in lines):
        raise SaveError(f"a name in `{key}` is empty, has a line break, or begins or ends with a space")
    return draft.add_text(key, ".txt", "".join(f"{line}\n" for line in lines))


def _settings(draft: Draft, given: Mapping[str, Any]) -> dict[str, Any]:
    """As the manifest has them, with every file inside the folder."""
    result: dict[str, Any] = {}
    for key, value in given.items():
        if value is None:
            continue
        if key == "classes" and isinstance(value, Mapping) and not any(map(np.isscalar, value.values())):
            result["output_classes"] = [
                f"{name}={_names_file(draft, key, each)}" for name, each in value.items()
            ]
        elif key in ("classes", "features"):
            result[key] = _names_file(draft, key, value)
        elif key in ("tokenizer", "calibration"):
            result[key] = draft.add_copy(key, ".json", value)
        elif isinstance(value, Mapping):
            result[key] = [f"{name}={each}" for name, each in value.items()]
        else:
            result[key] = value
    return result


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
