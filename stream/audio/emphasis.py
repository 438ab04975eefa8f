"""Undoes the treble boost of early CDs, which a CD player removes and a file's player does not."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

import numpy as np

from stream.audio.pcm import Samples

_REACH = 48  # The filter's taps on either side of the middle one.
_ZERO_SECONDS, _POLE_SECONDS = 15e-6, 50e-6


def de_emphasise(
    blocks: Iterable[Samples], rate: int, position: int, spans: Sequence[tuple[float, float]]
) -> Iterator[Samples]:
    """Filter the spans, given in seconds, of a stream that starts at the sample `position`."""
    s = 2j * np.pi * np.fft.rfftfreq(1024, 1 / rate)
    impulse = np.fft.irfft((1 + s * _ZERO_SECONDS) / (1 + s * _POLE_SECONDS))
    taper = np.minimum(2 * np.hanning(2 * _REACH + 1), 1)
    taps = np.roll(impulse, _REACH)[: len(taper)] * taper
    blocks = iter(blocks)
    if (first := next(blocks, None)) is None:
        return
    held = silence = np.zeros((len(first), _REACH), np.float32)
    for block in chain([first], blocks, [silence]):
        held = np.hstack([held, block])
        if held.shape[1] < len(taps):
            continue
        plain = held[:, _REACH:-_REACH]
        filtered = np.array([np.convolve(row, taps, "valid") for row in held], np.float32)
        times = (position + np.arange(plain.shape[1])) / rate
        inside = np.any([(start <= times) & (times < stop) for start, stop in spans], axis=0)
        yield np.where(inside, filtered, plain)
        held, position = held[:, -2 * _REACH :], position + plain.shape[1]
