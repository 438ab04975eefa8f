"""The protocol of strategies that learn from people, and so cannot choose what they are told."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from strategies.criteria import Floats
from strategies.errors import InputError
from strategies.lifecycle import race_delta
from strategies.problem import Problem
from strategies.ratings.analysis import Decision, require_rating
from strategies.ratings.evidence import Evidence, measured, rated_columns
from strategies.ratings.grid import Grid, GridBuilder
from strategies.verdict import Guarantee, Verdict

_FIRST_LOOK = 8
_LOOK_GROWTH = 1.2


@dataclass(frozen=True, slots=True)
class Rating:
    """One listener's score for one codec on one item, scaled to 0–1. Higher is better."""

    listener: str
    item: str
    codec: str
    score: float

    def __post_init__(self) -> None:
        if not (self.listener and self.item and self.codec):
            raise InputError("a rating needs a listener, an item and a codec")
        if not 0 <= self.score <= 1:
            raise InputError(f"a rating's score must be scaled to 0–1, not {self.score:g}")


class RatingStrategy(ABC):
    """Is told ratings as they arrive, with a verdict that stays valid however often it is read.

    Listeners and items recur, so a test cannot simply go on from where it stood. It is redone at
    looks whose places do not depend on the scores, each with a share of δ. A verdict is a function
    of what was told, not of when it was asked for. One thread may `tell` while another asks.

    A subclass supplies `decide`.
    """

    name: ClassVar[str]
    guarantee: ClassVar[Guarantee] = "none"
    BOUNDS: ClassVar[tuple[str, ...]] = ()
    """The name of the bound that it rests on."""
    CLIPS: ClassVar[int] = 200
    """How many clips `tell_measured` has a use for."""

    def __init__(self, problem: Problem, pool: int | None = None, seed: int = 0) -> None:
        require_rating(problem)
        self.problem = problem
        self.pool = pool
        self.seed = seed
        self.ratings = GridBuilder()
        self.looks: list[int] = []
        """How many ratings each look so far takes in."""
        self._index = {codec: k for k, codec in enumerate(problem.codecs)}
        self._counts = [0] * len(problem.codecs)
        self._delta = problem.delta if problem.inputs == ("rating",) else problem.delta / 2
        self._measured = measured(problem, np.empty((0, *problem.low.shape)), False, self._delta)
        self._latest: tuple[tuple[int, Evidence], Decision, Verdict] | None = None

    @abstractmethod
    def decide(self, grid: Grid, looks: Sequence[int], others: Evidence) -> Decision:
        """Decide on the ratings up to the last of `looks`, given the other criteria."""

    def look_due(self) -> bool:
        """Whether to look, now that a rating has come. It must not depend on any score."""
        return len(self.ratings) >= (self.looks[-1] * _LOOK_GROWTH if self.looks else _FIRST_LOOK)

    def delta_at(self, look: int) -> float:
        """The chance of error that a look may spend, counting from 0.

        The shares sum to 1, and fall slowly: the first looks are too small to settle anything.
        """
        return race_delta(self._delta, look)

    def tell(self, rating: Rating) -> None:
        """Take in the next rating. Repeats of a listener, item and codec are averaged."""
        if (codec := self._index.get(rating.codec)) is None:
            known = ", ".join(self.problem.codecs)
            raise InputError(f"{rating.codec[:80]!r} is not a candidate; use one of {known}")
        self.ratings.add(rating.listener, rating.item, codec, rating.score)
        self._counts[codec] += 1
        if self.look_due():
            self.looks.append(len(self.ratings))

    def tell_measured(self, values: Floats, pool: int) -> None:
        """Take in the criteria that are not rated, in place of any told before.

        `values` has the axes (clip, codec, criterion), for the first clips in the sample order of
        a pool of `pool`. Its rated columns are ignored. If that is the whole pool, it is exact.
        """
        problem = self.problem
        if values.shape[1:] != problem.low.shape or len(values) > pool:
            raise ValueError(f"expected up to {pool} clips of {problem.low.shape}: {values.shape}")
        inside = (values >= problem.low) & (values <= problem.high)
        if not np.delete(inside, rated_columns(problem), axis=2).all():
            raise ValueError("a value is not finite, or lies outside its criterion's range")
        self.pool = pool
        self._measured = measured(problem, values, 0 < len(values) == pool, self._delta)

    def verdict(self) -> Verdict:
        """Where things stood at the latest look, which took in `considered` ratings.

        The counts of ratings, listeners and items are of all that has been told.
        """
        _, verdict = self._look()
        counts = {"listeners": len(self.ratings.listeners), "items": len(self.ratings.items)}
        return replace(
            verdict,
            pool=self.pool,
            clips=counts["items"],
            measurements=len(self.ratings),
            codecs=tuple(
                replace(standing, measurements=count)
                for standing, count in zip(verdict.codecs, self._counts, strict=True)
            ),
            details={
                "bound": next(iter(self.BOUNDS), None),
                **verdict.details,
                **counts,
                "considered": verdict.measurements,
            },
        )

    def deliverable(self) -> int | None:
        """The leader, once it is certified, or it and a rival have a few listeners and items."""
        decision, _ = self._look()
        if decision.leader is None:
            return None
        compared = decision.heard[decision.leader] and sum(decision.heard) > 1
        return decision.leader if compared or decision.status == "certified" else None

    def _look(self) -> tuple[Decision, Verdict]:
        looks, others = self.looks.copy(), self._measured
        if self._latest is None or self._latest[0] != (len(looks), others):
            decision = self.decide(self.ratings.first(looks[-1] if looks else 0), looks, others)
            verdict = decision.verdict(self.name, self.guarantee)
            self._latest = (len(looks), others), decision, verdict
        return self._latest[1:]
