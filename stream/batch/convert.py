"""Keeps a transcoded mirror of a folder, or says what that would take."""

import asyncio
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from strategies import InputError
from stream.batch.folder import enroll
from stream.engine import Engine, open_engine
from stream.library.roots import real_path
from stream.library.scan import scan_folder
from stream.model.jobs import Job, derive_id
from stream.model.kinds import COMPANIONS, kind_of
from stream.model.mirror import Holding, MirrorPlan, Outlook, Scan
from stream.model.profile import DEFAULT
from stream.model.status import ProfileStatus, Show, Warn
from stream.settings import Settings
from stream.wording import count


class Step(NamedTuple):
    """What was done for one file, or in a dry run would be."""

    action: str
    source: Path
    output: Path
    source_bytes: int = 0
    bytes: int = 0

    @property
    def counted(self) -> str:
        """Pictures and companions that are copied are counted apart from audio."""
        kind = kind_of(self.source) if self.action == "copied" else None
        return "art" if kind == "picture" else "companions" if kind in COMPANIONS else self.action


@dataclass
class Converted:
    """What a run did. `not_pruned` holds the reasons, and `total_bytes` is the whole folder's."""

    plan: MirrorPlan
    root: Path
    status: ProfileStatus
    steps: dict[str, Step] = field(default_factory=dict)
    failed: dict[Path, str] = field(default_factory=dict)
    not_pruned: list[str] = field(default_factory=list)
    results: list[Job] = field(default_factory=list)
    total_bytes: int = 0
    quality: tuple[float, float] | None = None

    @property
    def of_other_flags(self) -> list[Holding]:
        """The encoded outputs that these settings could not have made."""
        encoded = (each for each in self.status.mirror.holdings if each.recipe != "copy")
        return [h for h in encoded if not self.status.profile.could_make(h.recipe, True)]

    @property
    def counts(self) -> Counter[str]:
        counts = Counter(step.counted for step in self.steps.values())
        counts["unchanged"] = counts.pop("kept", 0) + len(self.plan.kept - self.steps.keys())
        return counts


async def convert(
    settings: Settings, show: Show, warn: Warn, *, dry_run: bool, redo: bool, fit: str | None
) -> Converted:
    """Make the output folder mirror the library. `redo` takes in failures and outdated outputs."""
    [library], root = map(real_path, settings.library), real_path(settings.out or Path())
    scan = await asyncio.to_thread(scan_folder, settings.library[0], warn)
    opening = open_engine(
        settings, batch=True, delivering=not dry_run, copy=dry_run, fit=fit, warn=warn
    )
    async with opening as engine:
        plan = await engine.plan(scan, retry=redo)
        if plan.refusal:
            raise InputError(f"nothing was done: {plan.refusal}")
        done = Converted(plan, root, engine.status().profiles[DEFAULT])
        if plan.jobs and (others := done.of_other_flags):
            warn(
                f"warning: other flags made {count(sum(h.files for h in others), 'output')} here, "
                f"at {others[0].codec} for one, which these flags replace. To keep a mirror as it "
                "is, give the same flags each time."
            )
        done.failed = {job.path: job.result["error"] for job in plan.failed}
        run = _Run(engine, done, library, scan, show, dry_run)
        await run.carry_out(redo)
        done.status = engine.status().profiles[DEFAULT]
        if not dry_run:
            changed = done.steps or done.failed
            done.total_bytes = sum((await engine.sizes() if changed else plan.sizes).values())
        return done


