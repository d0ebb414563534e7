"""Runs a page of docs/guides/ as a reader would, from the wheel, in an empty folder.

`python` blocks that follow each other are one script. `sh` blocks run a command at a time, and `mcdrop serve`
stays up on a free port. A `json` or `text` block shows what the code before it prints. Its numbers
vary, so only its keys or words are checked. Indented code is not run.
"""

import contextlib
import json
import os
import re
import sysconfig

from support import ROOT, wait_until
from support.tools import free_ports, listens, output, running
from support.wheel import install_wheel

BLOCK = re.compile(r"^```(\w+)\n(.*?)^```", re.MULTILINE | re.DOTALL)
COMMAND_END = re.compile(r"(?<!\\)\n(?! )")
PATIENCE_S = 900


def new_environment(folder):
    """The frameworks are gigabytes, so it borrows the packages of the one that runs the tests."""
    venv = install_wheel(folder, "--no-deps")
    (next(venv.glob("lib/*/site-packages")) / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    return venv


def steps(page):
    """Each is a language, its code, and the blocks that show its output."""
    result = []
    for language, text in BLOCK.findall(page):
        if language in ("json", "text"):
            result[-1][2].append((language, text))
        elif language == "python" and result and result[-1][0] == "python":
            result[-1][1] += text
        elif language == "python":
            result.append([language, text, []])
        else:
            result += [[language, command, []] for command in COMMAND_END.split(text) if command]
    return result


def keys(value):
    if isinstance(value, list):
        return set().union(*map(keys, value))
    if isinstance(value, dict):
        return set(value) | {f"{key}.{inner}" for key, each in value.items() for inner in keys(each)}
    return set()


def words(text):
    return set(re.findall(r"[A-Za-z_]{3,}", text))


def follow(name, venv, folder):
    """Returns what each step printed."""
    (port,) = free_ports(1)
    path = os.pathsep.join([str(venv / "bin"), sysconfig.get_path("scripts"), os.environ["PATH"]])
    variables = {"PATH": path, "PYTHONPATH": "", "MCDROP": "unused"}
    options = {"cwd": folder, "env": variables | {"MCD_PORT": str(port)}}
    printed = []
    with contextlib.ExitStack() as server:
        for language, code, shown in steps((ROOT / "docs" / "guides" / f"{name}.md").read_text()):
            code = code.replace("localhost:8080", f"localhost:{port}").replace(
                "curl ", "curl --fail-with-body "
            )
            if code.startswith("mcdrop serve"):
                server.close()
                process = server.enter_context(running("sh", "-c", f"exec {code}", **options))
                wait_until(lambda process=process: process.poll() is not None or listens(port), "the server")
                continue
            interpreter = venv / "bin" / "python" if language == "python" else "sh"
            printed.append(output(interpreter, "-c", code, timeout=PATIENCE_S, **options))
            print(code, printed[-1], sep="\n")
            for kind, text in shown:
                if kind == "json":
                    assert keys(json.loads(text)) <= keys(json.loads(printed[-1])), text
                else:
                    assert words(text) <= words(printed[-1]), text
    return printed
