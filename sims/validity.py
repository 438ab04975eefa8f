"""Checks a guarantee: over many seeds, is a strategy wrong at most δ of the time?"""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from statistics import median

from sims.experiment import Experiment
from strategies import Strategy

_SIGNIFICANCE = 0.001


@dataclass(frozen=True)
class Tally:
    """Counts of runs. `answered` ones ended `certified` or `infeasible`."""

    runs: int
    answered: int
    wrong: int
    median_measurements: float

    def breaks(self, delta: float) -> bool:
        """Whether it was wrong too often for an error rate of `delta` to explain.

        The test is exact, and accuses a sound strategy at most once in a thousand.
        """
        from scipy.special import bdtrc

        return self.wrong > 0 and bool(bdtrc(self.wrong - 1, self.runs, delta) < _SIGNIFICANCE)


def tally(
    experiment: Experiment, kinds: Mapping[str, type[Strategy]], seeds: range
) -> dict[str, Tally]:
    """Judge each strategy's answer on each seed."""
    answered, wrong = Counter[str](), Counter[str]()
    costs: dict[str, list[int]] = {name: [] for name in kinds}
    for seed in seeds:
        sample = experiment.sample(seed)
        for name, kind in kinds.items():
            strategy = experiment.entry(name).identify(kind, sample, seed)
            answered[name] += strategy.status != "insufficient"
            wrong[name] += experiment.truth.refutes(strategy)
            costs[name].append(strategy.measurements)
    return {n: Tally(len(seeds), answered[n], wrong[n], median(costs[n])) for n in kinds}
