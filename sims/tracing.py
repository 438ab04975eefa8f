"""Writes traces: by measuring a folder, or from what a daemon has measured."""

import csv
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import aclosing, closing
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TextIO

from strategies import InputError
from stream.batch.folder import enroll, nothing_to_sample
from stream.engine import open_engine
from stream.library.scan import scan
from stream.model.profile import DEFAULT, Key
from stream.model.status import ClipRef, Fault, Show, Warn
from stream.settings import Settings
from stream.store import Store
from stream.store.database import FILE_NAME
from stream.table import read_table, text_cell

CRITERIA = ("peaq", "size", "kbps", "rmse", "rmsle", "encode_time", "decode_time", "quality")


@dataclass
class Traced:
    """`measured` counts this run's rows; `clips` those in the file."""

    clips: int = 0
    measured: int = 0
    unreadable: int = 0


def clip_name(file: str, offset: float) -> str:
    """Such as `album/track.flac@20`. A byte that is not text is written as its escape."""
    text = os.fsencode(file).decode(errors="backslashreplace")
    return f"{text}@{offset:.3f}".rstrip("0").rstrip(".").strip()


class _Writer:
    """`odg` stands beside `peaq`, as the unit that people know."""

    def __init__(self, file: TextIO, criteria: Sequence[str]) -> None:
        self._rows = csv.writer(file, lineterminator="\n")
        self._criteria = criteria

    @staticmethod
    def header(criteria: Sequence[str]) -> list[str]:
        return ["clip", "codec", *(["odg"] if "peaq" in criteria else []), *criteria]

    def start(self) -> None:
        self._rows.writerow(self.header(self._criteria))

    def add(self, clip: str, codec: str, values: Mapping[str, float]) -> None:
        odg = [-4 * values["peaq"]] if "peaq" in self._criteria else []
        numbers = (f"{n:z.9g}" for n in (*odg, *(values[name] for name in self._criteria)))
        self._rows.writerow([text_cell(clip), codec, *numbers])


async def trace_folder(
    settings: Settings, output: Path, limit: int | None, show: Show, warn: Warn
) -> Traced:
    """Measure what `output` lacks, and append it. The settings' loss names the criteria.

    Clips go in the order of their files, as jobs would arrive; a `limit` takes a fair sample.
    """
    async with open_engine(settings, batch=True) as engine:
        profile, [folder] = engine.profiles[DEFAULT], settings.library
        criteria, present = _rows_in(output, profile.measured)
        files, faults = await enroll(engine, scan(folder, warn), show)
        for path, why in faults.items():
            warn(f"left out {path}: {why}")
        order, pool = iter(await engine.clips()), engine.status().profiles[DEFAULT].pool.clips
        if not pool:
            raise nothing_to_sample(folder, files, faults)
        traced, total = Traced(unreadable=len(faults)), min(limit or pool, pool)

        def name(clip: ClipRef) -> str:
            return clip_name(clip.name, clip.offset)

        def lacking(clips: Iterable[ClipRef]) -> Iterator[ClipRef]:
            for clip in clips:
                if all((name(clip), codec.name) in present for codec in profile.codecs):
                    traced.clips += 1
                else:
                    yield clip

        with output.open("a", encoding="utf-8", newline="") as file:
            writer = _Writer(file, criteria)
            if not file.tell():
                writer.start()
            # Silent clips give no rows, so a sample may need topping up.
            while batch := list(islice(order, total - traced.clips)):
                results = engine.measure(lacking(batch if limit else sorted(batch)))
                async with aclosing(results):
                    async for clip, readings in results:
                        if isinstance(readings, Fault):
                            warn(f"left out a clip of {readings.cause}")
                            traced.unreadable += 1
                            continue
                        for codec, values in readings.items():
                            if (name(clip), codec.name) not in present:
                                writer.add(name(clip), codec.name, values)
                                traced.measured += 1
                        file.flush()
                        traced.clips += bool(readings)
                        show("clips", traced.clips, total)
        return traced


def _rows_in(path: Path, criteria: Sequence[str]) -> tuple[Sequence[str], set[tuple[str, str]]]:
    """An earlier run's criteria and (clip, codec) pairs. A row cut short by a crash is removed."""
    if not path.exists() or not path.stat().st_size:
        return criteria, set()
    with path.open("rb+") as file:
        first = file.readline(10_000)
        if b"quality" not in first and first.startswith(b"clip,codec,odg,"):  # it keeps its columns
            criteria = [name for name in criteria if name != "quality"]
        header = _Writer.header(criteria)
        if first != ",".join(header).encode() + b"\n":
            raise InputError(
                f"{path} exists, and is not a trace with the columns {','.join(header)} "
                "as this command wrote it; choose another name"
            )
        file.truncate(file.tell() + sum(len(line) for line in file if line.endswith(b"\n")))
    return criteria, {(row[0], row[1]) for _, row in read_table(path, [header])}


def export_trace(state: Path, profile: str, output: Path) -> Traced:
    """Write a profile's measurements. A race drops codecs, so most clips lack some."""
    if not (state / FILE_NAME).exists():
        raise InputError(f"{state} holds no codecrace state")
    if output.exists():
        raise InputError(f"{output} exists; choose another name")
    traced = Traced()
    with closing(Store(state, copy=True)) as store:
        codecs: dict[str, list[Key]] = {}
        for key in map(Key._make, store.recall(f"keys/{profile}", ())):
            codecs.setdefault(key.codec, []).append(key)
        if not codecs:
            raise InputError(f"the state in {state} has no profile {profile!r}")
        with output.open("x", encoding="utf-8", newline="") as file:
            writer = _Writer(file, [key.criterion for key in next(iter(codecs.values()))])
            writer.start()
            for clip, stored in _measured_clips(store, profile):
                whole = [codec for codec, keys in codecs.items() if all(k in stored for k in keys)]
                for codec in whole:
                    writer.add(clip, codec, {key.criterion: stored[key] for key in codecs[codec]})
                traced.clips += bool(whole)
                traced.measured += len(whole)
    return traced


def _measured_clips(store: Store, profile: str) -> Iterator[tuple[str, dict[Key, float]]]:
    for file in (file for page in store.files.pages(profile) for file in page):
        if file.identity:
            for offset in store.evidence.offsets(file.identity):
                rows = store.evidence.of_clip(file.identity, offset).items()
                yield clip_name(file.name, offset), {k: v for k, (_, v) in rows if v is not None}
