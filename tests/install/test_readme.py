"""Runs the README's commands in order, on a free port, with a small model and data as the reader's own."""

import contextlib
import json
import re
import shutil

import numpy as np
from installed import BUILD, KERAS_FILES, serving
from support import ROOT, manual
from support.tools import output

README = (ROOT / "README.md").read_text()


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```", README, re.MULTILINE | re.DOTALL)


def lay_out_readers_folder(folder):
    (folder / "build").symlink_to(BUILD)
    (folder / "examples").symlink_to(ROOT / "examples")
    shutil.copy(KERAS_FILES[0], folder / "model.keras")
    random = np.random.default_rng(0)
    rows = np.column_stack([random.normal(size=(300, 4)), random.integers(3, size=300)])
    for name in "test.csv", "held_out.csv":
        np.savetxt(folder / name, rows, "%g", ",", header="a,b,c,d,label", comments="")
    np.savetxt(folder / "new.csv", rows[:5, :4], "%g", ",", header="a,b,c,d", comments="")


def test_the_commands_work_and_the_answer_is_as_shown(tmp_path):
    lay_out_readers_folder(tmp_path)
    printed, port = {}, None
    with contextlib.ExitStack() as servers:
        for line in "".join(blocks("sh")).replace("\\\n", "").splitlines():
            folder = ROOT if line.startswith("make") else tmp_path
            if re.match(r"make run|\S*mcdrop serve", line):
                start = serving(lambda port, line=line: ["sh", "-c", f"MCD_PORT={port} {line}"], cwd=folder)
                _, port = servers.enter_context(start)
            else:
                command = line.replace("localhost:8080", f"localhost:{port}")
                printed[line] = output("sh", "-c", command, cwd=folder)

    def output_of(word):
        return next(text for line, text in printed.items() if word in line)

    for example in manual.examples("README.md"):
        example.check(json.loads(printed[example.command]))
    assert ["prediction_set" in row for row in output_of("mcdrop predict").splitlines()] == [True] * 5
    assert "<svg" in (tmp_path / "report.html").read_text()


def test_its_python_is_part_of_an_example_that_runs():
    (code,) = blocks("python")
    assert code in (ROOT / "examples" / "table.py").read_text()


def test_every_page_is_listed_and_every_link_leads_somewhere():
    pages = sorted((ROOT / "docs").rglob("*.md"))
    assert [page.name for page in pages if f"({page.relative_to(ROOT)})" not in README] == []
    broken = []
    for page in ROOT / "README.md", *pages:
        for path, anchor in re.findall(r"\]\((?!http)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}
