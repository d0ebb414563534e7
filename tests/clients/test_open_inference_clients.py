"""Triton's and KServe's own clients, unmodified."""

import asyncio

import kserve
import numpy as np
import pytest
import tritonclient.http as triton
from kserve.protocol.infer_type import RequestedOutput
from support import small_models
from tritonclient.utils import InferenceServerException

X = np.random.default_rng(0).normal(size=(3, 2, 3)).astype(np.float32)
PARAMETERS = {"samples": 30, "seed": 8, "coverage": 0.9}


@pytest.fixture
def server(serve, tmp_path):
    return serve(*small_models.calibrated_classifier(tmp_path))


def column(server, name):
    return [one[name] for one in server.predict({"inputs": X.tolist()} | PARAMETERS)["predictions"]]


@pytest.mark.parametrize("options", [{}, {"binary_data": False}], ids=["default", "json"])
def test_tritonclient(server, options):
    with triton.InferenceServerClient(f"127.0.0.1:{server.port}") as client:
        assert client.is_server_live() and client.is_server_ready() and client.is_model_ready("small")
        assert not client.is_model_ready("other") and client.get_server_metadata()["name"] == "mcdrop"
        metadata = client.get_model_metadata("small")
        tensor = triton.InferInput(metadata["inputs"][0]["name"], X.shape, metadata["inputs"][0]["datatype"])
        tensor.set_data_from_numpy(X, **options)

        result = client.infer("small", [tensor], parameters=PARAMETERS)
        for name in ("class", "mean_probabilities", "mutual_information"):
            np.testing.assert_allclose(result.as_numpy(name), column(server, name), rtol=1e-6)
        assert [label.decode() for label in result.as_numpy("label")] == column(server, "label")
        sets = [set(np.flatnonzero(flags)) for flags in result.as_numpy("prediction_set")]
        assert sets == list(map(set, column(server, "prediction_set")))

        chosen = [triton.InferRequestedOutput("class", **options)]
        result = client.infer("small", [tensor], metadata["versions"][0], chosen, request_id="mine")
        assert result.get_response()["id"] == "mine" and len(result.get_response()["outputs"]) == 1
        with pytest.raises(InferenceServerException, match="samples is 0"):
            client.infer("small", [tensor], parameters={"samples": 0})


@pytest.mark.parametrize("binary", [False, True])
def test_kserve(server, binary):
    tensor = kserve.InferInput("input", list(X.shape), "FP32")
    tensor.set_data_from_numpy(X, binary_data=binary)
    chosen = [RequestedOutput(name, {"binary_data": True}) for name in ("mean_probabilities", "label")]
    request = kserve.InferRequest(
        "small", [tensor], parameters=PARAMETERS, request_outputs=chosen if binary else None
    )

    async def call():
        client = kserve.InferenceRESTClient(kserve.RESTConfig(protocol="v2"))
        try:
            assert await client.is_server_live(server.url) and await client.is_server_ready(server.url)
            assert await client.is_model_ready(server.url, "small")
            return await client.infer(server.url, request, "small")
        finally:
            await client.close()

    response = asyncio.run(call())
    means = response.get_output_by_name("mean_probabilities").as_numpy()
    np.testing.assert_allclose(means, column(server, "mean_probabilities"), rtol=1e-6)
    assert response.get_output_by_name("label").data == column(server, "label")
    assert response.parameters["seed"] == 8
