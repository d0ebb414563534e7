"""All the peers of one model, checked against mcdrop's answer."""

import itertools

import numpy as np
import torch

from bench.peers import onnx_runtime, pytorch
from bench.timing import Runner

# A variant that a first trial finds this much slower than the best is not raced.
HOPELESS = 1.5
MOST_CHECKS = 30


def samplers(model, samples, batches, threads):
    """By the peer's name and its variant."""
    torch.set_num_threads(threads)
    has_convolutions = any(weight.ndim > 3 for weight in model.network.parameters())
    layouts = list(onnx_runtime.LAYOUTS.items())[: 2 if has_convolutions else 1]
    for batch in batches:
        yield ("PyTorch", batch), pytorch.sampler(model.network, samples, batch)
        for layout, level in layouts:
            sampler = onnx_runtime.sampler(model.path, samples, batch, threads=threads, level=level)
            yield ("ONNX Runtime", batch, layout), sampler


def answers(model, sampler, x):
    outputs = np.concatenate(sampler(x[None]))
    # A file that was not exported here ends in its softmax.
    is_softmax = model.file and np.allclose(outputs.sum(1), 1) and outputs.min() >= 0
    return outputs if is_softmax else model.answers(outputs)


def assert_plain_passes_agree(model, reference):
    for key, sampler in samplers(model, 0, [0], 1):
        got = answers(model, sampler, reference.input)[0]
        np.testing.assert_allclose(got, reference.deterministic, 2e-3, 1e-5, err_msg=f"{key} on {model.name}")


def assert_spread_agrees(model, key, sampler, reference):
    """Samples until it agrees, so that bad luck does not end a run."""
    draws, spread = [], np.linalg.norm(reference.std)
    for _ in range(MOST_CHECKS):
        draws.extend(answers(model, sampler, reference.input))
        bias = np.linalg.norm(np.mean(draws, 0) - reference.mean)
        if 0.8 < np.linalg.norm(np.std(draws, 0)) / spread < 1.25 and bias < spread / 2:
            return
    raise AssertionError(f"{key} samples {model.name} wrongly")


def runner(sampler, inputs, clock):
    turns = itertools.cycle(inputs[:, None])

    def run(calls):
        for x in itertools.islice(turns, calls):
            sampler(x)

    return Runner(run, clock)


def peer_runners(model, reference, samples, threads, clock):
    """The variants that may be the fastest, by keys that begin with the peer's name."""
    assert_plain_passes_agree(model, reference)
    if model.batches:
        batches = {min(batch, samples) for batch in model.batches}
        variants = dict(samplers(model, samples, batches, threads))
        for key, sampler in variants.items():
            assert_spread_agrees(model, key, sampler, reference)
    else:
        variants = dict(samplers(model, 0, [0], threads))
    runners = {key: runner(sampler, model.inputs, clock) for key, sampler in variants.items()}
    estimates = {key: each.estimate() for key, each in runners.items()}
    return {key: runners[key] for key in runners if estimates[key] < HOPELESS * min(estimates.values())}


def best_times(times, runners):
    """Each peer's time with its fastest variant."""
    return {key[0]: times[key] for key in sorted(runners, key=times.get, reverse=True)}