class _Run:
    """One run's steps, in order. A dry run takes the same ones, on a copy of the state."""

    def __init__(
        self, engine: Engine, done: Converted, library: Path, scan: Scan, show: Show, dry_run: bool
    ) -> None:
        self._engine, self._done, self._plan = engine, done, done.plan
        self._library, self._scan, self._show, self._dry_run = library, scan, show, dry_run
        self._profile = engine.profiles[DEFAULT]
        engine.on_end(self._ended)

    async def carry_out(self, redo: bool) -> None:
        engine, plan, fitting = self._engine, self._plan, self._profile.budget is not None
        if not fitting:
            await self._prune(moved=False)
            if self._dry_run:
                await enroll(engine, [job.path for job in plan.jobs], self._show)
            await engine.carry_out([] if self._dry_run else plan.jobs)
            await engine.until(lambda status: status.settled(self._show))
        if redo:
            again = [job for job in await engine.redo(DEFAULT, True) if job.name in plan.kept]
            plan.jobs += again
            plan.kept -= {job.name for job in again}
            if not (self._dry_run or fitting):
                await engine.carry_out(again)
        if fitting or self._dry_run:
            files, faults = await enroll(engine, [job.path for job in plan.jobs], self._show)
            outlook = await engine.forecast(plan, files, redo)
            self._done.quality = outlook.quality
            if fitting:  # only now, since a budget that cannot be met is refused first
                await self._prune(moved=False)
            if self._dry_run:
                self._done.failed |= faults
                return self._foresee(outlook)
            await self._fit(outlook)
        await self._wait()
        await self._prune(moved=True)
        await self._wait()
        return await engine.drain()

    async def _fit(self, outlook: Outlook) -> None:
        """Outputs that make room go first, then what has a fixed size, then the longest."""
        plan, forecasts = self._plan, outlook.forecasts
        weights = {each.name: each.weight or float("inf") for each in forecasts}
        plan.jobs += [self._job(name) for name in weights if name in plan.kept]
        old = {each.name: sum(plan.sizes.get(t, 0) for t in each.replaces) for each in forecasts}
        shrinking = {each.name for each in forecasts if each.bytes < old[each.name]}
        jobs = sorted(plan.jobs, key=lambda job: -weights.get(job.name, 0))
        for first in (True, False):
            await self._engine.carry_out([job for job in jobs if (job.name in shrinking) == first])
            await self._wait()

    def _job(self, name: str) -> Job:
        path = self._library / name
        return Job(derive_id(path, DEFAULT, self._scan.files[name]), path, DEFAULT, name)

    async def _wait(self) -> None:
        def idle(jobs: Mapping[str, int]) -> bool:
            return not (jobs["queued"] or jobs["running"])

        await self._engine.until(lambda status: idle(status.profiles[DEFAULT].jobs))

    async def _prune(self, moved: bool) -> None:
        if not self._profile.settings.prune:
            return
        names = {orphan.target: orphan.name for orphan in self._plan.orphans}
        for target, why in (await self._engine.prune(self._plan, moved, self._dry_run)).items():
            if why:
                self._done.not_pruned.append(why)
            else:
                self._note("pruned", names[target], target)

    def _note(self, action: str, name: str, target: str, *sizes: int) -> None:
        if action != "kept" or name not in self._done.steps:
            self._done.steps[name] = Step(
                action, self._library / name, self._done.root / target, *sizes
            )

    def _ended(self, job: Job) -> None:
        result = job.result
        if job.state == "done":
            sizes = result["source_bytes"], result["bytes"]
            self._note(result["action"], job.name, result["output"], *sizes)
        elif job.name in self._scan.files and not self._profile.excludes(job.path, job.name):
            self._done.failed[job.path] = result["error"]
            self._plan.kept.discard(job.name)
        else:  # it was left by an earlier run, and its file is no longer wanted
            return
        self._done.results.append(job)
        self._show("files", len(self._done.results), len(self._plan.jobs))

    def _foresee(self, outlook: Outlook) -> None:
        done, plan, sizes = self._done, self._plan, dict(self._plan.sizes)
        done.failed |= {self._library / name: why for name, why in outlook.failures.items()}
        replaced = {target for each in outlook.forecasts for target in each.replaces}
        for orphan in plan.orphans if self._profile.settings.prune else ():
            if orphan.name in plan.moving and orphan.target not in replaced:
                self._note("pruned", orphan.name, orphan.target)
            if orphan.name in done.steps:
                sizes.pop(orphan.target, None)
        for each in outlook.forecasts:
            self._note(each.action, each.name, each.target, each.source_bytes, each.bytes)
        done.total_bytes = sum(size for target, size in sizes.items() if target not in replaced)
        done.total_bytes += sum(each.bytes for each in outlook.forecasts)
