"""Measures each (clip, codec) once, whoever asks and however often."""

import asyncio
from collections import defaultdict, deque
from collections.abc import AsyncGenerator, Callable, Iterable, Sequence
from itertools import islice
from typing import Any

import numpy as np
import structlog

from strategies.criteria import Floats
from stream.audio.codecs import Codec
from stream.audio.plugins import known_criteria
from stream.model.jobs import File, JobError, Stamp
from stream.model.profile import Profile
from stream.model.status import ClipRef, Readings
from stream.workers import tasks
from stream.workers.context import Context
from stream.workers.leases import Lease, Priority

_ATTEMPTS = 3

log = structlog.get_logger()


class Measurer:
    """Answers from the store where it can, and else from workers."""

    def __init__(self, context: Context, profile: Profile, doubt: Callable[[], None]) -> None:
        """`doubt` is called when a file turns out to have gone or changed."""
        self._context = context
        self._store = context.store
        self._profile = profile
        self._doubt = doubt
        self.workers = context.workers.size
        self.made = 0
        """Measurements made since the start, guesses included."""
        self.charged: defaultdict[str, set[int]] = defaultdict(set)
        """Those of them that each strategy asked for. Replaying one does not charge it again."""
        self._inherited = self._store.evidence.last_id()
        self._running: dict[tuple[ClipRef, Codec], asyncio.Task[None]] = {}
        # Faults are not stored: they say nothing of the audio, and may be gone after a restart.
        self._faults: dict[tuple[ClipRef, Stamp], JobError] = {}

    async def close(self) -> None:
        running = set(self._running.values())
        for task in running:
            task.cancel()
        await asyncio.gather(*running, return_exceptions=True)

    async def measure(
        self, clip: ClipRef, codecs: Sequence[Codec], priority: Priority, payer: str | None = None
    ) -> Readings:
        """Look the codecs up, measuring those that are missing. Cancelling wastes no work."""
        while (readings := self.stored(clip, codecs, payer)) is None:
            if self._unstarted(clip, codecs):
                lease = await self._context.workers.acquire(priority)
                self._start(lease, clip, self._unstarted(clip, codecs))
            if running := {self._running[k] for c in codecs if (k := (clip, c)) in self._running}:
                for task in (await asyncio.wait(running))[0]:
                    task.result()
        return readings

    async def in_order(
        self,
        clips: Iterable[ClipRef],
        codecs: Sequence[Codec],
        priority: Priority = Priority.DECIDE,
        payer: str | None = None,
    ) -> AsyncGenerator[tuple[ClipRef, Readings], None]:
        """Measure a few clips at a time. Finishing order depends on the audio, so it is hidden."""
        pending: deque[tuple[ClipRef, asyncio.Task[Readings]]] = deque()
        source = iter(clips)
        try:
            while True:
                for clip in islice(source, self.workers + 1 - len(pending)):
                    task = asyncio.create_task(self.measure(clip, codecs, priority, payer))
                    pending.append((clip, task))
                if not pending:
                    return
                clip, task = pending.popleft()
                yield clip, await task
        finally:
            for _, task in pending:
                task.cancel()

    def values(self, rows: Sequence[Readings], codecs: Sequence[int]) -> Floats:
        """Readings in the shape that strategies take. What was not measured is filled with 0."""
        problem, chosen = self._profile.problem, [self._profile.codecs[k] for k in codecs]
        cells = [row.get(codec, {}) for row in rows for codec in chosen]
        inputs = {
            name: np.reshape([cell.get(name, 0.0) for cell in cells], (len(rows), len(chosen)))
            for name in problem.inputs
        }
        return problem.values(inputs, codecs)

    def stored(
        self, clip: ClipRef, codecs: Sequence[Codec], payer: str | None = None
    ) -> Readings | None:
        """The readings, if they need no work."""
        file = self._store.files.get(clip.file)
        known = self._known(file, clip, codecs)
        if len(known) < len(codecs):
            fault = self._faults.get((clip, file.stamp))
            if fault is None:
                return None
            return (
                {codec: self.worst(codec) for codec in codecs} if fault.reason == "worker" else {}
            )
        if payer:
            self.charged[payer].update(id_ for id_, _ in known.values() if id_ > self._inherited)
        silent = any(None in values.values() for _, values in known.values())
        return {} if silent else {codec: values for codec, (_, values) in known.items()}

    def worst(self, codec: Codec) -> dict[str, float]:
        """What an encode that failed scores."""
        criteria = known_criteria()
        worst = {name: criteria[name].worst for name in self._profile.measured}
        return worst | {"kbps": codec.ceiling_kbps}

    def _known(
        self, file: File, clip: ClipRef, codecs: Sequence[Codec]
    ) -> dict[Codec, tuple[int, dict[str, Any]]]:
        rows = self._store.evidence.of_clip(file.identity, clip.offset) if file.identity else {}
        return {
            codec: (max(rows[k].id for k in keys), {k.criterion: rows[k].value for k in keys})
            for codec, keys in ((codec, self._profile.keys[codec]) for codec in codecs)
            if all(key in rows for key in keys)
        }

    def _unstarted(self, clip: ClipRef, codecs: Sequence[Codec]) -> list[Codec]:
        known = self._known(self._store.files.get(clip.file), clip, codecs)
        return [c for c in codecs if c not in known and (clip, c) not in self._running]

    def _start(self, lease: Lease, clip: ClipRef, codecs: list[Codec]) -> None:
        if not codecs:  # someone else got there while this waited for a worker
            lease.release()
            return

        def ended(_: object) -> None:
            lease.release()
            for codec in codecs:
                del self._running[clip, codec]

        task = asyncio.create_task(self._run(lease, clip, codecs))
        task.add_done_callback(ended)
        self._running |= {(clip, codec): task for codec in codecs}

    async def _run(self, lease: Lease, clip: ClipRef, codecs: list[Codec]) -> None:
        file = self._store.files.get(clip.file)
        for _ in range(_ATTEMPTS):
            try:
                await self._measure(lease, file, clip, codecs)
                return
            except Exception as error:
                fault = JobError.of(error)
                if fault.reason != "worker":
                    break
        log.warning("cannot measure a clip", file=file.name, at=clip.offset, error=fault.message)
        self._faults[clip, file.stamp] = fault
        if fault.reason in ("missing", "unsettled"):
            self._doubt()

    async def _measure(self, lease: Lease, file: File, clip: ClipRef, codecs: list[Codec]) -> None:
        profile, store = self._profile, self._store
        if (path := self._context.libraries.path(file.name)) is None:
            raise JobError("missing", f"{file.name} is in no library")
        identity = file.identity
        if identity is None:
            identity = await lease.run(tasks.identify, path, file.stamp)
            await store.commit(store.files.identify, file.id, file.stamp, identity)
            # The same audio may have been measured under other tags, or another name.
            known = self._known(file._replace(identity=identity), clip, codecs)
            if not (codecs := [codec for codec in codecs if codec not in known]):
                return
        arguments = path, file.stamp, clip.offset, codecs, profile.measured, profile.caps
        found = await lease.run(tasks.measure, *arguments)
        lease.release()
        values = {
            key: None if found is None else found[key.codec][key.criterion]
            for codec in codecs
            for key in profile.keys[codec]
        }
        await store.commit(store.evidence.add, identity, clip.offset, values)
        self.made += len(codecs)
