"""Takes jobs in, and ends them: the only place where a job's state changes."""

import asyncio
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import structlog

from strategies import InputError
from stream.model.jobs import Job, JobError, JobRequest, Stamp, derive_id
from stream.model.profile import Profile
from stream.workers.context import Context

MAX_QUEUED = 5_000_000
RETRY_SECONDS = (2, 10, 60)

log = structlog.get_logger()


class Queue:
    def __init__(self, context: Context, profiles: Mapping[str, Profile]) -> None:
        self._context = context
        self._store = context.store
        self._profiles = profiles
        self.running: dict[int, Job] = {}
        """The jobs being delivered, by file. After a crash they are simply still queued."""
        self.accepted = 0
        """Jobs queued since the start, retries by the operator included."""
        self.last_arrival = 0.0
        self.on_end: list[Callable[[Job], None]] = []

    def counts(self) -> dict[str, int]:
        counts = self._store.jobs.counts()
        running = min(len(self.running), counts["queued"])
        return counts | {"queued": counts["queued"] - running, "running": running}

    def identify(self, request: JobRequest, stamp: Stamp | None = None) -> Job:
        """Give a request its profile and its id. It may touch the disk, so it runs in a thread."""
        try:
            path, name = self._context.libraries.locate(request.path)
            stamp = stamp or (None if request.id else Stamp.if_readable(path))
        except JobError:  # it is queued all the same, and its result says why it failed
            path, name = request.path, ""
        matching = (p.name for p in self._profiles.values() if p.matches(path, name))
        profile = request.profile or next(matching, "default")
        return Job(request.id or derive_id(path, profile, stamp), path, profile)

    async def accept(self, requests: Sequence[JobRequest]) -> list[Job | InputError]:
        """Commit the new jobs. Each request gets its job's present state, or a refusal."""
        return await self.add(await asyncio.to_thread(lambda: [*map(self.identify, requests)]))

    async def add(self, jobs: Sequence[Job]) -> list[Job | InputError]:
        def write() -> tuple[list[Job | InputError], int]:
            queued = self._store.jobs.counts()["queued"]
            answers: list[Job | InputError] = []
            added = 0
            for job in jobs:
                if known := self._store.jobs.get(job.id):
                    answers.append(known)
                elif refusal := self._refusal(job, queued + added):
                    answers.append(InputError(refusal))
                else:
                    self._store.jobs.add(job)
                    answers.append(job)
                    added += 1
            return answers, added

        answers, added = await self._store.commit(write)
        self._arrived(added)
        return answers

    def _refusal(self, job: Job, queued: int) -> str | None:
        if job.profile not in self._profiles:
            return f"there is no profile {job.profile!r}; use {', '.join(self._profiles)}"
        if queued >= MAX_QUEUED:
            return f"the queue is full, with {queued:,} jobs; send this one again later"
        return None

    async def requeue(self, jobs: Sequence[Job]) -> int:
        """Run again those of these jobs that have ended, and count them."""
        return self._arrived(await self._store.commit(self._store.jobs.requeue, jobs))

    async def requeue_failed(self) -> int:
        return self._arrived(await self._store.commit(self._store.jobs.requeue_failed))

    def _arrived(self, count: int) -> int:
        if count:
            self.accepted += count
            self.last_arrival = time.monotonic()
            self._context.pulse.beat()
        return count

    async def finish(self, job: Job, result: Mapping[str, Any], also: Callable[[], None]) -> None:
        """End a job as done, in one transaction with whatever `also` writes."""

        def write() -> Job:
            also()
            return self._store.jobs.finish(job, "done", result)

        self._ended(await self._store.commit(write))
        log.info("job done", id=job.id, output=result["output"], codec=result["codec"])

    async def fail(self, job: Job, error: JobError) -> None:
        """Try the job again later if that could help, a few times. Otherwise end it as failed."""
        jobs = self._store.jobs
        if error.may_pass and job.attempts < len(RETRY_SECONDS):
            await self._store.commit(jobs.postpone, job, RETRY_SECONDS[job.attempts])
            log.warning("job postponed", id=job.id, path=str(job.path), error=error.message)
            return
        result = {"error": error.message, "reason": error.reason}
        self._ended(await self._store.commit(jobs.finish, job, "failed", result))
        log.warning("job failed", id=job.id, path=str(job.path), error=error.message)

    def _ended(self, job: Job) -> None:
        for listener in self.on_end:
            listener(job)
        self._context.pulse.beat()
