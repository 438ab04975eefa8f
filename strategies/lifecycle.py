"""When a changing pool is raced again, and which codec a job gets meanwhile.

The daemon and the simulator share these rules.
"""

from dataclasses import replace

from strategies.base import Strategy
from strategies.problem import Problem

SNAPSHOT_CHANGE = 0.1
SHADOW_BUDGET = 5000
LEADER_EVIDENCE = 10


def snapshot_due(snapshot: int, changed: int) -> bool:
    """Whether to race again, once `changed` clips came or went since a pool of `snapshot`.

    Nothing else may start a race. Clips keep their places from one race to the next, so a start
    that depended on a result would void the guarantee.

    >>> snapshot_due(100, 10), snapshot_due(100, 11), snapshot_due(0, 1), snapshot_due(0, 0)
    (False, True, True, False)
    """
    return changed > SNAPSHOT_CHANGE * snapshot


def race_delta(delta: float, race: int) -> float:
    """The part of `delta` that a life's race may spend, counting from 0. The parts sum to `delta`.

    >>> race_delta(0.05, 0), round(sum(race_delta(0.05, j) for j in range(100_000)), 4)
    (0.003125, 0.05)
    """
    return delta * 15 / ((race + 15) * (race + 16))


def race_problem(problem: Problem, race: int) -> Problem:
    """The problem as that race of a life meets it."""
    return replace(problem, delta=race_delta(problem.delta, race))


def shadow_due(raced: int, pool: int) -> bool:
    """Whether a shadow restarts. One added clip can change most of a bandit's pulls."""
    return pool > 0 and pool >= 2 * raced


def deliverable(strategy: Strategy) -> int | None:
    """The leader if it has earned jobs. With None, jobs get the best-quality codec."""
    if strategy.leader is None or strategy.status == "infeasible":
        return None
    proven = strategy.status == "certified" or strategy.counts[strategy.leader] >= LEADER_EVIDENCE
    return strategy.leader if proven else None
