"""Keeps a transcoded mirror of a folder, or says what that would take."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from strategies import Verdict
from stream.background import background
from stream.batch.folder import PROFILE, Show, Warn, enroll, scan, show_race
from stream.engine import Engine, open_engine
from stream.jobs.dispatcher import may_retag
from stream.library.scan import ART_SUFFIXES, MIRRORED_SUFFIXES
from stream.mirror import plan as mirror
from stream.model.jobs import Job
from stream.settings import Settings
from stream.store.files import File
from stream.workers import tasks
from stream.workers.leases import Priority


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
    async with open_engine(settings, batch=True, delivering=not dry_run, copy=dry_run) as engine:
        learner, root = engine.learners[PROFILE], engine.folders[PROFILE].root
        plan = await mirror.plan_mirror(engine, PROFILE, paths, retry=redo)
        done = Converted(orphans=[root / output.target for output in plan.orphans])
        done.failed = {job.path: job.result["error"] for job in plan.failed}
        done.actions["unchanged"] = plan.unchanged
        if prune:
            left = [] if dry_run else await mirror.prune(engine, PROFILE, plan.orphans)
            for error in left:
                warn(f"not pruned: {error}")
            done.actions["pruned"] = len(plan.orphans) - len(left)
        async with background(show_race(engine, show)):
            await (_predict if dry_run else _execute)(engine, plan.jobs, redo, done, show)
        done.verdict, done.codec = learner.decider.verdict, learner.decider.standing.codec.name
        return done


async def _outdated(engine: Engine, planned: list[Job], done: Converted) -> list[Job]:
    paths = {job.path for job in planned}
    jobs = [job for job in await mirror.outdated(engine, PROFILE) if job.path not in paths]
    done.actions["unchanged"] -= len(jobs)
    return jobs


async def _execute(
    engine: Engine, jobs: list[Job], redo: bool, done: Converted, show: Show
) -> None:
    def count(job: Job) -> None:
        done.results.append(job)
        if job.state == "failed":
            done.failed[job.path] = job.result["error"]
        else:
            action = job.result["action"]
            _tally(
                done,
                job.path,
                "unchanged" if action == "kept" else action,
                job.result["source_bytes"],
                job.result["bytes"],
            )
        show("files", len(done.results), len(done.results) + engine.store.jobs.counts()["queued"])

    engine.queue.on_end.append(count)
    await mirror.carry_out(engine, jobs)
    engine.fed()
    await engine.pulse.until(lambda: not engine.learners[PROFILE].deciding)
    if redo:
        await mirror.carry_out(engine, await _outdated(engine, jobs, done))
    await engine.pulse.until(lambda: not engine.store.jobs.counts()["queued"])
    await engine.drain()


async def _predict(
    engine: Engine, jobs: list[Job], redo: bool, done: Converted, show: Show
) -> None:
    learner, [library] = engine.learners[PROFILE], engine.context.libraries.roots
    files, faults = await enroll(engine, [job.path for job in jobs], show)
    done.failed |= faults
    engine.fed()
    await engine.pulse.until(lambda: not learner.deciding)
    if redo:
        files += (
            await enroll(engine, [job.path for job in await _outdated(engine, jobs, done)], show)
        )[0]
    per_hour = learner.predicted_bytes(learner.decider.standing.codec, 3600)
    for file in files:
        path, size = library / file.name, file.stamp.size
        if not learner.profile.transcodes(file):
            _tally(done, path, "copied", size, size)
        else:
            retagged = await _only_retagged(engine, file)
            _tally(
                done,
                path,
                "retagged" if retagged else "encoded",
                size,
                round(per_hour * file.seconds / 3600),
            )


async def _only_retagged(engine: Engine, file: File) -> bool:
    profile, [library] = engine.learners[PROFILE].profile, engine.context.libraries.roots
    earlier = engine.store.outputs.get(PROFILE, file.name)
    if earlier is None or not (engine.folders[PROFILE].root / earlier.target).exists():
        return False
    if not may_retag(profile, file, earlier):
        return False
    identity = await engine.context.workers.run(
        Priority.INSPECT, tasks.identify, library / file.name, file.stamp
    )
    return identity == earlier.identity


def _tally(done: Converted, path: Path, action: str, source_bytes: int, output_bytes: int) -> None:
    done.actions[
        "art" if path.suffix.lower() in ART_SUFFIXES and action == "copied" else action
    ] += 1
    if action == "encoded":
        done.source_bytes += source_bytes
        done.output_bytes += output_bytes
