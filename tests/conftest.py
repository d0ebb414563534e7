import contextlib

import pytest

pytest.register_assert_rewrite("support")

import support  # noqa: E402
from support.server import Server  # noqa: E402


@pytest.fixture(scope="session")
def mcdrop():
    """Runs the binary: mcdrop("inspect", "--model", path, status=1).stderr."""
    return support.run


@pytest.fixture(scope="session")
def shared():
    """The folder of reference models and data beside the checkout."""
    if not (support.SHARED / "zoo").is_dir():
        pytest.skip("../shared is absent")
    return support.SHARED


@pytest.fixture
def serve():
    """Starts servers that last for the test: serve("--model", path).predict({"input": x}, seed=1)."""
    with contextlib.ExitStack() as servers:
        yield lambda *flags, **options: servers.enter_context(Server(*flags, **options))


@pytest.fixture(scope="session")
def digits():
    """One server of the embedded model with the default settings, for tests that leave it as it was."""
    with Server() as server:
        yield server


@pytest.fixture(scope="session")
def small(tmp_path_factory):
    """The same for small_models.classifier."""
    from support import small_models  # it needs onnx, which not every suite has

    with Server("--model", small_models.classifier(tmp_path_factory.mktemp("small"))) as server:
        yield server
