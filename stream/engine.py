"""The one door to the jobs, the learners and the mirrors. Every intake and every view uses it."""

import asyncio
import sqlite3
import time
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Iterable, Mapping, Sequence
from contextlib import asynccontextmanager, closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeVar

import structlog

from strategies import InputError
from stream.background import Pulse, background
from stream.jobs.dispatcher import Dispatcher
from stream.jobs.follower import Follower
from stream.jobs.queue import Queue
from stream.learning.by_ear import RatingLearner
from stream.learning.by_play import PlayLearner
from stream.learning.by_race import LoneLearner, RaceLearner
from stream.learning.learner import Learner
from stream.learning.question import bound_warnings, build_profile
from stream.library.outages import Outages
from stream.library.roots import Libraries, real_path
from stream.mirror.fitting import set_budget, within_budget
from stream.mirror.folder import OutputFolder, check_output_folder
from stream.mirror.forecast import Forecaster
from stream.mirror.survey import Mirror
from stream.mirror.writer import Writer
from stream.model.jobs import File, Job, JobError, JobRequest
from stream.model.messages import Vote
from stream.model.mirror import MirrorPlan, Outlook, Scan
from stream.model.profile import DEFAULT, Profile
from stream.model.status import (
    ClipRef,
    EngineStatus,
    Fault,
    MirrorStatus,
    Outage,
    ProfileStatus,
    Readings,
)
from stream.settings import Settings
from stream.store import Store
from stream.store.database import FILE_NAME, unusable
from stream.workers import tasks
from stream.workers.context import Context
from stream.workers.leases import open_workers

T = TypeVar("T")

_RESULTS_AT_ONCE = 200


