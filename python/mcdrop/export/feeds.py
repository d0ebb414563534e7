"""A feed is the way from raw examples to one input of the network: its entry for the model folder, and the
tensors that the user's own Python objects compute."""

import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mcdrop import images
from mcdrop.errors import SaveError
from mcdrop.export import sklearn_steps
from mcdrop.export.torchvision_steps import ImageSteps
from mcdrop.objects import as_array, is_frame, is_instance

# How far answers may differ, relative to the largest output. One level of a pixel is 0.4% of its range.
FLOAT_ROUNDING, PIXEL_ROUNDING = 1e-4, 2e-2


@dataclass
class Feed:
    tensors: list[NDArray[Any]]  # one for each example, without a batch axis
    entry: dict[str, Any] = field(
        default_factory=dict
    )  # of "inputs"; empty for a tensor that goes in as it is
    tokenizer: str | None = None  # the text of the file that entry["text"] is to name
    rounding: float = FLOAT_ROUNDING


@dataclass(frozen=True)
class TextOptions:
    """The arguments of `pad_sequences`, or the mode of `texts_to_matrix`."""

    maxlen: int | None = None
    padding: str = "pre"
    truncating: str = "pre"
    mode: str | None = None


def as_frame(rows: Any) -> Any:
    """Records as a DataFrame, with NaN for None as `read_csv` has it. Anything else is returned as it is."""
    if not (isinstance(rows, list) and rows and isinstance(rows[0], Mapping)):
        return rows
    import pandas

    return pandas.DataFrame([{k: np.nan if v is None else v for k, v in row.items()} for row in rows])


def each_example(examples: Any) -> list[Any]:
    if is_frame(examples):
        return list(examples.to_numpy())
    return list(as_array(examples) if is_instance(examples, "torch", "Tensor") else examples)


def plain(examples: Any) -> Feed:
    """The columns of a DataFrame, or of a list of them as windows, become named features."""
    examples = as_frame(examples)
    rows = [as_frame(each) for each in each_example(examples)]
    frame = examples if is_frame(examples) else rows[0]
    entry = {"columns": [str(name) for name in frame.columns]} if is_frame(frame) else {}
    return Feed([_without_objects(as_array(each)) for each in rows], entry)


def _without_objects(array: NDArray[Any]) -> NDArray[Any]:
    """A row of a DataFrame with numbers and booleans is an array of objects."""
    return np.array(array.tolist()) if array.dtype == object else array


def _transformed(transformer: Any, rows: Any) -> NDArray[Any]:
    names = getattr(transformer, "feature_names_in_", None)
    if names is not None:
        import pandas

        if not is_frame(rows):
            rows = pandas.DataFrame(rows, columns=names).infer_objects()
        rows = rows[[name for name in names if name in rows.columns]]
    elif is_frame(rows):
        rows = rows.to_numpy()
    result = transformer(rows) if isinstance(transformer, np.ufunc) else transformer.transform(rows)
    return as_array(result).astype(float)


def columns(transformer: Any, examples: Any) -> Feed:
    """The examples are rows, or windows of rows. A window of one column may be a flat list."""
    examples = as_frame(examples)
    windows = [examples] if is_frame(examples) else [as_frame(each) for each in each_example(examples)]
    first = windows[0]
    count = getattr(transformer, "n_features_in_", None) or np.shape(first)[-1]
    names = getattr(transformer, "feature_names_in_", None)
    if names is None:
        names = (
            first.columns
            if is_frame(first) and len(first.columns) == count
            else [f"x{i}" for i in range(count)]
        )
    features = [str(name) for name in names]
    table = sklearn_steps.translate(transformer, features)
    entry = {"columns": [block.to_json() for block in table], "features": features}

    if is_frame(examples):
        return Feed(list(_transformed(transformer, examples)), entry)
    tensors = []
    for window in windows:
        rows = (
            window if is_frame(window) else np.asarray(window, None if hasattr(window, "dtype") else object)
        )
        if count > 1 and not is_frame(rows) and rows.shape[-1] != count:
            raise SaveError(
                f"an example has shape {list(rows.shape)}, but `preprocess` takes {count} columns"
            )
        result = _transformed(transformer, rows if is_frame(rows) else rows.reshape(-1, count))
        tensors.append(result if len(rows.shape) > 1 else result.ravel())
    return Feed(tensors, entry)


def _padded(ids: list[int], length: int, options: TextOptions) -> list[int]:
    kept = ids[-length:] if options.truncating == "pre" else ids[:length]
    padding = [0] * (length - len(kept))
    return padding + kept if options.padding == "pre" else kept + padding


def text(tokenizer: Any, examples: Any, options: TextOptions) -> Feed:
    texts = [str(each) for each in np.ravel(np.asarray(each_example(examples), object))]
    if getattr(tokenizer, "analyzer", None) is not None:
        raise SaveError("a Tokenizer with an analyzer of its own can't be translated")
    if options.mode:
        return Feed(
            list(tokenizer.texts_to_matrix(texts, options.mode)),
            {"text": {"mode": options.mode}},
            tokenizer.to_json(),
        )
    if options.maxlen is None:
        raise SaveError(
            "the model does not fix the length of a text; pass the `maxlen` that pad_sequences had"
        )
    tensors = [np.array(_padded(ids, options.maxlen, options)) for ids in tokenizer.texts_to_sequences(texts)]
    settings = {"length": options.maxlen, "padding": options.padding, "truncating": options.truncating}
    return Feed(tensors, {"text": settings}, tokenizer.to_json())


def _opened(example: Any) -> Any:
    """Upright, as mcdrop reads a file."""
    from PIL import Image, ImageOps

    if isinstance(example, Image.Image):
        return example
    if not images.stands_for_image(example):
        raise SaveError(
            f"an example is a {type(example).__name__}; transforms need a Pillow image, a file or bytes"
        )
    with Image.open(io.BytesIO(images.file_bytes(example))) as image:
        return ImageOps.exif_transpose(image)


def image(transform: Any, examples: Any) -> Feed:
    steps = ImageSteps(transform)
    opened = [_opened(each) for each in examples]
    is_grey = (
        all(each.mode in ("1", "L", "LA") for each in opened) and np.size(steps.settings.get("mean", 0)) == 1
    )
    tensors = [as_array(transform(each.convert("L" if is_grey else "RGB"))) for each in opened]
    return Feed(
        tensors,
        {"image": steps.settings},
        rounding=PIXEL_ROUNDING if steps.rounds_otherwise else FLOAT_ROUNDING,
    )


def images_as_tensors(examples: Any, shape: Sequence[int | None], pixels: object) -> list[NDArray[Any]]:
    """For images without transforms. `shape` is [height, width] or [height, width, channels].

    There is no Python preprocessing to compare with, so these need only be like what the network takes.
    """
    tensors = []
    for each in map(_opened, examples):
        each = each.convert({3: "RGB", 4: "RGBA"}.get((*shape, 1)[2] or 3, "L"))
        levels = np.asarray(each.resize((shape[1] or each.width, shape[0] or each.height)), np.float32)
        tensors.append(np.atleast_3d(levels) if len(shape) == 3 else levels)
    return tensors if pixels in (None, "0-255", "caffe") else [each / 255 for each in tensors]


def is_tokenizer(preprocess: object) -> bool:
    return hasattr(preprocess, "texts_to_sequences")


def is_image_transform(preprocess: object) -> bool:
    return type(preprocess).__module__.startswith(("torchvision.", "torch."))
