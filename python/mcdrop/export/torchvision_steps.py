"""Translates torchvision's transforms into the `image` of a model folder."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from mcdrop.errors import SaveError

# By torchvision's name for it, as it resizes a Pillow image.
METHODS = {"bilinear": "bilinear-antialias", "bicubic": "bicubic-antialias", "nearest": "nearest"}
TO_BYTE_TENSOR = "PILToTensor", "ToImage"
NO_EFFECT = "RGB", "ToPureTensor", "Identity"
KNOWN = "Resize, CenterCrop, Grayscale, RGB, ToTensor, PILToTensor, ToImage, ToDtype, Normalize"


def _flattened(transform: Any) -> Iterator[Any]:
    name = type(transform).__name__
    if name in ("Compose", "Sequential"):
        for each in transform.transforms if name == "Compose" else transform:
            yield from _flattened(each)
    elif name == "ImageClassification":  # what a pretrained model's weights.transforms() returns
        from torchvision import transforms

        yield transforms.Resize(transform.resize_size, transform.interpolation)
        yield transforms.CenterCrop(transform.crop_size)
        yield transforms.ToTensor()
        yield transforms.Normalize(transform.mean, transform.std)
    else:
        yield transform


def _sizes(size: Any) -> list[int]:
    return [int(each) for each in np.atleast_1d(size)]


class ImageSteps:
    """`settings` is the JSON. `rounds_otherwise` is true where torchvision rounds at other points."""

    def __init__(self, transform: Any) -> None:
        self.settings: dict[str, Any] = {"factor": 1, "channels_first": True}
        self.rounds_otherwise = False
        self._is_tensor = False
        for each in _flattened(transform):
            self._add(each)
        if not self._is_tensor:
            raise SaveError("the transforms must take a Pillow image and give a tensor; add ToTensor()")

    def _add(self, transform: Any) -> None:
        name = type(transform).__name__
        if not type(transform).__module__.startswith(("torchvision.", "torch.")):
            raise SaveError(f"{getattr(transform, '__name__', name)} can't be translated. These can: {KNOWN}")
        if name == "Resize":
            self._resize(transform)
        elif name == "CenterCrop":
            self._refuse_after(name, "crop")
            self.settings["crop"] = (_sizes(transform.size) * 2)[:2]
        elif name == "Grayscale" and transform.num_output_channels == 1:
            self.rounds_otherwise |= self._is_tensor or "resize" in self.settings
        elif name == "ToTensor" or name in TO_BYTE_TENSOR:
            self._is_tensor = True
            self.settings["factor"] = 1 / 255 if name == "ToTensor" else self.settings["factor"]
        elif name in ("ToDtype", "ConvertImageDtype", "ConvertDtype"):
            self.settings["factor"] = (
                1 / 255 if getattr(transform, "scale", True) else self.settings["factor"]
            )
        elif name == "Normalize":
            self._normalize(np.asarray(transform.mean, float), np.asarray(transform.std, float))
        elif name not in NO_EFFECT:
            shown = repr(transform) if name == "Grayscale" else name
            advice = "; pass the transforms for evaluation" if name.startswith(("Random", "Color")) else ""
            raise SaveError(f"{shown} can't be translated{advice}. These can: {KNOWN}")

    def _refuse_after(self, name: str, *keys: str) -> None:
        if any(key in self.settings for key in keys):
            raise SaveError(f"this {name} can't be translated: mcdrop resizes once, and then crops once")

    def _resize(self, resize: Any) -> None:
        self._refuse_after("Resize", "resize", "crop")
        method = getattr(resize.interpolation, "value", resize.interpolation)
        if resize.max_size is not None or method not in METHODS:
            raise SaveError(
                f"{resize!r} can't be translated; one without max_size can, if {' or '.join(METHODS)}"
            )
        self.settings["resize"] = METHODS[method]
        if self._is_tensor:
            self.rounds_otherwise = True
            if method == "nearest" or (method == "bicubic" and not resize.antialias):
                raise SaveError(f"{resize!r} of a tensor can't be translated; resize before ToTensor")
            if not resize.antialias:
                self.settings["resize"] = "bilinear"
        sizes = _sizes(resize.size)
        self.settings |= {"shorter_side": sizes[0]} if len(sizes) == 1 else {"size": sizes}

    def _normalize(self, mean: Any, std: Any) -> None:
        """Folds it into any earlier one."""
        earlier_mean, earlier_std = np.asarray(self.settings.get("mean", 0)), self.settings.get("std", 1)
        self.settings["mean"] = np.squeeze(earlier_mean + mean * earlier_std).tolist()
        self.settings["std"] = np.squeeze(std * earlier_std).tolist()
