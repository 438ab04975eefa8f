"""Grading a pair of signals, held in memory or arriving in blocks.

Signals are float32 arrays of shape (channels, samples): 48 kHz, mono or stereo, scaled to
[-1, 1), aligned in time and of equal length.
"""

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from stream.audio.peaq.averages import Averages, Boundaries, has_sound
from stream.audio.peaq.bands import FRAME, HOP
from stream.audio.peaq.compare import FINDINGS, Comparer
from stream.audio.peaq.ear import ACTIVE, Ear, Heard
from stream.audio.peaq.lanes import LANES, Tile, zero_tiles
from stream.audio.peaq.network import Grade, grade_movs, worst_grade
from stream.model.audio import AudioError

_Samples = NDArray[np.float32]

_TILE_SAMPLES = (LANES + 1) * HOP
_TILES_PER_BATCH = 64


class Reference:
    """A reference, heard once so that any number of degraded copies can be graded against it.

    It holds half a megabyte for each second of stereo; for long signals use `grade_blocks`.
    `gradable` is False if it is silent or too short.
    """

    def __init__(self, samples: _Samples) -> None:
        _check_shapes(samples.shape)
        self._shape = channels, length = samples.shape
        store = zero_tiles(_tile_count(length // HOP), channels, Heard.ROWS)
        self._heard = [[Heard(tile) for tile in tiles] for tiles in store]
        work = zero_tiles(FRAME, dtype=np.float64)
        ears = [Ear(work) for _ in range(channels)]
        for heard, (tiles, _) in zip(self._heard, _tiles([samples], channels), strict=True):
            for channel, ear in enumerate(ears):
                ear.hear(tiles[channel], heard[channel])

        levels = [each.levels[ACTIVE] for heard in self._heard for each in heard]
        active = np.reshape(levels, (-1, channels, LANES)).any(axis=1).ravel()
        self._boundaries = Boundaries()
        self._boundaries.extend(active[: length // HOP])
        self.gradable = self._boundaries.gradable

    def grade(self, degraded: _Samples) -> Grade:
        """Raises AudioError if the reference is not gradable, or the two differ in shape."""
        self._boundaries.check_gradable()
        _check_shapes(self._shape, degraded.shape)
        grader = _Grader(len(degraded))
        tiled = _tiles([degraded], len(degraded))
        for heard, (tiles, frames) in zip(self._heard, tiled, strict=True):
            grader.add(heard, tiles, frames)
        return grader.finish()


def grade_blocks(pairs: Iterable[tuple[_Samples, _Samples]]) -> Grade:
    """Grade consecutive (reference, degraded) blocks of any lengths, in constant memory.

    The result is exactly that of `Reference`. Raises AudioError if the reference is not gradable.
    """
    pairs = iter(pairs)
    first = next(pairs, (np.zeros((1, 0), np.float32),) * 2)
    _check_shapes(first[0].shape)
    channels = len(first[0])

    def stacked() -> Iterator[_Samples]:
        for reference, degraded in itertools.chain([first], pairs):
            _check_shapes(reference.shape, degraded.shape)
            if len(reference) != channels:
                raise AudioError("the number of channels changes midway; grade each part alone")
            for start in range(0, reference.shape[1], _TILE_SAMPLES):
                part = slice(start, start + _TILE_SAMPLES)
                yield np.concatenate([reference[:, part], degraded[:, part]])

    grader = _Grader(channels)
    ears = [Ear(grader.work) for _ in range(channels)]
    heard = [Heard(tile) for tile in zero_tiles(channels, Heard.ROWS)]
    for tiles, frames in _tiles(stacked(), 2 * channels):
        for channel, ear in enumerate(ears):
            ear.hear(tiles[channel], heard[channel])
        grader.add(heard, tiles[channels:], frames)
    return grader.finish()


class _Grader:
    """Hears the degraded signal, compares it with the heard reference, and keeps the averages."""

    def __init__(self, channels: int) -> None:
        self.work = zero_tiles(FRAME, dtype=np.float64)
        self._ears = [Ear(self.work) for _ in range(channels)]
        self._heard = Heard(zero_tiles(Heard.ROWS))
        self._comparer = Comparer(channels, self.work)
        self._batch = zero_tiles(_TILES_PER_BATCH, channels, len(FINDINGS))
        self._frames = 0
        # A channel that is silent throughout the reference is left out. Only the end can tell,
        # so there are averages for every choice of channels that is still possible.
        self._sounding: set[int] = set()
        choices = [(0,)] if channels == 1 else [(0, 1), (0,), (1,)]
        self._averages = {choice: Averages(len(choice)) for choice in choices}

    def add(self, reference: Sequence[Heard], degraded: Sequence[Tile], frames: int) -> None:
        findings = self._batch[self._frames // LANES]
        for channel, ear in enumerate(self._ears):
            ear.hear(degraded[channel], self._heard)
            self._comparer.compare(channel, reference[channel], self._heard, findings[channel])
        self._frames += frames
        if self._frames == _TILES_PER_BATCH * LANES:
            self._average_batch()

    def _average_batch(self) -> None:
        filled = self._batch[: _tile_count(self._frames)]
        in_order = filled.transpose(2, 1, 0, 3).reshape(len(FINDINGS), len(self._ears), -1)
        findings = in_order[..., : self._frames].astype(np.float64)
        self._frames = 0
        self._sounding.update(np.flatnonzero(has_sound(findings).any(axis=1)).tolist())
        for choice in list(self._averages):
            if self._sounding.issubset(choice):
                self._averages[choice].add(findings[:, list(choice)])
            else:
                del self._averages[choice]

    def finish(self) -> Grade:
        if self._frames:
            self._average_batch()
        averages = self._averages[min(self._averages, key=len)]
        averages.boundaries.check_gradable()
        # The standard has no grade for silence in place of sound, and the net would say -1.5.
        return (worst_grade if averages.lost else grade_movs)(averages.movs())


def _tile_count(frames: int) -> int:
    return math.ceil(frames / LANES)


def _tiles(blocks: Iterable[_Samples], channels: int) -> Iterator[tuple[list[Tile], int]]:
    """Regroup samples into each channel's next sixteen frames, and say how many of those exist.

    A frame starts at every whole hop, and the last is filled with zeros. The tiles are reused.
    """
    tiles = zero_tiles(channels, _TILE_SAMPLES // LANES)
    samples, by_channel = tiles.reshape(channels, _TILE_SAMPLES), list(tiles)
    filled = 0
    for block in blocks:
        while taken := min(_TILE_SAMPLES - filled, block.shape[1]):
            samples[:, filled : filled + taken] = block[:, :taken]
            block, filled = block[:, taken:], filled + taken
            if filled == _TILE_SAMPLES:
                yield by_channel, LANES
                samples[:, :HOP] = samples[:, -HOP:]
                filled = HOP
    if filled >= HOP:
        samples[:, filled:] = 0
        yield by_channel, filled // HOP


def _check_shapes(reference: tuple[int, ...], degraded: tuple[int, ...] | None = None) -> None:
    if len(reference) != 2 or reference[0] not in (1, 2):
        raise AudioError(
            f"PEAQ takes mono or stereo as (channels, samples), not {reference}; mix it down first"
        )
    if degraded not in (None, reference):
        raise AudioError(
            f"the reference has (channels, samples) {reference} and the degraded signal "
            f"{degraded}; align them and cut them to one length"
        )
