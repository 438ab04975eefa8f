"""A profile's pool of clips: which files are in it, and frozen snapshots to race on."""

import asyncio
import math
import os
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from strategies.order import SampleOrder, file_key
from stream.audio.model import clip_count, clip_offset
from stream.model.jobs import File, JobError, Stamp
from stream.model.profile import Profile
from stream.model.status import ClipRef, Extent
from stream.store.files import FileTable
from stream.workers import tasks
from stream.workers.context import Context
from stream.workers.leases import Priority

MAX_CLIPS = 200_000_000
"""About eight million tracks."""
INSPECT_BATCH = 32

_SWEEP_SECONDS = 3600
_ROW = np.dtype(
    [(name, "i8") for name in ("id", "key", "clips", "bytes", "job")] + [("seconds", "f8")]
)


class Snapshot:
    """The pool at one moment: a sequence of its clips, in the sample order."""

    def __init__(self, rows: NDArray[np.void], files: FileTable, turnover: int) -> None:
        self._rows = rows
        self._files = files
        self._order = SampleOrder(rows["key"], rows["clips"])
        self.turnover = turnover
        seconds, size = float(rows["seconds"].sum()), int(rows["bytes"].sum())
        self.extent = Extent(len(rows), len(self._order), seconds, size)
        self.last_file = int(rows["id"].max(initial=0))

    def __len__(self) -> int:
        return self.extent.clips

    def __iter__(self) -> Iterator[ClipRef]:
        return map(self.__getitem__, range(len(self)))

    def __getitem__(self, place: int) -> ClipRef:
        index, number = self._order[place]
        id_, *_, seconds = self._rows[index].tolist()
        return ClipRef(id_, clip_offset(seconds, number), self._files.get(id_).name)

    def reach(self, places: int) -> None:
        """Work the order out this far. In a large pool that is slow, so call it in a thread."""
        self._order.first(places)

    def until(self, last_file: int) -> "Snapshot":
        """The part of it that was there when `last_file` was the newest."""
        later = self._rows["id"] > last_file
        turnover = self.turnover - int(self._rows["clips"][later].sum())
        return Snapshot(self._rows[~later], self._files, turnover)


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
    """The clips of a profile's files, kept true to the disk."""

    def __init__(self, context: Context, profile: Profile) -> None:
        self._context = context
        self._store = context.store
        self._profile = profile
        self.latest: Snapshot | None = None
        self._turnover = 0
        self._next_sweep = 0.0
        self._sweeping = False

    @property
    def changed(self) -> int:
        """Clips that came, went or changed since the latest snapshot began."""
        return self._turnover - (0 if self.latest is None else self.latest.turnover)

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
        size = len(self.latest or ()) + self.changed
        known = self._store.files.named(self._profile.name, file.name)
        if known is None and size + self._clips(file) > MAX_CLIPS:
            raise JobError(
                "refused", f"the pool is past {MAX_CLIPS:,} clips; split it into profiles"
            )
        same = known is not None and known.present and known.stamp == file.stamp
        if not same or self._profile.settings.recent:
            self._turnover += max(self._clips(file), self._clips(known) if known else 0)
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
            self._turnover += sum(map(self._clips, gone))

    async def snapshot(self) -> Snapshot:
        settings, turnover = self._profile.settings, self._turnover
        pages = [np.empty(0, _ROW)]
        for page in self._store.files.pages(self._profile.name):
            pages.append(np.array([self._row(f) for f in page if f.present], _ROW))
            await asyncio.sleep(0)
        table = np.concatenate(pages)
        table = table[table["clips"] > 0]
        if settings.recent:
            table = table[np.argsort(table["job"], kind="stable")[-settings.recent :]]
        self.latest = Snapshot(table, self._store.files, turnover)
        return self.latest

    def _row(self, file: File) -> tuple[float, ...]:
        key = file_key(self._profile.settings.seed, os.fsencode(file.name))
        return file.id, key, self._clips(file), file.stamp.size, file.last_job, file.seconds

    def _clips(self, file: File) -> int:
        return clip_count(file.seconds) if self._profile.transcodes(file) else 0
