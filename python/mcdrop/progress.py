"""Shows how far a long batch has come."""

import sys
import time

QUIET_S = 1  # a batch that ends sooner shows nothing
REDRAW_S = 0.2
LOG_LINE_S = 10


class Progress:
    """One line on standard error, redrawn in a terminal or a notebook, and otherwise repeated at times."""

    def __init__(self) -> None:
        self._start = time.monotonic()
        self._next = self._start + QUIET_S
        self._shown = False

    def __call__(self, done: int, total: int) -> None:
        now = time.monotonic()
        finished = done == total
        if sys.stderr is None or not (self._shown if finished else now >= self._next):
            return
        elapsed_s = now - self._start
        timing = f"in {elapsed_s:.0f} s" if finished else f"{elapsed_s * (total - done) / done:.0f} s left"
        line = f"mcdrop: {done:,} of {total:,} inputs ({100 * done // total}%), {timing}"
        if sys.stderr.isatty() or "ipykernel" in sys.modules:
            print(f"\r{line:<70}", end="\n" * finished, file=sys.stderr, flush=True)
            self._next = now + REDRAW_S
        else:
            print(line, file=sys.stderr, flush=True)
            self._next = now + LOG_LINE_S
        self._shown = True
