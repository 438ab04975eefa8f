"""The same work on a real Dask scheduler, with two worker processes."""

import asyncio
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

from stream.model.jobs import JobError
from stream.workers.leases import Priority, open_workers
from tests.harness import eventually, files_in, free_port, listening, write_tune
from tests.warm import Daemon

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
        write_tune(daemon.library / f"{n}.flac", seconds=1, seed=n)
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


async def test_a_task_is_timed_while_it_runs_and_not_while_it_waits(tmp_path):
    distributed = pytest.importorskip("distributed")
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    async with (
        distributed.Scheduler(port=0, dashboard=False, **local) as scheduler,
        open_workers(2, scheduler.address, task_timeout=0.3) as workers,
    ):
        waiting = asyncio.create_task(workers.run(Priority.DELIVER, abs, -3))
        await asyncio.sleep(0.7)  # every worker is lost for longer than the limit
        async with distributed.Worker(
            scheduler.address, nthreads=1, local_directory=tmp_path, **local
        ):
            assert await waiting == 3
            with pytest.raises(JobError, match="no answer"):
                await workers.run(Priority.DELIVER, time.sleep, 1.5)


def test_an_absent_scheduler_is_named(cli, tmp_path):
    pytest.importorskip("distributed")
    write_tune(tmp_path / "a.flac")
    refused = cli("pick", tmp_path, "--scheduler", "carrier://127.0.0.1:1", status=2)
    assert "cannot reach the Dask scheduler at carrier://127.0.0.1:1" in refused.stderr
