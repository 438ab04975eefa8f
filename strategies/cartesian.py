"""The default strategy for people's ratings."""

from collections.abc import Sequence

from strategies.ratings import Decision, Grid, RatingStrategy
from strategies.ratings.evidence import Evidence, rated
from strategies.ratings.methods import BET


class Cartesian(RatingStrategy):
    """Bets on the paired differences over matchings of the listener × item grid.

    It assumes that listeners and items are drawn independently, and that who rates what, and in
    which order, does not depend on their nature. Only the latest look is ever worked out, so a
    restart costs one. The bets are those of Waudby-Smith and Ramdas (2024).

    >>> from strategies import Problem
    >>> from strategies.ratings import Rating
    >>> strategy = Cartesian(Problem.parse(["opus:32k", "opus:96k"], "-rating"))
    >>> for n in range(30):
    ...     strategy.tell(Rating(f"listener {n}", f"clip {n}", "opus:32k", 0.4))
    ...     strategy.tell(Rating(f"listener {n}", f"clip {n}", "opus:96k", 0.9))
    >>> strategy.verdict().status, strategy.verdict().codec
    ('certified', 'opus:96k')
    """

    name = "cartesian"
    guarantee = "finite-sample"
    BOUNDS = ("betting",)

    def decide(self, grid: Grid, looks: Sequence[int], others: Evidence) -> Decision:
        delta = self.delta_at(max(len(looks) - 1, 0))
        return Decision(self.problem, grid, [rated(self.problem, grid, BET, delta), others])
