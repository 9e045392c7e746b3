"""Starts the dlpack-ops program, which lies beside the library that it needs."""

import os
import signal
import sys


def main() -> None:
    signal.signal(
        signal.SIGPIPE, signal.SIG_DFL
    )  # Python's choice to ignore it would be inherited.
    os.execv(os.path.join(os.path.dirname(__file__), "bin", "dlpack-ops"), sys.argv)
