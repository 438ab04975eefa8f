"""The intervals that a betting strategy shows in its verdict. No decision rests on them."""

import numpy as np

from strategies.bounds.betting import betting_interval
from strategies.criteria import Floats
from strategies.problem import Problem


class Display:
    """Keeps each codec's values, and bounds its criteria and its loss when asked.

    With a `pool` they are draws without replacement, and None stands for a silent clip.
    """

    def __init__(self, problem: Problem, pool: int | None = None) -> None:
        self._problem, self._pool = problem, pool
        self.values: list[list[list[float] | None]] = [[] for _ in problem.codecs]
        self._shown: dict[int, tuple[int, Floats]] = {}

    def intervals(self) -> tuple[Floats, Floats]:
        ends = np.array([self._bounds(codec) for codec in range(len(self.values))])
        return ends[:, 0, :-1], ends[:, 1, :-1]

    def loss_intervals(self, low: Floats, high: Floats) -> tuple[Floats, Floats]:
        ends = np.array([self._bounds(codec) for codec in range(len(self.values))])
        least, most = self._problem.loss.span(low, high)
        return np.clip(ends[:, 0, -1], least, most), np.clip(ends[:, 1, -1], least, most)

    def _bounds(self, codec: int) -> Floats:
        """Lower and upper bounds on a codec's criteria and, last, its loss."""
        problem, rows = self._problem, self.values[codec]
        if codec not in self._shown or self._shown[codec][0] != len(rows):
            box = problem.low[codec], problem.high[codec]
            low, high = map(np.append, box, problem.loss.span(*box))
            heard = np.reshape([row for row in rows if row], (-1, len(problem.criteria)))
            audible = np.array([bool(row) for row in rows], dtype=bool)
            scaled = np.zeros((len(rows), len(low)))
            scaled[audible] = np.column_stack([heard, problem.loss(heard)]) - low
            scaled = np.clip(scaled / np.where(high > low, high - low, 1.0), 0.0, 1.0)
            delta = problem.delta / (len(self.values) * len(low))
            ends = np.array(betting_interval(scaled, delta, self._pool, audible))
            self._shown[codec] = len(rows), np.clip(low + (high - low) * ends, low, high)
        return self._shown[codec][1]
