"""KServe's, MLflow's and Triton's own clients, unmodified, with a table of raw features."""

import asyncio

import kserve
import numpy as np
import pandas as pd
import pytest
import tritonclient.http as triton
from mlflow.pyfunc.scoring_server.client import ScoringServerClient
from support.folders import column, step, write_folder

COLUMNS = [
    column("age", step("impute", value=40)),
    column("city", step("lookup", categories=["Oslo", "São Paulo"])),
]
FRAME = pd.DataFrame({"city": ["Oslo", "São Paulo"] * 50, "age": [31.0, 45.0] * 50})
ROWS = [[31, 0], [45, 1]] * 50


@pytest.fixture
def server(serve, tmp_path):
    """The model's ordinary pass gives back what the network was given."""
    write_folder(tmp_path / "table", "float[N,2] x", inputs=[{"columns": COLUMNS}])
    return serve("--models", tmp_path)


def rows(predictions):
    return [each["deterministic"]["values"] for each in predictions]


def call_kserve(server, protocol, request):
    async def call():
        client = kserve.InferenceRESTClient(kserve.RESTConfig(protocol=protocol))
        try:
            assert await client.is_model_ready(server.url, "table")
            return await client.infer(server.url, request, "table")
        finally:
            await client.close()

    return asyncio.run(call())


def test_kserve_v1(server):
    assert rows(call_kserve(server, "v1", {"instances": FRAME.to_dict("records")})["predictions"]) == ROWS


@pytest.mark.parametrize("binary", [False, True])
def test_kserve_v2_with_a_tensor_for_each_column(server, binary):
    tensors = [kserve.InferInput("city", [100], "BYTES"), kserve.InferInput("age", [100], "FP64")]
    for tensor in tensors:
        tensor.set_data_from_numpy(FRAME[tensor.name].to_numpy(), binary_data=binary)
    response = call_kserve(
        server, "v2", kserve.InferRequest("table", tensors, parameters={"content_type": "pd"})
    )
    assert response.get_output_by_name("deterministic_values").as_numpy().tolist() == ROWS


@pytest.mark.parametrize("binary", [False, True])
@pytest.mark.parametrize("compression", [None, "gzip", "deflate"])
def test_tritonclient_with_strings_and_compression(server, binary, compression):
    tensors = [triton.InferInput("city", [100, 1], "BYTES"), triton.InferInput("age", [100, 1], "FP64")]
    for tensor in tensors:
        values = FRAME[[tensor.name()]].to_numpy()
        tensor.set_data_from_numpy(
            np.char.encode(values.astype(str)) if values.dtype == object else values, binary
        )
    chosen = [triton.InferRequestedOutput(name, binary) for name in ("deterministic_values", "draws")]
    with triton.InferenceServerClient(f"127.0.0.1:{server.port}") as client:
        options = {
            "request_compression_algorithm": compression,
            "response_compression_algorithm": compression,
        }
        result = client.infer("table", tensors, outputs=chosen, parameters={"draws": True}, **options)
    assert result.as_numpy("deterministic_values").tolist() == ROWS


@pytest.mark.parametrize(
    "data", [FRAME, {name: FRAME[name].to_numpy() for name in FRAME}, FRAME.to_dict("records")]
)
def test_mlflow(server, data):
    client = ScoringServerClient("127.0.0.1", server.port)
    client.ping()
    answers = client.invoke(data, params={"samples": 1}).get_predictions()
    assert rows(answers.to_dict("records")) == ROWS and answers["std"].isna().all()
