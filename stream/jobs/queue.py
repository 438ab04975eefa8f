"""Takes jobs in, and ends them: the only place where a job's state changes."""

import asyncio
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import structlog

from strategies import InputError
from stream.model.jobs import Job, JobError, JobRequest, Stamp, derive_id
from stream.model.profile import DEFAULT, Profile
from stream.workers.context import Context

MAX_QUEUED = 5_000_000
LULL_SECONDS = 0.5
RETRY_SECONDS = (2, 10, 60)
_PAGE = 500

log = structlog.get_logger()


class Queue:
    """What was promised: the jobs in the store, and those of them that are running."""

    def __init__(self, context: Context, profiles: Mapping[str, Profile], delivering: bool) -> None:
        self._delivering = delivering
        self._context = context
        self._store = context.store
        self._profiles = profiles
        self.running: dict[int, Job] = {}
        """The jobs being delivered, by file. After a crash they are simply still queued."""
        self.accepted = 0
        """Jobs queued since the start, retries by the operator included."""
        self._lull_at = float("inf") if context.batch else 0.0
        self.on_end: list[Callable[[Job], None]] = []

    def close(self) -> None:
        """A batch's intake has ended."""
        self._lull_at = 0.0
        self._context.pulse.beat()

    def lull(self) -> bool:
        """Whether arrivals have stopped, and each has joined its pool."""
        waiting = self._delivering and self._store.jobs.uninspected(1)
        return time.monotonic() >= self._lull_at and not waiting

    def counts(self) -> dict[str, int]:
        counts = self._store.jobs.counts()
        running = min(len(self.running), counts["queued"])
        return counts | {"queued": counts["queued"] - running, "running": running}

    def _identify(self, request: JobRequest) -> Job:
        """Give a request its profile and its id. It may touch the disk, so it runs in a thread."""
        try:
            path, name = self._context.libraries.locate(request.path)
            stamp = None if request.id else Stamp.if_readable(path)
        except JobError:  # it is queued all the same, and its result says why it failed
            path, name, stamp = request.path, "", None
        matching = (p.name for p in self._profiles.values() if p.matches(path, name))
        profile = request.profile or next(matching, DEFAULT)
        return Job(request.id or derive_id(path, profile, stamp), path, profile)

    async def accept(self, requests: Sequence[JobRequest]) -> list[Job | InputError]:
        return await self.add(await asyncio.to_thread(list, map(self._identify, requests)))

    async def take(self, paths: list[Path]) -> int:
        """Queue found files, and count the new jobs. An ended one is not run again."""
        before = self.accepted
        for start in range(0, len(paths), _PAGE):
            answers = await self.accept([*map(JobRequest, paths[start : start + _PAGE])])
            if refusals := [answer for answer in answers if isinstance(answer, Exception)]:
                log.warning("files were not queued", count=len(refusals), error=str(refusals[0]))
        return self.accepted - before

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

    async def run_again(self, jobs: Sequence[Job]) -> None:
        """Queue the jobs, whether they are new or have ended before."""
        for start in range(0, len(jobs), _PAGE):
            await self.requeue(jobs[start : start + _PAGE])
            await self.add(jobs[start : start + _PAGE])

    async def requeue_failed(self) -> int:
        return self._arrived(await self._store.commit(self._store.jobs.requeue_failed))

    def _arrived(self, count: int) -> int:
        if count:
            self.accepted += count
            if not self._context.batch:
                self._lull_at = time.monotonic() + LULL_SECONDS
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
