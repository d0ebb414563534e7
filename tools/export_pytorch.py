#!/usr/bin/env python3
"""Exports a PyTorch model with its dropout, and keeps the file only if mcdrop answers as PyTorch does.

    python export_pytorch.py network.py:load model.onnx --task classification

`load` is a function of yours that returns the trained model and a batch of a few real inputs.
Or call export(model, inputs, "model.onnx") from your training script. Needs torch and onnxscript.
"""

import argparse
import copy
import json
import runpy
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch

SIGMAS = 5  # how far a statistic may stray, in its standard errors
ROUNDING = 1e-4  # relative to the largest output


class ExportError(Exception):
    """mcdrop refuses the export, or answers differently from PyTorch."""


class DropoutOff(torch.overrides.TorchFunctionMode):  # type: ignore[misc, unused-ignore]
    """Also turns off F.dropout(training=True), which eval() leaves on."""

    def __torch_function__(
        self,
        function: Callable[..., object],
        types: object,
        args: tuple[object, ...] = (),
        kwargs: dict[str, object] | None = None,
    ) -> object:
        kwargs = kwargs or {}
        if "dropout" in getattr(function, "__name__", ""):
            return args[0] if args else kwargs["input"]
        return function(*args, **kwargs)


def with_dropout_on(model: torch.nn.Module) -> torch.nn.Module:
    model = copy.deepcopy(model).cpu().train()
    for layer in model.modules():
        if hasattr(layer, "running_mean"):
            layer.eval()
    return model


def ask_mcdrop(mcdrop: str, path: Path, inputs: torch.Tensor, samples: int) -> list[dict[str, Any]]:
    """As regression, so that the network's own outputs are compared, whatever they mean."""
    command = [mcdrop, "predict", "--model", str(path), "--task", "regression", "--samples", str(samples)]
    rows = "".join(json.dumps({"input": row}) + "\n" for row in inputs.tolist())
    done = subprocess.run([*command, "--seed", "0", "-"], input=rows, capture_output=True, text=True)
    if done.returncode:
        raise ExportError(done.stderr.strip())
    return [json.loads(line) for line in done.stdout.splitlines()]


def compare(what: str, got: list[list[float]], want: torch.Tensor, allowed: torch.Tensor) -> None:
    ours = torch.tensor(got, dtype=torch.float64).flatten()
    if ours.shape != want.shape:
        raise ExportError(f"mcdrop gives {len(ours)} values, and PyTorch {len(want)}")
    excess = (ours - want).abs() - allowed
    if not (excess <= 0).all():
        worst = int(excess.argmax())
        raise ExportError(f"the {what} is {ours[worst]:.6g} in mcdrop, but {want[worst]:.6g} in PyTorch")


def verify(
    model: torch.nn.Module, inputs: torch.Tensor, path: Path, mcdrop: str = "mcdrop", samples: int = 2000
) -> None:
    """Raises ExportError unless the file gives the model's deterministic answer, mean and spread."""
    answers = ask_mcdrop(mcdrop, path, inputs, samples)
    model = with_dropout_on(model)
    with torch.no_grad(), torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        draws = torch.stack([model(inputs).flatten() for _ in range(samples)]).double()
        with DropoutOff():
            plain = model.eval()(inputs).flatten().double()
    rounding = ROUNDING * plain.abs().max()
    compare("deterministic answer", [a["deterministic"]["values"] for a in answers], plain, rounding)

    # Both sides are sampled. The fourth moment gives the error of a spread, whatever the distribution.
    mean, std = draws.mean(0), draws.std(0, correction=0)
    noise = SIGMAS * (2 / samples) ** 0.5
    std_error = (draws - mean).square().std(0) / (2 * std).clamp(min=1e-30)
    rare = rounding + SIGMAS * (draws - mean).abs().max() / samples  # events that one side never drew
    compare("spread", [a["std"] for a in answers], std, noise * std_error + rare)
    compare("mean", [a["mean"] for a in answers], mean, noise * std + rare)


def export(
    model: torch.nn.Module,
    inputs: torch.Tensor,
    path: str | Path,
    task: str | None = None,
    classes: Sequence[str] = (),
    open_axes: Sequence[int] = (),
    mcdrop: str = "mcdrop",
    samples: int = 2000,
) -> None:
    """Writes `path`, or raises ExportError and leaves it as it was. The model is not changed."""
    path, inputs = Path(path), inputs.detach().cpu()
    shapes = (dict.fromkeys(open_axes, torch.export.Dim.DYNAMIC),) if open_axes else None
    program = torch.onnx.export(
        with_dropout_on(model),
        (inputs[:1],),
        dynamo=True,
        optimize=False,
        dynamic_shapes=shapes,
        verbose=False,
    )
    assert program is not None
    if task:
        program.model.metadata_props["mcdrop.task"] = task
    if classes:
        program.model.metadata_props["mcdrop.classes"] = json.dumps(list(classes))
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        draft = Path(folder) / path.name
        program.save(draft, external_data=False)
        verify(model, inputs, draft, mcdrop, samples)
        for file in Path(folder).iterdir():  # past 2 GB the weights get a file of their own
            file.replace(path.parent / file.name)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("source", metavar="FILE.py:FUNCTION")
    parser.add_argument("out", metavar="MODEL.onnx")
    parser.add_argument("--task", choices=["classification", "multilabel", "regression"], help="to store")
    parser.add_argument(
        "--open-axis", type=int, action="append", default=[], help="of any size; 0 is the batch"
    )
    parser.add_argument("--mcdrop", default="mcdrop", help="the binary to check with")
    parser.add_argument("--samples", type=int, default=2000, help="more notice a smaller change in spread")
    given = parser.parse_args()
    file, _, function = given.source.rpartition(":")
    sys.path.insert(0, str(Path(file).parent))
    if not Path(file).is_file() or function not in (names := runpy.run_path(file)):
        parser.error(f"'{given.source}' does not name a function in a Python file")
    model, inputs = names[function]()
    try:
        export(model, inputs, given.out, given.task, (), given.open_axis, given.mcdrop, given.samples)
    except (ExportError, OSError) as error:
        sys.exit(f"{given.out} was not written: {error}")
    print(f"{given.out}: mcdrop's deterministic answer, mean and spread match PyTorch's")


if __name__ == "__main__":
    main()
