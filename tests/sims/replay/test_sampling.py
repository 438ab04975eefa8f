import numpy as np

from sims.replay import sampling
from sims.replay.sampling import EndlessSample, Shuffler
from strategies.order import SampleOrder, file_key
from tests.sims.traces import Rota, experiment

PEAQ = [[0.1, 0.2]] * 50


def test_clips_are_offered_in_the_order_of_the_daemon():
    offsets = {"a/x@y.flac": [0, 10, 13.5], "b.wav": [0], "c.flac": [0, 0.25]}
    clips = [(file, n) for file, each in enumerate(offsets.values()) for n in range(len(each))]
    shuffler = Shuffler([f"{file}@{at}" for file, each in offsets.items() for at in each])
    for seed in range(5):
        daemon = SampleOrder([file_key(seed, file.encode()) for file in offsets], [3, 1, 2])
        assert [clips[row] for row in shuffler.order(seed)] == list(daemon)


def test_clips_that_overlap_are_still_drawn_independently():
    shuffler = Shuffler(["x@1", "x@2", "x@3"])
    assert len({tuple(shuffler.order(seed)) for seed in range(60)}) == 6


def test_an_endless_sample_does_not_depend_on_how_it_is_read():
    values = np.zeros((10, 1, 1))
    whole = EndlessSample(values, 1).clips(range(20_000))
    pieces = EndlessSample(values, 1)
    parts = [pieces.clips(range(at, at + 500)) for at in range(0, 20_000, 500)]
    assert np.array_equal(whole, np.concatenate(parts))
    assert np.ptp(np.bincount(whole)) < 300
    assert not np.array_equal(whole, EndlessSample(values, 2).clips(range(20_000)))


def test_a_run_ends_with_the_pool_the_budget_or_the_endless_limit(monkeypatch):
    monkeypatch.setattr(sampling, "ENDLESS_REQUESTS", 70)
    for rules, spent in (
        ({}, 50),
        ({"max_measurements": 7}, 7),
        ({"resample": True}, 70),
        ({"resample": True, "max_measurements": 90}, 90),
    ):
        setting = experiment(peaq=PEAQ, **rules)
        strategy = setting.identify(Rota, setting.sample(0), 0)
        assert (strategy.status, strategy.measurements) == ("insufficient", spent)
