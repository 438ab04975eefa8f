"""The same work on a real Dask scheduler, with two worker processes."""

import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

from tests.harness import Daemon, eventually, files_in, free_port, listening, write_tune

PROBLEM = ("--codecs", "opus:16k,opus:48k,opus:128k", "--require", "odg >= -2")
DASK = str(Path(sys.executable).with_name("dask"))


@contextmanager
def started(*arguments):
    command = [DASK, *map(str, arguments), "--host", "127.0.0.1", "--no-dashboard"]
    command += ["--dashboard-address", "127.0.0.1:0"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.fixture
def cluster(tmp_path):
    """The scheduler's address, and the workers' processes."""
    pytest.importorskip("distributed")
    address = f"tcp://127.0.0.1:{(port := free_port())}"
    with ExitStack() as stack:
        stack.enter_context(started("scheduler", "--port", port))
        worker = ("worker", address, "--nthreads", 1, "--no-nanny", "--local-directory", tmp_path)
        workers = [stack.enter_context(started(*worker)) for _ in range(2)]
        eventually(lambda: listening(port))
        yield address, workers


def test_a_killed_worker_changes_nothing(cluster, cli, tmp_path):
    address, workers = cluster
    remote = ("--scheduler", address, "--workers", 2)
    daemon = Daemon(tmp_path, *PROBLEM, *remote)
    for n in range(24):
        write_tune(daemon.library / f"{n}.flac", seconds=3, seed=n)
    local = cli("pick", daemon.library, *PROBLEM, "--delta", 0.05 / 16, "--json").json
    with daemon:
        cli("pause", "--http-port", daemon.http_port)
        cli("submit", daemon.library, "--mqtt-port", daemon.mqtt_port)
        cli("resume", "--http-port", daemon.http_port)
        daemon.until(lambda: daemon.status()["profiles"]["default"]["measured"] >= 6)
        workers[0].kill()
        assert daemon.status()["jobs"]["done"] < 24
        status = daemon.settled()
        assert daemon.workers() == []
    verdict = status["profiles"]["default"]["verdicts"]["race"]
    assert verdict["status"] == "certified"
    assert (verdict["codec"], verdict["codecs"]) == (local["codec"], local["codecs"])
    assert (status["jobs"]["done"], len(files_in(daemon.out))) == (24, 24)

    one = ("--codecs", "opus:48k", "--json", *remote)
    assert cli("convert", daemon.library, tmp_path / "mirror", *one).json["encoded"] == 24
    traced = cli("trace", daemon.library, "--clips", 2, "-o", tmp_path / "t.csv", *one)
    assert traced.json["measured"] == 2


def test_an_absent_scheduler_is_named(cli, tmp_path):
    pytest.importorskip("distributed")
    write_tune(tmp_path / "a.flac")
    refused = cli("pick", tmp_path, "--scheduler", "carrier://127.0.0.1:1", status=2)
    assert "cannot reach the Dask scheduler at carrier://127.0.0.1:1" in refused.stderr
