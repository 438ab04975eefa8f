"""Choosing one denoiser, by PSP with CEMD intervals on a growing grid."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from strategies import Interval, Problem
from strategies.criteria import Floats
from strategies.psp_cemd import CartesianPSP
from strategies.ratings import Rating
from strategies.verdict import Status


@dataclass(frozen=True)
class Selection:
    """Where PSP ended. `errors` holds an interval for each denoiser that was weighed."""

    status: Status
    denoiser: str | None
    epsilon: float
    pairs: int
    alive: list[str]
    errors: dict[str, Interval]


def choose_one(names: Sequence[str], errors: Floats, epsilon: float, delta: float) -> Selection:
    """`errors` has the axes (clean file, noise file, denoiser).

    The strategy is the one for listening tests: a clean file is a listener, a noise is an item,
    and a denoiser's score is 1 less its error.
    """
    strategy = CartesianPSP(Problem.parse(names, "-rating", epsilon=epsilon, delta=delta))
    clean, noise = np.indices(errors.shape[:2]).reshape(2, -1)
    # Files join one at a time, each with all its cells, so that every round sees a complete grid.
    joined = np.maximum(2 * clean * errors.shape[1], 2 * noise * errors.shape[0] + 1)
    verdict, looks = strategy.verdict(), 0
    for cell in np.argsort(joined, kind="stable"):
        for name, error in zip(names, errors[clean[cell], noise[cell]], strict=True):
            strategy.tell(Rating(str(clean[cell]), str(noise[cell]), name, 1 - error))
        if len(strategy.looks) > looks:
            verdict, looks = strategy.verdict(), len(strategy.looks)
            if verdict.status == "certified":
                break
    return Selection(
        status="certified" if verdict.status == "certified" else "insufficient",
        denoiser=verdict.codec,
        epsilon=epsilon,
        pairs=verdict.details["considered"] // len(names),
        alive=[each.codec for each in verdict.codecs if each.alive],
        errors={
            each.codec: Interval(1 - score.mean, 1 - score.high, 1 - score.low)
            for each in verdict.codecs
            if (score := each.criteria["rating"]).mean is not None
        },
    )
