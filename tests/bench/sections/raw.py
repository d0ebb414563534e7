"""Records, texts and image files, with their preprocessing."""

import contextlib
import io
import json
import pickle
import socket
import subprocess
import sys
import types

import numpy as np
import pandas
from PIL import Image, ImageFilter
from sklearn import compose, impute, pipeline, preprocessing
from support import images, wait_until
from support.folders import column, step, write_manifest
from support.onnx_models import build, save

from bench.ours import Client, post, predict_request, serving
from bench.peers import pipeline_server
from bench.peers.onnx_runtime import sampler
from bench.sections import contest
from bench.timing import Runner, race

NUMBERS, CATEGORIES = ["age", "tenure", "monthly", "income"], ["contract", "payment", "paperless"]
HEAD = """h1 = MatMul(features, w1) r1 = Relu(h1) d1 = Dropout(r1, rate, training)
    h2 = MatMul(d1, w2) r2 = Relu(h2) d2 = Dropout(r2, rate, training) z = MatMul(d2, w3) y = Softmax(z)"""


def write_network(folder, signature, front, width, **weights):
    """`front` makes `width` features, for hidden layers of 128 and 64 units."""
    sizes = {"w1": (width, 128), "w2": (128, 64), "w3": (64, 2)}
    model = build(signature, f"{front} {HEAD}", rate=0.25, training=np.array(True), **sizes, **weights)
    model.graph.node[-1].op_type = "Identity"  # in place of the dropout that `build` adds
    folder.mkdir()
    save(model, folder)


def churn(folder):
    random = np.random.default_rng(0)
    table = pandas.DataFrame(random.gamma(4, 10, (256, len(NUMBERS))).round(2), columns=NUMBERS)
    table = table.mask(random.random(table.shape) < 0.05)
    for name in CATEGORIES:
        table[name] = random.choice([f"{name} {kind}" for kind in "ABC"], len(table))
    imputer, scaler = impute.SimpleImputer(), preprocessing.StandardScaler()
    one_hot = preprocessing.OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    parts = [
        ("numbers", pipeline.make_pipeline(imputer, scaler), NUMBERS),
        ("categories", one_hot, CATEGORIES),
    ]
    transformer = compose.ColumnTransformer(parts)
    width = transformer.fit_transform(table).shape[1]
    imputer, scaler = transformer["numbers"]
    steps = [
        step("impute", value=imputer.statistics_.tolist()),
        step("scale", offset=scaler.mean_.tolist(), scale=scaler.scale_.tolist()),
    ]
    columns = [{"columns": NUMBERS, "steps": steps}] + [
        column(name, step("lookup", categories=list(known), unknown=-1), step("one_hot", size=len(known)))
        for name, known in zip(CATEGORIES, transformer["categories"].categories_, strict=True)
    ]
    write_network(folder, f"float[N,{width}] x", "features = Identity(x)", width)
    write_manifest(folder, task="classification", inputs=[{"columns": columns}])
    (folder / "transformer.pickle").write_bytes(pickle.dumps(transformer))
    return json.loads(table.to_json(orient="records"))


def reviews(folder):
    from tf_keras.preprocessing.text import Tokenizer

    random = np.random.default_rng(0)
    words = ["".join(random.choice(list("etaoinshrdlu"), random.integers(2, 9))) for _ in range(5000)]
    texts = [" ".join(random.choice(words, 40)).capitalize() + "." for _ in range(256)]
    tokenizer = Tokenizer()
    tokenizer.fit_on_texts(words)
    front = "e = Gather(table, x) features = ReduceMean<keepdims=0>(e, axes)"
    write_network(folder, f"int32[N,{pipeline_server.TOKENS}] x", front, 32, table=(5001, 32), axes=[1])
    write_manifest(folder, task="classification", tokenizer="tokenizer.json")
    (folder / "tokenizer.json").write_text(tokenizer.to_json())
    return texts


@contextlib.contextmanager
def fastapi(folder):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]

    def is_listening():
        assert process.poll() is None, "FastAPI has stopped"
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen([sys.executable, "-m", pipeline_server.__name__, str(port), folder]) as process:
        try:
            wait_until(is_listening, "FastAPI")
            yield types.SimpleNamespace(port=port, process=process)
        finally:
            process.kill()


def against_fastapi(run, make, case):
    folder = run.folder / make.__name__
    inputs = make(folder)
    requests = [predict_request(value) for value in inputs]
    prepare, plain_pass = pipeline_server.preprocessing(folder), sampler(folder / "model.onnx", 0)
    with serving("--model", folder) as ours, fastapi(folder) as peer:
        for value in inputs[:20]:
            got = ours.predict({"input": value})["deterministic"]["probabilities"]
            np.testing.assert_allclose(got, plain_pass(prepare(value))[0][0], atol=1e-4)
        with Client(ours.port, requests) as to_ours, Client(peer.port, requests) as to_peer:
            assert to_peer.exchange() != to_peer.exchange()
            us = race({"mcdrop": to_ours.runner(ours), "FastAPI": to_peer.runner(peer)}, run.rounds)
    return contest(make.__name__.capitalize(), case, us["mcdrop"], {"FastAPI": us["FastAPI"]}, 10)


def against_pillow(run):
    """A whole request to a network that does next to nothing, against Pillow's bare calls."""
    grain = images.noise(np.random.default_rng(0), 750, 1000, "RGB").filter(ImageFilter.SMOOTH)
    file = images.save(grain.resize((4000, 3000), Image.BICUBIC), "JPEG", quality=90)
    model = save(build("float[N,3,224,224] x", "y = GlobalAveragePool(x)"), run.folder, "photo.onnx")

    def pillow(calls):
        for _ in range(calls):
            pixels = np.float32(Image.open(io.BytesIO(file)).resize((224, 224), Image.BILINEAR)) / 255
        return pixels

    with (
        serving("--model", model, "--task", "regression", "--pixels", "0-1") as server,
        Client(server.port, [post("/predict", file, {"Content-Type": "image/jpeg"})]) as client,
    ):
        got = json.loads(client.exchange())["deterministic"]["values"]
        np.testing.assert_allclose(got, pillow(1).mean((0, 1), np.float64), rtol=1e-4)
        us = race({"mcdrop": client.runner(server), "Pillow": Runner(pillow)}, run.rounds)
    case = f"a JPEG of 12 megapixels and {len(file) / 1e6:.1f} MB, to 224 × 224"
    return contest("Photo", case, us["mcdrop"], {"Pillow": us["Pillow"]}, 1)


def raw(run):
    """A request with a raw record, text or JPEG, against the same pipeline in Python."""
    yield against_fastapi(run, churn, "a record of 7 columns")
    yield against_fastapi(run, reviews, "a text of 40 words")
    yield against_pillow(run)
