"""ONNX Runtime with all its optimisations, but for the one that deletes dropout."""

import onnx
import onnxruntime

from bench.peers import Peer
from bench.peers.onnx_graph import sampling_graph


def session(graph, **settings):
    options = onnxruntime.SessionOptions()
    defaults = {"intra_op_num_threads": 1, "inter_op_num_threads": 1, "log_severity_level": 3}
    for name, value in (defaults | settings).items():
        setattr(options, name, value)
    options.add_session_config_entry("session.set_denormal_as_zero", "1")
    return onnxruntime.InferenceSession(
        graph.SerializeToString(), options, ["CPUExecutionProvider"], disabled_optimizers=["EliminateDropout"]
    )


def sampler(path, batch, samples, **settings):
    graph = sampling_graph(path, batch, samples)
    run, name, outputs = (
        session(graph, **settings).run,
        graph.graph.input[0].name,
        [graph.graph.output[0].name],
    )
    return lambda inputs: run(outputs, {name: inputs})[0]


class OnnxRuntime(Peer):
    name = "ONNX Runtime"

    def __init__(self, path):
        super().__init__()
        self.path = path
        if any(node.op_type == "Conv" for node in onnx.load(path).graph.node):
            # Blocked layouts speed up convolutions, but must be undone at each dropout.
            self.variants = ("blocked layouts", "plain layouts")

    def deterministic(self, inputs):
        return sampler(self.path, len(inputs), 0)(inputs)

    def compile(self, variant, shape, samples):
        levels = onnxruntime.GraphOptimizationLevel
        level = levels.ORT_ENABLE_EXTENDED if variant == "plain layouts" else levels.ORT_ENABLE_ALL
        return sampler(self.path, shape[0], samples, graph_optimization_level=level)
