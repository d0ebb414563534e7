"""tools/check_includes.py, on small trees."""

import subprocess
import sys

import pytest
from support import ROOT


def check(root, includes):
    """`includes` holds pairs such as "core/a/x.c core/b/y.h"."""
    for source, name in map(str.split, includes):
        target = (root / source).parent / name if name.startswith("..") else root / name
        for file in (root / source, target):
            file.parent.mkdir(parents=True, exist_ok=True)
            file.touch()
        with (root / source).open("a") as file:
            file.write(f'#include <stdio.h>\n#include "generated.h"\n#include "{name}"\n')
    command = [sys.executable, ROOT / "tools/check_includes.py", root]
    return subprocess.run(command, capture_output=True, text=True)


def test_one_way_passes(tmp_path):
    includes = ["cli/x.c server/a/x.h", "server/a/x.h core/a/x.h", "core/a/x.h core/b/y.h"]
    done = check(tmp_path, [*includes, "core/a/sub/z.c core/a/x.h", "core/a/x.c core/a/x.h"])
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize(
    ("includes", "words"),
    [
        (["core/a/x.c server/y.h"], "core must not include server"),
        (["core/a/x.c config/y.h"], "core must not include config"),
        (["server/x.c cli/y.h"], "server must not include cli"),
        (["cli/x.c tests/y.h"], "cli must not include tests"),
        (["core/a/x.c core/b/y.h", "core/b/y.c ../a/x.h"], "a cycle"),
        (["core/a/x.c core/b/y.h", "core/b/y.c core/c/z.h", "core/c/z.c core/a/x.h"], "a cycle"),
        (["core/a/one/x.c core/b/y.h", "core/b/y.c core/a/two/x.h"], "a cycle"),
        (["server/x.c server/a/y.h", "server/a/y.c server/z.h"], "a cycle"),
    ],
)
def test_a_fault_is_named(tmp_path, includes, words):
    done = check(tmp_path, includes)
    assert done.returncode == 1 and words in done.stderr and " includes " in done.stderr
