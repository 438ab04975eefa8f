import asyncio
import multiprocessing
import os
import signal
import time

import pytest

from stream.model.jobs import JobError
from stream.workers.leases import Priority, open_workers
from stream.workers.processes import map_in_processes, start_processes, stop_processes

pytestmark = pytest.mark.usefixtures("cold_workers")


async def test_a_crash_or_a_hang_fails_one_task_and_spares_its_neighbour():
    async with open_workers(2, None, task_timeout=600) as workers:
        neighbour = await workers.acquire(Priority.DELIVER)
        pid = await neighbour.run(os.getpid)
        with pytest.raises(JobError, match="died"):
            await workers.run(Priority.DELIVER, os._exit, 1)
        lease = await workers.acquire(Priority.DELIVER)
        hung = await lease.run(os.getpid)
        with pytest.raises(JobError, match="no answer"):
            await lease.run(time.sleep, 600, extra=-599.7)
        with pytest.raises(ProcessLookupError):
            os.kill(hung, 0)
        assert await lease.run(abs, -3) == 3
        assert await neighbour.run(os.getpid) == pid


async def test_a_worker_killed_while_idle_is_replaced():
    async with open_workers(1, None, task_timeout=600) as workers:
        os.kill(await workers.run(Priority.DELIVER, os.getpid), signal.SIGKILL)
        await asyncio.sleep(0.5)
        outcomes = await asyncio.gather(
            *(workers.run(Priority.DELIVER, abs, -3) for _ in range(2)), return_exceptions=True
        )
        assert outcomes[-1] == 3


async def test_a_worker_that_never_rests_is_replaced_between_tasks(monkeypatch):
    monkeypatch.setattr("stream.workers.leases._RETIRE_TASKS", 2)
    async with open_workers(1, None, task_timeout=600) as workers:
        pids = [await workers.run(Priority.DELIVER, os.getpid) for _ in range(4)]
    assert pids[0] == pids[1] != pids[2] == pids[3]
    with pytest.raises(ProcessLookupError):
        os.kill(pids[0], 0)


async def test_a_worker_leaves_sigterm_to_the_system():
    async with open_workers(1, None, task_timeout=600) as workers:
        handler = await workers.run(Priority.DELIVER, signal.getsignal, signal.SIGTERM)
    assert handler == signal.SIG_DFL


async def test_the_most_urgent_waiter_goes_first_and_a_cancelled_one_loses_no_worker():
    async with open_workers(1, None, task_timeout=600) as workers:
        order = []

        async def wait(priority):
            (await workers.acquire(priority)).release()
            order.append(priority)

        held = await workers.acquire(Priority.SHADOW)
        waiters = [asyncio.create_task(wait(priority)) for priority in reversed(Priority)]
        await asyncio.sleep(0)
        held.release()
        waiters[-1].cancel()  # it has just been granted the worker
        await asyncio.gather(*waiters, return_exceptions=True)
        assert (order, workers.busy) == (list(Priority)[1:], 0)


def test_map_keeps_the_order():
    assert list(map_in_processes(abs, range(0, -50, -1), workers=2)) == list(range(50))


def test_a_worker_that_is_stopped_while_it_starts_prints_nothing(monkeypatch, capfd):
    def stop_late(worker):
        os.kill(worker.pid, signal.SIGCONT)
        worker.join(30)
        worker.kill()

    monkeypatch.setattr("pebble.pool.process.stop_process", stop_late)
    others = set(multiprocessing.active_children())
    processes = start_processes(1)
    [worker] = set(multiprocessing.active_children()) - others
    os.kill(worker.pid, signal.SIGSTOP)
    stop_processes(processes)
    assert capfd.readouterr().err == ""
