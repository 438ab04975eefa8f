"""Closer looks at one strategy: its intervals as a run unfolds, and its cost as ε shrinks."""

from dataclasses import replace

from sims.experiment import Experiment
from strategies import Strategy, Verdict

EPSILON_FACTORS = (4, 2, 1, 1 / 2, 1 / 4)

_GROWTH = 1.15


def history(experiment: Experiment, kind: type[Strategy], seed: int) -> list[Verdict]:
    """A run's verdicts: whenever its sample has grown by 15%, and at its end."""
    sample = experiment.sample(seed)
    strategy = experiment.start(kind, sample.pool, seed)
    verdicts: list[Verdict] = []
    for _ in sample.feed(strategy, experiment.max_measurements):
        if not verdicts or strategy.clips >= _GROWTH * verdicts[-1].clips:
            verdicts.append(strategy.verdict())
    return [*(each for each in verdicts if each.clips < strategy.clips), strategy.verdict()]


def cost_by_epsilon(
    experiment: Experiment, kind: type[Strategy], seeds: range
) -> dict[float, list[int]]:
    """Each seed's measurements at falling multiples of ε, for as long as all reach an answer."""
    costs: dict[float, list[int]] = {}
    for epsilon in dict.fromkeys(factor * experiment.problem.epsilon for factor in EPSILON_FACTORS):
        varied = replace(experiment, problem=replace(experiment.problem, epsilon=epsilon))
        spent = []
        for seed in seeds:
            strategy = varied.identify(kind, experiment.sample(seed), seed)
            if strategy.status == "insufficient":
                return costs
            spent.append(strategy.measurements)
        costs[epsilon] = spent
    return costs
