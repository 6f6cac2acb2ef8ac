"""Starts the `interlane` command, which the package carries."""

import os
import signal
import sys
from pathlib import Path

from . import _core


def main() -> None:
    # Python ignores these two, and a program would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    os.execv(Path(_core.__file__).with_name("interlane"), ["interlane", *sys.argv[1:]])


if __name__ == "__main__":
    main()
