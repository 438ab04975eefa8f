"""A race on paired t tests, as in irace (López-Ibáñez and others, 2016). For comparison only."""

import numpy as np
from numpy.typing import NDArray

from strategies import Problem, Request, Strategy
from strategies.criteria import Floats

_FIRST_TEST = 5
_ROUNDING = 1e-9


class TRace(Strategy):
    """Measures the live codecs on each clip, and from the fifth on drops those that a t test can.

    Each test is one-sided at level δ, with no allowance for repeating it, and takes the sample
    variance for the true one. So it is cheap, and a codec that ruins a rare clip fools it.
    """

    name = "t-race"
    guarantee = "asymptotic"
    BOUNDS = ("t test",)

    def __init__(self, problem: Problem, pool: int | None = None, seed: int = 0) -> None:
        super().__init__(problem, pool, seed)
        codecs = len(problem.codecs)
        self._forms = (problem.loss, *problem.constraints)
        self._products = np.zeros((len(self._forms), codecs, codecs))
        """For each form, the sums of the products of two codecs' values."""

    def choose(self) -> Request | None:
        live = tuple(codec for codec, alive in enumerate(self.alive) if alive)
        return None if self.clips == self.pool else Request(range(self.clips, self.clips + 1), live)

    def update(self, request: Request, values: Floats, audible: NDArray[np.bool_]) -> None:
        if audible[0]:
            scores = np.zeros(self._products.shape[:2])
            scores[:, request.codecs] = [form(values[0]) for form in self._forms]
            self._products += scores[:, :, None] * scores[:, None, :]
        if (count := max(self.counts)) >= _FIRST_TEST or (count and self.clips == self.pool):
            self._test(count)

    def _test(self, count: int) -> None:
        from scipy.special import stdtrit

        problem, alive, squares = self.problem, np.array(self.alive), self._products / count
        exact = self.clips == self.pool
        width = 0.0 if exact else stdtrit(count - 1, 1 - problem.delta) / np.sqrt(count - 1)

        def reach(mean: Floats, square: Floats) -> Floats:
            return width * np.sqrt(np.maximum(square - mean**2, 0))

        loss, *limits = (form(self.means) for form in self._forms)
        meets = np.ones_like(alive)
        for mean, square, limit in zip(limits, squares[1:], problem.constraints, strict=True):
            radius = reach(mean, square.diagonal())
            alive &= mean - radius <= _ROUNDING
            meets &= mean + radius <= limit.slack + _ROUNDING
        self.leader = None
        if (alive & meets).any():
            self.leader = best = int(np.where(alive & meets, loss, np.inf).argmin())
            lead, square = loss - loss[best], squares[0]
            radius = reach(lead, square.diagonal() - 2 * square[best] + square[best, best])
            alive &= lead - radius < -problem.epsilon - _ROUNDING
            self.status = "racing" if alive.any() else "certified"
            alive[best] = True
        elif not alive.any():
            self.status = "infeasible"
        self.alive = alive.tolist()
