"""What workers run. The audio code is imported inside each task, so the daemon never loads it."""

import hashlib
import os
import shutil
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from strategies import InputError
from stream.library.roots import Libraries
from stream.model.audio import USUAL_STYLE, Caps, Style, Written
from stream.model.codecs import Codec
from stream.model.jobs import File, JobError, Stamp
from stream.model.kinds import COMPANIONS, kind_of
from stream.model.mirror import Output

if TYPE_CHECKING:
    from stream.audio.marks import Mark

_FRESH_SECONDS = 2


@dataclass(frozen=True)
class Assignment:
    """Make the `wanted` output in the temporary file `part`: with `codec`, or else as a copy.

    `earlier` is an output of the same audio, with its digest, which then needs only new tags.
    """

    libraries: Libraries
    wanted: Output
    part: Path
    codec: Codec | None
    caps: Caps
    style: Style
    floor: float | None
    ladder: tuple[Codec, ...]
    earlier: tuple[Path, str] | None


@dataclass(frozen=True)
class Product:
    written: Written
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
    if kind_of(path) not in ("audio", None) and path.is_file():
        return File(name, stamp, seconds=0.0, lossy=True)
    with _unchanged(path, stamp):
        info = probe(path)
    return File(name, stamp, info.seconds, info.lossy)


def identify(path: Path, stamp: Stamp, copied: bool = False) -> str:
    """What tells a file's audio from any other. Of one that is `copied`, all its bytes count."""
    from stream.audio.source import identity

    with _unchanged(path, stamp):
        return digest(path) if copied else identity(path)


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
    source, _ = task.libraries.locate(Path(task.wanted.name))  # a link may have changed since
    task.part.unlink(missing_ok=True)  # a cluster runs a lost worker's task again
    with _unchanged(source, task.wanted.stamp):
        written = (
            _write(task, source, task.codec) if task.codec else _copy(source, task.part, task.style)
        )
    return Product(written, digest(task.part), task.part.stat().st_size)


def _write(task: Assignment, source: Path, codec: Codec) -> Written:
    from stream.audio.marks import write_mark
    from stream.audio.transcode import retag, transcode

    if task.earlier:
        # From a copy, since another job may replace that output at any moment.
        existing = Path(shutil.copyfile(task.earlier[0], f"{task.part}.old"))
        if digest(existing) != task.earlier[1]:
            raise JobError("io", f"{task.earlier[0]} changed while it was being read")
        written = retag(source, existing, task.part, codec, task.style)
    elif task.floor is None:
        written = transcode(source, task.part, codec, task.caps, task.style)
    else:
        from stream.audio.guard import transcode_guarded

        written = transcode_guarded(
            source, task.part, codec, task.ladder, task.floor, task.caps, task.style
        )
    wanted = task.wanted
    facts = wanted.recipe, written.codec, wanted.style, wanted.edition, *wanted.stamp
    write_mark(task.part, wanted.identity or "", ";".join(map(str, facts)))
    return written


def describe(path: Path) -> Output | None:
    """The record that an output's own mark gives, unless anyone has changed the file since."""
    if (mark := read_mark(path)) and mark.intact:
        with suppress(ValueError):
            recipe, codec, style, edition, size, mtime = mark.recipe.split(";")
            result = {"codec": codec, "bytes": path.stat().st_size, "notes": []}
            stamp = Stamp(int(size), int(mtime))
            return Output(
                "", "", stamp, mark.identity, recipe, False, "", result, style, int(edition)
            )
    return None


def read_mark(path: Path) -> "Mark | None":
    from stream.audio import marks

    return marks.read_mark(path)


def mending(source: Path, output: Path, codec: Codec, caps: Caps, style: Style) -> str:
    from stream.audio.mending import needs

    return needs(source, output, codec, caps, style)


def _copy(source: Path, part: Path, style: Style) -> Written:
    from stream.audio.pictures import fit_picture
    from stream.audio.restyle import restyle

    if kind_of(source) == "picture" and isinstance(style.art, int):
        write(part, fit_picture(source.read_bytes(), style.art))
        return Written("copy")
    return Written(
        "copy", restyle(source, part, USUAL_STYLE if kind_of(source) == "picture" else style)
    )


def write(path: Path, content: bytes) -> str:
    """Write a file through to the disk, and return its digest."""
    with path.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    return digest(path)


def estimate(
    source: Path, file: File, codec: Codec | None, caps: Caps, style: Style
) -> tuple[int, float, str | None]:
    """An output's bytes but for its audio, that audio in seconds of stereo, and a copy's digest."""
    from stream.audio.transcode import tag_bytes

    if codec:
        return (
            tag_bytes(source, codec.family, style),
            file.seconds * _stereo_pairs(source, codec, caps),
            None,
        )
    if style == USUAL_STYLE or kind_of(source) in COMPANIONS:
        return file.stamp.size, 0, None
    with TemporaryDirectory() as folder:
        _copy(source, part := Path(folder, "copy"), style)
        return part.stat().st_size, 0, digest(part)


def _stereo_pairs(source: Path, codec: Codec, caps: Caps) -> float:
    from stream.audio.encode import plan_encoding
    from stream.audio.source import open_source

    with open_source(source) as opened:
        plan = plan_encoding(codec, opened.form, caps)
    return plan.kbps / plan.codec.level if codec.mode != "quality" else 1.0


def audio_bytes(output: Path, codec: Codec) -> int:
    from stream.audio.source import open_source

    with open_source(output) as opened:
        packaging = opened.seconds * codec.overhead_bytes_per_second
        return round(packaging + sum(packet.size for packet in opened.packets()))


def guarded_rate(
    source: Path, codec: Codec, ladder: Sequence[Codec], floor: float, caps: Caps
) -> float:
    """The bytes that a second of this file takes under the guard, as stereo."""
    from stream.audio.guard import transcode_guarded
    from stream.audio.source import probe

    with TemporaryDirectory() as folder:
        transcode_guarded(source, trial := Path(folder, "trial"), codec, ladder, floor, caps)
        return (
            audio_bytes(trial, codec) / probe(source).seconds / _stereo_pairs(source, codec, caps)
        )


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
