"""Runs mcdrop's image encoder, through tests/image/encode.c."""

import subprocess

import numpy as np

from support import BINARY


class Refused(Exception):
    pass


class Encoder:
    def __init__(self, folder):
        self.path = folder / "image"
        self.process = subprocess.Popen(
            BINARY.with_name("encode-image"), stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.communicate()
        assert self.process.returncode == 0

    def __call__(self, file, options):
        """The tensor for a file's bytes and an images.Options."""
        self.path.write_bytes(file)
        job = [self.path, options.channels, int(options.channels_first), *options.size, options.shorter_side]
        job += [options.method, *options.crop, int(options.crop_rounds_down), options.scale]
        self.process.stdin.write(" ".join(map(str, job)).encode() + b"\n")
        self.process.stdin.flush()
        answer = self.process.stdout.readline().decode()
        if answer.startswith("error "):
            raise Refused(answer)
        height, width, self.working_bytes, self.forecast_seconds, self.cpu_seconds = map(
            float, answer.split()
        )
        size = (int(height), int(width))
        shape = (options.channels, *size) if options.channels_first else (*size, options.channels)
        return np.frombuffer(self.process.stdout.read(4 * np.prod(shape)), "f4").reshape(shape)
