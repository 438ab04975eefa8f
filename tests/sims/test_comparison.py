import pytest

from sims.comparison import compare
from sims.replay.runs import replay
from sims.trace import Question
from strategies import InputError
from strategies.race import Race
from tests.sims.traces import Hasty, Rota, experiment

# b is the smaller by 0.25, and a has the better quality.
STEADY = {"peaq": [[0.1, 0.3]] * 40, "size": [0.5, 0.25]}


def summary(setting, kind, runs=2):
    return compare(setting, {"it": kind}, range(runs)).as_dict()["strategies"]["it"]


def test_jobs_get_the_best_quality_until_there_is_a_leader():
    result = summary(experiment(Question("size"), **STEADY), Hasty)
    assert (result["median_measurements"], result["certified"], result["wrong"]) == (6, 1, 0)
    assert (result["regret"], result["extra_encodes"], result["switches"]) == (3 * 0.25, 6, 1)
    assert (result["leaders"], result["played"]) == ({"b": 2}, None)


def test_a_bandit_is_judged_both_ways():
    result = summary(experiment(Question("size"), **STEADY), Rota)
    assert (result["certified"], result["regret"], result["extra_encodes"]) == (0, 40 * 0.25, 40)
    played = result["played"]
    assert (played["regret"], played["extra_encodes"], played["switches"]) == (20 * 0.25, 0, 39)


def test_breaking_a_constraint_is_counted_and_earns_nothing():
    played = summary(experiment(Question("size", ["peaq <= 0.2"]), **STEADY), Rota)["played"]
    assert (played["regret"], played["violations"]) == (0, 0.5)


def test_only_encodes_made_while_jobs_arrive_are_extra():
    result = summary(experiment(**STEADY, resample=True, max_measurements=100), Rota)
    assert (result["median_measurements"], result["extra_encodes"]) == (100, 40)


def test_a_lifetime_judges_each_certificate_on_its_own_snapshot():
    """The first album favours a, and the library b. Both certificates are right when made."""
    setting = experiment(peaq=[[0, 1]] * 30 + [[1, 0]] * 170, arrivals=True)
    (verdict,) = replay(setting, Race, range(1))
    life = verdict["lifetime"]
    assert (verdict["pool"], verdict["library"], verdict["codec"]) == (186, 200, "b")
    assert life["races"] == life["claims"] == verdict["race"] + 1
    assert life["wrong_claims"] == 0
    assert life["switches"] == 1
    assert verdict["measurements"] < life["measurements"] < 400
    # Job 60 ties the two. Until about then a is delivered: 30 gains, then as many losses.
    assert 0 <= life["regret"] <= 10


def test_a_lifetime_is_wrong_if_any_certificate_was():
    setting = experiment(peaq=[[0, 1]] * 30 + [[1, 0]] * 170, arrivals=True)
    result = summary(setting, Hasty, runs=10)
    assert result["wrong"] >= 0.5
    assert result["wrong"] * 10 < result["wrong_claims"] < result["claims"] / 2


def test_arrivals_cannot_be_resampled():
    with pytest.raises(InputError, match="use one"):
        experiment(**STEADY, resample=True, arrivals=True)
