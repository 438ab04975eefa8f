"""What runs next: each job is inspected, joins its pool, gets its codec, and is written."""

import asyncio
import errno
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Literal

import structlog

from stream.jobs.queue import LULL_SECONDS, Queue
from stream.learning.learner import Learner
from stream.learning.pool import INSPECT_BATCH, inspect_files
from stream.mirror.writer import Writer
from stream.model.jobs import File, Job, JobError
from stream.workers.context import Context
from stream.workers.leases import Lease, Priority

_FULL_DISK_SECONDS = 5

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
        for stray in self._store.jobs.queued_outside(self._learners):
            gone = JobError("refused", f"the profile {stray.profile!r} no longer exists")
            await self._queue.fail(stray, gone)
        for writer in self._writers.values():
            await asyncio.to_thread(writer.folder.sweep)
        async with asyncio.TaskGroup() as group:
            group.create_task(self._inspect())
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

    async def _inspect(self) -> None:
        """Read new jobs' headers, and add their files to the pools."""
        limit, pulse = INSPECT_BATCH * self._context.workers.size, self._context.pulse
        while True:
            jobs = await pulse.until(lambda: self._store.jobs.uninspected(limit))
            found = await inspect_files(self._context, [job.path for job in jobs])
            pools = (self._learners[job.profile].pool for job in jobs)
            found = [await pool.identified(f) for pool, f in zip(pools, found, strict=True)]
            for job, error in await self._store.commit(self._admit, jobs, found):
                await self._queue.fail(job, error)
            pulse.beat()
            asyncio.get_running_loop().call_later(LULL_SECONDS, pulse.beat)

    def _admit(self, jobs: list[Job], found: list[File | JobError]) -> list[tuple[Job, JobError]]:
        failures = []
        for job, file in zip(jobs, found, strict=True):
            try:
                if isinstance(file, JobError):
                    raise file
                id_ = self._learners[job.profile].pool.admit(file._replace(last_job=job.number))
                self._store.jobs.attach(job, id_)
            except JobError as error:
                failures.append((job, error))
        return failures

    def _next(self) -> Job | None:
        """The oldest job that can start. Jobs on one file take turns."""
        if self.state == "draining" or time.monotonic() < self._resume_at:
            return None
        running = self._queue.running
        jobs = (
            job
            for name, learner in self._learners.items()
            if learner.ready
            for job in self._store.jobs.ready(name, len(running) + 1)
            if job.file not in running
        )
        return min(jobs, key=lambda job: job.number, default=None)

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
        try:
            written = None
            try:
                written = await writer.write(job, file, choice, lease)
            except Exception as error:
                await self._failed(job, error)
            lease.release()
            if choice:
                await learner.delivered(choice, written and file)
            if written:
                await self._queue.finish(
                    job, written[0].result, lambda: writer.record(file, *written)
                )
                self.state = "working" if self.state == "disk full" else self.state
        finally:
            del self._queue.running[file.id]
            self._context.pulse.beat()

    async def _failed(self, job: Job, error: Exception) -> None:
        if not (isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)):
            await self._queue.fail(job, JobError.of(error))
            return
        if self.state == "working":
            log.error("the output disk is full; waiting for room", path=str(job.path))
            self.state = "disk full"
        self._resume_at = time.monotonic() + _FULL_DISK_SECONDS
