"""The benchmark of `make bench`. docs/performance.md gives its method."""

import os

from support import BINARY

ENGINE = BINARY.parent / "bench" / "engine"
BUILT = BINARY.parent / "bench-models"
RESULTS = BINARY.parent / "bench.json"
SAMPLES = 100

# The libraries read these as they load.
os.environ.update(
    OMP_NUM_THREADS="1",
    OPENBLAS_NUM_THREADS="1",
    MKL_NUM_THREADS="1",
    KERAS_BACKEND="tensorflow",
    TF_CPP_MIN_LOG_LEVEL="3",
    TF_NUM_INTRAOP_THREADS="1",
    TF_NUM_INTEROP_THREADS="1",
)
