"""Keeps a transcoded mirror of a folder, or says what that would take."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from strategies import Verdict
from stream.batch.folder import enroll
from stream.engine import Engine, open_engine
from stream.library.roots import real_path
from stream.library.scan import ART_SUFFIXES, MIRRORED_SUFFIXES, scan
from stream.model.jobs import Job
from stream.model.profile import DEFAULT
from stream.model.status import Show, Warn
from stream.settings import Settings


@dataclass
class Converted:
    """`actions` counts files by what was done, or in a dry run would be; art is counted apart."""

    verdict: Verdict | None = None
    codec: str = ""
    actions: Counter[str] = field(default_factory=Counter)
    source_bytes: int = 0
    output_bytes: int = 0
    failed: dict[Path, str] = field(default_factory=dict)
    orphans: list[Path] = field(default_factory=list)
    results: list[Job] = field(default_factory=list)


async def convert(
    settings: Settings, show: Show, warn: Warn, *, dry_run: bool, prune: bool, redo: bool
) -> Converted:
    """Make the output folder mirror the library. `redo` takes in failures and outdated outputs."""
    paths = scan(settings.library[0], warn, MIRRORED_SUFFIXES)
    async with open_engine(
        settings, batch=True, delivering=not dry_run, copy=dry_run, warn=warn
    ) as engine:
        plan, root = await engine.plan(paths, retry=redo), real_path(settings.out or Path())
        done = Converted(orphans=[root / target for target in plan.orphans.values()])
        done.failed = {job.path: job.result["error"] for job in plan.failed}
        engine.on_end(lambda job: _ended(job, done, show, len(plan.jobs)))
        doomed = list(plan.orphans.values()) if prune else []
        if dry_run:
            await enroll(engine, [job.path for job in plan.jobs], show)
        left = await engine.carry_out(*(([], []) if dry_run else (plan.jobs, doomed)))
        for error in left:
            warn(f"not pruned: {error}")
        await engine.until(lambda status: status.settled(show))
        if redo:
            planned = {job.path for job in plan.jobs}
            again = [job for job in await engine.redo(DEFAULT, True) if job.path not in planned]
            plan.jobs += again
            plan.unchanged -= len(again)
            await engine.carry_out([] if dry_run else again)
        status = engine.status().profiles[DEFAULT]
        done.verdict, done.codec = status.verdict, status.choice.codec.name
        done.actions.update(unchanged=plan.unchanged, pruned=len(doomed) - len(left))
        if dry_run:
            await _predict(engine, plan.jobs, done, show)
        else:
            await engine.until(lambda now: not (now.jobs["queued"] or now.jobs["running"]))
            await engine.drain()
        return done


def _ended(job: Job, done: Converted, show: Show, total: int) -> None:
    done.results.append(job)
    if job.state == "failed":
        done.failed[job.path] = job.result["error"]
    else:
        _tally(done, job.path, *(job.result[key] for key in ("action", "source_bytes", "bytes")))
    show("files", len(done.results), total)


async def _predict(engine: Engine, jobs: list[Job], done: Converted, show: Show) -> None:
    per_hour = engine.status().profiles[DEFAULT].predicted_bytes(seconds=3600)
    files, faults = await enroll(engine, [job.path for job in jobs], show)
    done.failed |= faults
    for file in files:
        size = round(per_hour * file.seconds / 3600)
        _tally(done, Path(file.name), await engine.foresee(file), file.stamp.size, size)


def _tally(done: Converted, path: Path, action: str, source_bytes: int, output_bytes: int) -> None:
    art = path.suffix.lower() in ART_SUFFIXES and action == "copied"
    done.actions["art" if art else "unchanged" if action == "kept" else action] += 1
    if action == "encoded":
        done.source_bytes += source_bytes
        done.output_bytes += output_bytes
