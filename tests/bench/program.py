"""The C programs of tests/bench/programs, as child processes."""

import contextlib
import subprocess
import tempfile

import numpy as np

from bench import PROGRAMS
from bench.timing import Runner, processor_clock


class Program(contextlib.ExitStack):
    """Runs until the `with` ends. An argument that is an array is passed as a file of its bytes."""

    def __init__(self, name, *arguments):
        super().__init__()
        command = [PROGRAMS / name, *map(self._argument, arguments)]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        self.enter_context(self.process)

    def _argument(self, value):
        if not isinstance(value, np.ndarray):
            return str(value)
        file = self.enter_context(tempfile.NamedTemporaryFile())  # noqa: SIM115
        value.tofile(file.name)
        return file.name

    def line(self):
        line = self.process.stdout.readline()
        assert line, f"{self.process.args[0]} has stopped"
        return line

    def order(self, calls, batch, samples, option=0):
        print(calls, batch, samples, option, file=self.process.stdin, flush=True)
        return self.line()

    def runner(self, batch, samples):
        return Runner(lambda calls: self.order(calls, batch, samples), processor_clock(self.process.pid))
