"""Prepares a listening test: draws clips from a library, encodes them and deals them out."""

import csv
import os
import re
import shutil
import tempfile
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeVar, cast

import numpy as np

from strategies import InputError
from strategies.order import SampleOrder, file_key
from stream.audio.codecs import Codec
from stream.audio.measure import Clip
from stream.audio.model import (
    CLIP_SECONDS,
    GRADING_RATE,
    NO_CAPS,
    AudioError,
    SourceInfo,
    clip_count,
    clip_offset,
)
from stream.audio.pcm import write_pcm
from stream.audio.source import probe
from stream.library.scan import audio_files
from stream.listening.webmushra import MAX_CONDITIONS, REFERENCE, configuration, stimulus_file
from stream.table import text_cell
from stream.workers.processes import map_in_processes

T = TypeVar("T")
R = TypeVar("R")

_SILENCE_RMS = 1e-3
_STIMULUS_BYTES = CLIP_SECONDS * GRADING_RATE * 4
# webMUSHRA puts the name in a URL, and rewrites any other in the path of its results.
_TEST_NAME = re.compile(r"[A-Za-z0-9_]+(-[A-Za-z0-9_]+)*")


class _Item(NamedTuple):
    source: Path
    """Within the library."""
    offset: float

    @property
    def name(self) -> str:
        """The same in every test of this library, so that their results can be joined."""
        key = file_key(0, b"%b@%.3f" % (os.fsencode(self.source), self.offset))
        return f"clip-{key % 16**12:012x}"


@dataclass(frozen=True)
class Preparation:
    """A test in which each of `listeners` rates every codec on `items` clips of their own.

    The clips are a uniform sample of the library's. If it has too few, listeners share them.
    """

    library: Path
    codecs: Sequence[Codec]
    listeners: int
    items: int
    seed: int = 0
    lossy: bool = False
    """Whether to draw from lossy sources too."""
    workers: int | None = None
    warn: Callable[[str], None] = lambda text: None
    progress: Callable[[str, int, int | None], None] = lambda label, done, total: None

    def write(self, folder: Path) -> dict[str, list[str]]:
        """Make `folder`, whole or not at all. Gives each configuration's file name and items."""
        self._check(folder)
        with tempfile.TemporaryDirectory(prefix=".codecrace-", dir=folder.parent) as scratch:
            draft = Path(scratch, folder.name)
            draft.mkdir()
            blocks = self._deal(self._encode(draft))
            codecs = [codec.name for codec in self.codecs]
            for name, block in blocks.items():
                text = configuration(folder.name, [item.name for item in block], codecs)
                (draft / name).write_text(text, encoding="utf-8")
            _write_key(draft / "clips.csv", blocks)
            draft.rename(folder)
        return {name: [item.name for item in block] for name, block in blocks.items()}

    def _check(self, folder: Path) -> None:
        if len(self.codecs) > MAX_CONDITIONS:
            raise InputError(f"a MUSHRA trial takes up to {MAX_CONDITIONS} codecs; list fewer")
        if not _TEST_NAME.fullmatch(folder.name):
            raise InputError(
                f"the folder {folder.name!r} names the test in a URL; "
                "use only letters, digits, _ and single hyphens"
            )
        if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
            raise InputError(f"{folder} is in use; name a new folder")
        if folder.resolve().is_relative_to(self.library.resolve()):
            raise InputError(f"{folder} lies inside the library; name a folder outside it")
        if not folder.parent.is_dir():
            raise InputError(f"{folder.parent} is not a folder; make it first")

    def _map(self, work: Callable[[T], R], items: Sequence[T]) -> "closing[Generator[R]]":
        """On leaving it the workers are gone, so that none writes to a folder being removed."""
        return closing(cast("Generator[R]", map_in_processes(work, items, self.workers)))

    def _sources(self) -> dict[Path, float]:
        """The length in seconds of each file that can be drawn from."""
        paths = list(audio_files(self.library, skipped=self.warn))
        sources, lossy = {}, 0
        with self._map(_probe, paths) as infos:
            for done, (path, info) in enumerate(zip(paths, infos, strict=True), 1):
                self.progress("Reading", done, len(paths))
                if isinstance(info, AudioError):
                    self.warn(f"skipped {path}: {info}")
                elif info.lossy and not self.lossy:
                    lossy += 1
                else:
                    sources[path.relative_to(self.library)] = info.seconds
        if lossy:
            self.warn(f"Lossy files left out: {lossy:,}. To use them, add --lossy transcode.")
        return sources

    def _encode(self, folder: Path) -> list[_Item]:
        """Write the stimuli of the first audible clips in the sample order."""
        sources = self._sources()
        paths, lengths = list(sources), list(sources.values())
        keys = [file_key(self.seed, os.fsencode(path)) for path in paths]
        order = SampleOrder(keys, [clip_count(seconds) for seconds in lengths])
        wanted = min(self.listeners * self.items, len(order))
        _check_space(folder, wanted * (len(self.codecs) + 1) * _STIMULUS_BYTES)
        write = partial(_write_stimuli, self.library, folder, self.codecs)
        kept: dict[str, _Item] = {}
        place = 0
        while places := range(place, min(place + wanted - len(kept), len(order))):
            drawn = map(order.__getitem__, places)
            items = [_Item(paths[file], clip_offset(lengths[file], n)) for file, n in drawn]
            with self._map(write, items) as outcomes:
                for item, outcome in zip(items, outcomes, strict=True):
                    if isinstance(outcome, AudioError):
                        self.warn(f"skipped a clip of {self.library / item.source}: {outcome}")
                    elif outcome:
                        kept[item.name] = item
                    self.progress("Encoding", len(kept), wanted)
            place = places.stop
        if not kept:
            raise InputError(f"{self.library} has no audible clip to draw")
        return list(kept.values())

    def _deal(self, items: Sequence[_Item]) -> dict[str, list[_Item]]:
        if len(items) < self.listeners * self.items:
            self.warn(
                f"The library has only {len(items):,} audible clips, too few to give each listener "
                f"{self.items} of their own. The test is valid, but its intervals will be wider."
            )
        each, digits = min(self.items, len(items)), len(str(self.listeners))
        return {
            f"listener-{listener + 1:0{digits}}.yaml": [
                items[(listener * each + n) % len(items)] for n in range(each)
            ]
            for listener in range(self.listeners)
        }


