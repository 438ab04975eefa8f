"""Conformance checks for a `Strategy`: what the daemon and the simulator rely on.

They need no test framework. `check_strategy(MyStrategy)` runs them all, in a few seconds.
"""

import json
import math
from collections.abc import Callable, Iterator
from typing import get_args

import numpy as np
from numpy.typing import NDArray

from strategies.base import Bandit, Request, Strategy
from strategies.criteria import Floats
from strategies.problem import Problem
from strategies.verdict import Guarantee

__all__ = ["CHECKS", "ConformanceError", "check_strategy"]

_Flags = NDArray[np.bool_]

_CODECS = ("small", "medium", "large")
_PLAIN = Problem.parse(_CODECS, "size", epsilon=0.2)
_LIMITED = Problem.parse(_CODECS, "size", ["odg >= -2"], epsilon=0.2, slack=0.4)
_HOPELESS = Problem.parse(_CODECS, "size", ["peaq + size <= 0.05"], epsilon=0.2)
_NOMINAL = {"small": 32, "medium": 64, "large": 64}


class ConformanceError(AssertionError):
    """A strategy breaks the protocol."""


def _require(holds: object, otherwise: str) -> None:
    if not holds:
        raise ConformanceError(otherwise)


def _table(problem: Problem, clips: int) -> Floats:
    """Results on an easy pool, where `small` is best but breaks `odg >= -2`."""
    peaq, size = np.random.default_rng(clips).uniform(-0.05, 0.05, (2, clips, len(_CODECS)))
    peaq, size = np.add(peaq, [0.95, 0.1, 0.1]), np.add(size, [0.05, 0.45, 0.95])
    return problem.values({"peaq": peaq, "size": size})


def _pools() -> Iterator[tuple[Problem, Floats]]:
    for problem in (_PLAIN, _LIMITED, _HOPELESS):
        for clips in (0, 1, 2, 80):
            yield problem, _table(problem, clips)


def _check_request(request: Request, pool: int) -> None:
    places, codecs = request
    fits = places and places.step == 1 and places.start >= 0 and places.stop <= pool
    _require(fits, f"{places} is not a run of places in a pool of {pool}")
    known = codecs and set(codecs) <= set(range(len(_CODECS))) and len(set(codecs)) == len(codecs)
    _require(known, f"{codecs} is not a set of the problem's codecs")


def _run(strategy: Strategy, table: Floats, audible: _Flags | None = None) -> Iterator[Request]:
    """Drive a strategy to its end, pausing at each open request."""
    asked = np.zeros(table.shape[:2], dtype=bool)
    while request := strategy.ask():
        _check_request(request, len(table))
        rows, codecs = slice(request.places.start, request.places.stop), list(request.codecs)
        _require(not asked[rows, codecs].any(), f"{request} repeats a measurement")
        asked[rows, codecs] = True
        yield request
        strategy.tell(table[rows, codecs], None if audible is None else audible[rows])


def _outcome(strategy: Strategy, table: Floats, audible: _Flags | None = None) -> object:
    return list(_run(strategy, table, audible)), strategy.verdict()


def check_labels(kind: type[Strategy]) -> None:
    """It has a name, and says what it guarantees."""
    _require(getattr(kind, "name", ""), "it has no name")
    _require(kind.guarantee in get_args(Guarantee), f"{kind.guarantee!r} is not a guarantee")


def check_requests(kind: type[Strategy]) -> None:
    """It asks only for what exists, and for nothing twice, even in a pool of 0 or 1."""
    for problem, table in _pools():
        _outcome(kind(problem, len(table), 0), table)


def check_replay(kind: type[Strategy]) -> None:
    """The same seed and results give the same run. A restart depends on it."""
    for problem, table in _pools():
        first, second = (_outcome(kind(problem, len(table), 1), table) for _ in range(2))
        _require(first == second, "two runs with one seed differ; draw only from self.rng")


def check_observation(kind: type[Strategy]) -> None:
    """Guesses are valid requests, and neither a guess nor a verdict changes the run."""
    for problem, table in _pools():
        strategy, requests = kind(problem, len(table), 1), []
        for request in _run(strategy, table):
            requests.append(request)
            if len(requests) <= 12:
                strategy.verdict()
                _require(len(guesses := strategy.guess(3)) <= 3, "guess(3) gave more than 3")
                for guess in guesses:
                    _check_request(guess, len(table))
        unwatched = _outcome(kind(problem, len(table), 1), table)
        _require(
            (requests, strategy.verdict()) == unwatched, "guess() or verdict() changed the run"
        )


def check_verdicts(kind: type[Strategy]) -> None:
    """A verdict is strict JSON before and after a run, and a certificate names a live codec."""
    for problem, table in _pools():
        strategy = kind(problem, len(table), 0)
        before = strategy.verdict()
        _outcome(strategy, table)
        try:
            json.dumps([before.as_dict(), strategy.verdict().as_dict()], allow_nan=False)
        except (TypeError, ValueError) as error:
            raise ConformanceError(f"a verdict is not JSON: {error}") from error
        named = strategy.leader is not None and strategy.alive[strategy.leader]
        _require(named or strategy.status != "certified", "it certified with no live leader")


