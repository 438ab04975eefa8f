"""Keeps one profile's verdicts true to its pool as files come and go."""

import asyncio
import time
from collections.abc import Callable, Coroutine
from statistics import fmean
from typing import Any

from strategies import Verdict
from strategies.lifecycle import shadow_due, snapshot_due
from stream.audio.codecs import Codec
from stream.learning.deciders import decider_for
from stream.learning.measurer import Measurer
from stream.learning.pool import Pool, Snapshot
from stream.learning.race import Contest
from stream.model.profile import Profile
from stream.workers.context import Context

PATIENCE_SECONDS = 900
"""How long jobs wait for a race. After that they share the workers with it, and get its leader."""

_BURST_SECONDS = 2


class Learner:
    def __init__(
        self,
        context: Context,
        profile: Profile,
        intake_idle: Callable[[], bool],
        *,
        batch: bool,
        delivering: bool,
    ) -> None:
        """In a `batch`, the intake ends, so nothing is raced or delivered before it has."""
        self._context = context
        self._intake_idle = intake_idle
        self._batch = batch
        self.profile = profile
        self.pool = Pool(context, profile)
        self.measurer = Measurer(context, profile, self.pool.doubt)
        self.decider = decider_for(context, profile, self.measurer, delivering)
        names = () if profile.rated else profile.shadows
        self._shadow_verdicts = {name: profile.new_strategy(name, 0).verdict() for name in names}
        self._shadow_histories: dict[str, list[Verdict]] = {}
        self._tasks: dict[str, asyncio.Task[None]] = {}
        self._snapping = False
        self._held_since: float | None = None
        self._shadowed: int | None = None
        self._changed_since_shadowed = 0

    @property
    def verdicts(self) -> dict[str, Verdict]:
        """The deciding strategy's, then the shadows'."""
        return self.decider.verdicts | self._shadow_verdicts

    @property
    def histories(self) -> dict[str, list[Verdict]]:
        """For each strategy, the earlier verdicts of its race, then the present one."""
        steps = {self.profile.strategy: self.decider.history} | self._shadow_histories
        return {
            name: [*(step for step in steps.get(name, ()) if step.clips < now.clips), now]
            for name, now in self.verdicts.items()
        }

    @property
    def deciding(self) -> bool:
        """Whether a new verdict is on its way."""
        return self._snapping or self._stale() or self._running(self.profile.strategy)

    @property
    def shadowing(self) -> bool:
        return self._shadows_stale() or any(map(self._running, self._shadow_verdicts))

    @property
    def overdue(self) -> bool:
        """Whether jobs have waited for a race as long as they will."""
        if not self.deciding or self._batch:
            self._held_since = None
            return False
        self._held_since = self._held_since or time.monotonic()
        return time.monotonic() - self._held_since > PATIENCE_SECONDS

    @property
    def ready(self) -> bool:
        """Whether jobs may have their codec. Measuring goes first, so an import is certified."""
        if self.decider.behind:
            return False
        return not self.decider.races or self.overdue or not self.deciding

    def predicted_bytes(self, codec: Codec, seconds: float) -> int:
        """The size of this much audio, by the clips measured, or else by the nominal bitrate."""
        rates = [s.values["kbps"] for s in self.decider.samples if s.codec == codec]
        return round(fmean(rates or [codec.nominal_kbps]) * 1000 / 8 * seconds)

    async def run(self) -> None:
        store, profile = self._context.store, self.profile
        keys = [key for keys in profile.keys.values() for key in keys]
        await store.commit(store.remember, f"keys/{profile.name}", keys)  # for exporting a trace
        try:
            async with asyncio.TaskGroup() as self._group:
                self._group.create_task(self.pool.watch_disk())
                self._group.create_task(self.decider.follow())
                self._group.create_task(self._follow_with_shadows())
                await self._follow_pool()
        finally:
            await self.measurer.close()

    def _idle(self) -> bool:
        return self._intake_idle() and not self.pool.unchecked

    def _stale(self) -> bool:
        pool = self.pool
        if pool.latest is None or (self._batch and not self._idle()):
            return True
        return snapshot_due(pool.latest.clips, pool.changed, pool.changed > 0 and self._idle())

    async def _follow_pool(self) -> None:
        def due() -> bool:
            long_burst = time.monotonic() - self.pool.changed_since > _BURST_SECONDS
            worth_starting = long_burst and not self._batch and not self.pool.unchecked
            return self._stale() and (worth_starting or self._idle())

        while True:
            await self._context.pulse.until(due)
            self._snapping = True
            self._changed_since_shadowed += self.pool.changed
            snapshot = await self.pool.snapshot()
            self._restart(self.profile.strategy, self.decider.study(snapshot))
            self._snapping = False

    def _shadows_stale(self) -> bool:
        raced, changed = self._shadowed, self._changed_since_shadowed
        if not self._shadow_verdicts or raced is None:
            return bool(self._shadow_verdicts)
        return changed > 0 and shadow_due(raced, raced + changed)

    async def _follow_with_shadows(self) -> None:
        store, key = self._context.store, f"shadowed/{self.profile.name}"

        def due() -> Snapshot | None:
            settled = self._shadows_stale() and not (self._snapping or self.pool.changed)
            return self.pool.latest if settled and self._idle() else None

        while True:
            snapshot = whole = await self._context.pulse.until(due)
            if self._shadowed is None:  # after a restart, go back to the files that they had
                earlier = whole.until(store.recall(key, 0))
                snapshot = whole if shadow_due(earlier.clips, whole.clips) else earlier
            self._shadowed, self._changed_since_shadowed = (
                snapshot.clips,
                whole.clips - snapshot.clips,
            )
            for name in self._shadow_verdicts:
                self._restart(name, self._shadow(name, snapshot))
            await store.commit(store.remember, key, snapshot.last_file)

    async def _shadow(self, name: str, snapshot: Snapshot) -> None:
        contest = Contest(name, self.profile, snapshot, self.measurer, self._context.workers.size)

        def show() -> None:
            self._shadow_verdicts[name] = contest.verdict
            self._shadow_histories[name] = contest.history

        show()
        if snapshot.clips:
            await contest.run(show)
            show()

    def _restart(self, name: str, work: Coroutine[Any, Any, None]) -> None:
        if name in self._tasks:
            self._tasks[name].cancel()
        self._tasks[name] = self._group.create_task(work)
        self._tasks[name].add_done_callback(lambda _: self._context.pulse.beat())

    def _running(self, name: str) -> bool:
        return name in self._tasks and not self._tasks[name].done()
