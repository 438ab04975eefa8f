"""What is known of some of a problem's criteria: the rated ones, or the measured ones."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from strategies.criteria import Floats
from strategies.problem import Problem
from strategies.ratings.grid import Cells, Grid
from strategies.ratings.methods import BET, Method, Pointwise


class Evidence:
    """Means and intervals, each with a row per codec and a column for each of `columns`.

    A mean is NaN where there is no data.
    """

    def __init__(self, columns: Sequence[int], means: Floats, low: Floats, high: Floats) -> None:
        self.columns = list(columns)
        self.means = means
        self.low, self.high = low, high

    @property
    def box(self) -> tuple[Floats, Floats]:
        """Intervals for the means, which all hold together."""
        return self.low, self.high

    def upper(self, weights: Floats, codec: int, rival: int | None = None) -> float:
        """A bound on the mean of `weights` · criteria for `codec`, less the same for `rival`."""
        most = float(np.maximum(weights * self.low[codec], weights * self.high[codec]).sum())
        return most if rival is None else most + Evidence.upper(self, -weights, rival)


class _Tested(Evidence):
    """Tests each claim by itself, on paired differences where it can. `low` and `high` are the
    ranges known beforehand.
    """

    def __init__(
        self,
        problem: Problem,
        columns: Sequence[int],
        samples: Sequence[Cells],
        method: Pointwise,
        delta: float,
    ) -> None:
        low, high = problem.low[:, columns], problem.high[:, columns]
        super().__init__(columns, np.where(low == high, low, _means(samples)), low, high)
        self._samples, self._method, self._delta = samples, method, delta
        # A wrong answer needs one of few bounds to fail: a rival's against the true best, a
        # codec's on a constraint that it breaks, or the true best's on one that it meets.
        codecs, constraints = len(problem.codecs), len(problem.constraints)
        self._alpha = delta / max(codecs - 1 + (constraints and codecs + constraints), 1)

    @cached_property
    def box(self) -> tuple[Floats, Floats]:
        return _intervals(self._samples, self._method, self._delta, self.low, self.high)

    def upper(self, weights: Floats, codec: int, rival: int | None = None) -> float:
        ours = self._samples[codec]
        if rival is None:
            return self._bound(ours, weights, self._alpha, codec)
        theirs = self._samples[rival]
        shared = ours.minus(theirs)
        # The choice rests on who rated what, never on the scores.
        if 2 * shared.effective_size > min(ours.effective_size, theirs.effective_size):
            return self._bound(shared, weights, self._alpha, codec, rival)
        half = self._alpha / 2
        return self._bound(ours, weights, half, codec) + self._bound(theirs, -weights, half, rival)

    def _bound(self, cells: Cells, weights: Floats, alpha: float, *codecs: int) -> float:
        least, most = -super().upper(-weights, *codecs), super().upper(weights, *codecs)
        if least == most:
            return most
        scaled = np.clip((cells.values @ weights - least) / (most - least), 0, 1)
        return least + (most - least) * self._method.upper(cells.holding(scaled), alpha)


def rated_columns(problem: Problem) -> list[int]:
    """Which of the problem's criteria come from ratings."""
    return [c for c, criterion in enumerate(problem.criteria) if criterion.source == "rating"]


def rated(problem: Problem, grid: Grid, method: Method, delta: float) -> Evidence:
    """What the ratings show, with a chance of at most `delta` to mislead."""
    columns = rated_columns(problem)
    criteria = [problem.criteria[c] for c in columns]
    samples = [grid.of(k).cells(criteria) for k in range(len(problem.codecs))]
    if isinstance(method, Pointwise):
        return _Tested(problem, columns, samples, method, delta)
    box = _intervals(samples, method, delta, problem.low[:, columns], problem.high[:, columns])
    return Evidence(columns, _means(samples), *box)


def measured(problem: Problem, values: Floats, exact: bool, delta: float) -> Evidence:
    """What (clip, codec, criterion) `values` show of the criteria that are not rated.

    The clips are a random sample, or with `exact` all that there are. They form a grid in which
    no two cells share anything. Drawing without replacement only lowers a bet's expected wealth.
    """
    columns = sorted(set(range(len(problem.criteria))) - set(rated_columns(problem)))
    clips = np.arange(len(values))
    samples = [Cells(clips, clips, ours[:, columns]) for ours in values.swapaxes(0, 1)]
    if exact:
        means = _means(samples)
        return Evidence(columns, means, means, means)
    return _Tested(problem, columns, samples, BET, delta)


def _means(samples: Sequence[Cells]) -> Floats:
    return np.array([cells.values.sum(axis=0) / (len(cells) or np.nan) for cells in samples])


def _intervals(
    samples: Sequence[Cells], method: Method, delta: float, low: Floats, high: Floats
) -> tuple[Floats, Floats]:
    width = high - low
    if not width.size:
        return low, high
    scaled = [
        cells.holding(column)
        for k, cells in enumerate(samples)
        for column in ((cells.values - low[k]) / np.where(width[k] > 0, width[k], 1.0)).T
    ]
    lower, upper = method.intervals(scaled, delta).T.reshape(2, *width.shape)
    return low + width * lower, low + width * upper
