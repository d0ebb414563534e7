"""ONNX Runtime behind FastAPI, uvicorn and orjson: python -m bench.peers.fastapi_server PORT WORKERS

It answers POST /predict with the mean and the entropy of the samples, which is less than mcdrop gives.
"""

import os
import sys

import numpy as np
import orjson
import uvicorn
from fastapi import FastAPI, Request, Response

from bench import SAMPLES
from bench.peers.onnx_runtime import sampler


def load():
    return sampler(os.environ["BENCH_MODEL"], SAMPLES)


def decode(body):
    return np.array([body["input"]], np.float32)


def encode(draws):
    mean = draws.mean(0)
    answer = {"mean_probabilities": mean, "predictive_entropy": -(mean * np.log(mean + 1e-30)).sum()}
    return Response(orjson.dumps(answer, option=orjson.OPT_SERIALIZE_NUMPY), media_type="application/json")


def application():
    app, sample = FastAPI(), load()

    @app.post("/predict")
    async def predict(request: Request):
        return encode(sample(decode(orjson.loads(await request.body())))[0])

    return app


if __name__ == "__main__":
    port, workers = map(int, sys.argv[1:])
    quiet = {"log_level": "warning", "access_log": False}
    uvicorn.run(f"{__spec__.name}:application", factory=True, port=port, workers=workers, **quiet)
