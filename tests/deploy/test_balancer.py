"""Two replicas behind HAProxy with the shipped configuration. SOAK=1 gives the long forms."""

import collections
import contextlib
import http.client
import io
import shutil
import signal
import threading

import pytest
from PIL import Image
from support import PATIENCE_S, ROOT, wait_until
from support.folders import column, step, write_folder
from support.server import Reply
from support.tools import free_ports, listens, running
from support.wire import ENDLESS_FLAGS, SOAK

CLIENTS, ROUNDS = (32, 10) if SOAK else (8, 1)
RELOADS = 100
MAX_REQUESTS_A_CLIENT = 1_000_000
DIGIT = (ROOT / "examples" / "digit.json").read_bytes()
PREDICT = "/models/digits/predict?seed=1"
MODEL_COUNT = 3


def write_models(folder):
    """Takes tensors, records and images. Returns a request for each kind of raw input."""
    folder.mkdir()
    shutil.copy(ROOT / "config" / "default_model.onnx", folder / "digits.onnx")
    columns = ["age", column("city", step("lookup", categories=["Oslo", "Lima"]))]
    write_folder(folder / "table", "float[N,2] x", inputs=[{"columns": columns}])
    write_folder(folder / "photo", "float[N,4,4,3] x", pixels="0-1")
    image = io.BytesIO()
    Image.linear_gradient("L").save(image, "JPEG")
    return [
        ("/v1/models/table:predict?seed=1", b'{"instances": [{"age": 31, "city": "Lima"}]}'),
        ("/models/photo/predict?seed=1", image.getvalue()),
    ]


class Cluster:
    def __init__(self, serve, models):
        self.port, *self._replica_ports = free_ports(3)
        self._serve, self._models = serve, models
        self.raw_requests = write_models(models)
        self.replicas = [None, None]
        self.start(0)
        self.start(1)
        self.addresses = {"LISTEN": f"127.0.0.1:{self.port}"} | {
            f"REPLICA_{i + 1}": f"127.0.0.1:{port}" for i, port in enumerate(self._replica_ports)
        }

    def start(self, i):
        self.replicas[i] = self._serve(
            "--port", self._replica_ports[i], "--models", self._models, "--threads", 1, *ENDLESS_FLAGS
        )

    def wait_for_traffic(self, i):
        def predictions():
            return self.replicas[i].metrics()['mcdrop_predictions_total{model="digits"}']

        enough = predictions() + 5 * CLIENTS
        wait_until(lambda: predictions() >= enough, f"traffic to replica {i}")

    def connection(self):
        return contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE_S))


def post(connection, path, body):
    connection.request("POST", path, body)
    return Reply.read(connection.getresponse())


@pytest.fixture
def cluster(serve, tmp_path):
    cluster = Cluster(serve, tmp_path / "models")
    with running("haproxy", "-db", "-f", ROOT / "docker" / "haproxy.cfg", env=cluster.addresses):
        wait_until(lambda: listens(cluster.port), "HAProxy")
        yield cluster


@contextlib.contextmanager
def flawless_load(cluster):
    """Keeps clients busy, and checks that each of their requests got the one right answer. No client retries.

    Every other client opens a connection for each request, and one asks for enough samples that a replica
    nearly always has work in hand.
    """
    light = [(PREDICT, DIGIT), *cluster.raw_requests]
    requests = [(PREDICT + "&samples=5000", DIGIT)] + [light[i % len(light)] for i in range(CLIENTS - 1)]
    expected = {path: cluster.replicas[0].post(path, body).body for path, body in set(requests)}
    outcomes, stop = [], threading.Event()

    def client(path, body, keep_alive):
        with cluster.connection() as connection:
            for _ in range(MAX_REQUESTS_A_CLIENT):
                if stop.is_set():
                    return
                try:
                    reply = post(connection, path, body)
                except (OSError, http.client.HTTPException) as error:
                    outcomes.append(repr(error))
                    return
                outcomes.append(
                    "right" if (reply.status, reply.body) == (200, expected[path]) else reply.body
                )
                if not keep_alive:
                    connection.close()

    threads = [threading.Thread(target=client, args=(*each, i % 2 == 0)) for i, each in enumerate(requests)]
    for thread in threads:
        thread.start()
    try:
        cluster.wait_for_traffic(0)
        cluster.wait_for_traffic(1)
        yield
    finally:
        stop.set()
        for thread in threads:
            thread.join()
    counts = collections.Counter(outcomes)
    print(f"\n{len(outcomes)} requests from {CLIENTS} clients, {len(outcomes) - counts['right']} failed")
    assert set(counts) == {"right"}


@pytest.mark.parametrize(("how", "status"), [(signal.SIGTERM, 0), (signal.SIGKILL, -signal.SIGKILL)])
def test_replicas_restart_in_turn_and_no_request_fails(cluster, how, status):
    with flawless_load(cluster):
        for i in [0, 1] * ROUNDS:
            cluster.replicas[i].process.send_signal(how)
            assert cluster.replicas[i].process.wait(PATIENCE_S) == status
            cluster.wait_for_traffic(1 - i)
            cluster.start(i)
            cluster.wait_for_traffic(i)


def test_replicas_reload_and_no_request_fails(cluster):
    with flawless_load(cluster):
        for count in range(1, RELOADS * ROUNDS + 1):
            for replica in cluster.replicas:
                replica.process.send_signal(signal.SIGHUP)
            for replica in cluster.replicas:
                replica.wait_for_event("reloaded", count * MODEL_COUNT)


def test_a_seed_gets_the_same_bytes_from_both(cluster):
    with cluster.connection() as connection:
        fresh = post(connection, "/models/digits/predict", DIGIT)
    path = f"/models/digits/predict?seed={fresh.json()['seed']}"
    assert [replica.post(path, DIGIT).body for replica in cluster.replicas] == [fresh.body] * 2


def test_work_is_dropped_when_its_client_leaves(cluster):
    def total(name):
        return sum(replica.metrics()[f"mcdrop_{name}"] for replica in cluster.replicas)

    with cluster.connection() as connection:
        connection.request("POST", PREDICT + "&samples=1000000000", DIGIT)
        wait_until(lambda: total("queue_wait_seconds_count") == 1, "the work to start")
    gone = 'refusals_total{model="digits",reason="client_gone"}'
    # Without abortonclose, HAProxy would hold on until its own timeout, of 35 s.
    wait_until(lambda: total(gone) == 1, "the work to stop", patience_s=25)


def test_a_body_larger_than_haproxys_buffer_passes(cluster):
    body = b'{"inputs": [%s]}' % b",".join([str([0] * 784).encode()] * 500)
    with cluster.connection() as connection:
        assert len(post(connection, PREDICT, body).json()["predictions"]) == 500


def test_with_no_replica_the_error_has_mcdrops_form(cluster):
    for replica in cluster.replicas:
        replica.stop()
    with cluster.connection() as connection:
        reply = post(connection, PREDICT, DIGIT)
    assert (reply.status, reply.headers["Retry-After"]) == (503, "1")
    assert reply.json()["error"]["code"] == "unavailable"
