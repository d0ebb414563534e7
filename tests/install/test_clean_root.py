"""A newcomer's first commands, each on a minimal Debian of its own, from a clone of the last commit."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from installed import KERAS_FILES, check_loads_keras, check_reads_the_example, serving
from support import ROOT
from support.tools import output

ARCHIVE = os.environ.get("CLEAN_ROOT")
PATIENCE_S = 3600
pytestmark = pytest.mark.skipif(not ARCHIVE, reason="`make test-clean-root` runs this")

# The mounts belong to a namespace that ends with the command.
ENTER = 'mount -t proc proc "$0/proc" && mount --rbind /dev "$0/dev" && exec chroot "$0" "$@"'


class Machine:
    """A fresh Debian with an ordinary user, who may use sudo."""

    def __init__(self, root):
        self.root, self.home = root, root / "home" / "user"
        root.mkdir()
        output("tar", "-xf", ARCHIVE, "-C", root)
        # It reaches the package sources as this machine does.
        shutil.copy("/etc/hosts", root / "etc")
        shutil.copy("/etc/ssl/certs/ca-certificates.crt", root / "etc" / "host-certificates.pem")
        self.run("apt-get update -qq && apt-get install -qq --no-install-recommends make sudo", user="root")
        self.run("useradd -m user && echo 'user ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/user", user="root")
        output("git", "clone", "--no-hardlinks", ROOT, self.home / "mcdrop")
        self.run("chown -R user: /home/user", user="root")

    def command(self, script, user="user"):
        script = f"export PIP_CERT=/etc/host-certificates.pem; {script}"
        return ["unshare", "--mount", "sh", "-c", ENTER, self.root, "runuser", "-l", user, "-c", script]

    def run(self, script, user="user"):
        return output(*self.command(script, user), timeout=PATIENCE_S)

    def check_installation(self):
        with serving(lambda port: self.command(f"mcdrop serve --port {port}")) as (_, port):
            check_reads_the_example(port)
        for file in KERAS_FILES:
            shutil.copy(file, self.home)
        check_loads_keras(lambda *arguments: self.run(" ".join(["mcdrop", *arguments])), ".")


@pytest.fixture
def new_machine(tmp_path):
    yield lambda name: Machine(tmp_path / name)
    shutil.rmtree(tmp_path)


def test_make_run_then_install_and_the_package(new_machine):
    machine = new_machine("builder")
    assert subprocess.run(machine.command("make -C mcdrop"), capture_output=True).returncode != 0
    assert not (machine.root / "usr" / "bin" / "gcc").exists(), "plain make must install nothing"

    with serving(lambda port: machine.command(f"cd mcdrop && MCD_PORT={port} make run"), PATIENCE_S) as (
        _,
        port,
    ):
        check_reads_the_example(port)

    machine.run("cd mcdrop && sudo make install && make deb && mv build/*.deb .. && cd && rm -rf mcdrop")
    machine.check_installation()

    other = new_machine("other")
    package = Path(shutil.copy(next(machine.home.glob("*.deb")), other.root))
    other.run(f"rm -rf mcdrop && sudo apt-get install -qq --no-install-recommends /{package.name}")
    other.check_installation()


def test_make_test(new_machine):
    summary = new_machine("tester").run("cd mcdrop && make test").splitlines()[-1]
    print(summary)
    assert " passed" in summary
