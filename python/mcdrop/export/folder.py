"""Writes a model folder so that it is, at every moment, the old model or the new one."""

import contextlib
import itertools
import json
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from mcdrop.errors import SaveError

MANIFEST = "mcdrop.json"
FORMAT = {"format": "mcdrop-model", "version": 1}
MODEL_SUFFIXES = ".onnx", ".keras", ".h5", ".pt", ".pth"
# The names that Draft.new_file gives, as a manifest has them. A calibration is the user's work, and stays.
OWN_FILE = re.compile(r'["=]((?:model|classes|features|tokenizer)(?:-\d+)?\.(?:onnx|keras|txt|json))"')


class Draft:
    """The new files, in a folder beside their destination. None has the name of a file that is there."""

    def __init__(self, folder: Path, destination: Path) -> None:
        self.folder = folder
        self._destination = destination

    def new_file(self, stem: str, suffix: str) -> Path:
        names = (f"{stem}{f'-{number}' if number > 1 else ''}{suffix}" for number in itertools.count(1))
        folders = self.folder, self._destination
        return self.folder / next(
            name for name in names if not any((each / name).exists() for each in folders)
        )

    def add_text(self, stem: str, suffix: str, text: str) -> str:
        path = self.new_file(stem, suffix)
        path.write_text(text, encoding="utf-8")
        return path.name

    def add_copy(self, stem: str, suffix: str, source: str | os.PathLike[str]) -> str:
        return Path(shutil.copyfile(source, self.new_file(stem, suffix))).name

    def write_manifest(self, settings: dict[str, Any]) -> None:
        try:
            text = json.dumps(FORMAT | settings, indent=1, ensure_ascii=False, allow_nan=False)
        except ValueError:
            raise SaveError(
                "a transformer holds NaN or an infinity; was it fitted on an empty column?"
            ) from None
        (self.folder / MANIFEST).write_text(text + "\n", encoding="utf-8")

    def publish(self) -> None:
        """Replacing the manifest is the one step that changes the model. The user's other files stay."""
        if not self._destination.exists():
            self._destination.parent.mkdir(parents=True, exist_ok=True)
            self.folder.rename(self._destination)
            return
        manifest = self._destination / MANIFEST
        old_files = OWN_FILE.findall(manifest.read_text(errors="replace")) if manifest.exists() else []
        new_files = sorted((each.name for each in self.folder.iterdir()), key=lambda name: name == MANIFEST)
        for name in new_files:
            (self.folder / name).replace(self._destination / name)
        for name in set(old_files) - set(new_files):
            for stale in name, f"{name}.data":
                (self._destination / stale).unlink(missing_ok=True)


@contextlib.contextmanager
def draft_of(destination: Path) -> Iterator[Draft]:
    if destination.suffix in MODEL_SUFFIXES or destination.is_file():
        raise SaveError(f"save writes a folder, and {destination} names a file")
    if destination.exists() and any(destination.iterdir()) and not (destination / MANIFEST).exists():
        raise SaveError(f"{destination} holds other files, and is not a model folder; choose a new name")
    nearest = next(
        each for each in (destination, *destination.parents) if each.exists()
    )  # on its file system
    with tempfile.TemporaryDirectory(prefix=".mcdrop-", dir=nearest) as scratch:
        folder = (
            Path(scratch) / destination.name
        )  # so that it has the usual permissions, and the model's name
        folder.mkdir()
        yield Draft(folder, destination)
