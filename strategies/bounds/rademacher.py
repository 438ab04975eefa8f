"""Rademacher bounds: how well the best of several codecs can follow random signs."""

import math

import numpy as np

from strategies.criteria import Floats

_CLIPS_AT_ONCE = 1024


def rademacher_average(values: Floats, rng: np.random.Generator, draws: int = 200) -> Floats:
    """A Monte Carlo estimate of E max over codecs of (1/m)·Σ σⱼ·valuesⱼ, for random signs σ.

    Axes after the second are kept, and share the signs. Each clip's mean over the codecs is taken
    out first: that leaves the expectation as it is, and removes most of the noise.

    >>> float(rademacher_average(np.array([[0.0, 1.0]]), np.random.default_rng(0)))
    0.5
    """
    sums = np.zeros((draws, values[0].size))
    for start in range(0, len(values), _CLIPS_AT_ONCE):
        chunk = values[start : start + _CLIPS_AT_ONCE].reshape(-1, values[0].size)
        packed = rng.integers(0, 2**64, (draws, -(-len(chunk) // 64)), dtype=np.uint64)
        bits = np.unpackbits(packed.view(np.uint8), axis=1, count=len(chunk))
        # A sign is 2·bit − 1.
        sums += 2 * (bits.astype(np.float32) @ chunk.astype(np.float32)) - chunk.sum(axis=0)
    by_codec = sums.reshape(draws, *values.shape[1:])
    lead = by_codec.max(axis=1) - by_codec.mean(axis=1)
    return np.maximum(lead.mean(axis=0), 0.0) / len(values)


def massart_bound(values: Floats) -> Floats:
    """Massart's ceiling on the Rademacher average: B·√(2·ln K) / m, B the largest column norm.

    >>> round(float(massart_bound(np.ones((100, 9)))), 4)
    0.2096
    """
    count, codecs = values.shape[:2]
    squares = np.einsum("i...,i...->...", values, values).max(axis=0)
    return np.sqrt(squares * 2 * math.log(codecs)) / count


def rademacher_radius(average: Floats | float, count: int, delta: float) -> Floats:
    """A two-sided radius for all codecs at once: 2·average + 3·√(ln(2/δ) / 2m).

    >>> round(float(rademacher_radius(0.0, 100, 0.05 / (7 * 5))), 5)
    0.57096
    """
    return 2 * np.asarray(average) + 3 * math.sqrt(math.log(2 / delta) / (2 * count))
