"""Compares an output folder with its library. Planning changes nothing; `carry_out` acts."""

import asyncio
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from stream.engine import Engine
from stream.model.jobs import Job, JobError, JobRequest, Stamp
from stream.store.outputs import Output

_PAGE = 500


@dataclass
class Plan:
    """`failed` files failed before and have not changed; `orphans` have lost their source."""

    jobs: list[Job] = field(default_factory=list)
    unchanged: int = 0
    failed: list[Job] = field(default_factory=list)
    orphans: list[Output] = field(default_factory=list)


async def plan_mirror(engine: Engine, name: str, paths: Iterable[Path], retry: bool) -> Plan:
    """What the profile `name` must do for its folder to mirror these files of a lone library."""
    store, profile, root = engine.store, engine.learners[name].profile, engine.folders[name].root
    [library] = engine.context.libraries.roots
    plan, seen = Plan(), set()
    for count, path in enumerate(paths):
        if count % _PAGE == 0:
            await asyncio.sleep(0)
        source, stamp = str(path.relative_to(library)), Stamp.if_readable(path)
        seen.add(source)
        output, file = store.outputs.get(name, source), store.files.named(name, source)
        current = (
            output and file and output.stamp == stamp and profile.could_make(output.recipe, file)
        )
        if current and output and (root / output.target).exists():
            plan.unchanged += 1
            continue
        job = engine.queue.identify(JobRequest(path, profile=name), stamp)
        known = store.jobs.get(job.id)
        if known and known.result.get("reason") in ("audio", "worker") and not retry:
            plan.failed.append(known)
        else:
            plan.jobs.append(job)
    for page in store.outputs.pages(name):
        plan.orphans += [o for o in page if o.name not in seen and _gone(library / o.name)]
    return plan


def _gone(path: Path) -> bool:
    """A source that merely cannot be read is not gone."""
    try:
        path.lstat()
    except OSError as error:
        return isinstance(error, FileNotFoundError | NotADirectoryError)
    return False


async def prune(engine: Engine, name: str, orphans: Iterable[Output]) -> list[JobError]:
    """Delete these outputs. Returns why some were left."""
    left = []
    for output in orphans:
        try:
            await engine.folders[name].remove(output)
        except JobError as error:
            left.append(error)
    return left


async def carry_out(engine: Engine, jobs: list[Job]) -> None:
    """Queue the jobs, whether they are new or have ended before."""
    for start in range(0, len(jobs), _PAGE):
        await engine.queue.requeue(jobs[start : start + _PAGE])
        await engine.queue.add(jobs[start : start + _PAGE])
        await asyncio.sleep(0)


async def outdated(engine: Engine, name: str) -> list[Job]:
    """The jobs whose outputs are missing, or predate the profile's settings or its certificate."""
    learner, root = engine.learners[name], engine.folders[name].root
    profile, choice = learner.profile, learner.decider.standing

    def exist(outputs: list[Output]) -> list[bool]:
        return [(root / output.target).exists() for output in outputs]

    jobs = []
    for page in engine.store.outputs.pages(name):
        for output, exists in zip(page, await asyncio.to_thread(exist, page), strict=True):
            file = engine.store.files.named(name, output.name)
            path = engine.context.libraries.path(output.name)
            if file is None or path is None or not file.present:
                continue
            if choice.certified and profile.transcodes(file):
                current = output.certified and output.recipe == profile.recipe(choice.codec)
            else:
                current = profile.could_make(output.recipe, file)
            if not (current and exists):
                jobs.append(Job(output.job, path, name))
    return jobs