def check_silence(kind: type[Strategy]) -> None:
    """The values given for a silent clip are ignored, and silence alone proves nothing."""
    table, audible = _table(_LIMITED, 80), np.arange(80) % 3 > 0
    blanked = np.where(audible[:, None, None], table, math.nan)
    first, second = (_outcome(kind(_LIMITED, 80, 0), t, audible) for t in (table, blanked))
    _require(first == second, "the values of silent clips changed the run")
    _outcome(strategy := kind(_LIMITED, 80, 0), table, np.zeros_like(audible))
    _require(strategy.status == "insufficient", f"a silent pool ended as {strategy.status}")


def check_refusal(kind: type[Strategy]) -> None:
    """A value that is not finite or is out of range is refused, and the request stays open."""
    for bad in (math.nan, math.inf, -0.5):
        strategy = kind(_PLAIN, 80, 0)
        if request := strategy.ask():
            try:
                strategy.tell(np.full((len(request.places), len(request.codecs), 1), bad))
            except ValueError:
                _require(strategy.ask() == request, "a refused result closed the request")
            else:
                raise ConformanceError(f"tell() accepted {bad}")


def check_answers(kind: type[Strategy]) -> None:
    """On an easy pool, the best feasible codec ends in the lead. With none, none is certified."""
    for problem, best in ((_PLAIN, "small"), (_LIMITED, "medium")):
        _outcome(strategy := kind(problem, 3000, 0), _table(problem, 3000))
        found = strategy.verdict().codec
        _require(found == best, f"it chose {found}, where {best} is clearly best")
    _outcome(strategy := kind(_HOPELESS, 3000, 0), _table(_HOPELESS, 3000))
    _require(strategy.status != "certified", "it certified a codec, where none is feasible")


def check_known_loss(kind: type[Strategy]) -> None:
    """A loss that is known beforehand is no obstacle, even where two codecs tie in it."""
    problem = Problem.parse(_CODECS, "nominal", ["odg >= -2"], epsilon=0, nominal=_NOMINAL)
    _outcome(strategy := kind(problem, 3000, 0), _table(problem, 3000))
    verdict = strategy.verdict()
    _require(verdict.codec in _CODECS[1:], f"it chose {verdict.codec}, which is not feasible")
    for standing in verdict.codecs:
        shown, known = standing.criteria["nominal"], _NOMINAL[standing.codec]
        _require(shown.low == shown.high == known, f"it gives {shown} for a known {known}")
    strategy = kind(Problem.parse(_CODECS, "nominal", nominal=_NOMINAL), 80, 0)
    answer = strategy.ask(), strategy.status, strategy.leader
    _require(answer == (None, "certified", 0), "it did not answer a known problem at once")


def check_guarantee(kind: type[Strategy]) -> None:
    """A finite-sample claim survives a codec that looks best until its rare ruined clips.

    This catches gross overconfidence. It is no proof.
    """
    if kind.guarantee != "finite-sample":
        return
    runs, clips, wrong = 40, 120, 0
    problem = Problem.parse(_CODECS, "peaq", epsilon=0.02)
    table = np.tile([0.0, 0.02, 0.5], (clips, 1))[:, :, None]
    table[: clips // 20, 0] = 1.0
    for seed in range(runs):
        strategy = kind(problem, clips, seed)
        for _ in _run(strategy, np.random.default_rng(seed).permutation(table)):
            pass
        wrong += strategy.status == "certified" and strategy.leader != 1
    # A strategy that errs with probability δ = 0.05 exceeds this once in 1,400 tries.
    _require(wrong <= 7, f"{wrong} of {runs} certificates were wrong, with delta {problem.delta}")


def check_late_feedback(kind: type[Strategy]) -> None:
    """A bandit spreads its plays while results are late, plays on for ever, and claims nothing."""
    if not issubclass(kind, Bandit):
        return
    for problem in (_PLAIN, _HOPELESS):
        bandit, waiting = kind(problem, None, 0), list[int]()
        for clip, results in enumerate(_table(problem, 600)):
            waiting.append(bandit.play(tuple(waiting)))
            _require(waiting[-1] in range(len(_CODECS)), f"{waiting[-1]} is not a codec's index")
            if clip == 12:
                _require(len(set(waiting)) > 1, "it played one codec alone while results were late")
            if clip >= 12:
                codec = waiting.pop(0)
                bandit.learn(codec, results[codec])
        verdict = bandit.verdict()
        claim = verdict.status, verdict.guarantee
        _require(claim == ("racing", "none"), f"it claims {claim} from clips in arrival order")


CHECKS: tuple[Callable[[type[Strategy]], None], ...] = (
    check_labels,
    check_requests,
    check_replay,
    check_observation,
    check_verdicts,
    check_silence,
    check_refusal,
    check_answers,
    check_known_loss,
    check_guarantee,
    check_late_feedback,
)


def check_strategy(kind: type[Strategy]) -> None:
    """Run every check, and raise `ConformanceError` at the first that fails."""
    for check in CHECKS:
        try:
            check(kind)
        except ConformanceError as error:
            raise ConformanceError(f"{kind.__name__} fails {check.__name__}: {error}") from error
