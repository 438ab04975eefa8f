"""Finds the audio and the folder art under a folder."""

import os
from collections.abc import Callable, Collection, Iterable, Iterator
from pathlib import Path

from strategies import InputError
from stream.audio.model import AUDIO_SUFFIXES
from stream.library.roots import is_clutter, real_path

ART_SUFFIXES = frozenset({".jpg", ".jpeg", ".png", ".gif", ".webp", ".bmp"})
MIRRORED_SUFFIXES = ART_SUFFIXES | frozenset(AUDIO_SUFFIXES)


def audio_files(
    folder: Path,
    suffixes: Collection[str] = AUDIO_SUFFIXES,
    skipped: Callable[[str], None] = lambda reason: None,
) -> Iterator[Path]:
    """The files under `folder` with one of `suffixes`, sorted by name within each folder.

    Links to folders are not followed. `skipped` is told of those, and of unreadable folders.
    """
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder")

    def unreadable(error: OSError) -> None:
        skipped(f"skipped {error.filename}: {error.strerror}")

    for parent, folders, names in os.walk(folder, onerror=unreadable):
        folders[:] = sorted(name for name in folders if not is_clutter(name))
        for path in (Path(parent, name) for name in folders):
            if path.is_symlink():
                skipped(f"skipped {path}: links to folders are not followed")
        for path in (Path(parent, name) for name in sorted(names) if not is_clutter(name)):
            if path.suffix.lower() in suffixes:
                yield path


def files_among(paths: Iterable[Path], skipped: Callable[[str], None]) -> list[Path]:
    """These files, and the audio in these folders, as absolute paths."""
    found: list[Path] = []
    for path in paths:
        if not path.exists():
            raise InputError(f"there is no file or folder {path}")
        found += audio_files(path, skipped=skipped) if path.is_dir() else [path]
    if not found:
        raise InputError("there is no audio file in those folders")
    return [path.parent.resolve() / path.name for path in found]


def scan(
    folder: Path, warn: Callable[[str], None], suffixes: Collection[str] = AUDIO_SUFFIXES
) -> list[Path]:
    """The folder's files, of which at least one is audio."""
    paths = list(audio_files(real_path(folder), suffixes, warn))
    if not any(path.suffix.lower() in AUDIO_SUFFIXES for path in paths):
        raise InputError(f"there is no audio file in {folder}")
    return paths