class Engine:
    """Takes jobs and ratings, and turns them into verdicts and outputs. Reading changes nothing."""

    def __init__(self, context: Context, profiles: Mapping[str, Profile], delivering: bool) -> None:
        self._context = context
        self._store = context.store
        self.id = context.store.id
        """Tells this engine's state from any other."""
        self.profiles = profiles
        roots = {name: real_path(p.settings.out) for name, p in profiles.items() if p.settings.out}
        folders = {
            root: OutputFolder(context, root, {name for name in roots if roots[name] == root})
            for root in roots.values()
        }
        self._mirrors = {
            n: Mirror(context, profiles[n], folders[roots[n]], profiles) for n in roots
        }
        self._writers = {name: Writer(context, mirror) for name, mirror in self._mirrors.items()}
        self._queue = queue = Queue(context, profiles, self._mirrors, delivering)
        self._learners = {
            name: _learner(profile)(context, profile, queue.lull)
            for name, profile in profiles.items()
        }
        self._dispatcher = Dispatcher(context, queue, self._learners, self._writers)
        self._follower = Follower(context, queue, self._learners, self._mirrors)
        context.workers.pause(not context.batch and self._store.recall("paused", False))

    async def submit(self, requests: Sequence[JobRequest]) -> list[Job | list[Job] | InputError]:
        """Commit the new jobs. Each request gets its job, those of its folder, or a refusal."""
        return await self._queue.accept(requests)

    async def rate(self, votes: Sequence[Vote]) -> None:
        """Commit listeners' ratings. The same one again counts once."""
        await self._store.commit(self._store.evidence.add_ratings, votes)
        for name in {vote.profile for vote in votes}:
            self._learners[name].catch_up()

    async def pause(self, paused: bool) -> None:
        """Jobs are still accepted while paused. A restart does not resume.

        Resuming also accepts an output folder that has been replaced.
        """
        for mirror in () if paused else self._mirrors.values():
            await asyncio.to_thread(mirror.folder.accept)
        await self._store.commit(self._store.remember, "paused", paused)
        self._context.workers.pause(paused)

    async def retry(self, jobs: Sequence[Job] = ()) -> int:
        """Queue these failed jobs again, or else all of them, and count them."""
        return await (self._queue.requeue(jobs) if jobs else self._queue.requeue_failed())

    async def redo(self, profile: str, dry_run: bool) -> list[Job]:
        """Queue the jobs whose outputs are missing, or predate the settings or the certificate."""
        jobs = await self._mirrors[profile].outdated(self._learners[profile].choice)
        await self._queue.run_again([] if dry_run else jobs)
        return jobs

    async def drain(self) -> None:
        """Start no further output, and wait for those being written."""
        self._dispatcher.state = "draining"
        await self._context.pulse.until(lambda: not self._queue.running)

    def status(self) -> EngineStatus:
        workers, oldest = self._context.workers, self._store.jobs.oldest_queued()
        outages = self._context.outages.current
        if self._store.stalled:
            outages += (Outage("disk full", "cannot write the state: its disk is full"),)
        if self._dispatcher.state == "disk full":
            outages += (Outage("disk full", "the output disk is full"),)
        return EngineStatus(
            self._queue.counts(),
            self._queue.accepted,
            bool(self._store.jobs.unsent(1)),
            max(time.time() - oldest, 0.0) if oldest else 0.0,
            "operator" if workers.paused else outages[0].reason if outages else None,
            outages,
            workers.size,
            workers.busy,
            {name: self._status_of(name) for name in self.profiles},
            self._follower.watcher.trouble,
            self._dispatcher.state == "draining",
        )

    def _status_of(self, name: str) -> ProfileStatus:
        store, mirror = self._store, self._mirrors.get(name)
        copies = store.files.copied(name, self.profiles[name].settings.lossy != "copy")
        held = MirrorStatus(
            store.outputs.holdings(name), *copies, mirror.refusal if mirror else None
        )
        learner, jobs = self._learners[name], self._queue.counts(name)
        return replace(learner.status(), mirror=held, jobs=jobs, ready=learner.ready)

    async def until(self, look: Callable[[EngineStatus], T | None]) -> T:
        """Show `look` the status whenever it may have changed, and return its first true result."""
        return await self._context.pulse.until(lambda: look(self.status()))

    def job(self, id_: str) -> Job | None:
        return self._store.jobs.get(id_)

    def failures(self, limit: int, profile: str | None = None) -> list[Job]:
        """The latest, newest first."""
        return self._store.jobs.failed(limit, profile)

    def on_end(self, listener: Callable[[Job], None]) -> None:
        """Call `listener` with each job that ends from now on."""
        self._queue.on_end.append(listener)

    async def results(self) -> AsyncIterator[list[Job]]:
        """Ended jobs that nobody was told of. A batch comes again unless the next is asked for."""
        jobs = self._store.jobs
        while True:
            yield (ended := await self._context.pulse.until(lambda: jobs.unsent(_RESULTS_AT_ONCE)))
            await self._store.commit(jobs.mark_sent, ended)
            self._context.pulse.beat()

    # The rest is for a batch, which has one profile and one library.

    async def enroll(self, paths: Sequence[Path]) -> list[File | JobError]:
        """Add files to the pool without making jobs of them."""
        return await self._learners[DEFAULT].pool.enroll(paths)

    async def plan(self, scan: Scan, retry: bool) -> MirrorPlan:
        return await self._mirrors[DEFAULT].plan(scan, retry)

    async def forecast(self, plan: MirrorPlan, files: Sequence[File], redo: bool) -> Outlook:
        """What jobs would do with these enrolled files. Under a budget, it sets the budget up."""
        mirror, codec = self._mirrors[DEFAULT], self._learners[DEFAULT].choice.codec
        if mirror.profile.budget is None:
            return await Forecaster(self._context, mirror).outlook(files, codec)
        self._writers[DEFAULT].budget, outlook = await set_budget(
            self._context, mirror, plan, files, redo
        )
        return outlook

    async def tag_bytes(self, files: Sequence[File]) -> int:
        """What the tags and art of these files would take in their outputs."""
        profile, path = self.profiles[DEFAULT], self._context.libraries.path
        how = self._learners[DEFAULT].choice.codec, profile.caps, profile.style
        calls = [(path(file.name), file, *how) for file in files]
        found = await self._context.workers.each(tasks.estimate, calls)
        return sum(each[0] for each in found if not isinstance(each, JobError))

    async def prune(self, plan: MirrorPlan, moved: bool, dry_run: bool) -> dict[str, str | None]:
        """Delete what is doomed or, once the jobs have `moved`, left behind. See `Mirror.prune`."""
        mirror = self._mirrors[DEFAULT]
        return await mirror.prune(mirror.left_behind(plan) if moved else plan.doomed, dry_run)

    async def carry_out(self, jobs: Sequence[Job]) -> None:
        """Queue these jobs, whether or not they have ended before, and end the intake."""
        size = self.profiles[DEFAULT].budget
        if self._mirrors and self._store.recall("budget") != size:
            await self._store.commit(self._store.remember, "budget", size)
        await self._queue.run_again(jobs)
        self._queue.close()

    async def sizes(self) -> dict[str, int]:
        """The size of each file in the output folder."""
        return await asyncio.to_thread(self._mirrors[DEFAULT].folder.sizes)

    async def clips(self) -> Iterable[ClipRef]:
        """The pool's clips, in the sample order."""
        return await self._learners[DEFAULT].pool.snapshot()

    def measure(
        self, clips: Iterable[ClipRef]
    ) -> AsyncGenerator[tuple[ClipRef, Readings | Fault], None]:
        """Every candidate on each of these clips."""
        return self._learners[DEFAULT].measurer.in_order(clips, self.profiles[DEFAULT].codecs)

    async def _run(self, delivering: bool, watch: bool) -> None:
        async with asyncio.TaskGroup() as group:
            group.create_task(self._context.pulse.tick())
            group.create_task(self._store.watch())
            for learner in self._learners.values():
                group.create_task(learner.run())
            if delivering:
                group.create_task(self._dispatcher.run())
            if watch:
                await self._follower.run()


