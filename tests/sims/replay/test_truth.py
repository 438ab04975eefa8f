from types import SimpleNamespace

import numpy as np
import pytest

from sims.replay.truth import Truth
from strategies import Problem

# (size, peaq), under: the least size with peaq <= 0.5, ε = 0.1, slack 0.1.
MEANS = {
    "best": (0.3, 0.5),
    "at epsilon": (0.4, 0.0),
    "past epsilon": (0.41, 0.0),
    "at slack": (0.1, 0.6),
    "past slack": (0.1, 0.61),
}


def truth(*names):
    problem = Problem.parse(names, "size", ["peaq <= 0.5"], epsilon=0.1, slack=0.1)
    return Truth(problem, np.array([MEANS[name] for name in names]))


def test_which_answers_are_right():
    known = truth(*MEANS)
    assert known.best == 0
    assert known.correct.tolist() == [True, True, False, True, False]


@pytest.mark.parametrize(
    ("names", "status", "leader", "wrong"),
    [
        (["best", "past epsilon"], "certified", 0, False),
        (["best", "past epsilon"], "certified", 1, True),
        (["best", "past epsilon"], "insufficient", 1, False),
        (["best", "past slack"], "infeasible", None, True),
        (["at slack", "past slack"], "infeasible", None, False),
        (["at slack", "past slack"], "certified", 0, False),
        (["at slack", "past slack"], "certified", 1, True),
    ],
)
def test_only_a_false_claim_is_refuted(names, status, leader, wrong):
    assert truth(*names).refutes(SimpleNamespace(status=status, leader=leader)) is wrong
