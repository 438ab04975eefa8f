"""Compares an output folder with its library, and changes nothing."""

import asyncio
from collections.abc import Iterable, Sequence
from pathlib import Path

from stream.mirror.writer import Writer
from stream.model.jobs import Job, MirrorPlan, Stamp, derive_id
from stream.model.status import Choice
from stream.workers.context import Context

_PAGE = 500


async def plan_mirror(
    context: Context, writer: Writer, paths: Sequence[Path], retry: bool
) -> MirrorPlan:
    """What it takes for a profile's folder to mirror these files of a lone library."""
    store, profile, [library] = context.store, writer.profile, context.libraries.roots
    plan, seen, name = MirrorPlan(), set(), profile.name
    for page in (paths[start : start + _PAGE] for start in range(0, len(paths), _PAGE)):
        sources = [str(path.relative_to(library)) for path in page]
        outputs = [store.outputs.get(name, source) for source in sources]
        stamps = await asyncio.to_thread(list, map(Stamp.if_readable, page))
        there = await _exist(writer, (output.target if output else "" for output in outputs))
        seen.update(sources)
        for path, source, output, stamp, exists in zip(
            page, sources, outputs, stamps, there, strict=True
        ):
            file, job = (
                store.files.named(name, source),
                Job(derive_id(path, name, stamp), path, name),
            )
            current = output and file and profile.could_make(output.recipe, file)
            if current and exists and output and output.stamp == stamp:
                plan.unchanged += 1
            elif not retry and (known := store.jobs.get(job.id)) and known.hopeless:
                plan.failed.append(known)
            else:
                plan.jobs.append(job)
    for records in store.outputs.pages(name):
        gone = (
            (o.name, o.target) for o in records if o.name not in seen and _gone(library / o.name)
        )
        plan.orphans |= await asyncio.to_thread(dict, gone)
    return plan


async def _exist(writer: Writer, targets: Iterable[str]) -> list[bool]:
    return await asyncio.to_thread(list, ((writer.folder.root / t).exists() for t in targets))


def _gone(path: Path) -> bool:
    """A source that merely cannot be read is not gone."""
    try:
        path.lstat()
    except OSError as error:
        return isinstance(error, FileNotFoundError | NotADirectoryError)
    return False


async def outdated(context: Context, writer: Writer, choice: Choice) -> list[Job]:
    """The jobs whose outputs are missing, or predate the profile's settings or its certificate."""
    profile, jobs = writer.profile, []
    for page in context.store.outputs.pages(profile.name):
        for output, exists in zip(
            page, await _exist(writer, (o.target for o in page)), strict=True
        ):
            file = context.store.files.named(profile.name, output.name)
            path = context.libraries.path(output.name)
            if file is None or path is None or not file.present:
                continue
            if choice.certified and profile.transcodes(file):
                current = output.certified and output.recipe == profile.recipe(choice.codec)
            else:
                current = profile.could_make(output.recipe, file)
            if not (current and exists):
                jobs.append(Job(output.job, path, profile.name))
    return jobs
