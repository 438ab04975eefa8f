"""Runs one strategy on one snapshot, telling it what it asks for in the order that it asks."""

import asyncio
import time
from collections.abc import Callable, Sequence
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from strategies import Request, Strategy, Verdict
from strategies.criteria import Floats
from strategies.lifecycle import deliverable
from stream.learning.measurer import Measurer
from stream.learning.pool import Snapshot
from stream.model.profile import Profile
from stream.model.status import Measurement, Readings
from stream.workers.leases import Priority

_REFRESH_SECONDS = 0.5
_MILESTONE_GROWTH = 1.15
_KEPT = 20_000


class LiveRace:
    """A race on real audio. Its strategy thinks in a thread, so others read only copies."""

    def __init__(self, name: str, profile: Profile, snapshot: Snapshot, measurer: Measurer) -> None:
        self._snapshot = snapshot
        self._name = name
        self._profile = profile
        self._measurer = measurer
        self._shadow = name != profile.strategy
        # Twice the workers, so that one which finishes early has a guess left to take.
        self._lookahead = 0 if self._shadow or measurer.workers == 1 else 2 * measurer.workers
        self._strategy: Strategy = profile.new_strategy(name, len(snapshot))
        self._audible: dict[int, bool] = {}
        self._guesses: dict[tuple[int, tuple[int, ...]], asyncio.Task[Readings]] = {}
        self._refreshed = time.monotonic()
        self._milestones = [self._strategy.verdict()]
        self.history: tuple[Verdict, ...] = (*self._milestones,)
        """Verdicts at ever wider steps of clips, then the latest. A replay gives the same ones."""
        self.leader: int | None = None
        """The codec that has earned jobs, if any has."""
        self.measurements: list[Measurement] = []

    async def run(self, progressed: Callable[[], None]) -> None:
        if not self._snapshot:  # an empty pool is waiting for audio, and has not ended its race
            return
        try:
            request, guesses = await asyncio.to_thread(self._ask)
            while request is not None:
                told = await self._answer(request, guesses)
                shown = self.history
                request, guesses = await asyncio.to_thread(self._tell, *told)
                if self.history is not shown:
                    progressed()
        finally:
            self._run_ahead([])

    def _tell(
        self, values: Floats, audible: NDArray[np.bool_]
    ) -> tuple[Request | None, list[Request]]:
        self._strategy.tell(values, audible)
        return self._ask()

    def _ask(self) -> tuple[Request | None, list[Request]]:
        strategy = self._strategy
        request = strategy.ask()
        if request and self._shadow:
            cost = len(request.places) * len(request.codecs)
            if strategy.measurements + cost > self._profile.settings.shadow_budget:
                strategy.stop()
                request = None
        self.leader = deliverable(strategy)
        steps = self._milestones
        milestone = request is None or strategy.clips > steps[-1].clips * _MILESTONE_GROWTH
        if milestone or time.monotonic() - self._refreshed > _REFRESH_SECONDS:
            now, self._refreshed = strategy.verdict(), time.monotonic()
            self.history = (*(step for step in steps if step.clips < now.clips), now)
            steps += [now] if milestone else []
        if request is None:
            return None, []
        self._snapshot.reach(request.places.stop + self._lookahead)
        return request, strategy.guess(self._lookahead) if self._lookahead else []

    async def _answer(
        self, request: Request, guesses: list[Request]
    ) -> tuple[Floats, NDArray[np.bool_]]:
        codecs = [self._profile.codecs[k] for k in request.codecs]
        # A replay guesses nothing, so a restart measures nothing.
        replaying = self._measurer.stored(self._snapshot[request.places[-1]], codecs) is not None
        self._run_ahead([] if replaying else guesses)
        priority = Priority.SHADOW if self._shadow else Priority.DECIDE
        clips = map(self._snapshot.__getitem__, request.places)
        rows: list[Readings] = []
        async for clip, readings in self._measurer.in_order(clips, codecs, priority, self._name):
            # A clip that becomes unreadable in mid-race must stay the same clip for every codec.
            if not self._audible.setdefault(request.places[len(rows)], bool(readings)):
                readings = {}
            elif not readings:
                readings = {codec: self._measurer.worst(codec) for codec in codecs}
            rows.append(readings)
            if not self._shadow and len(self.measurements) < _KEPT:
                self.measurements += (Measurement(clip, *pair) for pair in readings.items())
        return self._measurer.values(rows, request.codecs), np.array([bool(r) for r in rows])

    def _run_ahead(self, guesses: list[Request]) -> None:
        """Keep spare workers on what will probably be asked next."""
        pairs = ((place, guess.codecs) for guess in guesses for place in guess.places)
        wanted = list(islice(pairs, self._lookahead))
        for stale in self._guesses.keys() - set(wanted):
            self._guesses.pop(stale).cancel()
        for place, indices in wanted:
            if (place, indices) not in self._guesses:
                self._guesses[place, indices] = asyncio.create_task(self._guess(place, indices))

    async def _guess(self, place: int, indices: Sequence[int]) -> Readings:
        await asyncio.sleep(0)  # the open request takes a free worker first
        codecs = [self._profile.codecs[k] for k in indices]
        return await self._measurer.measure(self._snapshot[place], codecs, Priority.AHEAD)
