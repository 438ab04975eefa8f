"""A profile's pool of clips: which files are in it, and frozen snapshots to race on."""

import asyncio
import math
import os
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from strategies.order import SampleOrder, file_key
from stream.audio.model import clip_count, clip_offset
from stream.model.jobs import JobError, Stamp
from stream.model.profile import Profile
from stream.store.files import File
from stream.workers import tasks
from stream.workers.context import Context
from stream.workers.leases import Priority

MAX_CLIPS = 200_000_000
"""About eight million tracks."""
INSPECT_BATCH = 32

_SWEEP_SECONDS = 3600
_ROW = np.dtype(
    [
        ("id", "i8"),
        ("key", "i8"),
        ("clips", "i8"),
        ("bytes", "i8"),
        ("job", "i8"),
        ("seconds", "f8"),
    ]
)


class Clip(NamedTuple):
    file: int
    offset: float


class Snapshot:
    """The pool at one moment. Indexing it with a place gives the clip there in the sample order."""

    def __init__(self, rows: NDArray[np.void]) -> None:
        self._rows = rows
        self._order = SampleOrder(rows["key"], rows["clips"])
        self.files = len(rows)
        self.clips = len(self._order)
        self.seconds = float(rows["seconds"].sum())
        self.bytes = int(rows["bytes"].sum())
        self.last_file = int(rows["id"].max(initial=0))

    def __getitem__(self, place: int) -> Clip:
        index, number = self._order[place]
        row = self._rows[index]
        return Clip(int(row["id"]), clip_offset(float(row["seconds"]), number))

    def reach(self, places: int) -> None:
        """Work the order out this far. In a large pool that is slow, so call it in a thread."""
        self._order.first(places)

    def until(self, last_file: int) -> "Snapshot":
        """The part of it that was there when `last_file` was the newest."""
        return Snapshot(self._rows[self._rows["id"] <= last_file])


async def inspect_files(context: Context, paths: Sequence[Path]) -> list[File | JobError]:
    """Read the files' headers in workers. A file that kills its worker fails alone."""

    async def batch(some: Sequence[Path]) -> list[File | JobError]:
        try:
            return await context.workers.run(
                Priority.INSPECT, tasks.inspect, context.libraries, some
            )
        except JobError as error:
            if len(some) == 1:
                return [error]
            return [found for path in some for found in await batch([path])]

    size = min(INSPECT_BATCH, math.ceil(len(paths) / context.workers.size)) or 1
    batches = (batch(paths[start : start + size]) for start in range(0, len(paths), size))
    return [found for part in await asyncio.gather(*batches) for found in part]


class Pool:
    def __init__(self, context: Context, profile: Profile) -> None:
        self._context = context
        self._store = context.store
        self._profile = profile
        self.latest: Snapshot | None = None
        self.changed = 0
        """Clips that came, went or changed since the latest snapshot began."""
        self.changed_since = time.monotonic()
        self._next_sweep = 0.0
        self._sweeping = False

    @property
    def unchecked(self) -> bool:
        """Whether the files are due to be compared with the disk, or are being so."""
        return self._sweeping or time.monotonic() >= self._next_sweep

    def doubt(self) -> None:
        """Have the files compared with the disk, since some have gone or changed."""
        self._next_sweep = 0.0
        self._context.pulse.beat()

    def admit(self, file: File) -> int:
        """Record a file, within a transaction, and return its id."""
        size = (self.latest.clips if self.latest else 0) + self.changed
        known = self._store.files.named(self._profile.name, file.name)
        if known is None and size + self._clips(file) > MAX_CLIPS:
            raise JobError(
                "refused", f"the pool is past {MAX_CLIPS:,} clips; split it into profiles"
            )
        same = known is not None and known.present and known.stamp == file.stamp
        if not same or self._profile.settings.recent:
            self._note_change(max(self._clips(file), self._clips(known) if known else 0))
        return self._store.files.save(self._profile.name, file)

    async def enroll(self, paths: Sequence[Path]) -> list[File | JobError]:
        """Add files without making jobs of them."""
        found = await inspect_files(self._context, paths)
        await self._store.commit(lambda: [self.admit(f) for f in found if isinstance(f, File)])
        self._context.pulse.beat()
        return found

    async def watch_disk(self) -> None:
        """Keep the pool true to the disk: at the start, every hour, and when in doubt."""
        while True:
            await self._context.pulse.until(lambda: self.unchecked)
            self._sweeping, self._next_sweep = True, time.monotonic() + _SWEEP_SECONDS
            for page in self._store.files.pages(self._profile.name):
                await self._sweep(page)
            self._sweeping = False
            self._context.pulse.beat()

    async def _sweep(self, files: list[File]) -> None:
        paths = [self._context.libraries.path(file.name) for file in files]
        stamps = await asyncio.to_thread(lambda: [p and Stamp.if_readable(p) for p in paths])
        gone, different = [], {}
        for file, path, stamp in zip(files, paths, stamps, strict=True):
            if path is None or stamp is None:
                gone.append(file)
            elif stamp != file.stamp or not file.present:
                different[path] = file
        if different:
            found = await self.enroll(list(different))
            pairs = zip(different.values(), found, strict=True)
            gone += [file for file, now in pairs if isinstance(now, JobError)]
        if gone := [file for file in gone if file.present]:
            await self._store.commit(self._store.files.mark_absent, [file.id for file in gone])
            self._note_change(sum(map(self._clips, gone)))

    async def snapshot(self) -> Snapshot:
        self.changed = 0
        settings = self._profile.settings
        pages = [np.empty(0, _ROW)]
        for page in self._store.files.pages(self._profile.name):
            rows = [
                (
                    f.id,
                    file_key(settings.seed, os.fsencode(f.name)),
                    clips,
                    f.stamp.size,
                    f.last_job,
                    f.seconds,
                )
                for f in page
                if f.present and (clips := self._clips(f))
            ]
            pages.append(np.array(rows, _ROW))
            await asyncio.sleep(0)
        table = np.concatenate(pages)
        if settings.recent:
            table = table[np.argsort(table["job"], kind="stable")[-settings.recent :]]
        self.latest = Snapshot(table)
        return self.latest

    def _clips(self, file: File) -> int:
        return clip_count(file.seconds) if self._profile.transcodes(file) else 0

    def _note_change(self, clips: int) -> None:
        if not self.changed:
            self.changed_since = time.monotonic()
        self.changed += clips
