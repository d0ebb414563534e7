"""The routes of TensorFlow Serving, KServe v1, Vertex AI, SageMaker and MLflow, and gzip on every route.
tests/clients has the real clients."""

import base64
import gzip
import json
import subprocess
import zlib

import numpy as np
import pytest
from support import BINARY, PATIENCE_S, environment, run, small_models
from support.folders import column, step, write_folder
from support.server import Server
from support.tools import free_ports
from support.wire import PIXELS, npy, wait_for_metric
from test_api_inputs import png

X = [1, 2, 3, 4, 5, 6]
V1 = "/v1/models/small:predict"
COLUMNS = [
    column("age", step("impute", value=40)),
    column("city", step("lookup", categories=["Oslo", 'a,"b"'])),
]
ROWS = [[31, 0], [40, 1]]
RECORDS = [{"city": "Oslo", "age": 31, "note": [1]}, {"age": None, "city": 'a,"b"'}]


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    """Its ordinary pass gives back what the network was given."""
    folder = write_folder(tmp_path_factory.mktemp("table"), "float[N,2] x", inputs=[{"columns": COLUMNS}])
    with Server("--model", folder, "--name", "table") as server:
        yield server


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    with Server("--model", write_folder(tmp_path_factory.mktemp("plain"), "float[N,4] x")) as server:
        yield server


def rows(reply):
    assert reply.status == 200, reply.body
    return [each["deterministic"]["values"] for each in reply.json()["predictions"]]


def as_columns(predictions):
    return {key: [each[key] for each in predictions] for key in predictions[0]}


def post_csv(server, text, option=""):
    return server.post("/invocations", text.encode(), {"Content-Type": "text/csv" + option})


def test_every_route_gives_the_predictions_of_predict(small):
    whole = small.predict({"inputs": [X, X[::-1]]}, seed=3, samples=7)
    chosen = {"seed": 3, "samples": 7}
    for path in (V1, f"/v1/models/small/versions/{whole['model_version']}:predict", "/invocations"):
        for body, query in [
            ({"instances": [X, X[::-1]], "signature_name": "serving_default"}, chosen),
            ({"instances": [{"x": X}, {"x": X[::-1]}], "parameters": chosen | {"priority": 1}}, {}),
            ({"inputs": {"x": [X, X[::-1]]}, "params": chosen}, {}),
            ({"inputs": [X, X[::-1]]} | chosen, {}),
            (npy(np.float32([X, X[::-1]])), chosen),
        ]:
            reply = small.post(path, body, **query)
            if path != "/invocations" and isinstance(body, dict) and "inputs" in body:
                assert reply.json() == {"outputs": as_columns(whole["predictions"])}
            else:
                assert reply.json() == {"predictions": whole["predictions"]}
            assert (reply.headers["X-Seed"], reply.headers["X-Model-Version"]) == (
                "3",
                whole["model_version"],
            )


@pytest.mark.parametrize(
    "body",
    [
        {"instances": RECORDS},
        {"dataframe_records": RECORDS},
        {
            "dataframe_split": {
                "columns": ["n", "city", "age"],
                "index": [0, 1],
                "data": [[1, "Oslo", 31], [2, 'a,"b"', None]],
            }
        },
        {"dataframe_split": {"data": [[31, "Oslo"], [None, 'a,"b"']]}},
        {"dataframe_split": {"columns": [0, 1], "data": [[31, "Oslo"], [None, 'a,"b"']]}},
        {"inputs": {"city": ["Oslo", 'a,"b"'], "n": 5, "age": [31, None]}},
    ],
)
def test_forms_of_a_table(table, body):
    assert rows(table.post("/invocations", body)) == ROWS


@pytest.mark.parametrize(
    "text",
    [
        'age,city\n31,Oslo\n,"a,""b"""\n',
        '\ufeff,city,age\r\n0,Oslo,31\r\n1,"a,""b""",NA',
        '31,Oslo\nnan,"a,""b"""\n\n',
    ],
)
def test_csv_by_name_or_by_position(table, text):
    assert rows(post_csv(table, text)) == ROWS


