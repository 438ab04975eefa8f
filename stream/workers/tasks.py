"""What workers run. The audio code is imported inside each task, so the daemon never loads it."""

import hashlib
import os
import shutil
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from strategies import InputError
from stream.audio.codecs import Codec
from stream.audio.model import Caps, Written
from stream.library.roots import Libraries
from stream.library.scan import ART_SUFFIXES
from stream.model.jobs import File, JobError, Stamp

_FRESH_SECONDS = 2


@dataclass(frozen=True)
class Retaggable:
    """An earlier output, which needs only new tags if the source's audio is still `identity`."""

    path: Path
    identity: str
    codec: Codec


@dataclass(frozen=True)
class Assignment:
    """Write a source to the temporary file `part`: with `codec`, or as a copy if that is None."""

    libraries: Libraries
    source: Path
    file: File
    part: Path
    codec: Codec | None
    caps: Caps
    floor: float | None
    ladder: tuple[Codec, ...]
    earlier: Retaggable | None


@dataclass(frozen=True)
class Product:
    """`written` is None for a copy."""

    written: Written | None
    retagged: bool
    identity: str | None
    digest: str
    size: int


def inspect(libraries: Libraries, paths: Sequence[Path]) -> list[File | JobError]:
    """Read each file's header."""
    found: list[File | JobError] = []
    for path in paths:
        try:
            found.append(_inspect(*libraries.locate(path)))
        except Exception as error:
            found.append(JobError.of(error))
    return found


def _inspect(path: Path, name: str) -> File:
    from stream.audio.source import probe

    stamp = Stamp.of(path)
    if path.suffix.lower() in ART_SUFFIXES and path.is_file():
        return File(name, stamp, seconds=0.0, lossy=True)
    with _unchanged(path, stamp):
        info = probe(path)
    return File(name, stamp, info.seconds, info.lossy)


def identify(path: Path, stamp: Stamp) -> str:
    from stream.audio.source import identity

    with _unchanged(path, stamp):
        return identity(path)


def measure(
    path: Path,
    stamp: Stamp,
    offset: float,
    codecs: Sequence[Codec],
    criteria: Sequence[str],
    caps: Caps,
) -> dict[str, dict[str, float]] | None:
    from stream.audio.measure import measure_clip

    with _unchanged(path, stamp):
        return measure_clip(path, offset, codecs, criteria, caps)


def produce(task: Assignment) -> Product:
    """Write the output whole, under its temporary name."""
    source, _ = task.libraries.locate(task.source)  # a link may have changed since it was queued
    task.part.parent.mkdir(parents=True, exist_ok=True)
    task.part.unlink(missing_ok=True)  # a cluster runs a lost worker's task again
    written, retagged, identity = None, False, None
    with _unchanged(source, task.file.stamp):
        if task.codec is None:
            _copy(source, task.part)
        else:
            identity = task.file.identity or identify(source, task.file.stamp)
            retagged = task.earlier is not None and task.earlier.identity == identity
            written = _write(task, source, task.codec, task.earlier if retagged else None)
    return Product(written, retagged, identity, digest(task.part), task.part.stat().st_size)


def _write(task: Assignment, source: Path, codec: Codec, earlier: Retaggable | None) -> Written:
    from stream.audio.transcode import retag, transcode

    if earlier is not None:
        return retag(source, earlier.path, task.part, earlier.codec)
    if task.floor is None:
        return transcode(source, task.part, codec, task.caps)
    from stream.audio.guard import transcode_guarded

    return transcode_guarded(source, task.part, codec, task.ladder, task.floor, task.caps)


def _copy(source: Path, part: Path) -> None:
    shutil.copyfile(source, part)
    with part.open("rb+") as copy:
        os.fsync(copy.fileno())


def digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]


@contextmanager
def _unchanged(path: Path, stamp: Stamp) -> Iterator[None]:
    """Neither a result nor a fault counts if the file may still be being written."""

    def check() -> None:
        if Stamp.of(path) != stamp:
            raise JobError("unsettled", f"{path} changed while it was being read")

    check()
    try:
        yield
    except InputError as error:
        check()
        if abs(time.time() - stamp.mtime_ns / 1e9) < _FRESH_SECONDS:
            raise JobError("unsettled", str(error)) from None
        raise
    check()
