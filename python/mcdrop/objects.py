"""Recognises the objects of other libraries without importing them."""

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray


def is_instance(value: object, module: str, name: str) -> bool:
    """If nobody has imported the module, there is no instance."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def is_frame(value: object) -> bool:
    """A DataFrame of pandas or Polars."""
    return hasattr(value, "columns") and hasattr(value, "to_numpy")


def as_array(value: Any) -> NDArray[Any]:
    if is_instance(value, "torch", "Tensor"):
        value = value.detach().cpu()
    elif hasattr(value, "toarray"):  # SciPy's sparse matrices
        value = value.toarray()
    return np.asarray(value)
