"""API keys and TLS."""

import signal
import ssl

import numpy as np
import pytest
from support import PATIENCE_S
from support.tools import output
from support.wire import DIGIT, PIXELS, is_closed, message, npy, send

KEY = "s3cret-Key"


def bearer(key):
    return {"Authorization": f"Bearer {key}"}


def test_all_but_the_probes_and_the_page_need_the_key(serve):
    server = serve("--access-log", env={"MCD_API_KEY": KEY})
    for path in ("/health", "/ready", "/v2/health/live", "/v2/health/ready", "/"):
        assert server.get(path).status == 200
    for path in ("/metrics", "/model", "/openapi.json", "/v2", "/v2/models/digits"):
        assert (server.get(path).status, server.get(path, bearer(KEY)).status) == (401, 200)
    for headers in (
        {},
        bearer(""),
        bearer(KEY[:-1]),
        bearer(KEY + "x"),
        bearer(KEY.lower()),
        {"X-API-Key": "x"},
    ):
        reply = server.post("/predict", DIGIT, headers)
        assert (reply.status, reply.headers["WWW-Authenticate"]) == (401, "Bearer")
    assert server.post("/predict", b" " * 20_000_000).status == 401
    assert server.post("/v2/models/digits/infer", "{}").status == 401
    for headers in (bearer(KEY), {"authorization": f"bearer {KEY}"}, {"X-API-Key": KEY}):
        assert server.post("/predict", DIGIT, headers).status == 200
    server.get(f"/{KEY}", key=KEY)
    server.process.send_signal(signal.SIGHUP)
    server.wait_for_event("reloaded")  # and so every line before it
    assert KEY[:-1] not in server.log()


def test_a_file_may_hold_several_keys(serve, tmp_path):
    (tmp_path / "keys").write_bytes(b"\xef\xbb\xbfold \r\n\r\nnew")
    server = serve("--api-key-file", tmp_path / "keys")
    assert [server.get("/model", bearer(key)).status for key in ("old", "new", "")] == [200, 200, 401]


def test_a_missing_key_never_leaves_the_server_open(mcdrop, tmp_path):
    (tmp_path / "keys").write_text("\n \n")
    assert "no key" in mcdrop("serve", "--port", 0, "--api-key-file", tmp_path / "keys", status=1).stderr
    assert "empty" in mcdrop("serve", "--port", 0, env={"MCD_API_KEY": ""}, status=2).stderr
    assert KEY not in mcdrop("serve", "--port", 0, f"--api-key={KEY}", status=2).stderr
    (tmp_path / "config.json").write_text(f'{{"api_key": "{KEY}')
    assert KEY not in mcdrop("serve", "--config", tmp_path / "config.json", status=2).stderr


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tls")
    options = "-x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    files = ["-out", folder / "cert.pem", "-keyout", folder / "key.pem"]
    output("openssl", "req", *options.split(), "-addext", "subjectAltName=IP:127.0.0.1", *files)
    return folder / "cert.pem", folder / "key.pem"


@pytest.mark.filterwarnings("ignore:ssl.TLSVersion")
def test_tls_from_version_1_2(serve, mcdrop, certificate):
    cert, key = certificate
    server = serve("--tls-cert", cert, "--tls-key", key, "--max-body", "1M", "--samples", 2)
    for version in (ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3):
        server.tls = ssl.create_default_context(cafile=cert)
        server.tls.minimum_version = server.tls.maximum_version = version
        assert len(server.predict(npy(np.uint8([PIXELS] * 800)))["predictions"]) == 800
        assert server.post("/predict", b" " * 20_000_000).status == 413
    mcdrop("health", "--port", server.port, "--tls-cert", cert)
    with send(server, message("/health", method="GET")) as plain:
        assert is_closed(plain)

    server.tls = ssl.create_default_context(cafile=cert)
    server.tls.set_ciphers("ALL:@SECLEVEL=0")
    server.tls.minimum_version, server.tls.maximum_version = ssl.TLSVersion.TLSv1, ssl.TLSVersion.TLSv1_1
    with pytest.raises(OSError) as refusal:
        server.get("/health")
    assert "NO_PROTOCOLS" not in str(refusal.value), "the client did not even try"


