"""What is true of a pool whose every measurement is known, to judge strategies by."""

import numpy as np
from numpy.typing import NDArray

from strategies import Problem, Strategy
from strategies.criteria import Floats

Indexes = NDArray[np.intp]

# Rounding in a mean must never be what makes an answer wrong.
_TOLERANCE = 1e-9


class Truth:
    """Built from each codec's true mean of each criterion.

    `best` is the codec with the least loss among those that meet every constraint, or None.
    `tolerated` marks the codecs within every constraint's slack, and `correct` those of them that
    a certificate may name.
    """

    def __init__(self, problem: Problem, means: Floats) -> None:
        self.means = means
        self.loss = problem.loss(means)
        excess = np.array([limit(means) for limit in problem.constraints]).reshape(-1, len(means))
        slack = np.array([limit.slack for limit in problem.constraints])[:, None]
        self.feasible = np.all(excess <= _TOLERANCE, axis=0)
        self.tolerated = np.all(excess <= slack + _TOLERANCE, axis=0)
        eligible = np.where(self.feasible, self.loss, np.inf)
        self.best = int(eligible.argmin()) if self.feasible.any() else None
        self.correct = self.tolerated & (self.loss <= eligible.min() + problem.epsilon + _TOLERANCE)

    def refutes(self, strategy: Strategy) -> bool:
        """Whether a strategy has made a false claim. `infeasible` is a claim too."""
        if strategy.status == "certified":
            return strategy.leader is None or not self.correct[strategy.leader]
        return strategy.status == "infeasible" and self.best is not None
