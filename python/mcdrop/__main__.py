"""The `mcdrop` command of the wheel. It becomes the program, so signals and the exit status are its own."""

import os
import signal
import sys

from mcdrop import program
from mcdrop.errors import Error


def main() -> None:
    try:
        path = program.path()
    except Error as error:
        sys.exit(f"mcdrop: {error}")
    for ignored_by_python in signal.SIGPIPE, signal.SIGXFSZ:
        signal.signal(ignored_by_python, signal.SIG_DFL)
    os.execve(path, ["mcdrop", *sys.argv[1:]], program.with_libraries(os.environ))


if __name__ == "__main__":
    main()
