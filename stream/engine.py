"""The one door to the jobs, the learners and the mirrors. Every intake and every view uses it."""

import asyncio
import time
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Iterable, Mapping, Sequence
from contextlib import asynccontextmanager, closing
from functools import partial
from pathlib import Path
from typing import TypeVar

import structlog

from strategies import InputError
from stream.background import Pulse, background
from stream.jobs.dispatcher import Dispatcher
from stream.jobs.queue import Queue
from stream.learning.by_ear import RatingLearner
from stream.learning.by_play import PlayLearner
from stream.learning.by_race import LoneLearner, RaceLearner
from stream.learning.learner import Learner
from stream.learning.question import bound_warnings, build_profile
from stream.library.outages import Outages
from stream.library.roots import Libraries, real_path
from stream.library.watcher import Watcher
from stream.mirror.folder import OutputFolder, check_output_folder
from stream.mirror.plan import outdated, plan_mirror
from stream.mirror.writer import Writer
from stream.model.jobs import File, Job, JobError, JobRequest, MirrorPlan
from stream.model.messages import Vote
from stream.model.profile import DEFAULT, Profile
from stream.model.status import ClipRef, EngineStatus, Fault, Outage, Readings
from stream.settings import Settings
from stream.store import Store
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
        self._queue = queue = Queue(context, profiles, delivering)
        self._learners = {
            name: _learner(profile, delivering)(context, profile, queue.lull)
            for name, profile in profiles.items()
        }
        roots = {name: real_path(p.settings.out) for name, p in profiles.items() if p.settings.out}
        folders = {
            root: OutputFolder(context, root, {name for name in roots if roots[name] == root})
            for root in roots.values()
        }
        self._writers = {n: Writer(context, profiles[n], folders[roots[n]]) for n in roots}
        self._dispatcher = Dispatcher(context, queue, self._learners, self._writers)
        context.workers.pause(not context.batch and self._store.recall("paused", False))

    async def submit(self, requests: Sequence[JobRequest]) -> list[Job | InputError]:
        """Commit the new jobs. Each request gets its job's present state, or a refusal."""
        return await self._queue.accept(requests)

    async def rate(self, votes: Sequence[Vote]) -> None:
        """Commit listeners' ratings. The same one again counts once."""
        await self._store.commit(self._store.evidence.add_ratings, votes)
        for name in {vote.profile for vote in votes}:
            self._learners[name].catch_up()

    async def pause(self, paused: bool) -> None:
        """Jobs are still accepted while paused. A restart does not resume."""
        await self._store.commit(self._store.remember, "paused", paused)
        self._context.workers.pause(paused)

    async def retry(self, jobs: Sequence[Job] = ()) -> int:
        """Queue these failed jobs again, or else all of them, and count them."""
        return await (self._queue.requeue(jobs) if jobs else self._queue.requeue_failed())

    async def redo(self, profile: str, dry_run: bool) -> list[Job]:
        """Queue the jobs whose outputs are missing, or predate the settings or the certificate."""
        jobs = await outdated(self._context, self._writers[profile], self._learners[profile].choice)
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
            {name: learner.status() for name, learner in self._learners.items()},
        )

    async def until(self, look: Callable[[EngineStatus], T | None]) -> T:
        """Show `look` the status whenever it may have changed, and return its first true result."""
        return await self._context.pulse.until(lambda: look(self.status()))

    def job(self, id_: str) -> Job | None:
        return self._store.jobs.get(id_)

    def failures(self, limit: int) -> list[Job]:
        """The latest, newest first."""
        return self._store.jobs.failed(limit)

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

    async def plan(self, paths: Sequence[Path], retry: bool) -> MirrorPlan:
        return await plan_mirror(self._context, self._writers[DEFAULT], paths, retry)

    async def foresee(self, file: File) -> str:
        """What a job would do with an enrolled file."""
        return await self._writers[DEFAULT].foresee(file)

    async def carry_out(self, jobs: Sequence[Job], doomed: Iterable[str] = ()) -> list[JobError]:
        """Delete these targets, queue these jobs, and end the intake. Says why targets stayed."""
        left = []
        for target in doomed:
            try:
                await self._writers[DEFAULT].folder.remove(target)
            except JobError as error:
                left.append(error)
        await self._queue.run_again(jobs)
        self._queue.close()
        return left

    async def clips(self) -> Iterable[ClipRef]:
        """The pool's clips, in the sample order."""
        return await self._learners[DEFAULT].pool.snapshot()

    def measure(
        self, clips: Iterable[ClipRef]
    ) -> AsyncGenerator[tuple[ClipRef, Readings | Fault], None]:
        """Every candidate on each of these clips."""
        return self._learners[DEFAULT].measurer.in_order(clips, self.profiles[DEFAULT].codecs)

    async def _run(self, delivering: bool, watch: bool) -> None:
        def doubt() -> None:
            for learner in self._learners.values():
                learner.pool.doubt()

        async with asyncio.TaskGroup() as group:
            group.create_task(self._context.pulse.tick())
            for learner in self._learners.values():
                group.create_task(learner.run())
            if delivering:
                group.create_task(self._dispatcher.run())
            if watch:
                await Watcher(self._context.libraries.roots, self._queue.take, doubt).run()


def _learner(profile: Profile, delivering: bool) -> type[Learner]:
    """A single candidate is not raced, unless a verdict on it is all that is wanted."""
    if profile.rated:
        return RatingLearner
    if profile.settings.deliver == "played":
        return PlayLearner
    return LoneLearner if len(profile.codecs) == 1 and delivering else RaceLearner


@asynccontextmanager
async def open_engine(
    settings: Settings,
    *,
    batch: bool = False,
    delivering: bool = True,
    copy: bool = False,
    warn: Callable[[str], object] | None = None,
) -> AsyncIterator[Engine]:
    """Check the settings, then run an engine for as long as the block lasts.

    A `batch` has an intake that ends. With `copy`, or no state folder, nothing is stored.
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
    with closing(Store(settings.state, copy=copy)) as store:
        async with open_workers(
            settings.workers, settings.scheduler, settings.task_timeout, libraries.roots
        ) as workers:
            pulse = Pulse()
            context = Context(store, workers, libraries, batch, pulse, Outages(pulse, batch))
            engine = Engine(context, profiles, delivering)
            async with background(engine._run(delivering, settings.watch)):
                yield engine
