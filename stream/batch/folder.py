"""Feeding one folder to an engine, with progress."""

import asyncio
from collections.abc import Callable, Collection
from pathlib import Path

from strategies import InputError
from stream.audio.model import AUDIO_SUFFIXES
from stream.engine import Engine
from stream.library.roots import real_path
from stream.library.scan import audio_files
from stream.model.jobs import JobError
from stream.store.files import File

Show = Callable[[str, int, int | None], None]
"""Is told of progress: (label, done, total or None)."""
Warn = Callable[[str], None]

PROFILE = "default"
_PAGE = 256


def scan(folder: Path, warn: Warn, suffixes: Collection[str] = AUDIO_SUFFIXES) -> list[Path]:
    """The folder's files, of which at least one is audio."""
    paths = list(audio_files(real_path(folder), suffixes, warn))
    if not any(path.suffix.lower() in AUDIO_SUFFIXES for path in paths):
        raise InputError(f"there is no audio file in {folder}")
    return paths


async def enroll(
    engine: Engine, paths: list[Path], show: Show
) -> tuple[list[File], dict[Path, str]]:
    """Add files to the pool. Returns those that were added, and why the others were not."""
    files, faults = [], {}
    for start in range(0, len(paths), _PAGE):
        show("reading", start, len(paths))
        page = paths[start : start + _PAGE]
        for path, found in zip(page, await engine.learners[PROFILE].pool.enroll(page), strict=True):
            if isinstance(found, JobError):
                faults[path] = found.message
            else:
                files.append(found)
    show("reading", len(paths), len(paths))
    return files, faults


def nothing_to_sample(folder: Path, files: Collection[File], faults: dict[Path, str]) -> InputError:
    if any(file.lossy and file.seconds >= 1 for file in files):
        return InputError(
            f"the audio in {folder} is lossy; to sample it anyway, add --lossy transcode"
        )
    example = "".join(f" ({path.name}: {why})" for path, why in list(faults.items())[:1])
    return InputError(f"no file in {folder} is readable and at least a second long{example}")


async def show_race(engine: Engine, show: Show) -> None:
    while True:
        for name, verdict in engine.learners[PROFILE].verdicts.items():
            show(f"measurements: {name}", verdict.measurements, None)
        await asyncio.sleep(0.2)
