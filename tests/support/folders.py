"""Model folders whose network hands its input back, so that an answer shows what the encoder made."""

import json

import numpy as np

from support.onnx_models import build, save


def step(op, **parameters):
    return {"op": op, **parameters}


def column(feature, *steps):
    return {"feature": feature, "steps": list(steps)}


def write_manifest(folder, **keys):
    manifest = {"format": "mcdrop-model", "version": 1, "model": "model.onnx", "task": "regression"} | keys
    (folder / "mcdrop.json").write_text(json.dumps(manifest))
    return folder


def write_folder(folder, signature, body="y = Cast<to=1>(x)", weights=None, **keys):
    """write_folder(tmp_path, "float[N,3] x", inputs=[...])"""
    folder.mkdir(exist_ok=True)
    save(build(signature, body, **(weights or {})), folder)
    return write_manifest(folder, **keys)


def encoded(server, value, **query):
    """The tensor that the network got for an input, flat."""
    return np.array(server.predict({"input": value}, samples=2, **query)["deterministic"]["values"])


def refusal(server, value, status=400):
    reply = server.post("/predict", {"input": value})
    assert reply.status == status, reply.body
    return reply.json()["error"]["message"]
