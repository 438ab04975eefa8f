"""Hands out workers, most urgent task first. A task that crashes or hangs fails alone."""

import asyncio
import heapq
import itertools
from collections.abc import AsyncIterator, Callable, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import asynccontextmanager, suppress
from enum import IntEnum
from pathlib import Path
from typing import Any, Protocol, TypeVar

from pebble import ProcessExpired, ProcessPool

from stream.background import in_turns
from stream.model.jobs import JobError, attempt
from stream.workers.processes import core_count, start_processes, stop_processes

T = TypeVar("T")

QUICK_CALLS = 32
_RETIRE_SECONDS = 60
# FFmpeg's buffers fragment the heap, so a worker that never rests grows by some kB for each file.
_RETIRE_TASKS = 2000


class Priority(IntEnum):
    INSPECT = 0
    DECIDE = 1
    AHEAD = 2
    DELIVER = 3
    SHADOW = 4


Urgency = Priority | Callable[[], Priority]
"""A function is asked again each second that its task waits, and may raise WithdrawnError."""


class WithdrawnError(Exception):
    """Work that has not started is called off for now, as in a pause."""


class Runner(Protocol):
    """Somewhere to run one task at a time."""

    async def run(self, function: Callable[..., T], arguments: Sequence[Any], limit: float) -> T:
        """Raises JobError if the worker dies, and TimeoutError after `limit` seconds of running.

        Cancelling it abandons the task.
        """


class LocalRunner:
    """One process, started on demand, and ended after many tasks or a minute with none.

    Each has a pool to itself: a worker killed while idle breaks a pebble pool, and one killed
    while it holds the pool's lock stalls the others.
    """

    def __init__(self) -> None:
        self._process: ProcessPool | None = None
        self._tasks = 0
        self._retirement: asyncio.TimerHandle | None = None
        self._stopping: set[asyncio.Future[None]] = set()

    async def run(self, function: Callable[..., T], arguments: Sequence[Any], limit: float) -> T:
        async with asyncio.timeout(limit):
            return await self._run(function, arguments)

    async def _run(self, function: Callable[..., T], arguments: Sequence[Any]) -> T:
        if self._retirement:
            self._retirement.cancel()
        if self._process is None or not self._process.active or self._tasks >= _RETIRE_TASKS:
            self._retire()
            self._process, self._tasks = start_processes(1), 0
        self._tasks += 1
        try:
            return await asyncio.wrap_future(self._process.schedule(function, arguments))
        except (ProcessExpired, BrokenExecutor) as error:
            self._retire()
            raise JobError("worker", f"the worker process died: {error}") from None
        except asyncio.CancelledError:
            self._retire()
            # The task may be writing a file, which its caller is about to remove.
            await asyncio.shield(asyncio.gather(*self._stopping))
            raise
        finally:
            self._retirement = asyncio.get_running_loop().call_later(_RETIRE_SECONDS, self._retire)

    def _retire(self) -> None:
        if self._process is not None:
            stopping = asyncio.get_running_loop().run_in_executor(
                None, stop_processes, self._process
            )
            self._stopping.add(stopping)
            stopping.add_done_callback(self._stopping.discard)
            self._process = None

    async def close(self) -> None:
        self._retire()
        await asyncio.gather(*self._stopping)


class Lease:
    """The use of one worker, until `release`."""

    def __init__(self, workers: "Workers", runner: Runner) -> None:
        self._workers = workers
        self._runner: Runner | None = runner

    async def run(self, function: Callable[..., T], *arguments: Any, extra: float = 0) -> T:
        """Run a task, allowing it `extra` seconds beyond the usual limit."""
        assert self._runner is not None
        limit = self._workers.task_timeout + extra
        try:
            return await self._runner.run(function, arguments, limit)
        except TimeoutError:
            raise JobError("worker", f"the worker gave no answer in {limit:.0f} s") from None

    def release(self) -> None:
        if self._runner is not None:
            self._workers._take_back(self._runner)
            self._runner = None


