"""Gives one job its output: keeps the one that is there, or writes and publishes a new one."""

import asyncio
from contextlib import suppress
from typing import Any

from stream.audio.codecs import parse_codec
from stream.mirror.folder import OutputFolder
from stream.model.jobs import File, Job, JobError
from stream.model.profile import Profile
from stream.model.status import Choice
from stream.store.outputs import Deed, Output
from stream.workers import tasks
from stream.workers.context import Context
from stream.workers.leases import Lease, Priority


class Writer:
    """Writes one profile's outputs into its folder."""

    def __init__(self, context: Context, profile: Profile, folder: OutputFolder) -> None:
        self._context = context
        self._store = context.store
        self.profile = profile
        self.folder = folder

    async def foresee(self, file: File) -> str:
        """What `write` would do with a file that has no current output."""
        earlier, path = await self._earlier(file), self._context.libraries.path(file.name)
        if earlier and may_retag(self.profile, file, earlier):
            run = self._context.workers.run
            if await run(Priority.INSPECT, tasks.identify, path, file.stamp) == earlier.identity:
                return "retagged"
        return "encoded" if self.profile.transcodes(file) else "copied"

    def record(self, file: File, output: Output, deed: Deed | None) -> None:
        """Within the transaction that ends its job, note what `write` returned."""
        if deed:
            self.folder.settle(output.target, deed)
        self._store.outputs.save(self.profile.name, output)
        if output.identity:
            self._store.files.identify(file.id, file.stamp, output.identity)

    async def _earlier(self, file: File) -> Output | None:
        earlier = self._store.outputs.get(self.profile.name, file.name)
        if earlier is None:
            return None
        there: bool = await asyncio.to_thread((self.folder.root / earlier.target).exists)
        return earlier if there else None

    async def write(
        self, job: Job, file: File, choice: Choice | None, lease: Lease
    ) -> tuple[Output, Deed | None]:
        """The job's output: the one that is there if it will do, or else a new one."""
        profile, folder = self.profile, self.folder
        codec = choice.codec if choice else None
        earlier, recipe = await self._earlier(file), profile.recipe(codec)
        if earlier and earlier.stamp == file.stamp and earlier.recipe == recipe:
            return _reissued(earlier, folder, job, choice, "kept"), None

        retaggable = None
        if earlier and earlier.identity and may_retag(profile, file, earlier):
            made = parse_codec(earlier.result["codec"])
            retaggable = tasks.Retaggable(folder.root / earlier.target, earlier.identity, made)
        # Finding the place is repeated below; here it spares an encode that could not be published.
        await folder.place(job.profile, file.name, codec.extension if codec else None)
        part = folder.new_part()
        how = codec, profile.caps, profile.settings.guard, profile.ladder(codec) if codec else ()
        task = tasks.Assignment(self._context.libraries, job.path, file, part, *how, retaggable)
        try:
            allowance = file.seconds * (1 if task.floor is None else 4)
            product = await lease.run(tasks.produce, task, extra=allowance)
            lease.release()
            extension = parse_codec(product.written.codec).extension if product.written else None
            deed = Deed(product.digest, job.profile, file.name)
            async with folder.lock:
                target = await folder.place(job.profile, file.name, extension)
                await folder.publish(part, target, deed)
                if earlier and earlier.target != target:
                    with suppress(JobError):  # a user has changed it, so it is theirs now
                        await folder.remove(earlier.target)
        except BaseException:
            await asyncio.shield(asyncio.to_thread(folder.sweep, part))
            raise

        result = _result(profile, file, product)
        if earlier and product.retagged:
            notes = list(dict.fromkeys([*earlier.result["notes"], *result["notes"]]))
            result = {**earlier.result, **result, "notes": notes}
            output = earlier._replace(target=target, stamp=file.stamp, result=result)
            holds = choice if earlier.recipe == recipe else None
            return _reissued(output, folder, job, holds, "retagged"), deed
        output = Output(file.name, target, file.stamp, product.identity, recipe, False, "", result)
        return _reissued(output, folder, job, choice, "encoded" if codec else "copied"), deed


def may_retag(profile: Profile, file: File, earlier: Output) -> bool:
    """A source that changed may have only new tags. Then its audio stays as it was delivered."""
    changed = earlier.stamp != file.stamp and profile.settings.deliver == "leader"
    return changed and profile.transcodes(file) and profile.could_make(earlier.recipe, file)


def _result(profile: Profile, file: File, product: tasks.Product) -> dict[str, Any]:
    written = product.written
    result: dict[str, Any] = {
        "codec": written.codec if written else "copy",
        "bytes": product.size,
        "source_bytes": file.stamp.size,
        "notes": list(written.notes) if written else [],
    }
    if written and (grades := written.grades):
        result["guard"] = {
            "floor": profile.settings.guard,
            "met": grades.met,
            "worst_odg": round(grades.worst, 3),
            "mean_odg": round(grades.mean, 3),
            "worst_quality": round(grades.worst_quality or 1, 3),
            "mean_quality": round(grades.mean_quality or 1, 3),
        }
    return result


def _reissued(
    output: Output, folder: OutputFolder, job: Job, choice: Choice | None, action: str
) -> Output:
    """The output as this job reports it. The guard may have moved off the certified setting."""
    certified = bool(choice and choice.certified)
    same = choice is not None and choice.codec.name == output.result["codec"]
    path = str(folder.root / output.target)
    result = {**output.result, "certified": certified and same, "output": path, "action": action}
    return output._replace(certified=certified, job=job.id, result=result)