def _probe(path: Path) -> SourceInfo | AudioError:
    try:
        return probe(path)
    except AudioError as error:
        return error


def _write_stimuli(
    library: Path, folder: Path, codecs: Sequence[Codec], item: _Item
) -> bool | AudioError:
    """False for a silent clip."""
    try:
        clip = Clip(library / item.source, item.offset, NO_CAPS)
        if np.sqrt(np.square(clip.samples).mean()) < _SILENCE_RMS:
            return False
        coded = {codec.name: clip.heard(clip.encode(codec)) for codec in codecs}
    except AudioError as error:
        return error
    for condition, samples in {REFERENCE: clip.samples, **coded}.items():
        path = folder / stimulus_file(item.name, condition)
        path.parent.mkdir(parents=True, exist_ok=True)
        write_pcm(path, samples)
    return True


def _check_space(folder: Path, needed: int) -> None:
    if needed > (free := shutil.disk_usage(folder).free):
        raise InputError(
            f"the test needs up to {needed / 1e9:.1f} GB, and {free / 1e9:.1f} GB is free; "
            "use fewer listeners, items or codecs"
        )


def _write_key(path: Path, blocks: dict[str, list[_Item]]) -> None:
    with path.open("w", newline="", encoding="utf-8", errors="replace") as file:
        writer = csv.writer(file)
        writer.writerow(["configuration", "item", "source", "offset"])
        for name, block in blocks.items():
            for item in block:
                writer.writerow(
                    [name, item.name, text_cell(str(item.source)), f"{item.offset:.3f}"]
                )
