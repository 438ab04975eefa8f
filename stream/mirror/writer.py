"""Gives one job its output: keeps the one that is there, or makes and publishes another."""

import asyncio
from contextlib import suppress
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

from stream.mirror.companions import read_companion
from stream.mirror.survey import Mirror
from stream.mirror.triage import Remedy, Triage
from stream.model.budget import Budget
from stream.model.codecs import Codec, parse_codec
from stream.model.jobs import File, Job, JobError
from stream.model.kinds import COMPANIONS, kind_of
from stream.model.mirror import EDITION, Action, Output
from stream.model.profile import Choice
from stream.store.outputs import Deed
from stream.workers import tasks
from stream.workers.context import Context
from stream.workers.leases import Lease


class Writer:
    """Writes one profile's outputs into its folder. The same audio is encoded only once."""

    def __init__(self, context: Context, mirror: Mirror) -> None:
        self._context = context
        self._store = context.store
        self._triage = Triage(context, mirror)
        self._turns: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self.mirror, self.profile, self.folder = mirror, mirror.profile, mirror.folder
        self.budget: Budget | None = None

    async def write(
        self, job: Job, file: File, choice: Choice | None, lease: Lease
    ) -> dict[str, Any]:
        """Publish and record the output, and return the job's result."""
        try:
            return await self._write(job, file, choice, lease)
        finally:
            if self.budget:
                self.budget.end(file.name)

    async def _write(
        self, job: Job, file: File, choice: Choice | None, lease: Lease
    ) -> dict[str, Any]:
        codec, budget = choice.codec if choice else None, self.budget
        if outage := await asyncio.to_thread(self.folder.away):
            raise JobError("io", outage.message)
        self.profile.check_takes(job.path, file.name)  # it may have waited since other settings
        anew = budget is not None and file.name in budget.again
        own = await self._triage.current(file, None if budget else self.profile.recipe(codec))
        if own and not anew and (own.edition == EDITION or not codec):
            return await self._record(job, file, choice, own, "kept")
        if kind_of(file.name) in COMPANIONS:
            lease.release()
            return await self._write_companion(job, file)
        identity = await self._triage.identity(file, lease.run)
        async with self._turns.setdefault(identity, asyncio.Lock()):
            remedy = await self._triage.decide(file, identity, codec, lease.run, anew)
            if remedy.action in ("kept", "adopted"):
                deed = self._deed(remedy.wanted, remedy.digest) if remedy.digest else None
                return await self._record(job, file, choice, remedy.wanted, remedy.action, deed)
            part = self._new_part()
            try:
                output, digest, made = await self._make(file, codec, remedy, part, lease)
                lease.release()
                return await self._publish(job, file, choice, output, remedy, digest, made)
            finally:
                await asyncio.shield(asyncio.to_thread(self.folder.sweep, part))

    def _new_part(self) -> Path:
        """Under a budget, an output is made outside the folder, and moves in only if it fits."""
        part = self.folder.new_part()
        return self.budget.scratch / part.name if self.budget else part

    async def _make(
        self, file: File, codec: Codec | None, remedy: Remedy, part: Path, lease: Lease
    ) -> tuple[Output, str, Path]:
        """The output, its digest, and where it lies for now."""
        profile, base, budget = self.profile, remedy.base, self.budget
        wanted = remedy.wanted._replace(style=profile.style_for(remedy.wanted.target))
        earlier = None
        if base and remedy.digest:
            existing, styled = self.folder.root / base.target, profile.style_for(base.target)
            wanted = base._replace(name=file.name, stamp=file.stamp, style=styled)
            if remedy.action == "moved" and (base.stamp, base.style) == (file.stamp, styled):
                return wanted, remedy.digest, existing
            if codec:
                earlier, codec = (existing, remedy.digest), parse_codec(base.result["codec"])
        guard, ladder = profile.settings.guard, profile.ladder(codec) if codec else ()
        while True:
            if budget and codec and not earlier:
                codec = budget.start(file.name)
                wanted = wanted._replace(recipe=profile.recipe(codec))
            how = codec, profile.caps, profile.style, guard, ladder, earlier
            task = tasks.Assignment(self._context.libraries, wanted, part, *how)
            product = await lease.run(
                tasks.produce, task, extra=file.seconds * (1 if guard is None else 4)
            )
            if not (budget and codec and not earlier) or budget.accepts(file.name, product.size):
                break
        result = _result(product, file, guard)
        if earlier:
            notes = list(dict.fromkeys([*wanted.result.get("notes", ()), *result["notes"]]))
            result = {**wanted.result, **result, "notes": notes}
        return wanted._replace(result=result), product.digest, part

    async def _write_companion(self, job: Job, file: File) -> dict[str, Any]:
        profile, outputs = self.profile, self._store.outputs
        companion = await asyncio.to_thread(read_companion, self._context.libraries, file.name)
        targets = {}
        for number, track in enumerate([companion.track, *(t for _, t in companion.entries)]):
            if track and (record := outputs.get(profile.name, track)):
                targets[track] = record.target
            if number % 500 == 499:
                await asyncio.sleep(0)
        called = None
        if companion.track in targets:
            called = str(Path(targets[companion.track]).with_suffix(Path(file.name).suffix))
        [target, *_] = await self.folder.places(profile, file.name, None, called)
        content, notes = await asyncio.to_thread(companion.rewritten, target, targets.get)
        own = outputs.get(profile.name, file.name)
        if own and own.stamp != file.stamp:
            await self._triage.check_library(own.target, file.stamp)
        result = {"codec": "copy", "bytes": len(content), "notes": notes}
        output = Output(file.name, target, file.stamp, None, "copy", result=result)
        await self._store.commit(outputs.mention, profile.name, file.name, companion.mentions)
        part = self._new_part()
        try:
            digest = await asyncio.to_thread(tasks.write, part, content)
            return await self._publish(
                job, file, None, output, Remedy("copied", output, own), digest, part, called
            )
        finally:
            await asyncio.shield(asyncio.to_thread(self.folder.sweep, part))

    async def _publish(
        self,
        job: Job,
        file: File,
        choice: Choice | None,
        output: Output,
        remedy: Remedy,
        digest: str,
        made: Path,
        called: str | None = None,
    ) -> dict[str, Any]:
        profile, folder, action, own = self.profile, self.folder, remedy.action, remedy.own
        codec, moved = output.result["codec"], remedy.base if action == "moved" else None
        extension = (
            profile.copy_extension(file.name) if codec == "copy" else parse_codec(codec).extension
        )
        async with folder.lock:
            places = await folder.places(profile, file.name, extension, called)
            target = remedy.wanted.target if remedy.wanted.target in places else places[0]
            output = output._replace(target=target, style=profile.style_for(target))
            found, deed = await folder.occupant(target, file.name), self._deed(output, digest)
            ours = {None, digest, remedy.replaceable, *(d.digest for d in folder.deeds(target))}
            if found not in ours and not profile.settings.overwrite:
                raise folder.refusal(target)
            if moved and await folder.intact(moved.target) != remedy.digest:
                raise JobError(
                    "io", f"{folder.root / moved.target} changed while it was being read"
                )
            if found == digest and action == "copied":
                action = "kept" if own else "adopted"
            leaving = {each.target for each in (own, moved) if each} - {target}
            if self.budget:
                there = found == digest or made.parent != self.budget.scratch
                await self._make_room(self.budget, output, leaving, there)
            await folder.publish(None if found == digest else made, deed)
            for old in leaving:
                with suppress(JobError):  # a user has changed it, so it is theirs now
                    await folder.remove(old, await asyncio.to_thread(folder.same, old, target))
            return await self._record(job, file, choice, output, action, deed)

    async def _make_room(
        self, budget: Budget, output: Output, leaving: set[str], there: bool
    ) -> None:
        """What an output replaces goes first, if the two would not fit side by side."""
        sizes = await asyncio.to_thread(self.folder.sizes, [output.target, *leaving])
        old = {
            t: size
            for t, size in sizes.items()
            if t == output.target or await self.folder.intact(t)
        }
        if not budget.admit(output.name, output.target, output.result["bytes"], old) and not there:
            for target in old:
                await asyncio.to_thread(self.folder.delete, target)

    def _deed(self, output: Output, digest: str) -> Deed:
        return Deed(output.target, digest, self.profile.name, output.name)

    async def _record(
        self,
        job: Job,
        file: File,
        choice: Choice | None,
        output: Output,
        action: Action,
        deed: Deed | None = None,
    ) -> dict[str, Any]:
        """The guard may have moved off the certified setting, and older audio may predate it."""
        proven = choice.codec if choice and choice.certified else None
        certified = proven is not None and output.recipe == self.profile.recipe(proven)
        result = {
            **output.result,
            "source_bytes": file.stamp.size,
            "certified": certified and proven == parse_codec(output.result["codec"]),
            "output": str(self.folder.root / output.target),
            "action": action,
        }

        def write() -> None:
            if deed:
                self._store.outputs.add_deed(deed)
                self.folder.settle(output.target, deed)
            self._store.outputs.save(
                job.profile, output._replace(certified=certified, job=job.id, result=result)
            )
            if output.identity and output.recipe != "copy":
                self._store.files.identify(file.id, file.stamp, output.identity)

        await self._store.commit(write)
        return result


def _result(product: tasks.Product, file: File, floor: float | None) -> dict[str, Any]:
    written = product.written
    result: dict[str, Any] = {
        "codec": written.codec,
        "bytes": product.size,
        "notes": [*written.notes],
    }
    if product.size > file.stamp.size and written.codec != "copy":
        result["notes"].append(
            f"larger than its source: {product.size:,} bytes, from {file.stamp.size:,}"
        )
    if grades := written.grades:
        result["guard"] = {
            "floor": floor,
            "met": grades.met,
            "worst_odg": round(grades.worst, 3),
            "mean_odg": round(grades.mean, 3),
            "worst_quality": round(grades.worst_quality or 1, 3),
            "mean_quality": round(grades.mean_quality or 1, 3),
        }
    return result
