"""What `save` needs of a framework."""

import contextlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Protocol

from numpy.typing import NDArray

from mcdrop.errors import Error, SaveError

Arrays = list[NDArray[Any]]  # one for each input or output of the network, with the batch axis first


class Network(Protocol):
    """It works on a copy of the user's model."""

    framework: str
    suffix: str  # of the file
    input_names: list[str]  # those that a call needs
    output_names: list[str]  # after `write`
    has_embedding: bool

    def write(self, examples: Sequence[Arrays], path: Path) -> dict[str, Any]:
        """Writes the model's file, and returns the settings that reading it takes."""

    def run(self, inputs: Arrays, dropout: bool) -> Arrays:
        """After `write`. Every layer but dropout is in inference mode."""


@contextlib.contextmanager
def blaming_examples(framework: str) -> Iterator[None]:
    """For a first call of the model, where the framework's error does not say what was being tried."""
    try:
        yield
    except (Error, MemoryError):
        raise
    except Exception as error:
        raise SaveError(
            f"{framework} can't run the model on the examples. They must be a batch of raw inputs, "
            f"and `preprocess` all that turns them into the model's input. {error}"
        ) from error
