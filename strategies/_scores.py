"""A problem's loss and constraints in plain Python, for strategies that step a clip at a time."""

from collections.abc import Sequence
from operator import mul

import numpy as np

from strategies.problem import Problem

# Sums of floats that differ by less than this, relative to their terms, are taken to be equal.
_ROUNDING = 1e-12


class Scores:
    """Turns a measurement into scores: first its loss, then the value of each constraint."""

    def __init__(self, problem: Problem) -> None:
        forms = (problem.loss, *problem.constraints)
        spans = np.array([form.span(problem.low, problem.high) for form in forms])
        self.forms: list[tuple[list[float], float]] = [
            (form.weights.tolist(), form.constant) for form in forms
        ]
        """The weights and the constant of each score."""
        self.low: list[list[float]] = spans[:, 0].T.tolist()
        """The least value of each score, by codec."""
        self.high: list[list[float]] = spans[:, 1].T.tolist()
        self.loss_known = not problem.loss.weights[~problem.known].any()
        self.margins = [problem.epsilon, *(limit.slack for limit in problem.constraints)]
        """What a certificate forgives in each score."""
        self.ties: list[float] = (_ROUNDING * np.abs(spans).max(axis=(1, 2)) + 1e-300).tolist()
        """The difference in each score that is only rounding."""

    def field(self, possible: Sequence[bool]) -> list[int]:
        """Those that can win: the `possible` codecs, or with a known loss the least of them."""
        field = [codec for codec, each in enumerate(possible) if each]
        if not self.loss_known:
            return field
        least = min((self.low[codec][0] for codec in field), default=0.0)
        return [codec for codec in field if self.low[codec][0] == least]

    def __call__(self, values: list[float]) -> list[float]:
        return [sum(map(mul, weights, values), constant) for weights, constant in self.forms]
