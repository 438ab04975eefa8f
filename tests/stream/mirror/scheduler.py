"""Runs the engine in this process, in an order that a seed decides, and kills it at any point."""

import asyncio
import itertools
from contextlib import ExitStack, contextmanager
from unittest.mock import patch

from stream.jobs import dispatcher, queue
from stream.library import outages
from stream.mirror import sync
from stream.store.database import Database
from stream.workers.leases import LocalRunner


class Killed(BaseException):
    pass


class Scheduler:
    """Each task, commit and piece of work for a thread is a *point*, and waits a while before it.

    `then` is called at the point numbered `at`. Once it has raised Killed, so does every later
    point, and so nothing is tidied up.
    """

    def __init__(self, rng, at=None, then=None):
        self._rng, self._at, self._then = rng, at, then
        self._points = itertools.count()
        self._killed = False

    async def _point(self):
        for _ in range(self._rng.choice([0, 1, 3, 10, 100])):
            await asyncio.sleep(0)
        if self._killed:
            raise Killed
        if next(self._points) == self._at:
            self._killed = True
            self._then()
            self._killed = False

    async def _call(self, function, *arguments):
        await self._point()
        result = function(*arguments)
        await self._point()
        return result

    @contextmanager
    def installed(self):
        commit = Database.commit

        async def run_task(_, function, arguments, limit):
            return await self._call(function, *arguments)

        async def to_thread(function, *arguments, **more):
            return await self._call(lambda: function(*arguments, **more))

        async def delayed_commit(database, *arguments):
            await self._point()
            return await commit(database, *arguments)

        async def end_at_once(database):
            database._writer.commit()

        patches = [
            (LocalRunner, "run", run_task),
            (asyncio, "to_thread", to_thread),
            (Database, "commit", delayed_commit),
            (Database, "_end", end_at_once),
            (outages, "BATCH_PATIENCE_SECONDS", 0),
            (sync, "RETRY_SECONDS", (0, 0, 0)),
            (queue, "RETRY_SECONDS", (0, 0, 0)),
            (queue, "LULL_SECONDS", 0),
            (dispatcher, "LULL_SECONDS", 0),
        ]
        with ExitStack() as stack:
            for each in patches:
                stack.enter_context(patch.object(*each))
            yield
