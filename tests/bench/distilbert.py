"""DistilBERT from its published folder, and its peers with dropout on."""

import functools
import time

import numpy as np
import onnx
import torch
import transformers
from huggingface_hub import snapshot_download

from bench import BUILT
from bench.peers.onnx_runtime import session
from bench.timing import Runner

NAME = "DistilBERT"
REPOSITORY = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
ABOUT = f"`{REPOSITORY}` from the Hugging Face hub, with all its dropout"
# Sentences whose mean probability is between 0.1 and 0.9.
UNCERTAIN = [
    "It is neither good nor bad.",
    "Not the worst way to spend an evening.",
    "It has its moments, but only a few.",
    "A small story, told in a plain way.",
    "Half of it is dull and half is clever.",
    "It is dark, cold and hard to forget.",
    "The second half is a different film.",
    "You have seen all of this before, done well.",
]


@functools.cache
def folder():
    wanted = ["*.json", "*.txt", "model.safetensors"]
    return snapshot_download(REPOSITORY, allow_patterns=wanted, ignore_patterns=["*/*"])


@functools.cache
def network():
    load = transformers.AutoModelForSequenceClassification.from_pretrained
    return load(folder(), attn_implementation="eager", return_dict=False).train()


@functools.cache
def tokenizer():
    return transformers.AutoTokenizer.from_pretrained(folder())


def token_ids(text):
    return np.array(tokenizer()(text)["input_ids"])


def exported():
    """Without an attention mask, which a peer needs as little as mcdrop when nothing is padded."""
    path = BUILT / "distilbert.onnx"
    if not path.exists():
        BUILT.mkdir(exist_ok=True)
        torch.onnx.export(
            network(),
            (torch.full((2, 7), 5),),
            path,
            input_names=["input_ids"],
            dynamic_axes={"input_ids": {0: "batch", 1: "tokens"}},
            training=torch.onnx.TrainingMode.TRAINING,
            do_constant_folding=False,
            dynamo=False,
        )
    return onnx.load(path)


def peers(threads):
    """By name, a function from a batch of token ids to its logits."""
    torch.set_num_threads(threads)
    runtime = session(exported(), threads)
    calls = {
        "ONNX Runtime": lambda ids: runtime.run(None, {"input_ids": ids})[0],
        "PyTorch": lambda ids: network()(torch.from_numpy(ids))[0].numpy(),
    }
    for name, call in calls.items():
        first, second = call(np.tile(token_ids(UNCERTAIN[0]), (2, 1)))
        assert not np.array_equal(first, second), f"the dropout of {name} is off"
    return calls


def peer_runner(call, text, samples, batches):
    """A runner for the fastest of these sizes of batch, one of which is a share of the job."""

    def runner(batch):
        ids = np.tile(token_ids(text), (batch, 1))
        return Runner(lambda calls: [call(ids) for _ in range(calls)], time.perf_counter, batch / samples)

    return min(map(runner, batches), key=lambda each: each.estimate() / each.share)
