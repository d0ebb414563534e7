"""`make install` and `make deb`, without touching this machine's own folders."""

import re

import pytest
from installed import BUILD, KERAS_FILES, check_loads_keras, check_reads_the_example, serving
from support import ROOT
from support.tools import output


def make(*arguments):
    output("make", "-C", ROOT, f"BUILD={BUILD.relative_to(ROOT)}", *arguments)


def check_installation(prefix):
    program = prefix / "bin" / "mcdrop"
    with serving(lambda port: [program, "serve", "--port", port], cwd="/") as (_, port):
        check_reads_the_example(port)
    check_loads_keras(lambda *arguments: output(program, *arguments, cwd="/"), KERAS_FILES[0].parent)
    assert (prefix / "share" / "doc" / "mcdrop" / "examples" / "digit.json").is_file()


def test_install_and_uninstall(tmp_path):
    where = [f"DESTDIR={tmp_path}/a stage", "PREFIX=/opt/tools"]
    make("install", *where)
    check_installation(tmp_path / "a stage" / "opt" / "tools")
    make("uninstall", *where)
    assert [path for path in tmp_path.rglob("*") if not path.is_dir()] == []


def test_the_man_page_has_every_setting(tmp_path):
    make("install", f"PREFIX={tmp_path}")
    page = output("man", "-M", tmp_path / "share" / "man", "mcdrop", env={"LC_ALL": "C", "MANWIDTH": "200"})
    # A unit test holds this page to the table of settings.
    manual = (ROOT / "docs" / "settings.md").read_text()
    rows = re.findall(r"^\| `--([a-z-]+)[^`]*` \| (.*?)(?: \(repeatable\))? \|", manual, re.MULTILINE)
    assert (
        len(rows) >= (ROOT / "config" / "table.c").read_text().count('\n    {"') - 1 > 0
    )  # but for --api-key
    for name, text in rows:
        assert name == "file" or re.search(rf"(--{name}|MCD_{name.upper().replace('-', '_')})\b", page)
        assert text in " ".join(page.split())


@pytest.fixture(scope="module")
def package(mcdrop):
    make("deb")
    version = mcdrop("--version").stdout.split()[1]
    (file,) = BUILD.glob(f"mcdrop_{version}_*.deb")
    return file


def test_the_package_works(package, tmp_path):
    output("dpkg-deb", "--extract", package, tmp_path)
    check_installation(tmp_path / "usr")
    assert (tmp_path / "usr" / "share" / "man" / "man1" / "mcdrop.1.gz").is_file()


def test_the_package_names_the_libraries_that_are_loaded_late(package):
    depends = output("dpkg-deb", "--field", package, "Depends")
    assert "libopenblas0-pthread" in depends and "libhdf5" in depends
