"""Preprocessing and ONNX Runtime behind FastAPI: python -m bench.peers.pipeline_server PORT FOLDER

FOLDER has model.onnx, and either a pickled scikit-learn transformer or a Keras tokenizer.
"""

import pickle
import sys
from pathlib import Path

import numpy as np
import orjson
import uvicorn
from fastapi import FastAPI, Request

from bench import SAMPLES
from bench.peers.fastapi_server import encode
from bench.peers.onnx_runtime import sampler

TOKENS = 64


def preprocessing(folder):
    """A function from one raw input to a batch of one."""
    if (folder / "transformer.pickle").exists():
        import pandas

        transformer = pickle.loads((folder / "transformer.pickle").read_bytes())
        return lambda record: transformer.transform(pandas.DataFrame([record])).astype(np.float32)
    from tf_keras.preprocessing import sequence, text

    tokenizer = text.tokenizer_from_json((folder / "tokenizer.json").read_text())
    return lambda words: sequence.pad_sequences(tokenizer.texts_to_sequences([words]), TOKENS)


def application(folder):
    app, prepare, sample = FastAPI(), preprocessing(folder), sampler(folder / "model.onnx", SAMPLES)

    @app.post("/predict")
    async def predict(request: Request):
        return encode(sample(prepare(orjson.loads(await request.body())["input"]))[0])

    return app


if __name__ == "__main__":
    quiet = {"log_level": "warning", "access_log": False, "timeout_keep_alive": 3600}
    uvicorn.run(application(Path(sys.argv[2])), port=int(sys.argv[1]), **quiet)
