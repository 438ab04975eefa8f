"""Runs the real command in a process of its own, forked from one that has its libraries loaded.

Importing them is half the cost of a short command, and the tests run hundreds.
"""

import multiprocessing
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(
    [__name__, "typer", "rich.progress", "stream.daemon", "stream.batch.convert", "sims.comparison"]
)


def run(command):
    with TemporaryDirectory() as folder:
        paths = Path(folder, "stdout"), Path(folder, "stderr")
        process = _CONTEXT.Process(target=_main, args=(command, dict(os.environ), paths))
        process.start()
        try:
            process.join()
        finally:
            process.kill()
        return subprocess.CompletedProcess(command, process.exitcode, *map(Path.read_text, paths))


def _main(command, environment, paths):
    for number, path in enumerate(paths, start=1):
        os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT), number)
    os.environ.clear()
    os.environ.update(environment)
    sys.argv = command
    from stream.cli.main import main

    main()
