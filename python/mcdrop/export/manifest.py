"""The parts of mcdrop.json. The files that they name go into the draft."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from mcdrop.errors import SaveError
from mcdrop.export import sklearn_steps
from mcdrop.export.feeds import Feed
from mcdrop.export.folder import Draft


def target_entries(targets: Mapping[str | None, Any]) -> list[dict[str, Any]]:
    entries = []
    for name, transformer in targets.items():
        entries.append(
            ({"output": name} if name else {}) | {"steps": sklearn_steps.translate_target(transformer)}
        )
    return entries


def input_entries(draft: Draft, by_input: Mapping[str, Feed]) -> list[dict[str, Any]]:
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


def setting_entries(draft: Draft, given: Mapping[str, Any]) -> dict[str, Any]:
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
