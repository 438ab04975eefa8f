"""A profile's output folder. Nothing in it is replaced or removed unless codecrace wrote it."""

import asyncio
import os
import secrets
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path, PurePosixPath

from strategies import InputError
from stream.library.roots import real_path
from stream.model.jobs import JobError
from stream.store.outputs import Deed
from stream.workers import tasks
from stream.workers.context import Context


class OutputFolder:
    """A *target* is an output's path within the folder."""

    def __init__(self, context: Context, root: Path, profiles: Collection[str]) -> None:
        """`profiles` are those that deliver here."""
        self._context = context
        self._store = context.store
        self._profiles = profiles
        self.root = root
        self.lock = asyncio.Lock()
        """Held from `place` to `publish`, so that two sources cannot take one name."""

    def new_part(self) -> Path:
        """A temporary name. All lie at the top, so that sweeping needs no walk."""
        return self.root / f".codecrace-{self._store.id}-{secrets.token_hex(6)}.part"

    def sweep(self, part: Path | None = None) -> None:
        """Remove what was left of one unfinished output, or of all."""
        for leftover in self.root.glob(
            f"{part.stem if part else f'.codecrace-{self._store.id}-'}*"
        ):
            with suppress(OSError):
                leftover.unlink()

    async def place(self, profile: str, name: str, extension: str | None) -> str:
        """The target for a source. `x.wav` beside `x.flac` becomes `x.wav.opus`."""
        source = PurePosixPath(name)
        extension = source.suffix if extension is None else extension
        choices = (source.with_suffix(""), name, f"{name}.{profile}")
        targets = [f"{stem}{extension}" for stem in choices]
        if (earlier := self._store.outputs.get(profile, name)) and earlier.target in targets:
            targets.insert(0, earlier.target)
        for target in targets:
            deeds = self._deeds(target)
            if not await asyncio.to_thread(any, (self._blocks(d, profile, name) for d in deeds)):
                await asyncio.to_thread(self._check, target, deeds)
                return target
        raise JobError("output", f"{self.root / targets[0]} belongs to another source")

    async def publish(self, part: Path, target: str, deed: Deed) -> None:
        """The deed comes before the rename, so after a crash the file is still known as ours."""
        await self._store.commit(self._store.outputs.add_deed, target, deed)
        await asyncio.to_thread(self._move, part, self.root / target)

    def settle(self, target: str, kept: Deed | None) -> None:
        """In a transaction, drop all deeds to a target but `kept`, with their outputs."""
        outputs = self._store.outputs
        for deed in self._deeds(target):
            if deed != kept:
                outputs.drop_deed(target, deed)
                if (output := outputs.get(deed.profile, deed.name)) and output.target == target:
                    outputs.forget(deed.profile, deed.name)

    async def remove(self, target: str) -> None:
        """Delete an output, and the folders that this leaves empty."""
        await asyncio.to_thread(self._delete, target, self._deeds(target))
        await self._store.commit(self.settle, target, None)

    def _deeds(self, target: str) -> list[Deed]:
        return [c for c in self._store.outputs.deeds(target) if c.profile in self._profiles]

    def _blocks(self, deed: Deed, profile: str, name: str) -> bool:
        """Another source keeps its target for as long as it exists."""
        if (deed.profile, deed.name) == (profile, name):
            return False
        source = self._context.libraries.path(deed.name)
        return source is not None and os.path.lexists(source)

    def _check(self, target: str, deeds: list[Deed]) -> None:
        path = self.root / target
        if self._context.libraries.hold(real_path(path.parent)):
            raise JobError("output", f"{path} would lie inside the library")
        if not os.path.lexists(path):
            return
        if not deeds or path.is_symlink() or not path.is_file():
            raise JobError("output", f"{path} exists and codecrace did not write it; move it away")
        if tasks.digest(path) not in {deed.digest for deed in deeds}:
            raise JobError("output", f"{path} was changed after codecrace wrote it; move it away")

    def _move(self, part: Path, path: Path) -> None:
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
        except (FileExistsError, NotADirectoryError):
            raise JobError("output", f"a file is in the way of the folder {path.parent}") from None
        part.replace(path)
        for folder in path.relative_to(self.root).parents:
            descriptor = os.open(self.root / folder, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)

    def _delete(self, target: str, deeds: list[Deed]) -> None:
        self._check(target, deeds)
        (self.root / target).unlink(missing_ok=True)
        with suppress(OSError):  # rmdir refuses a folder that holds anything
            for folder in Path(target).parents[:-1]:
                (self.root / folder).rmdir()


def check_output_folder(libraries: Collection[Path], folder: Path) -> None:
    for library in libraries:
        if real_path(folder).is_relative_to(library):
            raise InputError(
                f"the output folder {folder} is inside the library {library}, where outputs would "
                "be taken for sources; choose a folder outside it"
            )
    if folder.exists() and not folder.is_dir():
        raise InputError(f"the output folder {folder} is a file")
