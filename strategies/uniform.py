"""Uniform sampling: the baseline that adapts to nothing (Even-Dar, Mannor and Mansour, 2002)."""

from strategies._intervals import IntervalStrategy
from strategies.base import Request


class Uniform(IntervalStrategy):
    """Measures every codec on every clip, until the bandits' stop rule holds.

    If the pool runs out first, the means are exact, and so is the answer.

    >>> from strategies import best_of
    >>> verdict = best_of([[0.9, 0.1]] * 5000, bounds=(0, 1), epsilon=0.3, strategy="uniform")
    >>> verdict.status, verdict.codec
    ('certified', '1')
    """

    name = "uniform"

    def choose(self) -> Request | None:
        if self.clips == self.pool:
            return None
        return Request(range(self.clips, self.clips + 1), tuple(range(len(self.alive))))
