"""Runs the image that `make test-image` built."""

import json
import os
import shlex
import signal
from pathlib import Path

import pytest
from installed import KERAS_FILES, check_loads_keras, check_reads_the_example, serving
from support import PATIENCE_S
from support.tools import output

BUILDAH = shlex.split(os.environ.get("BUILDAH", "buildah"))
IMAGE = os.environ.get("IMAGE")
pytestmark = pytest.mark.skipif(not IMAGE, reason="`make test-image` runs this")


@pytest.fixture(scope="module")
def config():
    return json.loads(output(*BUILDAH, "inspect", "--type=image", IMAGE))["Docker"]["config"]


@pytest.fixture(scope="module")
def container():
    name = output(*BUILDAH, "from", "--pull-never", IMAGE).strip()
    yield name
    output(*BUILDAH, "rm", name)


@pytest.fixture(scope="module")
def files(container):
    return Path(output(*BUILDAH, "mount", container).strip())


def test_it_is_small(files):
    megabytes = sum(path.lstat().st_size for path in files.rglob("*")) / 1e6
    print(f"\nthe image holds {megabytes:.0f} MB")
    assert megabytes < 150


def test_its_user_can_write_nowhere(config, files):
    assert config["User"] == "65532:65532"
    for path in files.rglob("*"):
        assert (path.stat().st_uid, path.stat().st_mode & 0o022) == (0, 0), path


def test_it_serves_with_no_arguments_and_ends_on_sigterm(config, container):
    def command(port, *arguments):
        settings = [f"--env=MCD_PORT={port}", "--env=MCD_HOST=127.0.0.1"]
        return [*BUILDAH, "run", *settings, container, "--", *arguments]

    assert "MCD_HOST=0.0.0.0" in config["Env"]
    health_check = config["Healthcheck"]["Test"][1:]
    with serving(lambda port: command(port, *config["Entrypoint"], *config["Cmd"])) as (process, port):
        check_reads_the_example(port)
        output(*command(port, *health_check))
        server = descendant(process.pid, "mcdrop")
        assert Path(f"/proc/{server}").stat().st_uid == 65532
        os.kill(server, signal.SIGTERM)
        assert process.wait(PATIENCE_S) == 0
    with pytest.raises(AssertionError, match="exit status 1"):
        output(*command(port, *health_check))


def descendant(pid, name):
    while Path(f"/proc/{pid}/comm").read_text().strip() != name:
        pid = int(output("ps", "-o", "pid=", "--ppid", pid))
    return pid


def test_it_loads_keras_files(container):
    command = [*BUILDAH, "run", f"--volume={KERAS_FILES[0].parent}:/models:ro", container, "--", "mcdrop"]
    check_loads_keras(lambda *arguments: output(*command, *arguments), "/models")
