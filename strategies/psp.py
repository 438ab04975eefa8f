"""Progressive sampling with pruning: Algorithm 1 of C. Sanford's thesis (Brown, 2018)."""

from collections.abc import Callable, Mapping
from dataclasses import asdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

from strategies import bounds
from strategies.base import Request, Strategy
from strategies.criteria import Floats
from strategies.errors import InputError
from strategies.problem import Problem

FIRST_BATCH = 100
ENDLESS_ROUNDS = 14

_Box = tuple[Floats, Floats]


def _around(values: Floats, radius: Floats | float) -> _Box:
    means = values.mean(axis=0)
    return means - radius, means + radius


def _rademacher(values: Floats, average: Floats, delta: float) -> _Box:
    return _around(values, bounds.rademacher_radius(average, len(values), delta))


# Each takes a batch x with the axes (clip, codec, criterion), and one criterion's share of δ.
_BOUNDS: dict[str, Callable[[Floats, float, np.random.Generator], _Box]] = {
    "rademacher": lambda x, delta, rng: _rademacher(x, bounds.rademacher_average(x, rng), delta),
    "massart": lambda x, delta, _: _rademacher(x, bounds.massart_bound(x), delta),
    "discrepancy": lambda x, delta, _: _around(x, bounds.discrepancy_radius(x, delta)),
    "hoeffding": lambda x, delta, _: _around(
        x, bounds.hoeffding_radius(len(x), delta / x.shape[1])
    ),
    "bernstein": lambda x, delta, _: _around(x, bounds.bernstein_radius(x, delta / x.shape[1])),
    "betting": lambda x, delta, _: bounds.betting_interval(x, delta / x.shape[1]),
}
BOUNDS = tuple(_BOUNDS)
"""The names that `PSP` takes as its `bound`. The first is the default."""


class PSP(Strategy):
    """Measures the live codecs on batches that double, and prunes by a box around each one's means.

    A pool of N allows n = ⌊log₂(N / `first_batch` + 1)⌋ rounds. Each round bounds each of the C
    criteria at δ / (n·C) for all live codecs at once, on fresh clips, so every box holds with
    probability 1 − δ. `first_batch` defaults to 100, or to a seventh of a smaller pool.

    >>> from strategies import best_of
    >>> verdict = best_of([[0.9, 0.1]] * 5000, bounds=(0, 1), epsilon=0.3, strategy="psp")
    >>> verdict.status, verdict.codec
    ('certified', '1')
    """

    name = "psp"
    guarantee = "finite-sample"
    BOUNDS = BOUNDS

    def __init__(
        self,
        problem: Problem,
        pool: int | None = None,
        seed: int = 0,
        *,
        bound: str = BOUNDS[0],
        first_batch: int | None = None,
    ) -> None:
        super().__init__(problem, pool, seed)
        self.use_bound(bound)
        self._bound = _BOUNDS[str(self.bound_name)]
        if first_batch is not None and first_batch < 1:
            raise InputError(f"the first batch needs at least 1 clip, not {first_batch}")
        if pool is None:
            self._first, self._planned = first_batch or FIRST_BATCH, ENDLESS_ROUNDS
        else:
            self._first = max(min(first_batch or min(FIRST_BATCH, pool // 7), pool), 1)
            self._planned = (pool // self._first + 1).bit_length() - 1
        self._low, self._high = problem.low.copy(), problem.high.copy()
        self._rounds: list[dict[str, Any]] = []

    def choose(self) -> Request | None:
        if len(self._rounds) == self._planned:
            return None
        places = range(self.clips, self.clips + (self._first << len(self._rounds)))
        return Request(places, tuple(k for k, alive in enumerate(self.alive) if alive))

    def guess(self, count: int) -> list[Request]:
        """The first clips of the next batch, if there can be one."""
        end = self._first * (2**self._planned - 1)
        return [request for request in super().guess(count) if request.places.stop <= end]

    def update(self, request: Request, values: Floats, audible: NDArray[np.bool_]) -> None:
        if audible.any():
            self._narrow(list(request.codecs), values[audible])
            self._judge()
        standings = [asdict(standing) for standing in self.standings()]
        self._rounds.append({"clips": len(request.places), "codecs": standings})

    def _narrow(self, codecs: list[int], batch: Floats) -> None:
        """Intersect the boxes with those of `batch`, which is rescaled in place: 0 is best."""
        problem = self.problem
        flipped = [criterion.higher_is_better for criterion in problem.criteria]
        best = np.where(flipped, problem.high[codecs], problem.low[codecs])
        scale = np.where(flipped, problem.low[codecs], problem.high[codecs]) - best
        batch -= best
        batch /= np.where(scale == 0, 1.0, scale)
        delta = problem.delta / (self._planned * np.count_nonzero(~problem.known))
        ends = best + scale * np.clip(self._bound(batch, delta, self.rng), 0.0, 1.0)
        ends = np.clip(ends, self._low[codecs], self._high[codecs])
        self._low[codecs], self._high[codecs] = ends.min(axis=0), ends.max(axis=0)

    def _judge(self) -> None:
        """Prune, find the leader, and stop if the boxes allow it."""
        problem, alive = self.problem, np.array(self.alive)
        inside, outside = np.ones_like(alive), np.zeros_like(alive)
        for limit in problem.constraints:
            least, most = limit.span(self._low, self._high)
            inside &= most <= limit.slack
            outside |= least > 0
        # A box within the slack stays: that codec may have pruned the best one as the leader.
        alive &= inside | ~outside
        if (alive & inside).any():
            leader = int(np.where(alive & inside, problem.loss(self.means), np.inf).argmin())
            best_case, worst_case = problem.loss.span(self._low, self._high)
            alive &= best_case <= worst_case[leader]
            alive[leader] = False
            if (worst_case[leader] <= best_case[alive] + problem.epsilon).all():
                self.status = "certified"
            alive[leader] = True
            self.leader = leader
        elif not alive.any():
            self.status = "infeasible"
        self.alive = alive.tolist()

    def intervals(self) -> tuple[Floats, Floats]:
        return self._low, self._high

    def details(self) -> Mapping[str, Any]:
        """`best_possible` is a mean loss that no codec within the constraints can go below."""
        best_cases = self.problem.loss.span(self._low, self._high)[0][self.alive]
        return {
            "best_possible": min(best_cases.tolist(), default=None),
            "rounds": list(self._rounds),
        }
