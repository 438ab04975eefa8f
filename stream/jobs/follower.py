"""Plans each mirror after each scan, and carries the plan out: `serve --watch`."""

import asyncio
from collections.abc import Mapping
from functools import partial

import structlog

from stream.background import background
from stream.jobs.queue import Queue
from stream.learning.learner import Learner
from stream.library.watcher import Watcher
from stream.mirror.survey import Mirror
from stream.model.mirror import MirrorPlan, Scan
from stream.workers.context import Context

log = structlog.get_logger()


class Follower:
    """Keeps every profile's folder in line with the libraries, for as long as it runs."""

    def __init__(
        self,
        context: Context,
        queue: Queue,
        learners: Mapping[str, Learner],
        mirrors: Mapping[str, Mirror],
    ) -> None:
        self._context = context
        self._queue = queue
        self._learners = learners
        self._mirrors = mirrors
        self._moving: asyncio.Queue[tuple[Mirror, MirrorPlan]] = asyncio.Queue()
        self.watcher = Watcher(context.libraries, self._follow)

    async def run(self) -> None:
        context = self._context

        def held() -> bool:
            return bool(context.outages.current) or context.workers.paused

        async with background(self.watcher.run(), self._finish_moves()):
            while True:
                await context.pulse.until(held)
                await context.pulse.until(lambda: not held())
                self.watcher.rescan()

    async def _follow(self, scan: Scan) -> None:
        for name, mirror in self._mirrors.items():
            if mirror.folder.held_up:
                continue
            earlier, plan = mirror.refusal, await mirror.plan(scan)
            if mirror.refusal not in (None, earlier):
                log.error("nothing was pruned", profile=name, cause=mirror.refusal)
            if mirror.profile.settings.prune and not self._context.workers.paused:
                for target, why in (await mirror.prune(plan.doomed)).items():
                    log.info("not pruned" if why else "pruned", output=target, cause=why)
                if plan.moving and not plan.refusal:
                    self._moving.put_nowait((mirror, plan))
                    if not scan.unsettled.isdisjoint(plan.moving.values()):
                        self.watcher.rescan()  # they have no jobs yet, so nothing is left behind
            await self._queue.run_again(plan.jobs)
            if scan.whole:
                self._learners[name].pool.doubt()

    async def _finish_moves(self) -> None:
        def idle(profile: str) -> bool:
            return not self._context.store.jobs.counts(profile)["queued"]

        while True:
            mirror, plan = await self._moving.get()
            await self._context.pulse.until(partial(idle, mirror.profile.name))
            await mirror.prune(mirror.left_behind(plan))
