"""Brings the user's examples into one form, and pairs them and the transformers with the network's inputs."""

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from mcdrop import images
from mcdrop.errors import SaveError
from mcdrop.export import feeds
from mcdrop.export.feeds import Feed, TextOptions
from mcdrop.export.keras_network import KerasNetwork
from mcdrop.export.network import Network
from mcdrop.objects import as_array, is_frame, is_instance

MOST_EXAMPLES = 64


def first_examples(examples: Any) -> Any:
    """A dict or tuple has a batch for each input."""
    if isinstance(examples, Mapping):
        return {name: first_examples(each) for name, each in examples.items()}
    if isinstance(examples, tuple) and all(hasattr(each, "shape") for each in examples):
        return tuple(map(first_examples, examples))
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


def as_rows(examples: Any) -> Any:
    """What `predict` takes, and a slice picks from."""
    if not isinstance(examples, Mapping):
        return examples
    columns = [each.to_dict("records") if is_frame(each) else each for each in examples.values()]
    return [dict(zip(examples, row, strict=True)) for row in zip(*columns, strict=True)]


def keys_of(examples: Any) -> list[str]:
    examples = examples[0] if isinstance(examples, list) else examples
    return list(examples.columns if is_frame(examples) else examples if isinstance(examples, Mapping) else ())


def are_images(network: Network, examples: Any, settings: Mapping[str, object]) -> bool:
    """Strings and arrays of bytes may be other things, unless there is a scale for pixels."""
    if is_frame(examples) or isinstance(examples, Mapping) or len(network.input_names) > 1:
        return False
    first = examples[0]
    has_channels = isinstance(network, KerasNetwork) and len(network.shape(network.input_names[0])) == 3
    is_named_file = isinstance(first, str) and has_channels
    return (
        images.is_image(first) or is_named_file or ("pixels" in settings and images.stands_for_image(first))
    )


def stand_ins_for_images(network: Network, examples: Any, pixels: object) -> Any:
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


def feeds_by_input(network: Network, preprocess: Any, examples: Any, text: TextOptions) -> dict[str, Feed]:
    """An input takes the columns that its transformer was fitted on, or else the key of its own name."""
    names, keys = network.input_names, keys_of(examples)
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
            result[name] = feeds.columns(transformer, as_rows(examples))
        elif name in keys:
            own = [row[name] for row in examples] if isinstance(examples, list) else examples[name]
            result[name] = feed = _feed(network, name, transformer, own if is_frame(own) else list(own), text)
            feed.entry |= {"feature": name} if feed.entry else {}
        else:
            raise SaveError(
                f"the examples have nothing for the model's input {name!r}; its inputs are {names}"
            )
    return result
