"""Runs one strategy on one snapshot, telling it what it asks for in the order that it asks."""

import asyncio
import time
from collections import deque
from collections.abc import AsyncGenerator, Callable, Iterable, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from strategies import Request, Strategy, Verdict
from strategies.criteria import Floats
from strategies.lifecycle import deliverable
from stream.audio.codecs import Codec
from stream.learning.measurer import Measurer, Readings
from stream.learning.pool import Clip, Snapshot
from stream.model.profile import Profile
from stream.workers.leases import Priority

_REFRESH_SECONDS = 0.5
_MILESTONE_GROWTH = 1.15
_SAMPLES_KEPT = 20_000


class Sample(NamedTuple):
    """One codec's measured criteria on one clip."""

    clip: Clip
    codec: Codec
    values: dict[str, float]


async def measure_in_order(
    measurer: Measurer,
    clips: Iterable[Clip],
    codecs: Sequence[Codec],
    priority: Priority,
    window: int,
    payer: str | None = None,
) -> AsyncGenerator[tuple[Clip, Readings], None]:
    """Measure `window` clips at a time. Finishing order depends on the audio, so it is hidden."""
    pending: deque[tuple[Clip, asyncio.Task[Readings]]] = deque()
    source = iter(clips)
    try:
        while True:
            for clip in islice(source, window - len(pending)):
                pending.append(
                    (clip, asyncio.create_task(measurer.measure(clip, codecs, priority, payer)))
                )
            if not pending:
                return
            clip, task = pending.popleft()
            yield clip, await task
    finally:
        for _, task in pending:
            task.cancel()


def as_values(profile: Profile, rows: Sequence[Readings], codecs: Sequence[int]) -> Floats:
    """Readings in the shape that strategies take. What was not measured is filled with 0."""
    chosen = [profile.codecs[k] for k in codecs]
    inputs = {
        name: np.reshape(
            [row[codec].get(name, 0.0) if row else 0.0 for row in rows for codec in chosen],
            (len(rows), len(chosen)),
        )
        for name in profile.problem.inputs
    }
    return profile.problem.values(inputs, codecs)


class Contest:
    """The strategy thinks in a thread, so others read the copies `verdict` and `leader`."""

    def __init__(
        self, name: str, profile: Profile, snapshot: Snapshot, measurer: Measurer, workers: int
    ) -> None:
        self.snapshot = snapshot
        self._name = name
        self._profile = profile
        self._measurer = measurer
        self._workers = workers
        self._shadow = name != profile.strategy
        # Twice the workers, so that one which finishes early has a guess left to take.
        self._lookahead = 0 if self._shadow or workers == 1 else 2 * workers
        self._strategy: Strategy = profile.new_strategy(name, snapshot.clips)
        self._audible: dict[int, bool] = {}
        self._guesses: dict[tuple[int, tuple[int, ...]], asyncio.Task[Readings]] = {}
        self._refreshed = time.monotonic()
        self.verdict = self._strategy.verdict()
        self.history: list[Verdict] = [self.verdict]
        """Verdicts at ever wider steps of clips, and the last. A replay gives the same ones."""
        self.leader: int | None = None
        """The codec that has earned jobs, if any has."""
        self.samples: list[Sample] = []
        self.finished = False

    async def run(self, progressed: Callable[[], None]) -> None:
        try:
            request, guesses = await asyncio.to_thread(self._ask)
            while request is not None:
                told = await self._answer(request, guesses)
                shown = self.verdict
                request, guesses = await asyncio.to_thread(self._tell, *told)
                if self.verdict is not shown:
                    progressed()
            self.finished = True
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
        milestone = request is None or strategy.clips > self.history[-1].clips * _MILESTONE_GROWTH
        if milestone or time.monotonic() - self._refreshed > _REFRESH_SECONDS:
            self.verdict, self._refreshed = strategy.verdict(), time.monotonic()
        if milestone:
            self.history.append(self.verdict)
        if request is None:
            return None, []
        self.snapshot.reach(request.places.stop + self._lookahead)
        return request, strategy.guess(self._lookahead) if self._lookahead else []

    async def _answer(
        self, request: Request, guesses: list[Request]
    ) -> tuple[Floats, NDArray[np.bool_]]:
        codecs = [self._profile.codecs[k] for k in request.codecs]
        # A replay guesses nothing, so a restart measures nothing.
        replaying = self._measurer.stored(self.snapshot[request.places[-1]], codecs) is not None
        self._run_ahead([] if replaying else guesses)
        priority = Priority.SHADOW if self._shadow else Priority.DECIDE
        clips = map(self.snapshot.__getitem__, request.places)
        rows: list[Readings] = []
        async for clip, readings in measure_in_order(
            self._measurer, clips, codecs, priority, self._workers + 1, self._name
        ):
            # A clip that becomes unreadable in mid-race must stay the same clip for every codec.
            if not self._audible.setdefault(request.places[len(rows)], bool(readings)):
                readings = {}
            elif not readings:
                readings = {codec: self._measurer.worst(codec) for codec in codecs}
            rows.append(readings)
            if not self._shadow and len(self.samples) < _SAMPLES_KEPT:
                self.samples += (Sample(clip, *pair) for pair in readings.items())
        return as_values(self._profile, rows, request.codecs), np.array([bool(r) for r in rows])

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
        return await self._measurer.measure(self.snapshot[place], codecs, Priority.AHEAD)
