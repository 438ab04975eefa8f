from itertools import chain, repeat

import numpy as np
import pytest

from strategies import Problem
from strategies.lucb import LUCB
from strategies.top_two import TopTwo
from tests.strategies.driving import is_wrong, names, resampled, shuffled, thesis_trace
from tests.strategies.test_race import constraint_trap, ruined_trap


@pytest.mark.parametrize(
    ("kind", "options", "most"), [(TopTwo, {}, 150), (LUCB, {"bound": "betting"}, 300)]
)
def test_the_cost_on_the_thesis_trace(shared, kind, options, most):
    problem = Problem.parse(names(9), "peaq + size")
    table = problem.values(thesis_trace(shared))
    runs = [resampled(kind, problem, table, seed, 5000, **options) for seed in range(21)]
    assert all(run.status == "certified" and not is_wrong(run, table) for run in runs)
    assert np.median([run.measurements for run in runs]) <= most


@pytest.mark.parametrize("trap", [ruined_trap, constraint_trap])
def test_the_error_rate_is_at_most_delta(trap):
    problem, table = trap(0.2)
    assert sum(is_wrong(shuffled(TopTwo, problem, table, seed), table) for seed in range(25)) <= 5


def test_a_finite_pool_is_drawn_uniformly_with_replacement():
    strategy = TopTwo(Problem.parse(names(2), "peaq"), pool=10)
    strategy.clips = 4
    shares = np.bincount([strategy._draw() for _ in range(5000)]) / 5000
    assert shares == pytest.approx([0.1, 0.1, 0.1, 0.1, 0.6], abs=0.02)


@pytest.mark.parametrize("seed", range(5))
def test_with_no_tolerance_it_finds_the_exact_answer(seed):
    problem = Problem.parse(names(4), "size", ["peaq <= 0.5"], epsilon=0, slack=0, delta=1e-9)
    table = np.random.default_rng(seed).uniform(0.4, 0.6, (25, 4, 2))
    strategy = shuffled(TopTwo, problem, table, seed)
    assert strategy.status != "insufficient"
    assert not is_wrong(strategy, table)


def test_a_leader_that_began_badly_is_still_pulled():
    """Two bad clips cost the better codec most of its wealth, and leave its mean just ahead."""
    strategy = TopTwo(Problem.parse(names(2), "peaq", epsilon=0.02))
    losses = [chain([0.0, 0.0, 1.0, 1.0], repeat(0.0)), repeat(0.26)]
    while (request := strategy.ask()) and strategy.measurements < 300:
        strategy.tell(np.full((1, 1, 1), next(losses[request.codecs[0]])))
    assert (strategy.status, strategy.leader) == ("certified", 0)