@pytest.mark.parametrize("header", ["", "a,b,c,d\n", "x,y,z,w\n", "0,1,2,3\n"])
def test_a_table_for_a_model_without_names(plain, header):
    expected = [[5, 6, 7, 8], [1, 2, 3, 0.5]]
    assert rows(post_csv(plain, header + "5,6,7,8\n1,2,3,0.5\n")) == expected
    frame = {"data": expected} | ({"columns": header.strip().split(",")} if header else {})
    assert rows(plain.post("/invocations", {"dataframe_split": frame})) == expected
    if header:
        assert rows(post_csv(plain, f",{header}0,5,6,7,8\n1,1,2,3,0.5\n")) == expected


def test_the_content_type_may_say_whether_there_is_a_header(plain):
    assert rows(post_csv(plain, "0,1,2,3\n4,5,6,7\n", "; header=absent")) == [[0, 1, 2, 3], [4, 5, 6, 7]]
    assert rows(post_csv(plain, "9,9,9,9\n4,5,6,7\n", "; header=present")) == [[4, 5, 6, 7]]


def test_bad_tables_get_mlflows_form_of_error(table, plain):
    def split(columns, *data):
        return table.post("/invocations", {"dataframe_split": {"columns": columns, "data": data}})

    for reply, words in [
        (table.post("/invocations", {}), "must have instances"),
        (table.post("/invocations", {"instances": RECORDS, "inputs": RECORDS}), "only one"),
        (table.post("/invocations", {"instances": RECORDS, "params": {"sampls": 1}}), "mean 'samples'"),
        (table.post("/invocations", {"instances": RECORDS, "signature_name": "other"}), "serving_default"),
        (table.post("/invocations", {"inputs": {"age": [1, 2], "city": ["Oslo"]}}), "'city' has 1 values"),
        (split(["age", "city"], [1, "Oslo"], [1]), "fewer values"),
        (split(["age", "age", "city"], [1, 1, "Oslo"]), "'age' is there twice"),
        (split(["Age", "Town"], [1, "Oslo"]), "'age'"),
        (split(["age", "city"]), "empty"),
        (post_csv(table, "age,city\n"), "empty"),
        (post_csv(table, "age,city\n1,Oslo\n2\n"), "row 3"),
        (post_csv(table, 'age,city\n1,"Oslo\n'), "quote"),
        (post_csv(table, "age,city\n1,Oslo\n2,Lima\n"), "rows[1]: 'city'"),
        (post_csv(table, "0,1\n2,Oslo\n"), "header=present"),
        (post_csv(table, "1,Oslo,3\n"), "3 columns"),
        (post_csv(plain, "1,2,3,4\n1,2,x,4\n"), '"x" is not a number'),
        (post_csv(plain, "1,2,,4\n"), "not a number"),
    ]:
        assert (reply.status, reply.json()["error_code"]) == (400, "BAD_REQUEST")
        assert words in reply.json()["message"]


def test_large_answers_as_columns_and_as_lines(small):
    inputs = np.random.default_rng(0).normal(size=(3000, 6)).tolist()
    chosen = {"seed": 1, "samples": 3, "top_k": 2}
    expected = small.predict({"inputs": inputs}, **chosen)["predictions"]
    reply = small.post(V1, {"inputs": inputs}, {"Accept-Encoding": "gzip"}, **chosen)
    assert json.loads(gzip.decompress(reply.body)) == {"outputs": as_columns(expected)}
    reply = small.post("/invocations", {"inputs": inputs}, {"Accept": "application/jsonlines"}, **chosen)
    assert [json.loads(line) for line in reply.body.splitlines()] == expected


