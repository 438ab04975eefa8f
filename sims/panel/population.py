"""Simulated listening tests: who rates what, and the scores that they give."""

import math
from dataclasses import dataclass
from statistics import NormalDist
from typing import Protocol

import numpy as np
from numpy.random import Generator

from strategies import CRITERIA, InputError
from strategies.bounds.cartesian import Ints, block_cells
from strategies.criteria import Floats
from strategies.ratings import Grid
from stream.ratings.reading import MAX_RATINGS, ListeningTest

_LISTENER_SD, _ITEM_SD, _RESIDUAL_SD = 0.12, 0.08, 0.15
_TASTE = 0.25
"""The share of a listener's or item's variance that differs from codec to codec."""


@dataclass(frozen=True)
class Design:
    """A grid, of which either a random `density` or disjoint blocks of one shape are rated."""

    listeners: int
    items: int
    density: float = 1.0
    block: tuple[int, int] | None = None

    def __post_init__(self) -> None:
        if self.block and (self.block[0] > self.listeners or self.block[1] > self.items):
            raise InputError("a block cannot be larger than the grid")
        if self.block and self.density < 1:
            raise InputError("give either --block or --density")
        if not self.size:
            raise InputError("at that density nothing is rated")

    @property
    def size(self) -> int:
        """How many cells are rated."""
        if not self.block:
            return round(self.density * self.listeners * self.items)
        rows, columns = self.block
        return min(self.listeners // rows, self.items // columns) * rows * columns

    def cells(self, rng: Generator, codecs: int) -> tuple[Ints, Ints]:
        """The rated listeners and items, one listener after another."""
        if self.size * codecs > MAX_RATINGS:
            raise InputError(f"a simulated test may have up to {MAX_RATINGS:,} ratings")
        if self.block:
            listener, item = block_cells((self.listeners, self.items), self.block).reshape(-1, 2).T
            return listener, item
        chosen = rng.choice(self.listeners * self.items, self.size, replace=False)
        return np.divmod(np.sort(chosen), self.items)


class Population(Protocol):
    """Listeners and items to draw a test from, and each codec's true mean over them."""

    @property
    def codecs(self) -> tuple[str, ...]: ...

    @property
    def truth(self) -> Floats: ...

    def draw(self, design: Design, rng: Generator) -> Grid: ...


@dataclass(frozen=True)
class Model:
    """A score is a codec's centre plus Gaussian effects of listener, item and chance, cut to 0–1.

    The last codec scores 0 on a `ruined` share of items, which a small test can easily miss.
    """

    centres: tuple[float, ...] = (0.5, 0.6, 0.65, 0.7, 0.72)
    ruined: float = 0.0

    @property
    def codecs(self) -> tuple[str, ...]:
        return tuple(f"codec-{number + 1}" for number in range(len(self.centres)))

    @property
    def truth(self) -> Floats:
        spread, normal = math.hypot(_LISTENER_SD, _ITEM_SD, _RESIDUAL_SD), NormalDist()

        def positive_part(mean: float) -> float:
            return mean * normal.cdf(mean / spread) + spread * normal.pdf(mean / spread)

        means = np.array([positive_part(c) - positive_part(c - 1) for c in self.centres])
        means[-1] *= 1 - self.ruined
        return means

    def draw(self, design: Design, rng: Generator) -> Grid:
        codecs = len(self.centres)
        listener, item = design.cells(rng, codecs)

        def effects(index: Ints) -> Floats:
            distinct, which = np.unique(index, return_inverse=True)
            shared = rng.normal(0, math.sqrt(1 - _TASTE), (len(distinct), 1))
            return (shared + rng.normal(0, math.sqrt(_TASTE), (len(distinct), codecs)))[which]

        scores = rng.normal(self.centres, _RESIDUAL_SD, (len(item), codecs))
        scores += _LISTENER_SD * effects(listener) + _ITEM_SD * effects(item)
        scores[rng.random(design.items)[item] < self.ruined, -1] = 0
        codec = np.tile(np.arange(codecs), len(item))
        return Grid(listener.repeat(codecs), item.repeat(codecs), codec, scores.clip(0, 1).ravel())


class Resampled:
    """A real test's listeners and items, drawn with replacement. Its gaps stay gaps."""

    def __init__(self, test: ListeningTest) -> None:
        self.codecs = test.codecs
        self._shape = test.grid.shape
        self._cells = [test.grid.of(k).cells([CRITERIA["rating"]]) for k in range(len(self.codecs))]
        self.truth = np.array([cells.values.mean() for cells in self._cells])

    def draw(self, design: Design, rng: Generator) -> Grid:
        listener, item = design.cells(rng, len(self.codecs))
        real_listener = rng.integers(self._shape[0], size=design.listeners)[listener]
        real_item = rng.integers(self._shape[1], size=design.items)[item]
        keys = real_listener << 32 | real_item
        scores = np.empty((len(keys), len(self.codecs)))
        for k, cells in enumerate(self._cells):
            at = np.searchsorted(cells.keys, keys).clip(max=len(cells) - 1)
            scores[:, k] = np.where(cells.keys[at] == keys, cells.values[at, 0], np.nan)
        cell, codec = np.nonzero(~np.isnan(scores))
        return Grid(listener[cell], item[cell], codec, scores[cell, codec])
