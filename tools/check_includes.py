#!/usr/bin/env python3
"""Checks that the #include lines of the program point one way.

usage: check_includes.py [ROOT]

A top-level folder may include only those before it in LAYERS. Within any folder, no cycle may run through
its subfolders, where the files directly in it count as one more.
"""

import graphlib
import itertools
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

LAYERS = ["core", "config", "server", "cli"]


class Include(NamedTuple):
    source: Path
    target: Path

    def __str__(self) -> str:
        return f"  {self.source} includes {self.target}"


def find_includes(root: Path) -> Iterator[Include]:
    for layer in LAYERS:
        for file in sorted((root / layer).rglob("*.[ch]")):
            for name in re.findall(r'^\s*#\s*include\s*"(.+?)"', file.read_text(), re.MULTILINE):
                # The compiler looks beside the file first. A generated header is in neither place.
                target = next((path for path in (file.parent / name, root / name) if path.is_file()), None)
                if target:
                    yield Include(file.relative_to(root), target.resolve().relative_to(root))


def parting_folders(include: Include) -> tuple[Path, Path]:
    """The paths of the two files' folders, up to and with the first name that differs."""
    source, target = include.source.parent.parts, include.target.parent.parts
    depth = 1
    while depth < max(len(source), len(target)) and source[:depth] == target[:depth]:
        depth += 1
    return Path(*source[:depth]), Path(*target[:depth])


def find_faults(root: Path) -> Iterator[str]:
    uses: dict[Path, dict[Path, list[Include]]] = defaultdict(lambda: defaultdict(list))
    for include in find_includes(root):
        source, target = parting_folders(include)
        layer = include.source.parts[0]
        if include.target.parts[0] not in LAYERS[: LAYERS.index(layer) + 1]:
            yield f"{layer} must not include {target}:\n{include}"
        elif source != target:
            uses[source][target].append(include)
    while True:
        try:
            graphlib.TopologicalSorter(uses).prepare()
            return
        except graphlib.CycleError as error:
            cycle: list[Path] = error.args[1][::-1]
        # The link with the fewest includes is the likeliest mistake. Without it, the next cycle shows.
        source, target = min(itertools.pairwise(cycle), key=lambda link: len(uses[link[0]][link[1]]))
        yield "\n".join([f"a cycle, {' -> '.join(map(str, cycle))}:", *map(str, uses[source].pop(target))])


def main() -> None:
    root = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent.parent
    sys.exit("\n".join(find_faults(root.resolve())) or 0)


if __name__ == "__main__":
    main()
