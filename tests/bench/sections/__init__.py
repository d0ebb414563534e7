"""The measurements. A section is a function of a Run that yields rows, made by `contest` and `figure`."""

from dataclasses import dataclass
from pathlib import Path

from bench.held_out import HELD_OUT, held_out_model
from bench.models import shared_models


@dataclass
class Run:
    chosen: list[str]  # beginnings of the names of the models; none for each section's own choice
    rounds: int
    seed: int
    folder: Path  # for temporary files

    def __post_init__(self):
        self._shared = {model.name: model for model in shared_models()}
        self.names = [*self._shared, *HELD_OUT]

    def model(self, name):
        return self._shared.get(name) or held_out_model(name, self.seed, self.folder)

    def models(self, usual):
        chosen = [name for name in self.names if name.startswith(tuple(self.chosen))]
        return map(self.model, chosen if self.chosen else usual)


def contest(model, case, ours_us, peers, target=None, **more):
    """Our time for some work beside each peer's. The target is the least ratio of theirs to ours."""
    return {"model": model, "case": case, "ours_us": ours_us, "peers": peers, "target": target} | more


def figure(model, case, value, unit, detail="", **bound):
    """A figure of our own, with `at_least` or `at_most` if it has a target."""
    return {"model": model, "case": case, "value": value, "unit": unit, "detail": detail} | bound