def test_a_stalled_handshake_waits_without_spinning_and_is_cut_off(serve, certificate):
    cert, key = certificate
    context = ssl.create_default_context(cafile=cert)
    server = serve("--tls-cert", cert, "--tls-key", key, "--transfer-timeout", 1, tls=context)
    before = server.metrics()["mcdrop_process_cpu_seconds_total"]
    with send(server, b"\x16\x03\x01\x02\x00\x01") as stalled:
        assert is_closed(stalled)
    assert server.metrics()["mcdrop_process_cpu_seconds_total"] - before < 0.25
    with send(server, b"\x16\x03\x01\x02\x00\x01"):
        server.get("/health")
        server.process.send_signal(signal.SIGINT)
        assert server.process.wait(PATIENCE_S) == 0


def test_a_bad_certificate_is_named(mcdrop, certificate):
    cert, _ = certificate
    assert "--tls-key" in mcdrop("serve", "--tls-cert", cert, status=2).stderr
    assert "PEM" in mcdrop("serve", "--port", 0, "--tls-cert", cert, "--tls-key", cert, status=1).stderr


COMPUTING_PATHS = "/predict", "/models/digits/predict", "/invocations", "/v1/models/digits:predict"


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"Origin": "http://localhost:1", "Host": "localhost:1"}, 200),
        ({"Origin": "http://localhost:1", "Host": "behind-a-proxy", "Sec-Fetch-Site": "same-origin"}, 200),
        ({"Origin": "http://localhost:2", "Host": "localhost:1"}, 403),
        ({"Origin": "http://localhost:2", "Sec-Fetch-Site": "same-site"}, 403),
        ({"Origin": "https://page.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
        ({"Origin": "http://rebound.example:1", "Host": "rebound.example:1"}, 403),
    ],
)
def test_without_a_key_no_other_origin_makes_the_server_compute(digits, headers, status):
    for path in COMPUTING_PATHS:
        reply = digits.post(path, DIGIT, headers)
        assert reply.status == status and "Access-Control-Allow-Origin" not in reply.headers
    assert (digits.post("/v2/models/digits/infer", "{}", headers).status == 403) == (status == 403)


@pytest.mark.parametrize("key", [{}, {"MCD_API_KEY": "k"}])
def test_named_origins_may_call(serve, key):
    server = serve(
        "--cors-origin", "https://Page.example:443/", "--cors-origin", "http://b.example:81", env=key
    )
    asking = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "x-api-key"}
    for origin in ("https://page.example", "http://b.example:81"):
        reply = server.request("OPTIONS", "/predict", None, asking | {"Origin": origin})
        assert (reply.status, reply.headers["Access-Control-Allow-Headers"]) == (200, "x-api-key")
        for body, status in ((DIGIT, 200), ("{}", 400)):
            reply = server.post("/predict", body, {"Origin": origin, "X-API-Key": "k"})
            assert (reply.status, reply.headers["Access-Control-Allow-Origin"]) == (status, origin)
            assert reply.headers["Vary"] == "Origin"
    for origin in ("http://page.example", "https://page.example.other.example", "http://b.example"):
        reply = server.request("OPTIONS", "/predict", None, asking | {"Origin": origin})
        assert reply.status == 403 and "Access-Control-Allow-Origin" not in reply.headers
    assert server.post("/predict", DIGIT, {"Origin": "https://page.example"}).status == (401 if key else 200)


@pytest.mark.parametrize("origin", ["*", "example.com", "https://*.example.com", "https://example.com/app"])
def test_an_origin_must_be_named_in_full(mcdrop, origin):
    assert "name each origin" in mcdrop("serve", "--port", 0, "--cors-origin", origin, status=1).stderr
