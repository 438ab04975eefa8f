"""Progressive sampling with pruning, on a growing grid of listeners × items."""

from collections.abc import Sequence

import numpy as np

from strategies.problem import Problem
from strategies.ratings import Decision, Grid, RatingStrategy
from strategies.ratings.evidence import Evidence, rated
from strategies.ratings.methods import CARTESIAN

_FIRST_AREA = 16


class CartesianPSP(RatingStrategy):
    """The thesis's Algorithm 1 with its Cartesian bounds, a pairing that it leaves open.

    A round ends when listeners × items has doubled. Each live codec's interval is then cut down to
    the CEMD interval of the whole grid so far (GCEMD, if cells are missing), and a codec is pruned
    for good once it breaks a constraint or the leader beats it.

    Rounds reuse the earlier cells, since listeners and items recur. So the discrepancy cannot be
    taken over the survivors alone, who were chosen on those cells. It is taken over all codecs
    while they share their cells, and for each alone after that, which lets a test stop rating the
    pruned ones. Each of the two ways has half of a round's δ.

    >>> from strategies.ratings import Rating
    >>> strategy = CartesianPSP(Problem.parse(["opus:32k", "opus:96k"], "-rating"))
    >>> for n in range(600):
    ...     strategy.tell(Rating(f"listener {n}", f"clip {n}", "opus:32k", 0.2))
    ...     strategy.tell(Rating(f"listener {n}", f"clip {n}", "opus:96k", 0.9))
    >>> strategy.verdict().status, strategy.verdict().codec
    ('certified', 'opus:96k')
    """

    name = "psp-cemd"
    guarantee = "finite-sample"
    BOUNDS = ("cemd",)

    def __init__(self, problem: Problem, pool: int | None = None, seed: int = 0) -> None:
        super().__init__(problem, pool, seed)
        self._area = _FIRST_AREA

    def look_due(self) -> bool:
        area = len(self.ratings.listeners) * len(self.ratings.items)
        if due := area > self._area:
            self._area = 2 * area
        return due

    def decide(self, grid: Grid, looks: Sequence[int], others: Evidence) -> Decision:
        known = rated(self.problem, grid[:0], CARTESIAN, self.delta_at(0))
        decision, rounds = Decision(self.problem, grid[:0], [known, others]), []
        for number, count in enumerate(looks):
            # The rating that ended the round is the first of a new listener or item.
            seen, alive = grid[: count - 1], decision.alive
            fresh = rated(self.problem, seen, CARTESIAN, self.delta_at(number) / 2)
            live = np.array(alive)[:, None]
            known = Evidence(
                known.columns,
                np.where(live, fresh.means, known.means),
                np.where(live, fresh.low.clip(known.low, known.high), known.low),
                np.where(live, fresh.high.clip(known.low, known.high), known.high),
            )
            decision = Decision(self.problem, seen, [known, others], alive)
            after = decision.verdict(self.name, self.guarantee).as_dict()
            rounds.append({key: after[key] for key in ("clips", "listeners", "codecs")})
        decision.details["rounds"] = rounds
        return decision
