"""Cores, clocks, and timing in interleaved rounds."""

import contextlib
import ctypes
import os
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass

CORES = sorted(os.sched_getaffinity(0))
TIMED_CORE, CLIENT_CORE, TWO_CORES = CORES[-1:], CORES[:1], CORES[-2:]
THREADS = {"one thread": TIMED_CORE, "two threads": TWO_CORES}

TURN_S = 0.06
# A framework's idle threads spin for a while, which would slow whoever is timed next.
SETTLE_S = 0.05
LONG_RACE_S = 5
FEWEST_ROUNDS = 3


@contextlib.contextmanager
def on_cores(cores):
    """Pins this thread, and so the threads and processes that it starts meanwhile."""
    before = os.sched_getaffinity(0)
    os.sched_setaffinity(0, cores)
    try:
        yield
    finally:
        os.sched_setaffinity(0, before)


def processor_clock(pid):
    """Seconds of user and system time, over all the threads of another process."""
    clock = ctypes.c_int()
    assert ctypes.CDLL(None).clock_getcpuclockid(pid, ctypes.byref(clock)) == 0
    return lambda: time.clock_gettime(clock.value)


@dataclass
class Runner:
    """Something to time. `run(n)` makes n calls, each on the next input, and `share` of a job is one call."""

    run: Callable[[int], object]
    clock: Callable[[], float] = time.process_time
    share: float = 1

    def seconds(self, calls):
        """A call's mean time."""
        start = self.clock()
        self.run(calls)
        return (self.clock() - start) / calls

    def estimate(self):
        """A call's time, roughly. The first call may allocate, so it is left out unless it is long."""
        if (first := self.seconds(1)) > 10 * TURN_S:
            return first
        once = self.seconds(1)
        return once if once > TURN_S / 4 else self.seconds(calls_a_turn(4 * once))


def calls_a_turn(call_s):
    return max(1, round(TURN_S / max(call_s, 1e-6)))


def race(runners, rounds):
    """The median microseconds of a job, by the keys of `runners`. Slow races get fewer rounds."""
    estimates = {name: runner.estimate() for name, runner in runners.items()}
    round_s = sum(max(TURN_S, call_s) for call_s in estimates.values())
    times = {name: [] for name in runners}
    for _ in range(min(rounds, max(FEWEST_ROUNDS, int(LONG_RACE_S / round_s)))):
        for name, runner in runners.items():
            if len(os.sched_getaffinity(0)) > 1:
                time.sleep(SETTLE_S)
            calls = calls_a_turn(estimates[name])
            if calls > 1:
                runner.run(1)  # The one before has emptied the caches.
            times[name].append(runner.seconds(calls) / runner.share)
    return {name: 1e6 * statistics.median(seconds) for name, seconds in times.items()}