@pytest.mark.parametrize("kind", ["application/jsonlines", "application/jsonl", "application/x-ndjson"])
def test_json_lines(table, kind):
    def post(text, accept="*/*"):
        return table.post("/invocations", text.encode(), {"Content-Type": kind, "Accept": accept})

    first, second = map(json.dumps, RECORDS)
    for text in (f"{first}\n{second}", f"\ufeff{first}\r\n\r\n{second}\r\n", f'[31, "Oslo"]\n{second}\n'):
        reply = post(text)
        assert reply.headers["Content-Type"] == "application/jsonlines" and reply.body.endswith(b"}\n")
        assert [json.loads(line)["deterministic"]["values"] for line in reply.body.splitlines()] == ROWS
        assert rows(post(text, "application/json")) == ROWS
    for text, words in [
        (f"{first} {second}", "end of the line"),
        (f'{first}\n{{"age": 1, "city": "Lima"}}', "lines[1]"),
        (f"{first}\n{second[:-1]}", "line 2"),
        ("\n", "empty"),
    ]:
        reply = post(text)
        assert reply.status == 400 and words in reply.json()["message"]


def test_a_bare_list_is_a_batch(table, plain):
    assert rows(table.post("/invocations", json.dumps(RECORDS).encode())) == ROWS
    assert rows(plain.post("/invocations", b" [[1, 2, 3, 4], [5, 6, 7, 8]]\n")) == [
        [1, 2, 3, 4],
        [5, 6, 7, 8],
    ]
    for body in (b"[[1, 2, 3, 4]]\n[[5, 6, 7, 8]]", b"[[1, 2, 3, 4]", b"[]"):
        assert plain.post("/invocations", body).status == 400


def test_accept_must_allow_json(table):
    for accept in ("application/json", "text/csv, */*;q=0.1", "application/*", ""):
        assert rows(table.post("/invocations", {"instances": RECORDS}, {"Accept": accept})) == ROWS
    for accept in ("text/csv", "application/x-npy"):
        reply = table.post("/invocations", {"instances": RECORDS}, {"Accept": accept})
        assert reply.status == 400 and "application/jsonlines" in reply.json()["message"]


def test_instances_may_be_scalars_or_files(serve, tmp_path):
    one = serve("--model", write_folder(tmp_path, "float[N,1] x"), "--name", "small")
    assert rows(one.post(V1, {"instances": [1.0, 2.0, 5.0]})) == [[1], [2], [5]]
    digits, path = serve(), "/v1/models/digits:predict"
    (name,) = signature(digits, "digits")["inputs"]
    file = {"b64": base64.b64encode(png()).decode()}
    expected = digits.predict({"inputs": [PIXELS]}, seed=1)["predictions"]
    for instance in (file, {name: file}):
        assert digits.post(path, {"instances": [instance]}, seed=1).json() == {"predictions": expected}
    assert digits.post(path, {"inputs": {name: [file]}}, seed=1).json() == {"outputs": as_columns(expected)}


def signature(server, name):
    document = server.get(f"/v1/models/{name}/metadata").json()
    assert document["model_spec"]["name"] == name
    return document["metadata"]["signature_def"]["signature_def"]["serving_default"]


def test_metadata_names_what_an_instance_has(small, table):
    def summary(tensors):
        return {
            name: (each["dtype"], [axis["size"] for axis in each["tensor_shape"]["dim"]])
            for name, each in tensors.items()
        }

    assert summary(signature(small, "small")["inputs"]) == {"x": ("DT_FLOAT", ["-1", "2", "3"])}
    assert summary(signature(small, "small")["outputs"])["class"] == ("DT_INT64", ["-1"])
    assert summary(signature(table, "table")["inputs"]) == {
        "age": ("DT_DOUBLE", ["-1"]),
        "city": ("DT_STRING", ["-1"]),
    }


@pytest.mark.parametrize("verb", [":classify", ":regress", ":explain"])
def test_other_verbs_are_refused_by_name(small, verb):
    reply = small.post("/v1/models/small" + verb, {"examples": []})
    assert reply.status == 404 and f"no {verb}" in reply.json()["error"]


