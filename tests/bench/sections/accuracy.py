"""What balanced masks gain: the variance of the mean, and the time to a given accuracy."""

import contextlib
import statistics
import time

import numpy as np
from support.wire import npy

from bench import SAMPLES, distilbert
from bench.models import DIGIT_MODELS, MODELS, REFERENCE
from bench.ours import Client, Engine, mean_field, predict_request, reference_answer, serving
from bench.peers.field import best_times, peer_runners
from bench.sections import contest, figure
from bench.timing import TWO_CORES, Runner, on_cores, race

GAIN_CAP = 20  # so that a nearly linear model does not decide the mean
GROUP = 20  # Balanced samples are independent from one such group to the next.
OUR_COUNTS = range(10, SAMPLES + 1, 10)
PEER_COUNTS = (10, 30, SAMPLES)


def variance_gain(flags, body, field, samples, seeds):
    """The variance of the mean over seeds, summed over inputs and entries: independent over balanced."""

    def variance(sampling):
        query = {"samples": samples, "sampling": sampling, "masks": "per-input", "fields": field}
        answers = [server.predict(body, seed=seed, **query)["predictions"] for seed in range(seeds)]
        return np.var([[each[field] for each in answer] for answer in answers], 0).sum()

    with on_cores(TWO_CORES), serving(*flags, threads=2) as server:
        return variance("independent") / variance("balanced")


def variance(run):
    """The variance of the mean with independent masks, over that with balanced ones."""
    gains, trained = [], []

    def row(name, samples, gain, is_trained):
        gains.append(min(gain, GAIN_CAP))
        if is_trained:
            trained.append(gains[-1])
        return figure(name, f"{samples} samples", gain, "x", at_least=1)

    for model in run.among(MODELS):
        # The untrained models are the slow ones, and have many entries to average over.
        inputs, seeds = (100, 200) if model.is_trained else (1, 12)
        body = npy(model.inputs[:inputs])
        gain = variance_gain(model.flags, body, mean_field(model), model.samples, seeds)
        yield row(model.name, model.samples, gain, model.is_trained)
    if run.wants(distilbert.NAME):
        flags, body = ["--model", distilbert.folder()], {"inputs": distilbert.UNCERTAIN}
        yield row(distilbert.NAME, GROUP, variance_gain(flags, body, "mean_probabilities", GROUP, 24), True)
    if not run.chosen:
        case = f"geometric mean, each capped at {GAIN_CAP}"
        yield figure("All", case, statistics.geometric_mean(gains), "x", at_least=3)
        yield figure("The trained ones", case, statistics.geometric_mean(trained), "x")


def errors(flags, inputs, samples):
    """The root mean square error of a mean probability by the count of samples: balanced, and independent.

    Each input gets one long run, which is cut into short ones at the starts of groups. Every sample has an
    exact dropout mask, so their variance also gives the error of independent samples.
    """
    with on_cores(TWO_CORES), serving(*flags, threads=2) as server:
        query = {"samples": samples, "draws": True, "fields": "draws"}
        draws = np.array(
            [server.predict({"input": x}, seed=i, **query)["draws"] for i, x in enumerate(inputs)]
        )

    def balanced(count):
        stride = -(-count // GROUP) * GROUP
        means = [draws[:, start : start + count].mean(1) for start in range(0, samples - count + 1, stride)]
        return np.sqrt(np.var(means, 0, ddof=1).mean())

    independent = {count: np.sqrt(draws.var(1, ddof=1).mean() / count) for count in PEER_COUNTS}
    return {count: balanced(count) for count in OUR_COUNTS}, independent


def time_to_accuracy(name, side, ours_us, peers_us, ours_error, peer_error, target):
    """All four are by the count of samples."""
    enough = next(count for count in OUR_COUNTS if ours_error[count] <= peer_error[SAMPLES])
    curves = {
        "ours": [(ours_us[count], ours_error[count]) for count in OUR_COUNTS],
        "peer": [(min(peers_us[count].values()), peer_error[count]) for count in PEER_COUNTS],
    }
    return contest(
        name, f"{side}, {enough} samples", ours_us[enough], peers_us[SAMPLES], target, curves=curves
    )


def digit_accuracy(run, model):
    with serving(*model.flags) as server:
        reference = reference_answer(server, model)
    peers = {count: peer_runners(model, reference, count, 1, time.process_time) for count in PEER_COUNTS}
    theirs = {(*key, count): runner for count in peers for key, runner in peers[count].items()}
    with Engine(model) as engine:
        times = race({count: engine.runner(count) for count in OUR_COUNTS} | theirs, run.rounds)
    peers_us = {count: best_times(times, [key for key in theirs if key[-1] == count]) for count in peers}
    error = errors(model.flags, model.inputs[:300].tolist(), 2000)
    return time_to_accuracy(model.name, "engine", times, peers_us, *error, 28 if model is REFERENCE else None)


def text_accuracy(run):
    """The error is over all the uncertain sentences, and the time is that of the longest."""
    flags = "--model", distilbert.folder()
    text = max(distilbert.UNCERTAIN, key=lambda each: len(distilbert.token_ids(each)))
    calls = distilbert.peers(1)
    theirs = {
        (name, count): distilbert.peer_runner(call, text, count, {min(count, 25), min(count, 50)})
        for name, call in calls.items()
        for count in PEER_COUNTS
    }
    with serving(*flags) as server, contextlib.ExitStack() as stack:
        clients = {
            n: stack.enter_context(Client(server.port, [predict_request(text, n)])) for n in OUR_COUNTS
        }
        ours = {count: Runner(client.run, time.perf_counter) for count, client in clients.items()}
        times = race(ours | theirs, run.rounds)
    peers_us = {count: {name: times[name, count] for name in calls} for count in PEER_COUNTS}
    error = errors(flags, distilbert.UNCERTAIN, 1600)
    return time_to_accuracy(distilbert.NAME, "request", times, peers_us, *error, 4)


def accuracy(run):
    """The time to the accuracy of a peer's 100 independent samples, on one thread."""
    for model in run.among(DIGIT_MODELS):
        yield digit_accuracy(run, model)
    if run.wants(distilbert.NAME):
        yield text_accuracy(run)
