"""Where the `codecrace` command starts. It imports little, so that Ctrl-C is tidy at once."""

import os
import signal
import sys
import threading
from types import FrameType


def main() -> None:
    """Exit with 0 when done, 1 if some files failed, 2 on bad input, 3 with no certificate."""
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, _interrupt)
    try:
        from stream.cli.app import run_command

        run_command()
    except KeyboardInterrupt:
        sys.exit(130)


def _interrupt(number: int, frame: FrameType | None) -> None:
    """Let an import finish first: a library would turn the interrupt into an error of its own."""
    while frame and not frame.f_code.co_filename.startswith("<frozen importlib"):
        frame = frame.f_back
    if frame is None:
        raise KeyboardInterrupt
    again = threading.Timer(0.02, os.kill, (os.getpid(), number))
    again.daemon = True
    again.start()