class Workers:
    """Lends its runners out, one task at a time, to whoever is most urgent."""

    def __init__(self, runners: Sequence[Runner], task_timeout: float) -> None:
        self.size = len(runners)
        self.task_timeout = task_timeout
        self.paused = False
        self._free = list(runners)
        self._waiting: list[tuple[Priority, int, asyncio.Future[Runner]]] = []
        self._turns = itertools.count()

    @property
    def busy(self) -> int:
        return self.size - len(self._free)

    def pause(self, paused: bool) -> None:
        """While paused, running tasks finish and no other starts."""
        self.paused = paused
        self._hand_out()

    async def acquire(self, priority: Priority) -> Lease:
        granted: asyncio.Future[Runner] = asyncio.get_running_loop().create_future()
        heapq.heappush(self._waiting, (priority, next(self._turns), granted))
        self._hand_out()
        try:
            return Lease(self, await granted)
        except asyncio.CancelledError:
            if granted.done() and not granted.cancelled():
                self._take_back(granted.result())
            raise

    async def run(
        self, urgency: Urgency, function: Callable[..., T], *arguments: Any, extra: float = 0
    ) -> T:
        """Run a task, holding a worker only while it runs."""
        lease = await self._wait_for_worker(urgency)
        try:
            return await lease.run(function, *arguments, extra=extra)
        finally:
            lease.release()

    async def _wait_for_worker(self, urgency: Urgency) -> Lease:
        if isinstance(urgency, Priority):
            return await self.acquire(urgency)
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(1):
                    return await self.acquire(urgency())

    async def each(
        self,
        function: Callable[..., T],
        calls: Sequence[Sequence[Any]],
        *,
        extra: float = 0,
        quick: bool = False,
        urgency: Urgency = Priority.INSPECT,
        progress: Callable[[int], None] = lambda done: None,
    ) -> list[T | JobError]:
        """Call `function` with each of these arguments. A call that fails gives its error.

        `quick` calls go to a worker many at a time. One that kills its worker still fails alone.
        """
        found: dict[int, T | JobError] = {}

        async def run_calls(places: range) -> None:
            try:
                some = calls[places.start : places.stop]
                results = await self.run(urgency, _call_each, function, some, extra=extra)
                found.update(zip(places, results, strict=True))
            except JobError as error:
                if len(places) == 1:
                    found[places.start] = error
                else:
                    for place in places:
                        await run_calls(range(place, place + 1))
            progress(len(found))

        every = range(len(calls))
        size = min(QUICK_CALLS, len(calls) // self.size + 1) if quick else 1
        await in_turns(
            self.size, run_calls, (every[start : start + size] for start in every[::size])
        )
        return [found[place] for place in every]

    def _take_back(self, runner: Runner) -> None:
        self._free.append(runner)
        self._hand_out()

    def _hand_out(self) -> None:
        while self._free and self._waiting and not self.paused:
            *_, granted = heapq.heappop(self._waiting)
            if not granted.cancelled():
                granted.set_result(self._free.pop())


def _call_each(function: Callable[..., T], calls: Sequence[Sequence[Any]]) -> list[T | JobError]:
    return [attempt(function, *arguments) for arguments in calls]


@asynccontextmanager
async def open_workers(
    count: int | None, scheduler: str | None, task_timeout: float, shared: Sequence[Path] = ()
) -> AsyncIterator[Workers]:
    """Processes on this machine, or a Dask scheduler's workers. Those must see `shared`."""
    if scheduler:
        from stream.workers.cluster import cluster_runners

        async with cluster_runners(scheduler, count, shared) as remote:
            yield Workers(remote, task_timeout)
        return
    runners = [LocalRunner() for _ in range(count or core_count())]
    try:
        yield Workers(runners, task_timeout)
    finally:
        await asyncio.gather(*(runner.close() for runner in runners))