def test_status_routes(small):
    version = small.get("/model").json()["version"]
    assert small.get("/ping").status == small.post("/ping", b"").status == 200
    assert set(small.get("/openapi.json").json()["paths"]["/ping"]) == {"get", "post"}
    assert small.get("/v1/models").json() == {"models": ["small"]}
    status = small.get("/v1/models/small").json()
    assert (status["name"], status["ready"]) == ("small", True)
    assert [(each["version"], each["state"]) for each in status["model_version_status"]] == [
        (version, "AVAILABLE")
    ]
    reply = small.post("/v1/models/other:predict", {"instances": [X]})
    assert reply.status == 404 and "'small'" in reply.json()["error"]


def test_the_key_and_the_limits_are_the_same_on_every_route(serve, tmp_path):
    flags = "--model", small_models.classifier(tmp_path), "--max-inputs", 2, "--max-samples", 200
    server, key = serve(*flags, "--drain-delay", 1, env={"MCD_API_KEY": "k"}), {"X-API-Key": "k"}
    for path in ("/predict", "/models/small/predict", V1, "/invocations"):
        assert server.post(path, {"inputs": [X]}).status == 401
        assert server.post(path, {"inputs": [X]}, key).status == 200
        assert server.post(path, {"inputs": [X] * 3}, key).status == 413
        assert server.post(path, {"inputs": [X]}, key, samples=201).status == 400
    paths = "/ping", "/models", "/models/small", "/v1/models", "/v1/models/small"
    assert [server.get(path).status for path in paths] == [200, 401, 401, 401, 401]
    server.process.terminate()
    server.wait_for_event("draining")
    assert server.get("/ping").status == server.get("/v1/models/small", key).status == 503
    assert server.process.wait(PATIENCE_S) == 0


@pytest.mark.parametrize(
    "route", ["/v1/endpoints/1/deployedModels/2:predict", "/v1/models/theirs:predict", "/predict"]
)
def test_vertex_ai_names_the_routes_and_the_model(serve, tmp_path, route):
    small_models.classifier(tmp_path)
    variables = {
        "AIP_PREDICT_ROUTE": route,
        "AIP_HEALTH_ROUTE": "/v1/endpoints/1",
        "AIP_STORAGE_URI": str(tmp_path),
    }
    server = serve(env=variables)
    assert server.get("/v1/endpoints/1").json() == {"ready": True}
    (prediction,) = server.post(route, {"instances": [X], "parameters": {"seed": 1}}).json()["predictions"]
    assert ("outputs" in server.post(route, {"inputs": [X]}).json()) == (route != "/predict")
    assert prediction.items() <= server.predict({"input": X}, seed=1).items()


@pytest.mark.parametrize("variable", ["AIP_HTTP_PORT", "SAGEMAKER_BIND_TO_PORT"])
def test_a_platform_names_the_port(small, variable):
    (unused,) = free_ports(1)
    run("health", env={variable: str(small.port)})
    run("health", "--port", unused, env={variable: str(small.port)}, status=1)


@pytest.mark.parametrize(
    "variables", [{"AIP_HTTP_PORT": "8080"}, {"SAGEMAKER_BIND_TO_PORT": "8080"}, {"SAGEMAKER_BATCH": "true"}]
)
def test_on_a_platform_it_listens_on_every_interface(serve, variables):
    env = variables | {"MCD_API_KEY": "k"}
    assert "//0.0.0.0:" in serve(env=env).events("listening")[0]["url"]
    assert "//127.0.0.1:" in serve("--host", "127.0.0.1", env=env).events("listening")[0]["url"]


def test_a_batch_transform_may_send_any_number_of_rows(serve, tmp_path):
    folder = write_folder(tmp_path, "float[N,1] x")
    flags = "--model", folder, "--host", "127.0.0.1", "--samples", 1
    assert len(rows(post_csv(serve(*flags, env={"SAGEMAKER_BATCH": "true"}), "5\n" * 66000))) == 66000


def test_a_batch_transform_refuses_a_header_that_later_parts_would_not_follow(serve, tmp_path):
    folder = write_folder(tmp_path, "float[N,2] x", inputs=[{"columns": COLUMNS}])
    server = serve("--model", folder, "--host", "127.0.0.1", env={"SAGEMAKER_BATCH": "true"})
    assert rows(post_csv(server, "age,city\n31,Oslo\n")) == ROWS[:1]
    assert b"JSON Lines" in post_csv(server, "city,age\nOslo,31\n").body


