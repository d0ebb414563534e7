"""DistilBERT from its published folder, against ONNX Runtime and PyTorch with dropout on."""

import json
import time
import warnings

import numpy as np
from support.server import Server

from bench.ours import Client, post
from bench.peers.onnx_runtime import session
from bench.sections import contest, figure
from bench.sections.footprint import start_up
from bench.timing import TIMED_CORE, TWO_CORES, Runner, on_cores, race

MODEL = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
SAMPLES = 30
TARGET = 1.4
# For each length, the sizes of batch that a peer may run its samples in. It is timed with its fastest.
BATCHES = {16: (30, 15), 128: (30, 10, 3), 512: (6, 2, 1)}
# One token each.
WORDS = "the film was long but not dull and its last act is a fine piece of work".split()  # noqa: SIM905


def export(model, path):
    """Without an attention mask, which a peer needs as little as mcdrop when nothing is padded."""
    import onnx
    import torch

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.onnx.export(
            model,
            (torch.full((2, 7), 5),),
            path,
            input_names=["input_ids"],
            dynamic_axes={"input_ids": {0: "batch", 1: "tokens"}},
            training=torch.onnx.TrainingMode.TRAINING,
            do_constant_folding=False,
            dynamo=False,
        )
    return onnx.load(path)


def peer_calls(model, graph, threads):
    """By name, a function from a batch of ids to its logits."""
    import torch

    torch.set_num_threads(threads)
    runtime = session(graph, intra_op_num_threads=threads)

    def pytorch(ids):
        with torch.inference_mode():
            return model(torch.from_numpy(ids))[0].numpy()

    return {"ONNX Runtime": lambda ids: runtime.run(None, {"input_ids": ids})[0], "PyTorch": pytorch}


def fastest_batch(call, ids):
    """A runner for one batch of samples, which is a share of the job."""
    first, second = call(np.tile(ids, (2, 1)))
    assert not np.array_equal(first, second), "the peer's dropout is off"

    def runner(batch):
        tiled = np.tile(ids, (batch, 1))
        return Runner(lambda calls: [call(tiled) for _ in range(calls)], time.perf_counter, batch / SAMPLES)

    return min(map(runner, BATCHES[len(ids)]), key=lambda each: each.estimate() / each.share)


def transformer(run):
    """A whole request to DistilBERT at 30 samples, by the clock, and its start-up."""
    import transformers
    from huggingface_hub import snapshot_download

    folder = snapshot_download(
        MODEL, allow_patterns=["*.json", "*.txt", "model.safetensors"], ignore_patterns=["*/*"]
    )
    seconds, resident_mb = start_up(3, "--model", folder)
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    model = transformers.AutoModelForSequenceClassification.from_pretrained(
        folder, attn_implementation="eager", return_dict=False
    ).train()
    weights_mb = 4 * model.num_parameters() / 1e6
    yield figure("DistilBERT", "start-up to ready", seconds, "s", at_most=1)
    case = "peak resident memory over its weights"
    yield figure("DistilBERT", case, resident_mb / weights_mb, "x", f"{resident_mb:.0f} MB", at_most=1.5)

    graph = export(model, run.folder / "distilbert.onnx")
    patience = [f"--{limit}-timeout=3600" for limit in ("idle", "request")]
    for cores, threads in (TIMED_CORE, "one thread"), (TWO_CORES, "two threads"):
        with on_cores(cores), Server("--model", folder, "--threads", len(cores), *patience) as server:
            calls = peer_calls(model, graph, len(cores))
            for tokens in BATCHES:
                text = " ".join(np.resize(WORDS, tokens - 2))
                ids = np.array(tokenizer(text)["input_ids"])
                assert len(ids) == tokens
                request = post(f"/predict?samples={SAMPLES}", json.dumps({"input": text}).encode())
                runners = {name: fastest_batch(call, ids) for name, call in calls.items()}
                with Client(server.port, [request]) as client:
                    times = race(runners | {"mcdrop": Runner(client.run, time.perf_counter)}, run.rounds)
                peers = {name: {"us": times[name]} for name in calls}
                yield contest("DistilBERT", f"{tokens} tokens, {threads}", times["mcdrop"], peers, TARGET)
