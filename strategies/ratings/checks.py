"""Conformance checks for a `RatingStrategy`: what the daemon relies on.

They need no test framework. `check_rating_strategy(MyStrategy)` runs them all.
"""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress

import numpy as np

from strategies.checks import ConformanceError
from strategies.errors import InputError
from strategies.problem import Problem
from strategies.ratings.protocol import Rating, RatingStrategy

__all__ = ["RATING_CHECKS", "check_rating_strategy"]

_Kind = type[RatingStrategy]

_CLEAR = {"poor": 0.05, "good": 0.95}
_PLENTY = 3000


def check_start(kind: _Kind) -> None:
    """Before any rating there is a verdict, and it claims nothing."""
    strategy = _told(kind, [])
    verdict = strategy.verdict()
    _expect((verdict.status, verdict.codec, strategy.deliverable()), ("racing", None, None))
    _expect((verdict.strategy, verdict.guarantee), (kind.name, kind.guarantee))
    json.dumps(verdict.as_dict(), allow_nan=False)


def check_clear_winner(kind: _Kind) -> None:
    strategy = _told(kind, _fresh(_CLEAR, _PLENTY))
    verdict = strategy.verdict()
    _expect((verdict.status, verdict.codec, strategy.deliverable()), ("certified", "good", 1))
    for standing in verdict.codecs:
        if not standing.objective.low <= _CLEAR[standing.codec] <= standing.objective.high:
            raise ConformanceError(f"{standing.objective} misses {_CLEAR[standing.codec]}")
    json.dumps(verdict.as_dict(), allow_nan=False)


def check_restart(kind: _Kind) -> None:
    """A restart tells all the stored ratings and asks once. It must come to the same."""
    rng = np.random.default_rng(0)
    ratings = [
        Rating(f"l{rng.integers(30)}", f"i{rng.integers(30)}", codec, rng.beta(0.1 + 2 * mean, 1))
        for _ in range(100)
        for codec, mean in _CLEAR.items()
    ]
    watched = _told(kind, [])
    for rating in ratings:
        watched.tell(rating)
        watched.verdict()
    if watched.verdict() != _told(kind, ratings).verdict():
        raise ConformanceError("its verdict depends on when it was asked")


def check_unknown_codec(kind: _Kind) -> None:
    strategy = _told(kind, _fresh(_CLEAR, 20))
    before = strategy.verdict()
    with suppress(InputError):
        strategy.tell(Rating("new listener", "new item", "unheard of", 0.5))
        raise ConformanceError("it took a rating of a codec that is not a candidate")
    _expect(strategy.verdict(), before)


def check_dependence(kind: _Kind) -> None:
    """No number of ratings from one listener, or on one item, earns a guarantee."""
    ratings = list(_fresh(_CLEAR, 500))
    one_listener = (Rating("only", r.item, r.codec, r.score) for r in ratings)
    one_item = (Rating(r.listener, "only", r.codec, r.score) for r in ratings)
    if kind.guarantee != "none":
        for narrow in (one_listener, one_item):
            _expect(_told(kind, narrow).verdict().status, "racing")


def check_other_criteria(kind: _Kind) -> None:
    """It waits for the bitrates, then trades them against ratings or holds to a constraint."""
    scores, kbps = {"poor": 0.05, "good": 0.9, "large": 0.95}, [32, 64, 256]
    cases = [
        ("kbps", ["rating >= 0.5"], ("certified", "good")),
        ("kbps - 200*rating", [], ("certified", "good")),
        ("-rating", ["kbps <= 40"], ("certified", "poor")),
        ("kbps", ["rating >= 0.5", "kbps <= 40"], ("infeasible", None)),
    ]
    for minimize, require, expected in cases:
        problem = Problem.parse(list(scores), minimize, require)
        strategy = _told(kind, _fresh(scores, _PLENTY), problem)
        _expect(strategy.verdict().status, "racing")
        strategy.tell_measured(problem.values({"kbps": [kbps], "rating": np.zeros((1, 3))}), 1)
        _expect((strategy.verdict().status, strategy.verdict().codec), expected)


def check_known_rate(kind: _Kind) -> None:
    """`nominal` needs no measurement, and two settings may tie in it."""
    scores = {"poor": 0.05, "good": 0.9, "twin": 0.05, "large": 0.95}
    nominal = {"poor": 32, "good": 64, "twin": 64, "large": 256}
    problem = Problem.parse(list(scores), "nominal", ["rating >= 0.5"], epsilon=0, nominal=nominal)
    verdict = _told(kind, _fresh(scores, _PLENTY), problem).verdict()
    _expect((verdict.status, verdict.codec), ("certified", "good"))
    json.dumps(verdict.as_dict(), allow_nan=False)


def check_repeated_looks(kind: _Kind) -> None:
    """Tastes differ, and the verdict is read after every listener.

    At δ = 0.1, a valid strategy errs in more than 9 of 30 runs with a chance under 0.001.
    """
    problem = Problem.parse(list(_CLEAR), "-rating", epsilon=0, delta=0.1)
    rng = np.random.default_rng(0)

    def errs() -> bool:
        strategy = kind(problem)
        for listener in range(12):
            liked = "good" if rng.random() < 0.51 else "poor"
            for item in range(12):
                for codec in _CLEAR:
                    strategy.tell(Rating(f"l{listener}", f"i{item}", codec, float(codec == liked)))
            if (strategy.verdict().status, strategy.verdict().codec) == ("certified", "poor"):
                return True
        return False

    if kind.guarantee == "finite-sample" and (wrong := sum(errs() for _ in range(30))) > 9:
        raise ConformanceError(f"it certified the wrong codec in {wrong} of 30 runs, at δ = 0.1")


RATING_CHECKS: tuple[Callable[[_Kind], None], ...] = (
    check_start,
    check_clear_winner,
    check_restart,
    check_unknown_codec,
    check_dependence,
    check_other_criteria,
    check_known_rate,
    check_repeated_looks,
)


def check_rating_strategy(kind: _Kind) -> None:
    """Run every check, and raise `ConformanceError` at the first that fails."""
    for check in RATING_CHECKS:
        try:
            check(kind)
        except ConformanceError as error:
            raise ConformanceError(f"{kind.__name__} fails {check.__name__}: {error}") from error


def _expect(found: object, wanted: object) -> None:
    if found != wanted:
        raise ConformanceError(f"expected {wanted}, found {found}")


def _fresh(scores: Mapping[str, float], count: int) -> Iterator[Rating]:
    for n in range(count):
        yield from (Rating(f"l{n}", f"i{n}", codec, score) for codec, score in scores.items())


def _told(kind: _Kind, ratings: Iterable[Rating], problem: Problem | None = None) -> RatingStrategy:
    strategy = kind(problem or Problem.parse(list(_CLEAR), "-rating"))
    for rating in ratings:
        strategy.tell(rating)
    return strategy