def test_vertex_ais_storage_yields_to_a_named_model_and_may_be_empty(serve, tmp_path):
    named = {"AIP_STORAGE_URI": "gs://b/m", "MCD_MODEL": str(small_models.classifier(tmp_path))}
    assert serve(env=named).get("/model").json()["name"] == "small"
    assert serve(env={"AIP_STORAGE_URI": ""}).get("/model").json()["name"] == "digits"


def test_an_unreadable_sagemaker_model_stops_the_server():
    """It gets an /opt of its own, and none of root's right to read everything."""
    script = (
        "mount -t tmpfs none /opt && mkdir /opt/ml && mkdir -m 0 /opt/ml/model && "
        'exec setpriv --bounding-set=-all --inh-caps=-all "$@"'
    )
    isolated = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, "sh"]
    if subprocess.run([*isolated, BINARY, "--version"], capture_output=True, check=False).returncode:
        pytest.skip("mount namespaces are not available")
    done = subprocess.run(
        [*isolated, BINARY, "serve", "--port", "0"],
        capture_output=True,
        text=True,
        env=environment(),
        timeout=PATIENCE_S,
        check=False,
    )
    assert done.returncode != 0 and "may not read the model in /opt/ml/model" in done.stderr


def test_a_platforms_model_is_never_replaced_by_the_embedded_one(serve, tmp_path):
    assert "fetches nothing" in run("serve", env={"AIP_STORAGE_URI": "gs://b/m"}, status=2).stderr
    assert "has no .onnx" in run("serve", "--port", 0, env={"SM_MODEL_DIR": str(tmp_path)}, status=1).stderr
    write_folder(tmp_path, "float[N,2] x")
    assert rows(post_csv(serve(env={"SM_MODEL_DIR": str(tmp_path)}), "5,6")) == [[5, 6]]


def test_compressed_bodies(small):
    text = json.dumps({"inputs": [X] * 5000, "seed": 1, "samples": 2, "fields": "class"}).encode()
    expected = small.predict(text)
    joined = gzip.compress(text[:100]) + gzip.compress(text[100:])
    for encoding, body in [("gzip", gzip.compress(text)), ("GZIP", joined), ("deflate", zlib.compress(text))]:
        assert small.post("/predict", body, {"Content-Encoding": encoding}).json() == expected
    for body, words in [(gzip.compress(text)[:-9], "cut short"), (text, "header"), (b"", "no body")]:
        reply = small.post("/predict", body, {"Content-Encoding": "gzip"})
        assert reply.status == 400 and words in reply.json()["error"]["message"]
    wait_for_metric(small, "memory_reserved_bytes", 0)


@pytest.mark.parametrize("limit", ["--max-body", "--max-memory"])
def test_a_body_is_held_to_the_limits_as_it_inflates(serve, limit):
    server = serve(limit, "1M")
    assert (
        server.post("/predict", gzip.compress(b" " * 20_000_000), {"Content-Encoding": "gzip"}).status == 413
    )
    wait_for_metric(server, "memory_reserved_bytes", 0)


@pytest.mark.parametrize("count", [100, 5000])
def test_a_large_answer_is_compressed_when_the_client_asks(small, count):
    body = {"inputs": np.random.default_rng(0).normal(size=(count, 6)).tolist(), "seed": 1, "samples": 3}
    expected = small.post("/predict", body).body
    reply = small.post("/predict", body, {"Accept-Encoding": "br, gzip;q=0.5"})
    assert (reply.headers["Content-Encoding"], reply.headers["Vary"]) == ("gzip", "Accept-Encoding")
    assert zlib.decompress(reply.body, wbits=31) == expected and len(reply.body) < len(expected) / 2
    assert small.post("/predict", body, {"Accept-Encoding": "gzip; q=0"}).body == expected
    assert "class" in small.post("/predict", {"input": X}, {"Accept-Encoding": "gzip"}).json()
