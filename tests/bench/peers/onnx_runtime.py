"""ONNX Runtime with all its optimisations, but for the one that deletes dropout."""

import onnxruntime

from bench.peers.onnx_graph import sampling_graph, split

LEVELS = onnxruntime.GraphOptimizationLevel
# Blocked layouts speed up convolutions, but must be undone at each dropout.
LAYOUTS = {"blocked layouts": LEVELS.ORT_ENABLE_ALL, "plain layouts": LEVELS.ORT_ENABLE_EXTENDED}


def session(graph, threads=1, level=LEVELS.ORT_ENABLE_ALL):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.inter_op_num_threads = threads, 1
    options.graph_optimization_level, options.log_severity_level = level, 3
    options.add_session_config_entry("session.set_denormal_as_zero", "1")
    return onnxruntime.InferenceSession(
        graph.SerializeToString(), options, ["CPUExecutionProvider"], disabled_optimizers=["EliminateDropout"]
    )


def sampler(path, samples, batch=None, **options):
    """Makes the samples in calls of `batch`, or in one call. With 0 samples it makes a plain pass."""
    batch = batch or samples
    graph = sampling_graph(path, batch)
    name, outputs = graph.graph.input[0].name, [graph.graph.output[0].name]
    if batch == samples:
        whole = session(graph, **options)
        return lambda x: whole.run(outputs, {name: x})

    shared, sampled = (session(part, **options) for part in split(graph))
    between = [value.name for value in sampled.get_inputs()]

    def sample(x):
        feed = dict(zip(between, shared.run(between, {name: x}), strict=True))
        return [sampled.run(outputs, feed)[0] for _ in range(samples // batch)]

    return sample
