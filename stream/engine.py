"""The engine behind `serve`, `pick`, `convert` and `trace`. They differ only in their intake."""

import asyncio
import time
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, closing

from strategies import InputError
from stream.background import background
from stream.jobs.dispatcher import Delivery
from stream.jobs.queue import Queue
from stream.learning.learner import Learner
from stream.learning.pool import INSPECT_BATCH, inspect_files
from stream.library.roots import Libraries, real_path
from stream.mirror.folder import OutputFolder, check_output_folder
from stream.model.jobs import Job, JobError
from stream.model.profile import Profile
from stream.settings import Settings
from stream.store import Store
from stream.store.files import File
from stream.workers.context import Context
from stream.workers.leases import open_workers

_QUIET_SECONDS = 0.5


class Engine:
    """A job goes: `queue` → inspection, into a learner's pool → `delivery`, with its codec."""

    def __init__(
        self, context: Context, profiles: Mapping[str, Profile], *, batch: bool, delivering: bool
    ) -> None:
        self.context = context
        self.store = context.store
        self.pulse = context.pulse
        self._batch = batch
        self._delivering = delivering
        self.feeding = batch
        """Whether a batch's intake is still at work. It clears this with `fed`."""
        self.queue = Queue(context, profiles)
        self.learners = {
            name: Learner(context, profile, self._intake_idle, batch=batch, delivering=delivering)
            for name, profile in profiles.items()
        }
        roots = {name: real_path(p.settings.out) for name, p in profiles.items() if p.settings.out}
        shared = {
            root: OutputFolder(context, root, {name for name in roots if roots[name] == root})
            for root in roots.values()
        }
        self.folders = {name: shared[root] for name, root in roots.items()}
        self.delivery = Delivery(context, self.queue, self.learners, self.folders)
        context.workers.pause(not batch and self.store.recall("paused", False))

    def fed(self) -> None:
        self.feeding = False
        self.pulse.beat()

    async def run(self) -> None:
        async with asyncio.TaskGroup() as group:
            group.create_task(self.pulse.tick())
            for learner in self.learners.values():
                group.create_task(learner.run())
            if self._delivering:
                for job in self.store.jobs.queued_outside(self.learners):
                    gone = JobError("refused", f"the profile {job.profile!r} no longer exists")
                    await self.queue.fail(job, gone)
                group.create_task(self._inspect())
                group.create_task(self.delivery.run())

    async def pause(self, paused: bool) -> None:
        """Jobs are still accepted while paused. A restart does not resume."""
        await self.store.commit(self.store.remember, "paused", paused)
        self.context.workers.pause(paused)

    async def drain(self) -> None:
        """Start no further output, and wait for those being written."""
        self.delivery.draining = True
        await self.pulse.until(lambda: not self.queue.running)

    def _intake_idle(self) -> bool:
        lull = self._batch or time.monotonic() - self.queue.last_arrival >= _QUIET_SECONDS
        waiting = self._delivering and bool(self.store.jobs.uninspected(1))
        return lull and not self.feeding and not waiting

    async def _inspect(self) -> None:
        """Read new jobs' headers, and add their files to the pools."""
        limit = INSPECT_BATCH * self.context.workers.size
        while True:
            jobs = await self.pulse.until(lambda: self.store.jobs.uninspected(limit))
            found = await inspect_files(self.context, [job.path for job in jobs])
            pairs = list(zip(jobs, found, strict=True))
            for job, error in await self.store.commit(self._admit, pairs):
                await self.queue.fail(job, error)
            self.pulse.beat()
            asyncio.get_running_loop().call_later(_QUIET_SECONDS, self.pulse.beat)

    def _admit(self, pairs: list[tuple[Job, File | JobError]]) -> list[tuple[Job, JobError]]:
        failures = []
        for job, found in pairs:
            try:
                if isinstance(found, JobError):
                    raise found
                file = self.learners[job.profile].pool.admit(found._replace(last_job=job.number))
                self.store.jobs.attach(job, file)
            except JobError as error:
                failures.append((job, error))
        return failures


@asynccontextmanager
async def open_engine(
    settings: Settings,
    *,
    batch: bool = False,
    delivering: bool = True,
    copy: bool = False,
) -> AsyncIterator[Engine]:
    """Check the settings, then run an engine for as long as the block lasts.

    A `batch` has an intake that ends. With `copy`, or no state folder, nothing is stored.
    """
    libraries = Libraries(settings.library)
    profiles = {name: Profile.build(name, own) for name, own in settings.each_profile().items()}
    for name, profile in profiles.items():
        if batch and profile.rated:
            raise InputError("ratings come from listeners: use `codecrace ratings`, or `serve`")
        if profile.settings.out:
            check_output_folder(libraries.roots, profile.settings.out)
        elif delivering:
            raise InputError(f"the profile {name} has no output folder; give --out")
    with closing(Store(settings.state, copy=copy)) as store:
        async with open_workers(
            settings.workers, settings.scheduler, settings.task_timeout, libraries.roots
        ) as workers:
            context = Context(store, workers, libraries)
            engine = Engine(context, profiles, batch=batch, delivering=delivering)
            async with background(engine.run()):
                yield engine
