"""Runs the rating methods side by side on simulated tests, and replays a test to a strategy."""

import math
from collections.abc import Callable, Iterator, Mapping
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from sims.panel.population import Design, Population
from strategies import InputError, Problem, Verdict
from strategies.criteria import Floats
from strategies.ratings import METHODS, Grid, Rating, RatingStrategy, decide
from strategies.ratings.grid import Cells
from strategies.ratings.methods import Method, Pointwise


def _naive(cells: Cells, alpha: float, growth: float) -> float:
    error = (
        cells.values.std(ddof=1) / math.sqrt(growth * len(cells)) if len(cells) > 1 else math.inf
    )
    return float(cells.values.mean() + NormalDist().inv_cdf(alpha) * error)


COMPARED: Mapping[str, Method] = {**METHODS, "naive": Pointwise(_naive, "none")}
"""With the usual interval as a warning: it treats every rating as independent."""


class Record(NamedTuple):
    """A method's mean half-width within 0–1, and the shares of runs in which all of its intervals
    held, in which it certified, and in which it certified a codec more than ε from the best.
    """

    half_width: float
    coverage: float
    certified: float
    wrong: float


def compare_methods(
    problem: Problem,
    population: Population,
    design: Design,
    runs: int,
    seed: int = 0,
    methods: Mapping[str, Method] = COMPARED,
    done: Callable[[int], None] = lambda runs: None,
) -> dict[str, Record]:
    """Try each method on the same tests. One that cannot take such a grid is left out."""
    rng = np.random.default_rng(seed)
    outcomes: dict[str, list[Record]] = {name: [] for name in methods}
    for run in range(runs):
        grid = population.draw(design, rng)
        for name in list(outcomes):
            try:
                verdict = decide(problem, grid, methods[name]).verdict(name, "none")
            except InputError:
                del outcomes[name]
            else:
                outcomes[name].append(judge(verdict, population.truth))
        done(run + 1)
    return {name: Record(*np.mean(each, axis=0).tolist()) for name, each in outcomes.items()}


def judge(verdict: Verdict, truth: Floats) -> Record:
    """One verdict on `-rating` against the true means."""
    low, high = np.array([(c.objective.low, c.objective.high) for c in verdict.codecs]).T
    certified = verdict.status == "certified"
    poor = {
        standing.codec
        for standing, mean in zip(verdict.codecs, truth, strict=True)
        if mean < truth.max() - verdict.epsilon
    }
    covered = bool(((low <= truth) & (truth <= high)).all())
    return Record((high - low).mean() / 2, covered, certified, certified and verdict.codec in poor)


def replay_ratings(strategy: RatingStrategy, grid: Grid) -> Iterator[Verdict]:
    """Tell the ratings in order. Gives the verdict at each look."""
    codecs, looks = strategy.problem.codecs, 0
    columns = (grid.listener, grid.item, grid.codec, grid.score)
    for listener, item, codec, score in zip(*(c.tolist() for c in columns), strict=True):
        strategy.tell(Rating(str(listener), str(item), codecs[codec], score))
        if len(strategy.looks) > looks:
            looks = len(strategy.looks)
            yield strategy.verdict()
