"""Models with several outputs, maps and predicted noise, and made-up data for them."""

import numpy as np
import onnx
from onnx import numpy_helper


def write_model(path, signature, body, **weights):
    model = onnx.parser.parse_model(
        f'<ir_version: 10, opset_import: ["" : 20]> main {signature} {{ {body} }}'
    )
    for name, value in ({"rate": 0.2} | weights).items():
        model.graph.initializer.append(numpy_helper.from_array(np.array(value, np.float32), name))
    path.write_bytes(model.SerializeToString())
    return path


def segmenter(folder, size="6,8", classes=3, ending="Softmax"):
    """Each pixel's channels are the evidence for its classes."""
    shape = f"float[N,{size},{classes}]"
    body = f"d = Dropout(x, rate) s = Mul(d, gain) y = {ending}(s)"
    return write_model(folder / "segmenter.onnx", f"({shape} x) => ({shape} y)", body, gain=2)


def scenes(rows, seed, size=(6, 8), classes=3):
    """Inputs and masks. Each scene has its own level of noise, so its positions' errors are correlated."""
    random = np.random.default_rng(seed)
    masks = random.integers(0, classes, (rows, *size))
    level = random.uniform(0, 1, (rows, *[1] * (len(size) + 1)))
    inputs = np.eye(classes)[masks] + level * random.normal(size=(*masks.shape, classes))
    return inputs.astype(np.float32), masks


def two_outputs(folder):
    """Takes three values. `kind` is the largest of them, and `amount` their sum."""
    body = "d = Dropout(x, rate) kind = Softmax(d) amount = MatMul(d, ones)"
    signature = "(float[N,3] x) => (float[N,3] kind, float[N,1] amount)"
    model = write_model(folder / "two.onnx", signature, body, ones=np.ones((3, 1)))
    return ["--model", model, "--task", "amount=regression"]
