"""Feeding one folder to an engine, with progress."""

from collections.abc import Collection
from pathlib import Path

from strategies import InputError
from stream.engine import Engine
from stream.model.jobs import File, JobError
from stream.model.status import Show

_PAGE = 256


async def enroll(
    engine: Engine, paths: list[Path], show: Show
) -> tuple[list[File], dict[Path, str]]:
    """Add files to the pool. Returns those that were added, and why the others were not."""
    files, faults = [], {}
    for start in range(0, len(paths), _PAGE):
        show("reading", start, len(paths))
        page = paths[start : start + _PAGE]
        for path, found in zip(page, await engine.enroll(page), strict=True):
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
