"""Uniform bounds for a product of independent components, such as listeners × files.

After Theorems 3.1 and 3.2 of C. Sanford, *Applying Rademacher-Like Bounds to Combinatorial
Samples and Function Selection* (Brown, 2018). Values lie in 0–1, and their first axis runs over
the functions. With probability at least 1 − δ, every function's sample mean is within one radius
of its true mean, on both sides. The order of a component's elements decides which half they fall
in, so it must not depend on the values.

>>> values = np.array([[[0.8, 0.6], [0.5, 0.4]], [[0.3, 0.4], [0.6, 0.9]]])
>>> round(cemd(values), 2), round(cemd(values, signed=True), 2)
(0.6, 0.4)
>>> round(cemd_slack((200, 2000), delta=0.05), 3)
0.272
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from strategies.criteria import Floats

__all__ = [
    "block_cells",
    "block_radius",
    "cemd",
    "cemd_radius",
    "cemd_slack",
    "gcemd",
    "gcemd_radius",
    "gcemd_slack",
]

Ints = NDArray[np.int64]


def cemd(values: Floats, *, signed: bool = False) -> float:
    """The Cartesian empirical maximum discrepancy of a complete grid, with an axis per component.

    It compares the block of all first halves with that of all second halves. An odd component's
    last element is in neither. `signed` gives the thesis's form, which bounds one side only.
    """
    halves = _halves(values.shape[1:])
    first = values[:, *(slice(half) for half in halves)]
    second = values[:, *(slice(half, 2 * half) for half in halves)]
    return gcemd(first, second, signed=signed)


def cemd_slack(counts: Sequence[int], delta: float) -> float:
    """What a radius adds to the CEMD, given each component's number of elements."""
    return _slack(sum(1 / half for half in _halves(counts)), delta)


def cemd_radius(values: Floats, delta: float) -> float:
    """The radius around each function's mean over the whole grid, odd elements included."""
    return cemd(values) + cemd_slack(values.shape[1:], delta)


def gcemd(first: Floats, second: Floats, *, signed: bool = False) -> float:
    """The generalised CEMD: the largest difference between the means of two sets of cells."""
    gaps = _means(first) - _means(second)
    return float((gaps if signed else np.abs(gaps)).max())


def gcemd_slack(first_cells: Ints, second_cells: Ints, delta: float) -> float:
    """What a radius adds to the GCEMD. Each half has a row per cell and a column per component.

    The halves share no element, but need not be alike. Each element's cells are counted against
    its own half: Theorem 3.2 as printed divides by both, which halves the slack and is false.
    """
    if not (len(first_cells) and len(second_cells)):
        raise ValueError("each half needs at least one cell")
    if any(np.isin(a, b).any() for a, b in zip(first_cells.T, second_cells.T, strict=True)):
        raise ValueError("the halves share an element")
    squares = sum(
        np.square(np.unique_counts(elements).counts / len(cells)).sum()
        for cells in (first_cells, second_cells)
        for elements in cells.T
    )
    return _slack(squares / 2, delta)


def gcemd_radius(
    first: Floats, second: Floats, first_cells: Ints, second_cells: Ints, delta: float
) -> float:
    """The radius around the average of each function's two half means."""
    return gcemd(first, second) + gcemd_slack(first_cells, second_cells, delta)


def block_cells(counts: Sequence[int], shape: Sequence[int]) -> Ints:
    """Lay as many disjoint blocks of `shape` as fit along the diagonal of a grid of `counts`.

    The result has the axes (block, *shape, component), and holds each cell's elements.

    >>> block_cells((2, 5), (1, 2)).reshape(-1, 2).tolist()
    [[0, 0], [0, 1], [1, 2], [1, 3]]
    """
    blocks = min(count // side for count, side in zip(counts, shape, strict=True))
    block, *within = np.indices((blocks, *shape))
    return np.stack([block * side + at for side, at in zip(shape, within, strict=True)], axis=-1)


def block_radius(values: Floats, delta: float) -> float:
    """The radius around the mean over disjoint blocks, with the axes (function, block, *shape).

    Its slack is that of the complete grid on the same elements, for far fewer cells.
    """
    (half,) = _halves(values.shape[1:2])
    counts = [2 * half * side for side in values.shape[2:]]
    return gcemd(values[:, :half], values[:, half : 2 * half]) + cemd_slack(counts, delta)


def _halves(counts: Sequence[int]) -> list[int]:
    if min(counts, default=0) < 2:
        raise ValueError(f"halving needs at least two of everything, not {tuple(counts)}")
    return [count // 2 for count in counts]


def _means(values: Floats) -> Floats:
    return values.mean(axis=tuple(range(1, values.ndim)))


def _slack(spread: float, delta: float) -> float:
    return 1.5 * math.sqrt(math.log(1 / delta) * spread)
