"""Turns inspected jobs into outputs: choose a codec, write, publish, record."""

import asyncio
import errno
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import structlog

from stream.audio.codecs import parse_codec
from stream.jobs.queue import Queue
from stream.learning.deciders import Choice
from stream.learning.learner import Learner
from stream.mirror.folder import OutputFolder
from stream.model.jobs import Job, JobError
from stream.model.profile import Profile
from stream.store.files import File
from stream.store.outputs import Claim, Output
from stream.workers import tasks
from stream.workers.context import Context
from stream.workers.leases import Lease, Priority

_FULL_DISK_SECONDS = 5

log = structlog.get_logger()


class Delivery:
    def __init__(
        self,
        context: Context,
        queue: Queue,
        learners: Mapping[str, Learner],
        folders: Mapping[str, OutputFolder],
    ) -> None:
        self._context = context
        self._store = context.store
        self._queue = queue
        self._learners = learners
        self._folders = folders
        self._resume_at = 0.0
        self.disk_full = False
        self.draining = False

    async def run(self) -> None:
        for folder in self._folders.values():
            await asyncio.to_thread(folder.sweep)
        async with asyncio.TaskGroup() as group:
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

    def _next(self) -> Job | None:
        """The oldest job that can start. Jobs on one file take turns."""
        if self.draining or time.monotonic() < self._resume_at:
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
        with suppress(TimeoutError):
            async with asyncio.timeout(30):
                return await self._context.workers.acquire(
                    Priority.DECIDE if overdue else Priority.DELIVER
                )
        return None

    async def _deliver(self, job: Job, file: File, lease: Lease) -> None:
        learner, folder = self._learners[job.profile], self._folders[job.profile]
        choice = learner.decider.choose() if learner.profile.transcodes(file) else None
        try:
            try:
                output, claim = await self._output(job, file, choice, lease)
            except Exception as error:
                lease.release()
                if choice:
                    await learner.decider.delivered(choice, None)
                await self._failed(job, error)
                return
            lease.release()
            if choice:
                await learner.decider.delivered(choice, file)

            def record() -> None:
                if claim:
                    folder.settle(output.target, claim)
                self._store.outputs.save(job.profile, output)
                if output.identity:
                    self._store.files.identify(file.id, file.stamp, output.identity)

            await self._queue.finish(job, output.result, record)
            self.disk_full = False
        finally:
            del self._queue.running[file.id]
            self._context.pulse.beat()

    async def _failed(self, job: Job, error: Exception) -> None:
        if not (isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)):
            await self._queue.fail(job, JobError.of(error))
            return
        if not self.disk_full:
            log.error("the output disk is full; waiting for room", path=str(job.path))
        self.disk_full, self._resume_at = True, time.monotonic() + _FULL_DISK_SECONDS

    async def _output(
        self, job: Job, file: File, choice: Choice | None, lease: Lease
    ) -> tuple[Output, Claim | None]:
        """The job's output: the one that is there if it will do, or else a new one."""
        profile, folder = self._learners[job.profile].profile, self._folders[job.profile]
        codec = choice.codec if choice else None
        earlier = self._store.outputs.get(job.profile, file.name)
        if earlier and not await asyncio.to_thread((folder.root / earlier.target).exists):
            earlier = None
        if earlier and earlier.stamp == file.stamp and earlier.recipe == profile.recipe(codec):
            return _reissued(earlier, folder, job, choice, "kept"), None

        retaggable = None
        if earlier and earlier.identity and may_retag(profile, file, earlier):
            made = parse_codec(earlier.result["codec"])
            retaggable = tasks.Retaggable(folder.root / earlier.target, earlier.identity, made)
        # Finding the place is repeated below; here it spares an encode that could not be published.
        await folder.place(job.profile, file.name, codec.extension if codec else None)
        part = folder.new_part()
        ladder = profile.ladder(codec) if codec else ()
        order = tasks.Order(
            self._context.libraries,
            job.path,
            file,
            part,
            codec,
            profile.caps,
            profile.settings.guard,
            ladder,
            retaggable,
        )
        try:
            allowance = file.seconds * (1 if order.floor is None else 4)
            product = await lease.run(tasks.produce, order, extra=allowance)
            lease.release()
            extension = parse_codec(product.written.codec).extension if product.written else None
            claim = Claim(product.digest, job.profile, file.name)
            async with folder.lock:
                target = await folder.place(job.profile, file.name, extension)
                await folder.publish(part, target, claim)
                if earlier and earlier.target != target:
                    with suppress(JobError):  # a user has changed it, so it is theirs now
                        await folder.remove(earlier)
        except BaseException:
            folder.sweep(part)
            raise

        result = _result(profile, file, product)
        if earlier and product.retagged:
            notes = list(dict.fromkeys([*earlier.result["notes"], *result["notes"]]))
            result = {**earlier.result, **result, "notes": notes}
            output = earlier._replace(target=target, stamp=file.stamp, result=result)
            stands = choice if earlier.recipe == profile.recipe(codec) else None
            return _reissued(output, folder, job, stands, "retagged"), claim
        output = Output(
            file.name,
            target,
            file.stamp,
            product.identity,
            profile.recipe(codec),
            False,
            "",
            result,
        )
        return _reissued(output, folder, job, choice, "encoded" if codec else "copied"), claim


def may_retag(profile: Profile, file: File, earlier: Output) -> bool:
    """A source that changed may have only new tags. Then its audio stays as it was delivered."""
    changed = earlier.stamp != file.stamp and profile.settings.deliver == "leader"
    return changed and profile.transcodes(file) and profile.could_make(earlier.recipe, file)


def _result(profile: Profile, file: File, product: tasks.Product) -> dict[str, Any]:
    written = product.written
    result: dict[str, Any] = {
        "codec": written.codec if written else "copy",
        "bytes": product.size,
        "source_bytes": file.stamp.size,
        "notes": list(written.notes) if written else [],
    }
    if written and (grades := written.grades):
        result["guard"] = {
            "floor": profile.settings.guard,
            "met": grades.met,
            "worst_odg": round(grades.worst, 3),
            "mean_odg": round(grades.mean, 3),
        }
    return result


def _reissued(
    output: Output, folder: OutputFolder, job: Job, choice: Choice | None, action: str
) -> Output:
    """The output as this job reports it. The guard may have moved off the certified setting."""
    certified = bool(choice and choice.certified)
    result = {
        **output.result,
        "certified": certified
        and choice is not None
        and choice.codec.name == output.result["codec"],
        "output": str(folder.root / output.target),
        "action": action,
    }
    return output._replace(certified=certified, job=job.id, result=result)
