import itertools

import numpy as np
import pytest

from strategies import Request, checks
from strategies.race import Race
from strategies.ucb1 import UCB1
from strategies.uniform import Uniform
from tests.strategies.driving import STRATEGIES


@pytest.mark.slow
@pytest.mark.parametrize("kind", STRATEGIES)
def test_every_registered_strategy_conforms(kind):
    checks.check_strategy(kind)


@pytest.mark.slow
@pytest.mark.parametrize("kind", [kind for kind in STRATEGIES if "betting" in kind.BOUNDS[1:]])
def test_it_conforms_with_the_betting_bound_too(kind):
    class Betting(kind):
        def __init__(self, problem, pool, seed):
            super().__init__(problem, pool, seed, bound="betting")

    checks.check_strategy(Betting)


class Boastful(Uniform):
    guarantee = "certain"


class Nameless(Uniform):
    name = ""


class Overreaching(Uniform):
    def choose(self):
        return Request(range(self.clips, self.clips + 1), (0,))


class Inventive(Uniform):
    def choose(self):
        return Request(range(1), (3,)) if self.pool else None


class Repetitive(Uniform):
    def choose(self):
        return Request(range(1), (0,)) if self.pool else None


class Unseeded(UCB1):
    calls = itertools.count()

    def play(self, waiting=()):
        return next(self.calls) % 3


class Nervous(UCB1):
    def play(self, waiting=()):
        return int(self.rng.integers(3))

    def details(self):
        self.rng.random()
        return {}


class Gushing(Uniform):
    def guess(self, count):
        return super().guess(count + 1)


class Unprintable(Uniform):
    def details(self):
        return {"best": np.inf}


class Leaderless(Uniform):
    def update(self, request, values, audible):
        self.status = "certified"


class Deaf(Uniform):
    def update(self, request, values, audible):
        self.leader = int(np.argmax(values[0, :, 0]))
        self.alive[0] &= bool(values[0, 0, 0] >= 0)


class Credulous(Uniform):
    def stop(self):
        self.leader, self.status = 0, "certified"


class Undiscerning(Uniform):
    def tell(self, values, audible=None):
        super().tell(np.nan_to_num(values).clip(0, 1), audible)


class Forgetful(Uniform):
    def tell(self, values, audible=None):
        self.clips, self._request = self.clips + 1, None
        raise ValueError


class Contrary(Uniform):
    def update(self, request, values, audible):
        self.leader, self.status = 2, "certified"


class Lawless(Uniform):
    def update(self, request, values, audible):
        super().update(request, values, audible)
        if self.status == "infeasible":
            self.leader, self.status = 1, "certified"


class Vague(Uniform):
    def intervals(self):
        return self.problem.low, self.problem.high + 1


class Hasty(Race):
    def update(self, request, values, audible):
        super().update(request, values, audible)
        if self.clips == 10:
            self.status = "certified"


class Impatient(UCB1):
    def play(self, waiting=()):
        return super().play()


class Exhausted(UCB1):
    def play(self, waiting=()):
        return super().play(waiting) if any(self.alive) else None


class Overclaiming(UCB1):
    def learn(self, codec, values):
        super().learn(codec, values)
        self.guarantee = "finite-sample"


FAULTS = [
    (Boastful, checks.check_labels, "not a guarantee"),
    (Nameless, checks.check_labels, "no name"),
    (Overreaching, checks.check_requests, "pool of 0"),
    (Inventive, checks.check_requests, "problem's codecs"),
    (Repetitive, checks.check_requests, "repeats"),
    (Unseeded, checks.check_replay, "differ"),
    (Nervous, checks.check_observation, "changed the run"),
    (Gushing, checks.check_observation, "more than 3"),
    (Unprintable, checks.check_verdicts, "not JSON"),
    (Leaderless, checks.check_verdicts, "no live leader"),
    (Deaf, checks.check_silence, "changed the run"),
    (Credulous, checks.check_silence, "ended as certified"),
    (Undiscerning, checks.check_refusal, "accepted nan"),
    (Forgetful, checks.check_refusal, "closed the request"),
    (Contrary, checks.check_answers, "chose large"),
    (Lawless, checks.check_answers, "none is feasible"),
    (Vague, checks.check_known_loss, "for a known 32"),
    (Hasty, checks.check_guarantee, "were wrong"),
    (Impatient, checks.check_late_feedback, "one codec alone"),
    (Exhausted, checks.check_late_feedback, "not a codec's index"),
    (Overclaiming, checks.check_late_feedback, "arrival order"),
]


@pytest.mark.parametrize(("kind", "check", "message"), FAULTS)
def test_a_faulty_strategy_trips_its_check(kind, check, message):
    with pytest.raises(checks.ConformanceError, match=message):
        check(kind)


def test_every_check_is_tripped_by_some_fault():
    assert {check for _, check, _ in FAULTS} == set(checks.CHECKS)


def test_a_failure_names_the_class_and_the_check():
    with pytest.raises(checks.ConformanceError, match="Repetitive fails check_requests"):
        checks.check_strategy(Repetitive)
