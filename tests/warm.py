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

import psutil

from stream.workers import processes
from tests import harness

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload([__name__, "tests.preloaded"])
_HEEDED = "CODECRACE_", "PYTHONPATH", "PYTEST_"
_SPAWNED = processes._Spawner.Process


def workers(warm=True):
    """While this lasts, workers are forked from the warm process, or else start as a user's do."""
    return patch.object(processes._Spawner, "Process", _CONTEXT.Process if warm else _SPAWNED)


class Command:
    """As much of a `Popen` as the tests use. Its output is added to these files.

    `env` is its whole environment. That may hold settings and a PYTHONPATH, but nothing that a
    library reads as it loads: they have all been loaded.
    """

    def __init__(self, command, stdout, stderr, cwd=None, env=None):
        env = dict(env or os.environ)
        changed = {name for name in env if env[name] != os.environ.get(name)}
        too_late = [name for name in changed if not name.startswith(_HEEDED)]
        assert not too_late, f"only a cold start would heed {too_late}"
        arguments = command, (stdout, stderr), cwd or Path.cwd(), env
        self._process = _CONTEXT.Process(target=_main, args=arguments)
        self._process.start()
        self.pid = self._process.pid

    def poll(self):
        return self._process.exitcode

    returncode = property(poll)

    def wait(self, seconds=None):
        self._process.join(seconds)
        assert self.poll() is not None, f"it did not end in {seconds} s"
        return self.poll()

    def send_signal(self, number):
        if self.poll() is None:
            os.kill(self.pid, number)

    def kill(self):
        self.send_signal(signal.SIGKILL)


class Daemon(harness.Daemon):
    def launch(self, command, log):
        return Command(command, os.devnull, log, env=os.environ | self.env)

    def workers(self):
        """The process ids of its workers, which are the children of its fork server."""
        servers = psutil.Process(self.process.pid).children()
        return [worker.pid for server in servers for worker in server.children()]


def run(command, cwd=None, env=None):
    with TemporaryDirectory() as folder:
        paths = Path(folder, "stdout"), Path(folder, "stderr")
        process = Command(command, *paths, cwd, env)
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
    sys.path[:0] = filter(None, environment.get("PYTHONPATH", "").split(os.pathsep))
    # The warm process may have been started for a worker, and those start with Ctrl-C blocked.
    signal.pthread_sigmask(signal.SIG_SETMASK, [])
    # Now, while there is no thread, a copy of this process becomes the source of its workers.
    with patch("multiprocessing.util.spawnv_passfds", _fork):
        forkserver.ensure_running()
    from stream.cli.main import main

    try:
        with workers():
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
