import numpy as np
import pytest

from strategies import Problem, Request, Strategy
from strategies.lifecycle import deliverable, shadow_due, snapshot_due
from strategies.race import Race

PROBLEM = Problem.parse(["low", "high"], "kbps + peaq", ceilings={"low": 50, "high": 100})
REQUESTS = [Request(range(n), codecs) for n in (1, 3) for codecs in ((0,), (1, 0))]


class Fixed(Strategy):
    name = "fixed"

    def __init__(self, request):
        super().__init__(PROBLEM, 5)
        self.request = request
        self.ask()

    def choose(self):
        return None if self.clips else self.request


def results(request):
    return np.tile([40.0, 0.5], (len(request.places), len(request.codecs), 1))


@pytest.mark.parametrize("request_", REQUESTS)
@pytest.mark.parametrize("first_audible", [True, False])
def test_silence_is_charged_but_not_counted(request_, first_audible):
    strategy, values, clips = Fixed(request_), results(request_), len(request_.places)
    audible = np.array([first_audible] + [True] * (clips - 1))
    values[~audible] = np.nan
    strategy.tell(values, audible)
    assert (strategy.clips, strategy.spent[0], strategy.counts[0]) == (clips, clips, audible.sum())
    assert strategy.sums[0].tolist() == [40 * audible.sum(), 0.5 * audible.sum()]
    assert strategy.verdict().codecs[0].objective.mean == (40.5 if audible.any() else None)


@pytest.mark.parametrize("request_", REQUESTS)
@pytest.mark.parametrize("bad", [(60, 0.5), (40, np.nan), (40, -0.1), (np.inf, 0.5)])
def test_a_refused_result_changes_nothing(request_, bad):
    strategy, values = Fixed(request_), results(request_)
    before = strategy.verdict()
    values[-1, -1] = bad
    with pytest.raises(ValueError, match="outside its criterion's range"):
        strategy.tell(values)
    assert (strategy.verdict(), strategy.ask()) == (before, request_)
    assert not strategy.sums.any()


@pytest.mark.parametrize("request_", REQUESTS)
def test_results_must_fit_an_open_request(request_):
    strategy = Fixed(request_)
    for other in set(REQUESTS) - {request_}:
        with pytest.raises(ValueError, match="shape"):
            strategy.tell(results(other))
    with pytest.raises(ValueError, match="audible flags"):
        strategy.tell(results(request_), np.ones(2, dtype=bool))
    strategy.stop()
    assert (strategy.ask(), strategy.status) == (None, "insufficient")
    with pytest.raises(RuntimeError, match="no open request"):
        strategy.tell(results(request_))


def test_guesses_end_with_the_pool():
    assert Fixed(REQUESTS[2]).guess(9) == [Request(range(3, 4), (0,)), Request(range(4, 5), (0,))]


def test_a_pool_is_raced_again_after_a_tenth_changed():
    assert snapshot_due(0, 1)
    assert not snapshot_due(0, 0)
    for size in (10, 30, 70, 1_000_000):
        assert snapshot_due(size, size // 10 + 1)
        assert not snapshot_due(size, size // 10)


def test_a_shadow_restarts_when_the_pool_has_doubled():
    assert [shadow_due(50, pool) for pool in (50, 99, 100)] == [False, False, True]
    assert [shadow_due(0, pool) for pool in (0, 1)] == [False, True]


def test_a_leader_gets_jobs_once_it_has_evidence_or_a_certificate():
    race, delivered = Race(Problem.parse(["a", "b"], "peaq", epsilon=0.01)), []
    for _ in range(11):
        delivered.append(deliverable(race))
        race.ask()
        race.tell(np.array([[[0.5], [0.49]]]))
    assert delivered == [None] * 10 + [1]
    assert deliverable(Race(Problem.parse(["only"], "peaq"))) == 0
    assert deliverable(Race(Problem.parse(["only"], "peaq", ["size >= 2"]))) is None
