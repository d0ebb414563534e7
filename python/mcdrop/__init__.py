"""Predictions with their uncertainty, by Monte Carlo dropout.

model = mcdrop.load("model.keras")  # or mcdrop.connect("http://localhost:8080")
answers = model.predict(rows, samples=100)
answers["mutual_information"]
"""

from mcdrop._version import __version__
from mcdrop.answers import Answers
from mcdrop.errors import Error, LoadError, RequestError, SaveError, UnreachableError
from mcdrop.export.save import save
from mcdrop.model import Model, connect, load

__all__ = [
    "Answers",
    "Error",
    "LoadError",
    "Model",
    "RequestError",
    "SaveError",
    "UnreachableError",
    "__version__",
    "connect",
    "load",
    "save",
]
