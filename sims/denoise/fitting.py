"""Learning a mix from one sample, and what can be said of its error."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from sims.denoise.mix import best_weights, error_of
from sims.denoise.samples import Pairing
from strategies.bounds.cartesian import Ints
from strategies.criteria import Floats


@dataclass(frozen=True)
class Fit:
    """A learned mix. Errors are shares of the noisy input's energy, so 1 is the worst.

    `chosen_error` is the test error of the one denoiser that did best in training, and `single`
    holds every denoiser's own.
    """

    weights: dict[str, float]
    train_error: float
    test_error: float
    margin: float
    chosen_error: float
    single: dict[str, float]
    pairs: int
    files: dict[str, int]

    @property
    def bound(self) -> float:
        """With probability at least 1 − δ, the mix's true error is no more than this."""
        return self.train_error + self.margin

    def files_needed(self, target: float) -> dict[str, int] | None:
        """About how many training files would bring the bound down to `target`, if any would.

        Every term of a margin falls as the root of the number of files.
        """
        if target <= self.train_error:
            return None
        growth = (self.margin / (target - self.train_error)) ** 2
        return {kind: math.ceil(count * growth) for kind, count in self.files.items()}

    def as_dict(self) -> dict[str, Any]:
        more = {"bound": self.bound, "vacuous": self.bound >= 1}
        return asdict(self) | more | {"files_needed": self.files_needed(1)}


def fit(
    names: Sequence[str],
    sample: Pairing,
    cells: Ints,
    grams: Floats,
    test: Floats,
    delta: float,
    rng: np.random.Generator,
) -> Fit:
    """Learn from `grams`, a matrix for each of `cells`, and test on the mean matrix `test`."""
    train = grams.reshape(-1, *test.shape).mean(axis=0)
    weights = best_weights(train)
    clean, noise = (len(np.unique(places)) for places in cells.reshape(-1, 2).T)
    return Fit(
        weights=dict(zip(names, weights.tolist(), strict=True)),
        train_error=error_of(weights, train),
        test_error=error_of(weights, test),
        margin=sample.margin(grams, cells, delta, rng),
        chosen_error=float(test.diagonal()[train.diagonal().argmin()]),
        single=dict(zip(names, test.diagonal().tolist(), strict=True)),
        pairs=cells.size // 2,
        files={"clean": clean, "noise": noise},
    )


def average(fits: Sequence[Fit]) -> Fit:
    """Each figure's mean over several splits of the files."""

    def mean(field: str) -> float:
        return float(np.mean([getattr(each, field) for each in fits]))

    def means(field: str) -> dict[str, float]:
        tables = [getattr(each, field) for each in fits]
        return {key: float(np.mean([table[key] for table in tables])) for key in tables[0]}

    return Fit(
        weights=means("weights"),
        train_error=mean("train_error"),
        test_error=mean("test_error"),
        margin=mean("margin"),
        chosen_error=mean("chosen_error"),
        single=means("single"),
        pairs=fits[0].pairs,
        files={kind: round(count) for kind, count in means("files").items()},
    )
