"""An output folder. Nothing in it is replaced or removed unless codecrace can show it wrote it."""

import asyncio
import errno
import os
import secrets
import shutil
from collections.abc import Collection, Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path

from strategies import InputError
from stream.library.roots import real_path
from stream.library.scan import walk
from stream.mirror import names
from stream.model.jobs import JobError, Stamp, fold
from stream.model.kinds import suffix_of
from stream.model.mirror import Scan
from stream.model.profile import Profile
from stream.model.status import Outage
from stream.store.database import FILE_NAME
from stream.store.outputs import Deed
from stream.workers import tasks
from stream.workers.context import Context

_NAME_ERRORS = (errno.ENOENT, errno.EINVAL, errno.ENAMETOOLONG, errno.EILSEQ, errno.EPERM)
_PORTABLE = "use --names portable"


class OutputFolder:
    """Finds each output its *target*, which is its path in the folder, and puts it there.

    An empty hidden folder marks it as the one that this state knows, and not a bare mount point.
    """

    def __init__(self, context: Context, root: Path, profiles: Collection[str]) -> None:
        """`profiles` are those that deliver here."""
        self._context = context
        self._store = context.store
        self._profiles = profiles
        self._marker = root / f".codecrace-{self._store.id}"
        self.root = root
        self.lock = asyncio.Lock()
        """Held from `places` to `publish`, so that two sources cannot take one name."""

    async def open(self) -> None:
        """Make a folder that is named for the first time, and sweep what a crash left in it."""
        if self._context.batch or not self._store.recall(key := f"folder/{self.root!a}"):
            await asyncio.to_thread(self._marker.mkdir, parents=True, exist_ok=True)
            if not self._context.batch:
                await self._store.commit(self._store.remember, key, True)
        await asyncio.to_thread(self.sweep)

    def accept(self) -> None:
        """Take whatever folder is there now for the right one."""
        with suppress(OSError):
            self._marker.mkdir()

    def away(self) -> Outage | None:
        if not os.path.isdir(self.root):
            cause = "is gone; mount it, or create it and run `codecrace resume`"
        elif not os.path.isdir(self._marker):
            cause = "was replaced; mount it again, or run `codecrace resume` to fill this one"
        elif not os.access(self.root, os.W_OK):
            cause = "is read-only"
        else:
            return None
        return Outage("output away", f"the output folder {self.root} {cause}", self.root)

    @property
    def held_up(self) -> bool:
        """Whether an outage keeps work on this folder waiting."""
        return any(each.folder in (None, self.root) for each in self._context.outages.current)

    def new_part(self) -> Path:
        """A temporary name. All lie at the top, so that sweeping needs no walk."""
        return self.root / f"{self._marker.name}-{secrets.token_hex(6)}.part"

    def sweep(self, part: Path | None = None) -> None:
        """Remove what was left of one unfinished output, or of all."""
        for folder in {self.root, part.parent if part else self.root}:
            with suppress(OSError):
                for leftover in folder.glob(f"{part.stem if part else self._marker.name + '-'}*"):
                    leftover.unlink(missing_ok=True)

    def sizes(self, targets: Iterable[str] | None = None) -> dict[str, int]:
        """The size of those of these files that are there. By default, of all but the state."""
        if targets is None:
            state = f"{self._store.folder and real_path(self._store.folder)}/"
            state = state.removeprefix(f"{self.root}/")
            found = walk(self.root, Scan(), skip=lambda name: name.startswith(".codecrace")).files
            if not state:  # it lies loose among the outputs
                state, found = FILE_NAME, found | {"lock": None}
            return {t: s.size for t, s in found.items() if s and not t.startswith(state)}
        return {t: s.size for t in targets if (s := Stamp.if_readable(self.root / t))}

    def deeds(self, target: str) -> list[Deed]:
        return [
            deed for deed in self._store.outputs.deeds(target) if deed.profile in self._profiles
        ]

    async def places(
        self, profile: Profile, name: str, extension: str | None, called: str | None = None
    ) -> list[str]:
        """The targets that a source may take: its own, or those up to the first that is empty.

        They are made from its name, unless it is `called` after another file.
        """
        plain = profile.settings.names != "portable"
        own = self._store.outputs.get(profile.name, name)
        candidates = partial(names.candidates, called or name, extension, profile.name, plain)
        if own and plain and own.target in candidates():
            return [own.target]
        unmoved = own and called is None and suffix_of(own.target) == suffix_of(next(candidates()))
        if own and unmoved and not plain and "portable" in own.style:
            return [own.target]
        free = []
        for candidate in candidates():
            target = candidate if plain else self._respelt(candidate)
            rivals = self.deeds(target) if plain else self._alike(target)
            others = [d.name for d in rivals if (d.profile, d.name) != (profile.name, name)]
            if not await asyncio.to_thread(any, map(self._exists, others)):
                free.append(target)
                path = self.root / target
                if own or rivals or not await asyncio.to_thread(os.path.lexists, path):
                    break
        if not free:
            raise JobError("output", f"{self.root / next(candidates())} belongs to another source")
        return free

    def _alike(self, target: str) -> list[Deed]:
        return [
            deed for deed in self._store.outputs.alike(target) if deed.profile in self._profiles
        ]

    def _respelt(self, target: str) -> str:
        """Names that differ only by case are one, and are spelt as the first of them was."""
        *folders, base = target.split("/")
        for depth in range(len(folders), 0, -1):
            if earlier := self._store.outputs.first_under(
                "/".join(folders[:depth]), self._profiles
            ):
                folders[:depth] = map(names.portable, earlier.split("/")[:depth])
                break
        base = next((names.portable(os.path.basename(d.target)) for d in self._alike(target)), base)
        return "/".join([*folders, base])

    def _exists(self, name: str) -> bool:
        """Another source keeps its target for as long as it exists."""
        source = self._context.libraries.path(name)
        return source is not None and os.path.lexists(source)

    async def occupant(self, target: str, name: str | None = None) -> str | None:
        """The digest of the file at a target, if there is one. Raises if `name` cannot go there."""
        others = (deed for deed in self._alike(target) if name not in (None, deed.name))
        return await asyncio.to_thread(self._occupant, target, [deed.target for deed in others])

    def _occupant(self, target: str, alike: list[str]) -> str | None:
        path = self.root / target
        if self._context.libraries.hold(real_path(path.parent)):
            raise JobError("output", f"{path} would lie inside the library")
        try:
            (self.root / path.name).lstat()
        except OSError as error:
            if error.errno == errno.ENAMETOOLONG:
                raise JobError("output", f"the name {path} is too long; {_PORTABLE}") from None
        if not os.path.lexists(path):
            return None
        if path.is_symlink() or not path.is_file():
            raise JobError("output", f"{path} is a link or a folder; move it away")
        if other := next((each for each in alike if self.same(each, target)), None):
            raise JobError("output", f"this disk takes {path} for {other}; {_PORTABLE}")
        return tasks.digest(path)

    def same(self, one: str, other: str) -> bool:
        """Whether two spellings lead to one file, since this disk ignores their difference."""
        if one == other or fold(one) != fold(other):
            return False
        marker = self._marker.with_name(self._marker.name.upper())
        return marker.exists() and all((self.root / each).exists() for each in (one, other))

    def refusal(self, target: str) -> JobError:
        """For a file at a target that matches no deed."""
        cause = "is in the way: codecrace did not write it, or has lost its record of it"
        if self.deeds(target):
            cause = "was changed after codecrace wrote it"
        return JobError("output", f"{self.root / target} {cause}; move it away, or use --overwrite")

    async def intact(self, target: str) -> str | None:
        """The digest of an output that is as codecrace wrote it."""
        with suppress(JobError):
            found = await self.occupant(target)
            return found if found in {deed.digest for deed in self.deeds(target)} else None
        return None

    async def publish(self, part: Path | None, deed: Deed) -> None:
        """The deed comes before the rename, so after a crash the file is still known as ours."""
        await self._store.commit(self._store.outputs.add_deed, deed)
        if part:
            await asyncio.to_thread(self._move, part, deed.target)

    def settle(self, target: str, kept: Deed | None = None) -> None:
        """In a transaction, drop all deeds to a target but `kept`, with their outputs."""
        outputs = self._store.outputs
        for deed in self.deeds(target):
            if deed != kept:
                outputs.drop_deed(deed)
                if (output := outputs.get(deed.profile, deed.name)) and output.target == target:
                    outputs.forget(deed.profile, deed.name)

    async def remove(self, target: str, dry_run: bool = False) -> None:
        """Delete an output, and the folders that this leaves empty. Hold the lock for it."""
        found = await self.occupant(target)
        if found and found not in {deed.digest for deed in self.deeds(target)}:
            raise JobError("output", f"{self.root / target} was changed after codecrace wrote it")
        if not dry_run:
            await asyncio.to_thread(self.delete, target)
        await self._store.commit(self.settle, target)

    def delete(self, target: str) -> None:
        (self.root / target).unlink(missing_ok=True)
        with suppress(OSError):  # rmdir refuses a folder that holds anything
            for folder in Path(target).parents[:-1]:
                (self.root / folder).rmdir()

    def _move(self, part: Path, target: str) -> None:
        if outage := self.away():
            raise JobError("io", outage.message)
        path, folders = self.root / target, [self.root / each for each in Path(target).parents]
        if not part.is_relative_to(self.root):
            part = Path(shutil.move(part, self.root / part.name, shutil.copyfile))
            _sync(part)
        try:
            for folder in reversed(folders[:-1]):
                folder.mkdir(exist_ok=True)
            part.replace(path)
        except OSError as error:
            if isinstance(error, FileExistsError | NotADirectoryError):
                raise JobError(
                    "output", f"a file is in the way of the folder {path.parent}"
                ) from None
            if error.errno in _NAME_ERRORS and part.exists() and not self.away():
                raise JobError("output", f"the disk refuses the name {path}; {_PORTABLE}") from None
            raise
        for folder in folders:
            _sync(folder)


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def check_output_folder(libraries: Collection[Path], folder: Path) -> None:
    for library in libraries:
        if real_path(folder).is_relative_to(library):
            raise InputError(
                f"the output folder {folder} is inside the library {library}, where outputs would "
                "be taken for sources; choose a folder outside it"
            )
    if folder.exists() and not folder.is_dir():
        raise InputError(f"the output folder {folder} is a file")
