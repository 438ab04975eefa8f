"""A quick form of `python -m benchmarks.simulator lifetimes`, and the rules of a life."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

from sims.replay import lifetime
from sims.trace import Question
from strategies import InputError
from strategies.race import Race
from tests.sims.traces import experiment

STEADY = [[0.1, 0.9]] * 300


def test_a_race_starts_when_more_than_a_tenth_came_or_went():
    life = list(lifetime.episodes(experiment(peaq=STEADY, arrivals=True, removals=0.5), Race, 0))
    assert life[-1].members.start > 130
    for earlier, later in pairwise(life):
        changed = len(set(earlier.members) ^ set(later.members))
        assert 0 < changed - len(earlier.members) / 10 <= 2
    assert sum(episode.strategy.problem.delta for episode in life) < 0.05


def test_a_restart_spends_no_delta_and_measures_nothing():
    calm = experiment(peaq=STEADY, arrivals=True, removals=0.25)
    steady, troubled = (
        list(lifetime.episodes(each, Race, 0)) for each in (calm, replace(calm, restarts=5))
    )
    again = [(before, after) for before, after in pairwise(troubled) if after.replayed]
    assert len(again) == 5
    for before, after in again:
        assert (after.number, after.cost) == (before.number, 0)
        assert after.strategy.verdict() == before.strategy.verdict()
    assert [e.members for e in troubled if not e.replayed] == [e.members for e in steady]


@pytest.mark.slow
def test_delta_covers_a_whole_life_only_because_races_share_it(monkeypatch):
    """One clip in eight ruins the smaller codec. A large δ makes errors common enough to count."""
    peaq = np.column_stack([np.full(400, 0.002), np.arange(400) % 8 == 0])
    question = Question("peaq", epsilon=0.12, delta=0.2)
    setting = experiment(question, peaq=peaq, arrivals=True, removals=0.5, restarts=1)

    def spoiled():
        return sum(any(e.wrong for e in lifetime.episodes(setting, Race, s)) for s in range(30))

    assert spoiled() <= 6
    monkeypatch.setattr(lifetime, "race_problem", lambda problem, _: problem)
    assert spoiled() > 6


@pytest.mark.parametrize(
    ("rules", "message"),
    [({"restarts": 1}, "add --arrivals"), ({"arrivals": True, "removals": 1}, "less than 1")],
)
def test_impossible_lives_are_refused(rules, message):
    with pytest.raises(InputError, match=message):
        experiment(peaq=STEADY, **rules)
