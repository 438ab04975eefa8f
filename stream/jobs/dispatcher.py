"""What runs next: each job is inspected, joins its pool, gets its codec, and is written."""

import asyncio
import errno
import os
import sqlite3
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Literal

import structlog

from strategies import InputError
from stream.jobs.queue import LULL_SECONDS, Queue
from stream.learning.learner import Learner
from stream.learning.pool import INSPECT_BATCH, inspect_files
from stream.mirror.writer import Writer
from stream.model.jobs import File, Job, JobError
from stream.model.status import Outage
from stream.workers.context import Context
from stream.workers.leases import Lease, Priority

_FULL_DISK_SECONDS = 5
_LOOK_OUT_SECONDS = 2

log = structlog.get_logger()


class Dispatcher:
    """Takes jobs off the queue, oldest first, as their learners and the workers allow."""

    def __init__(
        self,
        context: Context,
        queue: Queue,
        learners: Mapping[str, Learner],
        writers: Mapping[str, Writer],
    ) -> None:
        self._context = context
        self._store = context.store
        self._queue = queue
        self._learners = learners
        self._writers = writers
        self._resume_at = 0.0
        self.state: Literal["working", "disk full", "draining"] = "working"

    async def run(self) -> None:
        context, folders = self._context, {writer.folder for writer in self._writers.values()}
        for stray in () if context.batch else self._store.jobs.queued_outside(self._learners):
            gone = JobError("refused", f"the profile {stray.profile!r} no longer exists")
            await self._queue.fail(stray, gone)
        for writer in self._writers.values():
            await writer.mirror.remember_settings()
        async with asyncio.TaskGroup() as group:
            self._group = group
            group.create_task(self._inspect())
            checks = context.libraries.gone, *(folder.away for folder in folders)
            for check in () if context.batch else checks:
                group.create_task(self._look_out(check))
            while True:
                await self._context.pulse.until(self._next)
                if (lease := await self._acquire()) is None:
                    continue
                if (job := self._next()) is None:  # a race began while this waited
                    lease.release()
                    continue
                assert job.file is not None
                self._queue.running[job.file] = job
                group.create_task(self._deliver(job, self._store.files.get(job.file), lease))

    async def _look_out(self, check: Callable[[], Outage | None]) -> None:
        """Notice an outage even while no job runs into it."""
        while True:
            await self._context.outages.wait(check)
            await asyncio.sleep(_LOOK_OUT_SECONDS)

    def _located(self, job: Job) -> Job:
        """With the path that its file has now, since a library can move."""
        path = self._context.libraries.path(job.name) if job.name else None
        return replace(job, path=path or job.path)

    async def _inspect(self) -> None:
        """Read new jobs' headers, and add their files to the pools."""
        context, limit = self._context, INSPECT_BATCH * self._context.workers.size
        while True:
            due = await context.pulse.until(
                lambda: self._store.jobs.uninspected(self._learners, limit)
            )
            jobs = [*map(self._located, due)]
            found = await inspect_files(context, [job.path for job in jobs])
            pools = (self._learners[job.profile].pool for job in jobs)
            found = [await pool.identified(f) for pool, f in zip(pools, found, strict=True)]
            failures = await self._store.commit(self._admit, jobs, found)
            doubtful = any(job.name for job, _ in failures)
            waited = doubtful and await context.outages.wait(context.libraries.away)
            for job, error in () if waited else failures:
                await self._fail(job, error)
            context.pulse.beat()
            asyncio.get_running_loop().call_later(LULL_SECONDS, context.pulse.beat)

    def _admit(self, jobs: list[Job], found: list[File | JobError]) -> list[tuple[Job, JobError]]:
        failures = []
        for job, file in zip(jobs, found, strict=True):
            try:
                if isinstance(file, JobError):
                    raise file
                id_ = self._learners[job.profile].pool.admit(file._replace(last_job=job.number))
                self._store.jobs.attach(job, id_, file.name)
            except JobError as error:
                failures.append((job, error))
        return failures

    def _next(self) -> Job | None:
        """The oldest job that can start."""
        if self.state == "draining" or time.monotonic() < self._resume_at:
            return None
        jobs = (
            self._next_of(name)
            for name, learner in self._learners.items()
            if learner.ready and not self._writers[name].folder.held_up
        )
        return min(filter(None, jobs), key=lambda job: job.number, default=None)

    def _next_of(self, profile: str) -> Job | None:
        """Jobs on one file take turns, and so do tracks and the companions that name them."""
        running = self._queue.running
        ready = self._store.jobs.ready(profile, len(running) + 1)
        if (job := next((job for job in ready if job.file not in running), None)) is None:
            return None
        beside = [other.companion for other in running.values() if other.profile == profile]
        early = job.companion and not self._queue.lull()
        return None if early or (not job.companion) in beside else job

    async def _acquire(self) -> Lease | None:
        """A worker, or None after a while, since how urgent it is may have changed."""
        overdue = any(learner.overdue for learner in self._learners.values())
        priority = Priority.DECIDE if overdue else Priority.DELIVER
        with suppress(TimeoutError):
            async with asyncio.timeout(30):
                return await self._context.workers.acquire(priority)
        return None

    async def _deliver(self, job: Job, file: File, lease: Lease) -> None:
        learner, writer = self._learners[job.profile], self._writers[job.profile]
        choice = learner.choose() if learner.profile.transcodes(file) else None
        job, result = self._located(job), None
        try:
            try:
                result = await writer.write(job, file, choice, lease)
            except Exception as error:
                lease.release()
                await self._failed(job, error, writer)
            lease.release()
            if choice:
                await learner.delivered(choice, file if result else None)
            if result:
                await self._queue.finish(job, result)
                self.state = "working" if self.state == "disk full" else self.state
        finally:
            del self._queue.running[file.id]
            self._context.pulse.beat()

    async def _failed(self, job: Job, error: Exception, writer: Writer) -> None:
        """A job fails only for a cause in its own file. Through an outage, it stays queued."""
        context, folder = self._context, writer.folder
        if isinstance(error, sqlite3.Error):
            raise error
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
            if writer.budget:
                raise InputError(
                    f"the disk of {folder.root} is full, or that of {writer.budget.scratch}, "
                    "where outputs are made; make room, lower --fit, or set TMPDIR"
                )
            if context.batch:
                raise InputError(f"the disk of {folder.root} is full; make room, or use --fit")
            if self.state == "working":
                log.error("the output disk is full; waiting for room", path=str(job.path))
                self.state = "disk full"
            self._resume_at = time.monotonic() + _FULL_DISK_SECONDS
        elif await asyncio.to_thread(check := lambda: context.libraries.away() or folder.away()):
            self._group.create_task(context.outages.wait(check))
            self._resume_at = time.monotonic() + LULL_SECONDS
        else:
            await self._fail(job, JobError.of(error))

    async def _fail(self, job: Job, error: JobError) -> None:
        if error.reason == "missing" and await asyncio.to_thread(os.path.exists, job.path):
            error = JobError("io", error.message)  # a disk was away, and is back already
        await self._queue.fail(job, error)
