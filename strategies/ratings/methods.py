"""The ways to bound a mean over listeners × items. Here, each cell holds one value in 0–1."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from strategies.bounds.cartesian import Ints, cemd_radius, gcemd_radius
from strategies.bounds.matchings import all_matchings_lower, cell_weights, weighted_lower
from strategies.bounds.two_way import mcdiarmid_radius, two_way_radius
from strategies.criteria import Floats
from strategies.errors import InputError
from strategies.ratings.grid import Cells
from strategies.verdict import Guarantee


@dataclass(frozen=True)
class Pointwise:
    """Bounds one mean at a time, so it can also bound a difference between two codecs."""

    bound: Callable[[Cells, float, float], float]
    guarantee: Guarantee = "finite-sample"
    growth: float = 1
    """Above 1, a forecast: the bound from a test that many times as large, with like scores."""

    def lower(self, cells: Cells, alpha: float) -> float:
        """A value that exceeds the true mean with probability at most `alpha`."""
        return max(self.bound(cells, alpha, self.growth), 0.0) if len(cells) else 0.0

    def upper(self, cells: Cells, alpha: float) -> float:
        return 1 - self.lower(cells.holding(1 - cells.values), alpha)

    def intervals(self, samples: Sequence[Cells], delta: float) -> Floats:
        """Rows of (low, high) that all hold with probability at least 1 − `delta`."""
        alpha = delta / (2 * len(samples))
        return np.array([(self.lower(cells, alpha), self.upper(cells, alpha)) for cells in samples])


@dataclass(frozen=True)
class Simultaneous:
    """Bounds all means on the same cells at once, with one radius, as the thesis does."""

    bound: Callable[[Cells, float], tuple[Floats, float]]
    """Takes a column of values per function; gives their centres and the radius."""
    guarantee: Guarantee = "finite-sample"
    growth: float = 1

    def intervals(self, samples: Sequence[Cells], delta: float) -> Floats:
        """Rows of (low, high) that all hold with probability at least 1 − `delta`."""
        first = samples[0]
        if not all(np.array_equal(cells.keys, first.keys) for cells in samples):
            return np.concatenate([self.intervals([s], delta / len(samples)) for s in samples])
        if min(first.shape) < 2:
            return np.tile([0.0, 1.0], (len(samples), 1))
        together = first.holding(np.stack([cells.values for cells in samples], axis=1))
        centres, radius = self.bound(together, delta)
        radius /= math.sqrt(self.growth)
        return np.clip(np.add.outer(centres, [-radius, radius]), 0, 1)


def _bet(cells: Cells, alpha: float, growth: float) -> float:
    if cells.complete and min(cells.shape) > 1:
        return all_matchings_lower(cells.values.reshape(cells.shape), alpha, growth)
    # A listener whose items nobody else rated is one independent draw, and so is an item with
    # listeners of its own. Betting on its mean averages over all its matchings exactly.
    weights, values = cell_weights(cells.listener, cells.item), cells.values
    for owner, owned in ((cells.listener, cells.item), (cells.item, cells.listener)):
        size = np.bincount(owner)[owner]
        alone = np.bincount(owner, np.bincount(owned)[owned])[owner] == size
        values = np.where(alone, np.bincount(owner, values)[owner] / size, values)
    return weighted_lower(values, growth * weights, alpha)


def _bet_on_means(index: Ints, values: Floats, alpha: float, growth: float) -> float:
    index = _numbered(index)
    means = np.bincount(index, values) / np.bincount(index)
    return weighted_lower(means, np.full(len(means), growth), alpha)


def _mcdiarmid(cells: Cells, alpha: float, growth: float) -> float:
    radius = mcdiarmid_radius(cells.listener, cells.item, alpha)
    return float(cells.values.mean()) - radius / math.sqrt(growth)


def _two_way(cells: Cells, alpha: float, growth: float) -> float:
    radius = two_way_radius(cells.values, cells.listener, cells.item, alpha)
    return float(cells.values.mean()) - radius / math.sqrt(growth)


def _cemd(cells: Cells, delta: float) -> tuple[Floats, float]:
    if not cells.complete:
        raise InputError(
            "the method cemd needs each codec's listeners to have rated all of its items; "
            "use gcemd or bet"
        )
    return cells.values.mean(axis=0), cemd_radius(cells.values.T.reshape(-1, *cells.shape), delta)


def _gcemd(cells: Cells, delta: float) -> tuple[Floats, float]:
    """Halve the listeners in order, and the items by which half rated them most."""
    listener, item = _numbered(cells.listener), _numbered(cells.item)
    late_listener = listener >= cells.shape[0] // 2
    leaning = np.bincount(item, late_listener) / np.bincount(item)
    late_item = np.argsort(np.argsort(leaning, kind="stable"))[item] >= cells.shape[1] // 2
    early, late = ~late_listener & ~late_item, late_listener & late_item
    if not (early.any() and late.any()):
        return cells.values.mean(axis=0), 1.0
    first, second = cells.values[early].T, cells.values[late].T
    pairs = np.stack([listener, item], axis=1)
    radius = gcemd_radius(first, second, pairs[early], pairs[late], delta)
    return (first.mean(axis=1) + second.mean(axis=1)) / 2, radius


def _numbered(index: Ints) -> Ints:
    return np.unique(index, return_inverse=True)[1]


BET = Pointwise(_bet)
CARTESIAN = Simultaneous(lambda cells, delta: (_cemd if cells.complete else _gcemd)(cells, delta))
"""CEMD where the grid is complete, and GCEMD where it is not."""
THESE_ITEMS = Pointwise(lambda cells, *more: _bet_on_means(cells.listener, cells.values, *more))
"""A narrower claim: about any listeners, but only the items that were rated."""
THESE_LISTENERS = Pointwise(lambda cells, *more: _bet_on_means(cells.item, cells.values, *more))
"""A narrower claim: about any items, but only the listeners who took part."""

Method = Pointwise | Simultaneous

METHODS: dict[str, Method] = {
    "bet": BET,
    "cemd": Simultaneous(_cemd),
    "gcemd": Simultaneous(_gcemd),
    "mcdiarmid": Pointwise(_mcdiarmid),
    "two-way": Pointwise(_two_way, "asymptotic"),
}