def _learner(profile: Profile) -> type[Learner]:
    """A single candidate is not raced, unless a verdict on it is all that is wanted."""
    if profile.rated:
        return RatingLearner
    if profile.settings.deliver == "played":
        return PlayLearner
    lone = profile.budget is not None or (len(profile.codecs) == 1 and profile.settings.out)
    return LoneLearner if lone else RaceLearner


@asynccontextmanager
async def open_engine(
    settings: Settings,
    *,
    batch: bool = False,
    delivering: bool = True,
    copy: bool = False,
    warn: Callable[[str], object] | None = None,
    fit: str | None = None,
) -> AsyncIterator[Engine]:
    """Check the settings, then run an engine for as long as the block lasts.

    A `batch` has an intake that ends. With `copy`, or no state folder, nothing is stored.
    `fit` changes the size budget that the state holds.
    """
    libraries = Libraries(settings.library)
    profiles = {name: build_profile(name, own) for name, own in settings.each_profile().items()}
    for name, profile in profiles.items():
        for warning in bound_warnings(profile):
            (warn or partial(structlog.get_logger().warning, profile=name))(warning)
        if batch and profile.rated:
            raise InputError("ratings come from listeners: use `codecrace ratings`, or `serve`")
        if profile.settings.out:
            check_output_folder(libraries.roots, profile.settings.out)
        elif delivering:
            raise InputError(f"the profile {name} has no output folder; give --out")
        if profile.settings.prune and not (batch or settings.watch):
            raise InputError("--prune follows what --watch sees; give both, or neither")
    try:
        with closing(Store(settings.state, copy=copy)) as store:
            if settings.out:
                profiles[DEFAULT] = within_budget(
                    store, profiles[DEFAULT], fit, batch, settings.scheduler
                )
            async with open_workers(
                settings.workers, settings.scheduler, settings.task_timeout, libraries.roots
            ) as workers:
                pulse = Pulse()
                context = Context(store, workers, libraries, batch, pulse, Outages(pulse, batch))
                engine = Engine(context, profiles, delivering)
                for mirror in engine._mirrors.values() if delivering else ():
                    await mirror.folder.open()
                async with background(engine._run(delivering, settings.watch)):
                    yield engine
    except sqlite3.DatabaseError as error:
        raise unusable(settings.state and settings.state / FILE_NAME, error, "go on with") from None
