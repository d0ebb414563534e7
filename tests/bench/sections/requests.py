"""Whole requests against the frameworks' bare calls, at equal samples."""

import time

import numpy as np

from bench import distilbert
from bench.models import EVERY_FIELD, MODELS
from bench.ours import Client, predict_request, reference_answer, serving
from bench.peers.field import best_times, peer_runners
from bench.sections import contest
from bench.timing import THREADS, Runner, on_cores, race

TEXT_SAMPLES = 30
TEXT_TARGET = 1.4
# For each length of text, the sizes of batch that a peer may run its samples in.
TEXT_BATCHES = {16: (30, 15), 128: (30, 10, 3), 512: (3, 1)}
# One token each.
WORDS = "the film was long but not dull and its last act is a fine piece of work".split()  # noqa: SIM905


def time_model(model, threads, rounds):
    """One thread is timed by the processor time that it uses, and two by the clock."""
    requests = [predict_request(x, model.samples, model.fields) for x in model.inputs]
    with serving(*model.flags, threads=threads) as server:
        clock = time.process_time if threads == 1 else time.perf_counter
        peers = peer_runners(model, reference_answer(server, model), model.samples, threads, clock)
        with Client(server.port, requests) as client:
            ours = client.runner(server) if threads == 1 else Runner(client.run, clock)
            times = race({"mcdrop": ours} | peers, rounds)
    return times["mcdrop"], best_times(times, peers)


def requests(run):
    """A request with one input to each model, on one thread and on two."""
    for model in run.among([*MODELS, EVERY_FIELD]):
        for (case, cores), target in zip(THREADS.items(), model.targets, strict=True):
            with on_cores(cores):
                times = time_model(model, len(cores), run.rounds)
            yield contest(model.name, case, *times, target, samples=model.samples)


def transformer(run):
    """The same for DistilBERT, at three lengths of text, by the clock."""
    if not run.wants(distilbert.NAME):
        return
    for case, cores in THREADS.items():
        with on_cores(cores), serving("--model", distilbert.folder(), threads=len(cores)) as server:
            calls = distilbert.peers(len(cores))
            for tokens, batches in TEXT_BATCHES.items():
                text = " ".join(np.resize(WORDS, tokens - 2))
                assert len(distilbert.token_ids(text)) == tokens
                peers = {
                    name: distilbert.peer_runner(call, text, TEXT_SAMPLES, batches)
                    for name, call in calls.items()
                }
                with Client(server.port, [predict_request(text, TEXT_SAMPLES)]) as client:
                    times = race(peers | {"mcdrop": Runner(client.run, time.perf_counter)}, run.rounds)
                name, ours_us = f"{distilbert.NAME}, {tokens} tokens", times.pop("mcdrop")
                yield contest(name, case, ours_us, times, TEXT_TARGET, samples=TEXT_SAMPLES)
