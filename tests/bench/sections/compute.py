"""Processor time on one core, against the peers' bare calls."""

import contextlib
import json

import numpy as np

from bench import SAMPLES
from bench.models import REFERENCE_MODEL
from bench.ours import Client, engine, post, predict_requests, serving
from bench.peers import Field, peers_of
from bench.peers.sgemm import Sgemm
from bench.program import Program
from bench.sections import contest, figure
from bench.timing import race

INPUTS = 256
SWEPT_MODELS = [
    REFERENCE_MODEL,
    *("torch_mlp", "torch_tabular", "torch_convnet", "torch_resnet", "torch_recurrent"),
    *("keras_convnet", "wild29"),
]
# (inputs, samples)
SWEPT_SIZES = [(1, 1), (1, 10), (1, 100), (1, 1000), (10, 100), (100, 1), (100, 100), (1000, 10)]
SWEPT_SIZES += [(10_000, 1), (10_000, 100)]
LONGEST_SWEPT_S = 1.5
DENSE_MODELS = [REFERENCE_MODEL, "torch_mlp", "wild01", "new_relu_low_rate", "new_relu_high_rate"]


def one_input(run, model, field, inputs):
    """The times of the engine and of a whole request, and the peers'."""
    requests = predict_requests(inputs)
    with engine(model, inputs) as alone, serving(model) as server, Client(server.port, requests) as client:
        ours = {"engine": alone.runner(1, SAMPLES), "request": client.runner(server)}
        return field.race(ours, 1, SAMPLES, run.rounds)


def digits(run):
    """The reference model on each kind of input."""
    model, random = run.model(REFERENCE_MODEL), np.random.default_rng(run.seed)
    pixels = model.inputs(2000)
    noise = random.random(pixels.shape, np.float32)
    # Each with the targets for the engine and for a request.
    kinds = {
        "test digits, as integers": (pixels, 20, model.target),
        "test digits, at full precision": (pixels * (1 - noise / 100), 20, model.target),
        "no zeros: noise, as integers": (np.floor(1 + 255 * noise), 4, None),
        "no zeros: digits on noise, at full precision": (0.9 * pixels + 1 + 24 * noise, 4, None),
    }
    with Field(model, pixels) as field:
        for kind, (inputs, *targets) in kinds.items():
            ours, peers = one_input(run, model, field, inputs)
            for (side, ours_us), target in zip(ours.items(), targets, strict=True):
                yield contest(model.name, f"{side}; {kind}", ours_us, peers, target)


def models(run):
    """A whole one-input request on every model."""
    for model in run.models(run.names):
        inputs = model.inputs(INPUTS)
        with Field(model, inputs) as field:
            ours, peers = one_input(run, model, field, inputs)
        yield contest(model.name, "request", ours["request"], peers, model.target, engine_us=ours["engine"])


def sizes(run):
    """The engine at each sample count and batch size that it finishes in about a second."""
    for model in run.models(SWEPT_MODELS):
        inputs = model.inputs(max(SWEPT_SIZES)[0])
        with Field(model, inputs) as field, engine(model, inputs) as alone:
            for batch, samples in SWEPT_SIZES:
                few = min(batch, 20)
                if alone.runner(few, samples).estimate() * batch / few > LONGEST_SWEPT_S:
                    continue
                ours, peers = field.race(
                    {"engine": alone.runner(batch, samples)}, batch, samples, run.rounds // 2
                )
                yield contest(model.name, f"{batch:,} × {samples:,}", ours["engine"], peers, 1)


def binary_request(model, values):
    """An Open Inference Protocol request as tritonclient sends it by default."""
    tensor = {"name": "input", "shape": [1, *values.shape], "datatype": "FP32"}
    tensor["parameters"] = {"binary_data_size": values.nbytes}
    header = json.dumps({"inputs": [tensor], "parameters": {"samples": SAMPLES, "binary_data_output": True}})
    headers = {"Content-Type": "application/octet-stream", "Inference-Header-Content-Length": len(header)}
    return post(f"/v2/models/{model.name}/infer", header.encode() + values.tobytes(), headers)


def binary(run):
    """A request with binary tensors, against the engine plus a server that does nothing."""
    for model in run.models([REFERENCE_MODEL, "torch_mlp", "torch_tabular"]):
        inputs = model.inputs(INPUTS)
        requests = [binary_request(model, values) for values in inputs]
        with contextlib.ExitStack() as stack:
            alone, server = map(stack.enter_context, (engine(model, inputs), serving(model)))
            client = stack.enter_context(Client(server.port, requests))
            floor = stack.enter_context(Program("floor", len(client.exchange())))
            floor_client = stack.enter_context(Client(int(floor.line()), requests))
            runners = alone.runner(1, SAMPLES), client.runner(server), floor_client.runner(floor)
            engine_us, request_us, floor_us = race(dict(enumerate(runners)), 3 * run.rounds).values()
        detail = f"{request_us:.1f} µs against {engine_us:.1f} + {floor_us:.1f} µs"
        ratio = request_us / (engine_us + floor_us)
        yield figure(model.name, "binary request over engine plus floor", ratio, "x", detail, at_most=1.15)


def multiply_adds(layers, inputs):
    """An input's mean count: in the plain tiled computation, and when zeros are skipped.

    The first layer after dropout subtracts the dropped rows or adds the kept ones, whichever are fewer.
    """
    random = np.random.default_rng(0)
    sampled = deterministic = inputs.reshape(len(inputs), -1)
    plain = needed = 0
    noisy = False
    for layer in layers:
        rows = np.count_nonzero(deterministic) / len(inputs)
        sampled = sampled * (random.random(sampled.shape) >= layer.rate) / (1 - layer.rate)
        if noisy:
            rows += SAMPLES * np.count_nonzero(sampled) / len(inputs)
        else:
            rows += SAMPLES * rows * min(layer.rate, 1 - layer.rate)
        noisy = noisy or layer.rate > 0
        needed += rows * len(layer.bias)
        plain += layer.weights.size * (1 + SAMPLES * noisy)
        floor = 0 if layer.relu else -np.inf
        sampled, deterministic = (
            np.maximum(x @ layer.weights + layer.bias, floor) for x in (sampled, deterministic)
        )
    return plain, needed


def peak(run):
    """How near the engine comes to the core's multiply-add peak, on the dense networks."""
    with Program("peak") as program:
        peak_a_us = float(program.line()) / 1e6
    yield figure("", "one core's peak", peak_a_us / 1e3, "billion multiply-adds a second")
    for model in run.models(DENSE_MODELS):
        for layers in [peer.layers for peer in peers_of(model) if isinstance(peer, Sgemm)]:
            inputs = model.inputs(2000)
            with engine(model, inputs) as alone:
                engine_us = race({"engine": alone.runner(1, SAMPLES)}, run.rounds)["engine"]
            plain, needed = multiply_adds(layers, inputs)
            detail = (
                f"needs {needed / 1e6:.1f} of the plain {plain / 1e6:.1f} million multiply-adds: "
                f"{needed / peak_a_us:,.0f} µs at the peak, and takes {engine_us:,.0f} µs"
            )
            yield figure(model.name, "share of the peak", 100 * needed / peak_a_us / engine_us, "%", detail)
