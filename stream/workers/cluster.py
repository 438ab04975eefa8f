"""Runs the workers' tasks on Dask distributed. Every machine must see the same paths.

A task that kills its worker counts against its codec. So when the cluster itself is at fault,
no task may fail: the engine is stopped instead, and its jobs stay queued.
"""

import asyncio
import pickle
import socket
import time
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, NoReturn, TypeVar

from strategies import InputError
from stream.background import background
from stream.model.jobs import JobError

try:
    from distributed import Client, Future, KilledWorker
except ImportError:
    raise InputError("--scheduler needs Dask: install codecrace with its `dask` extra") from None

T = TypeVar("T")

_CONNECT_SECONDS = 10
_GRACE_SECONDS = 10
_DESERTED_SECONDS = 60


class _OverdueError(Exception):
    """A task passed its limit. Dask's own TimeoutError would be a fault of the cluster."""


class _Cluster:
    """A runner that any number of leases can share."""

    def __init__(self, client: Client, address: str, folders: Sequence[Path]) -> None:
        self._client = client
        self._address = address
        self._folders = folders
        self._fault: str | None = None

    async def run(self, function: Callable[..., T], arguments: Sequence[Any], limit: float) -> T:
        # As bytes, so that Dask does not search the arguments for tasks and futures of its own.
        task = pickle.dumps((self._folders, function, arguments))
        try:
            result, error = await self._submit(task, limit)
        except KilledWorker:
            raise JobError("worker", "the task killed each worker that tried it") from None
        except Exception as fault:
            await self._give_up(str(fault) or repr(fault))
        if error:
            raise error
        return result

    async def _submit(self, task: bytes, limit: float) -> tuple[Any, Exception | None]:
        future = self._client.submit(_call, _versions(), task, pure=False)
        try:
            async with background(self._clock(future, limit)):
                return await future
        except (asyncio.CancelledError, _OverdueError) as stop:
            with suppress(Exception):  # the scheduler may be gone too
                async with asyncio.timeout(_GRACE_SECONDS + _CONNECT_SECONDS):
                    await self._abandon(future)
            if isinstance(stop, _OverdueError):
                return None, TimeoutError()
            raise
        finally:
            future.release()

    async def _clock(self, future: "Future[Any]", limit: float) -> None:
        """Raise once one worker has run the task for `limit` seconds. Waiting does not count."""
        began: dict[str, float] = {}
        while True:
            await asyncio.sleep(limit / 10)
            with suppress(OSError):  # a worker that is lost meanwhile cannot be asked
                running = await self._client.call_stack(keys=[future.key])
                now = time.monotonic()
                began = {worker: began.get(worker, now) for worker in running}
                if any(now - since >= limit for since in began.values()):
                    raise _OverdueError

    async def _abandon(self, future: "Future[Any]") -> None:
        """Dask cannot stop a running task. Let it end, or else restart the worker that it holds."""
        if future.done() or not await self._client.call_stack(keys=[future.key]):
            return
        with suppress(TimeoutError):
            async with asyncio.timeout(_GRACE_SECONDS):
                await future
        if held := await self._client.call_stack(keys=[future.key]):
            await future.cancel()
            await self._client.restart_workers(list(held), raise_for_error=False)

    async def _give_up(self, fault: str) -> NoReturn:
        """Wait to be cancelled, once `watch` has raised."""
        self._fault = self._fault or fault
        while True:
            await asyncio.sleep(_CONNECT_SECONDS)

    async def watch(self) -> None:
        """Raise InputError once the cluster cannot do its work."""
        deserted = 0
        while not self._fault:
            await asyncio.sleep(1)
            try:
                async with asyncio.timeout(_DESERTED_SECONDS):
                    waiting = self._client.futures and not await self._client.nthreads()
            except OSError:
                self._fault = "its scheduler does not answer"
            else:
                deserted = deserted + 1 if waiting else 0
                if deserted >= _DESERTED_SECONDS:
                    self._fault = f"it has had no worker for {_DESERTED_SECONDS} s"
        raise InputError(f"cannot go on with the Dask cluster at {self._address}: {self._fault}")


@cache
def _versions() -> str:
    """Measurements are stored under the coordinator's versions, so workers must have the same."""
    return " and ".join(f"{name} {version(name)}" for name in ("codecrace", "av"))


def _call(versions: str, task: bytes) -> tuple[Any, Exception | None]:
    """On a worker. The task's own error is returned, so whatever is raised is the cluster's."""
    if _versions() != versions:
        raise InputError(f"{socket.gethostname()} has {_versions()}; install {versions} there")
    folders, function, arguments = pickle.loads(task)
    for folder in folders:
        if not folder.is_dir():
            raise InputError(f"{socket.gethostname()} has no folder {folder}; mount it there")
    try:
        return function(*arguments), None
    except Exception as error:
        return None, error


@asynccontextmanager
async def cluster_runners(
    address: str, count: int | None, folders: Sequence[Path]
) -> AsyncIterator[list[_Cluster]]:
    """`count` runners; by default, one for each thread that the cluster has now.

    Each worker must see `folders`.
    """
    try:
        client = await Client(
            address, asynchronous=True, set_as_default=False, timeout=_CONNECT_SECONDS
        )
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach the Dask scheduler at {address}: {error}") from None
    async with client:
        count = count or sum((await client.nthreads()).values())
        if not count:
            raise InputError(
                f"the Dask scheduler at {address} has no worker; start some, "
                "or say how many to expect with --workers"
            )
        cluster = _Cluster(client, address, folders)
        async with background(cluster.watch()):
            yield [cluster] * count
