"""Gathers what a plan is made from, and deletes what it dooms."""

import asyncio
import os
import time
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from pathlib import Path

from stream.library.roots import is_gone
from stream.library.scan import scan_libraries
from stream.mirror.folder import OutputFolder
from stream.mirror.names import stem_key
from stream.mirror.plan import compare, match_moves, prune_refusal
from stream.model.jobs import Job, JobError, Stamp, derive_id
from stream.model.kinds import kind_of, suffix_of
from stream.model.mirror import MirrorPlan, Output, Scan
from stream.model.profile import Choice, Profile, route
from stream.workers import tasks
from stream.workers.context import Context

_DAY_SECONDS = 86_400
_SAMPLE = 25
_TRUSTED_SECONDS = 60


class Mirror:
    """One profile's outputs as a whole: which are current, which are owed, and which may go."""

    def __init__(
        self, context: Context, profile: Profile, folder: OutputFolder, all_: Mapping[str, Profile]
    ) -> None:
        self._context = context
        self._store = context.store
        self._libraries = context.libraries
        self._profiles = all_
        self._lost = (0.0, float("-inf"))
        """The share of the recorded sources that were not found, and when."""
        self.profile = profile
        self.folder = folder
        self.refusal: str | None = None
        """Why the latest whole scan pruned nothing."""
        shape = repr([profile.codecs, profile.caps, profile.style, profile.budget is None])
        shape += repr([profile.settings.lossy, profile.settings.guard])
        known, since = self._store.recall(f"settings/{profile.name}", ("", 0.0))
        self._settings: tuple[str, float] = shape, since if known == shape else time.time()
        """Those that can make a file fail, and since when they have held."""

    async def remember_settings(self) -> None:
        if self._store.recall(key := f"settings/{self.profile.name}") != [*self._settings]:
            await self._store.commit(self._store.remember, key, self._settings)

    def _hopeless(self, job: Job) -> bool:
        return job.hopeless and (job.finished or 0) >= self._settings[1]

    async def plan(self, scan: Scan, retry: bool = False) -> MirrorPlan:
        """With `retry`, files that failed for good get another job too."""
        profile, plan = self.profile, MirrorPlan()
        records, copied = dict[str, Output](), set()
        for page in self._store.outputs.brief(profile.name, None if scan.whole else scan.files):
            records |= {record.name: record for record, _ in page}
            copied |= {record.name for record, file in page if not profile.transcodes(file)}
            await asyncio.sleep(0)
        sources = await asyncio.to_thread(self._sources, scan, records, plan.left_out)
        targets = None if scan.whole else [record.target for record in records.values()]
        plan.sizes = await asyncio.to_thread(self.folder.sizes, targets)
        plan.kept, stale, orphans = await asyncio.to_thread(
            compare, profile, sources, records, plan.sizes, copied
        )
        if scan.whole:
            plan.orphans = await asyncio.to_thread(list, filter(self.orphaned, orphans))
            new = {name: sources[name] for name in stale if name not in records}
            await self._settle_orphans(plan, scan, new, records)
            await self._find_strays(plan, sources, records)
            self._lost = self._lost_share(plan, len(records)), time.monotonic()
            recoded = (n for n in stale if n in records and self._recoded(records[n], n in copied))
            stale += self._companions(plan, new, recoded)
        for number, name in enumerate(name for name in stale if name not in scan.unsettled):
            if number % 500 == 0:
                await asyncio.sleep(0)
            job = self._job(name, derive_id(self._path(name), profile.name, sources[name]))
            known = None if retry or profile.settings.overwrite else self._store.jobs.get(job.id)
            if known and self._hopeless(known):
                plan.failed.append(known)
            else:
                plan.jobs.append(job)
        return plan

    def _recoded(self, record: Output, copied: bool) -> bool:
        """Whether its next output will have another suffix."""
        suffixes = [codec.extension for codec in self.profile.codecs]
        return suffix_of(record.target) not in ([suffix_of(record.name)] if copied else suffixes)

    def _companions(
        self, plan: MirrorPlan, new: Iterable[str], recoded: Iterable[str]
    ) -> list[str]:
        """Take out of what is kept the companions whose tracks come, go or change format."""
        leaving = [o.name for o in plan.orphans if self.profile.settings.prune and not plan.refusal]
        tracks = [n for n in (*new, *leaving) if kind_of(n) == "audio"] if plan.kept else []
        mentioning = partial(self._store.outputs.mentioning, self.profile.name)
        found = {companion for track in tracks for companion in mentioning(track)}
        found |= {c for track in recoded for c in mentioning(track) if kind_of(c) != "lyrics"}
        found &= plan.kept
        plan.kept -= found
        return sorted(found)

    def _path(self, name: str) -> Path:
        return self._libraries.path(name) or Path(name)

    def _job(self, name: str, id_: str) -> Job:
        return Job(id_, self._path(name), self.profile.name, name)

    def _sources(
        self, scan: Scan, records: Mapping[str, Output], left_out: Counter[str]
    ) -> dict[str, Stamp | None]:
        """The files that are routed here or were sent here, and what goes with their audio."""
        profile, alone = self.profile, len(self._profiles) == 1
        taken, beside = {}, {}
        for name, stamp in scan.files.items():
            if not (kind := kind_of(name) or (name in records and "audio")) or self._excluded(name):
                left_out[suffix_of(name)] += 1
            elif (
                alone
                or name in records
                or profile.name in route(self._profiles, self._path(name), name)
            ):
                taken[name] = stamp
            elif kind != "audio":
                beside[name] = stamp
        folders = {os.path.dirname(name) for name in taken if beside and kind_of(name) == "audio"}
        return taken | {name: s for name, s in beside.items() if os.path.dirname(name) in folders}

    def _excluded(self, name: str) -> bool:
        settings = self.profile.settings
        may = settings.exclude or settings.art == "none"
        return bool(may) and self.profile.excludes(self._path(name), name)

    def orphaned(self, record: Output) -> bool:
        """Whether its source is gone or excluded. One that merely cannot be read is neither.

        Nor is one whose library is no longer listed, which is as good as not mounted.
        """
        path = self._libraries.path(record.name)
        return path is not None and (self._excluded(record.name) or is_gone(path))

    async def _settle_orphans(
        self,
        plan: MirrorPlan,
        scan: Scan,
        new: Mapping[str, Stamp | None],
        records: Mapping[str, Output],
    ) -> None:
        """Find the orphans that only moved, and judge whether the others may go."""
        if vanished := [o.target for o in plan.orphans if o.target not in plan.sizes]:
            await self._store.commit(lambda: [*map(self.folder.settle, vanished)])
            plan.orphans = [o for o in plan.orphans if o.target in plan.sizes]
        plan.moving = match_moves(plan.orphans, new)
        if lost := [o for o in plan.doomed if o.identity and o.recipe != "copy"]:
            moved = set(plan.moving.values())
            left = {n: s for n, s in new.items() if n not in moved and kind_of(n) == "audio"}
            found = await self._each(tasks.identify, [(self._path(n), s) for n, s in left.items()])
            plan.moving |= match_moves(lost, dict(zip(left, found, strict=True)))
        doomed = plan.doomed
        if doomed and self.profile.settings.prune:
            now, lately = Counter(map(self._libraries.of, records)), self._peaks()
            had = {
                each: (n, max([n, *(m for _, of, m in lately if of == each)]))
                for each, n in now.items()
            }
            counts = Counter(self._libraries.of(record.name) for record in doomed)
            plan.refusal = prune_refusal(self.profile.settings.max_prune, counts, had)
        gaps = [g for g in scan.gaps if not (g in scan.unread and self._excluded(scan.unread[g]))]
        if plan.orphans and self.profile.settings.prune and gaps:
            plan.refusal = f"the scan was not complete ({gaps[0]})"
        self.refusal = plan.refusal

    async def _find_strays(
        self, plan: MirrorPlan, sources: Mapping[str, object], records: Mapping[str, Output]
    ) -> None:
        recorded = {record.target for record in records.values()}
        unknown = [t for t in plan.sizes if t not in recorded and kind_of(t) == "audio"]
        if unknown := [target for target in unknown if not self.folder.deeds(target)]:
            stems = await asyncio.to_thread(set, map(stem_key, sources))
            unknown = [target for target in unknown if stem_key(target) not in stems]
        marks = await self._each(tasks.read_mark, [(self.folder.root / t,) for t in unknown])
        plan.strays = [target for target, mark in zip(unknown, marks, strict=True) if mark]

    def _lost_share(self, plan: MirrorPlan, recorded: int) -> float:
        """Of the outputs that will stay, those with no source. Strays count, for a lost state."""
        pruned = len(plan.doomed) if self.profile.settings.prune else 0
        orphans = (o for o in plan.orphans if o.name not in plan.moving and not pruned)
        lost = sum(not self._excluded(orphan.name) for orphan in orphans) + len(plan.strays)
        there = sum(kind_of(t) == "audio" for t in plan.sizes) if plan.strays else 0
        return lost / max(recorded - pruned, there - pruned, 1)

    async def _each(
        self, task: Callable[..., object], calls: list[tuple[object, ...]]
    ) -> list[object]:
        """A file that cannot be read gives None here. Its own job says why."""
        found = await self._context.workers.each(task, calls)
        return [None if isinstance(each, JobError) else each for each in found]

    async def stranger(self, share: float) -> bool:
        """Whether over this share of the recorded sources are found neither by name nor audio."""
        lost, when = self._lost
        if self._context.batch or time.monotonic() - when < _TRUSTED_SECONDS:
            return lost > share
        sample = self._store.outputs.sample(self.profile.name, _SAMPLE)
        if await asyncio.to_thread(sum, map(self.orphaned, sample)) <= share / 2 * len(sample):
            return False
        await self.plan(await asyncio.to_thread(scan_libraries, self._libraries))
        return self._lost[0] > share

    def left_behind(self, plan: MirrorPlan) -> list[Output]:
        """The orphans whose sources got their outputs under the new names by other means."""
        name, get = self.profile.name, self._store.outputs.get
        moving = (o for o in plan.orphans if o.name in plan.moving and not plan.refusal)
        return [o for o in moving if get(name, o.name) and get(name, plan.moving[o.name])]

    async def prune(self, orphans: list[Output], dry_run: bool = False) -> dict[str, str | None]:
        """Delete these outputs. Each one's target is returned, with why it stayed if it did."""
        outcomes: dict[str, str | None] = {}
        if orphans and not dry_run:
            pages = self._store.outputs.brief(self.profile.name)
            counts = Counter(
                self._libraries.of(record.name) for page in pages for record, _ in page
            )
            peaks = [*self._peaks(), *((time.time(), *pair) for pair in counts.items())]
            await self._store.commit(self._store.remember, f"peaks/{self.profile.name}", peaks)
        for orphan in orphans:
            try:
                if away := await asyncio.to_thread(
                    lambda: self._libraries.away() or self.folder.away()
                ):
                    raise JobError("io", away.message)
                if not await asyncio.to_thread(self.orphaned, orphan):
                    raise JobError("io", "its source is back")
                async with self.folder.lock:  # a new source may have taken its place meanwhile
                    if self._store.outputs.get(self.profile.name, orphan.name):
                        await self.folder.remove(orphan.target, dry_run)
                        outcomes[orphan.target] = None
            except (JobError, OSError) as error:
                outcomes[orphan.target] = str(JobError.of(error))
        return outcomes

    def _peaks(self) -> list[tuple[float, str, int]]:
        """When each library had how many outputs, before each pruning of the last day."""
        peaks = self._store.recall(f"peaks/{self.profile.name}", [])
        return [peak for peak in peaks if time.time() - peak[0] < _DAY_SECONDS]

    async def outdated(self, choice: Choice) -> list[Job]:
        """The jobs whose outputs are missing, or predate the settings, certificate or edition."""
        profile, jobs = self.profile, []
        for page in self._store.outputs.brief(profile.name):
            there = await asyncio.to_thread(self.folder.sizes, [r.target for r, _ in page])
            for record, file in page:
                current = record.target in there
                current &= record.style == profile.style_for(record.target)
                current &= not profile.outdated(record, choice, profile.transcodes(file))
                if file.present and self._libraries.path(record.name) and not current:
                    jobs.append(self._job(record.name, record.job))
        return jobs

    async def stale(self, job: Job, stamp: Stamp | None) -> bool:
        """Whether a job that has ended would now do otherwise."""
        if job.state == "failed" or stamp is None:
            return stamp is not None and not self._hopeless(job)
        [found] = self._store.outputs.brief(self.profile.name, [job.name])
        records = {record.name: record for record, _ in found}
        there = await asyncio.to_thread(self.folder.sizes, [record.target for record, _ in found])
        copied = [file.name for _, file in found if not self.profile.transcodes(file)]
        return bool(compare(self.profile, {job.name: stamp}, records, there, copied).stale)
