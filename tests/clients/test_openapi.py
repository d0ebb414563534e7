"""/openapi.json is true to the model, by Schemathesis and by a JSON Schema validator."""

import sys
from pathlib import Path

import jsonschema_rs
import pytest
from support import small_models
from support.folders import column, step, write_folder
from support.tools import output
from support.wire import SOAK


def table(folder):
    columns = [
        column("age", step("impute", value=40)),
        column("city", step("lookup", categories=["Oslo", "Lima"])),
    ]
    return "--model", write_folder(folder, "float[N,2] x", inputs=[{"columns": columns}])


# The flags, an input, and the parameters that add to the answer.
MODELS = {
    "classes": (
        small_models.calibrated_classifier,
        [[1, 2, 3], [4, 5, 6]],
        {"coverage": 0.9, "max_error": 0.2},
    ),
    "regression": (small_models.calibrated_regression, [5, 1, 6], {"coverage": 0.9}),
    "multilabel": (lambda folder: ("--model", small_models.multilabel(folder)), [1, 2, 3, 4], {}),
    "tokens": (lambda folder: ("--model", small_models.tokens(folder)), [1, 6, 0], {}),
    "records": (table, {"age": None, "city": "Oslo"}, {}),
    "outputs": (small_models.two_outputs, [1, 2, 3, 4], {"top_k": 2}),
    "map": (lambda folder: ("--model", small_models.segmenter(folder)), [[[1, 2]], [[3, 4]]], {"top_k": 2}),
}


@pytest.mark.parametrize("kind", MODELS)
def test_requests_and_answers_fit_their_schemas(serve, tmp_path, kind):
    flags, tensor, extra = MODELS[kind]
    server = serve(*flags(tmp_path))
    components = server.get("/openapi.json").json()["components"]

    def schema(name):
        return jsonschema_rs.validator_for({"$ref": f"#/components/schemas/{name}", "components": components})

    for parameters in (
        {},
        {"samples": 1},
        {"fields": "standard_error"},
        {"draws": True, "tolerance": 0.1} | extra,
    ):
        for form, body in (("Single", {"input": tensor}), ("Batch", {"inputs": [tensor, tensor]})):
            schema(f"{form}Request").validate(body | parameters)
            schema(f"{form}Answer").validate(server.predict(body | parameters))
    assert not schema("SingleRequest").is_valid({"input": [*tensor, 7, {}]})


@pytest.mark.parametrize("kind", MODELS if SOAK else ["classes"])
def test_schemathesis(serve, tmp_path, kind):
    server = serve(
        *MODELS[kind][0](tmp_path), "--max-samples", 200, "--max-steps", 20, env={"MCD_API_KEY": "k"}
    )
    checks = (
        "not_a_server_error,status_code_conformance,content_type_conformance,response_headers_conformance,"
        "response_schema_conformance,unsupported_method,ignored_auth"
    )
    output(
        *(
            Path(sys.executable).with_name("schemathesis"),
            "run",
            f"{server.url}/openapi.json",
            "--checks",
            checks,
        ),
        *("--header", "Authorization: Bearer k", "--seed", 1, "--max-examples", 500 if SOAK else 25),
        *("--phases", "coverage,fuzzing", "--suppress-health-check", "all"),
        cwd=tmp_path,
        timeout=1800,
    )
    assert server.metrics({"X-API-Key": "k"})['mcdrop_requests_total{route="/predict",status="200"}'] > 0
