"""The measurements. A section is a function of a Run that yields rows, made by `contest` and `figure`."""

from dataclasses import dataclass
from pathlib import Path


@dataclass
class Run:
    chosen: list[str]  # beginnings of the names of the models; none for all
    rounds: int
    folder: Path  # for temporary files

    def wants(self, name):
        return not self.chosen or name.lower().startswith(tuple(map(str.lower, self.chosen)))

    def among(self, models):
        return [model for model in models if self.wants(model.name)]


def contest(model, case, ours_us, peers_us, target=None, **more):
    """Our time for some work beside each peer's. The target is the least ratio of theirs to ours."""
    return {"model": model, "case": case, "ours_us": ours_us, "peers_us": peers_us, "target": target} | more


def figure(model, case, value, unit, detail="", **bound):
    """A figure of our own, with `at_least` or `at_most` if it has a target."""
    return {"model": model, "case": case, "value": value, "unit": unit, "detail": detail} | bound
