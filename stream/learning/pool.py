"""A profile's pool of clips: which files are in it, and how much that has changed."""

import asyncio
import os
import re
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from strategies.order import file_key
from stream.learning.snapshot import MEMBER, Snapshot
from stream.library.roots import Absences
from stream.library.scan import MAX_DEPTH
from stream.model.audio import clip_count
from stream.model.jobs import File, FullStamp, Job, JobError
from stream.model.outputs import Source
from stream.model.profile import Profile
from stream.model.status import Extent
from stream.workers import tasks
from stream.workers.context import Context
from stream.workers.leases import Priority

MAX_CLIPS = 200_000_000
"""About eight million tracks."""

_SWEEP_SECONDS, _AWAY_SECONDS = 3600, 5


async def inspect_files(context: Context, paths: Sequence[Path]) -> list[File | JobError]:
    """Read the files' headers in workers."""
    calls = [(context.libraries, path) for path in paths]
    return await context.workers.each(tasks.inspect, calls, quick=True)


class Pool:
    """The clips of a profile's files. A file that comes or goes costs only a counter.

    A file that is gone keeps its row, so that it rejoins the pool if it returns.
    """

    def __init__(self, context: Context, profile: Profile) -> None:
        self._context = context
        self._store = context.store
        self._libraries = context.libraries
        self._profile = profile
        self._sweeping = asyncio.Lock()
        self._next_sweep = 0.0
        self.latest: Snapshot | None = None
        self.scanned: Mapping[str, FullStamp | None] | None = None
        """The library's files, if a command has just listed them. It saves a look at each."""

    @property
    def extent(self) -> Extent:
        """What it holds now."""
        return self._totals()[0]

    @property
    def changed(self) -> int:
        """Clips that came or went since the latest snapshot began."""
        return self._totals()[1] - (0 if self.latest is None else self.latest.turnover)

    def _totals(self) -> tuple[Extent, int]:
        return self._store.files.pool(self._profile.name, self._profile.settings.lossy != "copy")

    def schedule_disk_check(self) -> None:
        """Have the files compared with the disk, since some have gone or changed."""
        self._next_sweep = 0.0
        self._context.pulse.beat()

    async def identified(self, file: File | JobError) -> File | JobError:
        """With its identity, if only that can tell whether a known file has just new tags."""
        if isinstance(file, JobError):
            return file
        known = self._store.files.named(self._profile.name, file.name)
        if not (known and known.identity and known.stamp != file.stamp):
            return file
        path, run = self._libraries.path(file.name), self._context.workers.run
        try:
            return file._replace(
                identity=await run(Priority.INSPECT, tasks.identify, path, file.stamp)
            )
        except Exception as error:
            return JobError.of(error)

    def admit(self, file: File) -> int:
        """Record a file, within a transaction, and return its id."""
        self._profile.check_takes(self._libraries.path_or_name(file.name), file.name)
        if file.name.count("/") > MAX_DEPTH:
            raise JobError("refused", f"its folders are nested over {MAX_DEPTH} deep")
        full = self.extent.clips + self._clips(file) > MAX_CLIPS
        if full and self._store.files.named(self._profile.name, file.name) is None:
            message = f"the pool is past {MAX_CLIPS:,} clips; split it into profiles"
            raise JobError("refused", message)
        return self._store.files.save(self._profile.name, file)

    async def enroll(self, paths: Sequence[Path]) -> list[File | JobError]:
        """Add files without making jobs of them."""
        found = [await self.identified(f) for f in await inspect_files(self._context, paths)]
        await self._store.commit(lambda: [self.admit(f) for f in found if isinstance(f, File)])
        self._context.pulse.beat()
        return found

    async def join(self, sources: Sequence[Source]) -> dict[str, JobError]:
        """Add sources that have been read already, and say why any of them is refused."""
        refused = {}

        def write() -> None:
            for source in sources:
                try:
                    self.admit(source.as_file())
                except JobError as error:
                    refused[source.name] = error

        await self._store.commit(write)
        self._context.pulse.beat()
        return refused

    async def watch_disk(self) -> None:
        """Keep the pool true to the disk: at the start, every hour, and when in doubt."""
        while True:
            await self._context.pulse.until(lambda: time.monotonic() >= self._next_sweep)
            await self.sweep()

    async def sweep(self) -> None:
        """Compare the files with the disk. While a library is away, none of them counts as gone."""
        async with self._sweeping:
            self._next_sweep = time.monotonic() + _SWEEP_SECONDS
            absences = Absences()
            for page in self._store.files.pages(self._profile.name):
                if gone := await self._gone(page, absences):
                    if await asyncio.to_thread(self._libraries.away):
                        self._next_sweep = time.monotonic() + _AWAY_SECONDS
                        return
                    await self._store.commit(self._leave, gone)
                    self._context.pulse.beat()
            await self._clear_failures()

    async def _clear_failures(self) -> None:
        """Those of files that have been deleted. One that a sender named and never had, stays."""
        libraries, store, absences = self._libraries, self._store, Absences()

        def deleted(job: Job) -> bool:
            never = job.result["reason"] == "missing" and not re.fullmatch("[0-9a-f]{20}", job.id)
            path = libraries.path(job.name)
            return not never and path is not None and absences.is_gone(path, job.name)

        for page in store.jobs.failures(self._profile.name):
            jobs = await asyncio.to_thread(list, filter(deleted, page))
            if jobs and not await asyncio.to_thread(libraries.gone):
                await store.commit(store.jobs.clear, self._profile.name, [j.name for j in jobs])

    async def _gone(self, files: list[File], absences: Absences) -> list[File]:
        """Those that the disk no longer has. Those that changed or came back are read again."""
        stamps = await asyncio.to_thread(lambda: [self._stamp(f.name, absences) for f in files])
        gone, different = [], []
        for file, stamp in zip(files, stamps, strict=True):
            if stamp is None:
                gone.append(file)
            elif stamp.brief != file.stamp or not file.present:
                different.append(file)
        if different:
            found = await self.enroll(
                [self._libraries.path_or_name(file.name) for file in different]
            )
            gone += [
                f for f, now in zip(different, found, strict=True) if isinstance(now, JobError)
            ]
        return [file for file in gone if file.present]

    def _stamp(self, name: str, absences: Absences) -> FullStamp | None:
        """A file's stamp, or None if it is gone, unreadable or excluded."""
        if self._profile.may_exclude and self._profile.excludes(
            self._libraries.path_or_name(name), name
        ):
            return None
        if self.scanned is not None:
            return self.scanned.get(name)
        path = self._libraries.path(name)
        if path is None or absences.is_gone(path, name):
            return None
        return FullStamp.if_readable(path)

    def _leave(self, files: list[File]) -> None:
        for file in files:
            if self._store.files.get(file.id) == file:  # or else a job has just read it anew
                self._store.files.save(self._profile.name, file._replace(present=False))

    async def snapshot(self) -> Snapshot:
        recent, turnover = self._profile.settings.recent, self._totals()[1]
        pages, jobs = [np.empty(0, MEMBER)], []
        for page in self._store.files.pages(self._profile.name):
            members = [file for file in page if file.present and self._clips(file)]
            pages.append(np.array([*map(self._member, members)], MEMBER))
            jobs += [file.last_job for file in members] if recent else []
            await asyncio.sleep(0)
        table = np.concatenate(pages)
        if recent:
            table = table[np.argsort(jobs, kind="stable")[-recent:]]
        return Snapshot(table, self._store.files, turnover)

    def _member(self, file: File) -> tuple[int, int, int, float]:
        key = file_key(self._profile.settings.seed, os.fsencode(file.name))
        return file.id, key, self._clips(file), file.seconds

    def _clips(self, file: File) -> int:
        return clip_count(file.seconds) if self._profile.transcodes(file) else 0
