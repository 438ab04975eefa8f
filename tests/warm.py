"""Runs the real command in a process of its own, forked from one that has its libraries loaded.

So are its workers. Importing is most of the cost of a short command, and the tests run hundreds.
A test of how processes start or end, or of their environment, must start them as a user would.
"""

import atexit
import multiprocessing
import os
import signal
import subprocess
import sys
from multiprocessing import forkserver
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from stream.workers import processes
from tests import harness

_CONTEXT = multiprocessing.get_context("forkserver")
_LOADED = """typer rich.progress stream.daemon stream.mqtt.broker stream.batch.convert
sims.comparison stream.audio.guard stream.audio.peaq"""
_CONTEXT.set_forkserver_preload([__name__, *_LOADED.split()])


class Command:
    """As much of a `Popen` as the tests use. Its output is added to these files."""

    def __init__(self, command, stdout, stderr, cwd=None):
        place = cwd or Path.cwd(), dict(os.environ)
        self._process = _CONTEXT.Process(target=_main, args=(command, (stdout, stderr), *place))
        self._process.start()

    def poll(self):
        return self._process.exitcode

    returncode = property(poll)

    def wait(self, seconds=None):
        self._process.join(seconds)
        assert self.poll() is not None, f"it did not end in {seconds} s"
        return self.poll()

    def send_signal(self, number):
        if self.poll() is None:
            os.kill(self._process.pid, number)

    def kill(self):
        self.send_signal(signal.SIGKILL)


class Daemon(harness.Daemon):
    def launch(self, command, log):
        assert not self.env, "imports have read the environment already"
        return Command(command, os.devnull, log)


def run(command):
    with TemporaryDirectory() as folder:
        paths = Path(folder, "stdout"), Path(folder, "stderr")
        process = Command(command, *paths)
        try:
            status = process.wait()
        finally:
            process.kill()
        return subprocess.CompletedProcess(command, status, *map(Path.read_text, paths))


def _main(command, paths, cwd, environment):
    for number, path in enumerate(paths, start=1):
        os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND), number)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(environment)
    sys.argv = command
    # Now, while there is no thread, a copy of this process becomes the source of its workers.
    with patch("multiprocessing.util.spawnv_passfds", _fork):
        forkserver.ensure_running()
    from stream.cli.main import main

    try:
        with patch.object(processes._Spawner, "Process", _CONTEXT.Process):
            main()
    finally:
        atexit._run_exitfuncs()  # a fork ends without them


def _fork(_, arguments, kept):
    """Do what `python -c` would, in a fork."""
    if not (pid := os.fork()):
        for number in set(range(3, 256)) - set(kept):
            os.closerange(number, number + 1)
        try:
            exec(arguments[arguments.index("-c") + 1])
        finally:
            os._exit(0)
    return pid
