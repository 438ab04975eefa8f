"""Gathers what `plan.choose` needs to know of one source, so a job and a dry run agree."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from stream.mirror.plan import choose
from stream.mirror.survey import Mirror
from stream.model.codecs import Codec, parse_codec
from stream.model.jobs import File, JobError
from stream.model.kinds import COMPANIONS, kind_of
from stream.model.mirror import EDITION, Action, Output
from stream.workers import tasks
from stream.workers.context import Context

Run = Callable[..., Awaitable[Any]]
"""Runs a task in a worker."""


@dataclass
class Remedy:
    """`own` is the source's present output, and `base` the output whose audio is used again."""

    action: Action
    wanted: Output
    own: Output | None = None
    base: Output | None = None
    digest: str | None = None
    """That of `base`."""
    replaceable: str | None = None
    """The digest of a file with no deed, which its mark or another profile's deed shows is ours."""


class Triage:
    """Finds out what one source needs, at the least cost: most need nothing read at all."""

    def __init__(self, context: Context, mirror: Mirror) -> None:
        self._store, self._libraries = context.store, context.libraries
        self._mirror = mirror
        self._profile, self._folder = mirror.profile, mirror.folder

    async def current(self, file: File, recipe: str | None) -> Output | None:
        """The source's output, if it is there and will do. With no `recipe`, any will."""
        own = self._store.outputs.get(self._profile.name, file.name)
        if own is None or kind_of(file.name) in COMPANIONS or not self._fits(own, file, recipe):
            return None
        return own if await asyncio.to_thread(self._folder.sizes, [own.target]) else None

    def _fits(self, own: Output, file: File, recipe: str | None) -> bool:
        profile = self._profile
        allowed = profile.could_make(own.recipe, profile.transcodes(file))
        same = own.stamp == file.stamp and own.style == profile.style_for(own.target)
        return same and (allowed if recipe is None else own.recipe == recipe)

    async def identity(self, file: File, run: Run) -> str:
        copied = not self._profile.transcodes(file)
        if file.identity and not copied:
            return file.identity
        return await run(tasks.identify, self._libraries.path(file.name), file.stamp, copied)

    async def decide(
        self, file: File, identity: str | None, codec: Codec | None, run: Run, anew: bool = False
    ) -> Remedy:
        """With `anew`, no present audio will do."""
        profile, folder = self._profile, self._folder
        extension = codec.extension if codec else profile.copy_extension(file.name)
        [target, *others] = await folder.places(profile, file.name, extension)
        wanted = Output(
            file.name, target, file.stamp, identity, profile.recipe(codec), seconds=file.seconds
        )
        own = self._store.outputs.get(profile.name, file.name)
        digest = await folder.intact(own.target) if own else None
        remedy = Remedy("encoded", wanted, own)
        if own is None and codec:
            own, digest = await self._recognise(remedy, [target, *others], run)
            if own and self._fits(own, file, None) and not anew:
                return Remedy("adopted", own, own, own, digest, digest)
        if codec and not (remedy.replaceable or profile.settings.overwrite):
            # The writer checks this again. Here it spares an encode.
            found = await folder.occupant(target, file.name)
            if found and found not in {deed.digest for deed in folder.deeds(target)}:
                raise folder.refusal(target)
        if own and digest and (own.identity != identity if identity else own.stamp != file.stamp):
            await self.check_library(own.target, identity or file.stamp)
        elif any(deed.name != file.name for deed in folder.deeds(target)):
            await self.check_library(target, identity or file.stamp)
        recipe = None if profile.budget else wanted.recipe
        if own and digest and codec and own.edition < EDITION and self._fits(own, file, recipe):
            pair = self._libraries.path(file.name), folder.root / own.target
            made = parse_codec(own.result["codec"])
            need = await run(tasks.mending, *pair, made, profile.caps, profile.style)
            own, anew = own._replace(edition=EDITION), anew or need == "encode"
            if need == "nothing" and not anew:
                return Remedy("kept", own, own)
        if anew:
            return remedy
        twins, digests = [], {file.name: digest}
        for twin in self._store.outputs.twins(profile.name, identity, file.name):
            if found := await folder.intact(twin.target):
                twins.append((twin, await asyncio.to_thread(self._mirror.orphaned, twin)))
                digests[twin.name] = found
        remedy.action, remedy.base = choose(profile, wanted, own if digest else None, twins)
        remedy.digest = remedy.base and digests[remedy.base.name]
        return remedy

    async def check_library(self, target: str, source: object) -> None:
        """A stranger's outputs soon make it look at home, so a refusal lasts while any is lost."""
        key, store = f"stranger/{self._profile.name}/{target!a}", self._store
        share = 0 if store.recall(key) == str(source) else 0.5
        if not self._profile.settings.overwrite and await self._mirror.stranger(share):
            await store.commit(store.remember, key, str(source))
            raise JobError(
                "refused",
                f"{self._folder.root / target} was made from another source, and most of this "
                "mirror's sources were not in this library. If it is the right one, use "
                "--overwrite",
            )

    async def _recognise(
        self, remedy: Remedy, targets: list[str], run: Run
    ) -> tuple[Output | None, str | None]:
        """Rebuild a lost record, from the deed of a renamed profile or from the file's own mark."""
        wanted, folder, outputs = remedy.wanted, self._folder, self._store.outputs
        found: list[tuple[Output, str]] = []
        for target in targets:
            if folder.deeds(target) or not (digest := await folder.occupant(target, wanted.name)):
                continue
            deeds = (deed for deed in outputs.deeds(target) if deed.digest == digest)
            record = next(filter(None, (outputs.get(d.profile, d.name) for d in deeds)), None)
            if record := record or await run(tasks.describe, folder.root / target):
                record = record._replace(name=wanted.name, target=target, seconds=wanted.seconds)
                found.append((record, digest))
        matching = [pair for pair in found if pair[0].identity == wanted.identity]
        if not (found := matching or [pair for pair in found if pair[0].target == targets[0]]):
            return None, None
        own, remedy.replaceable = found[0]
        remedy.own, remedy.wanted = own, wanted._replace(target=own.target)
        return own, remedy.replaceable
