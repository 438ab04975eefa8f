"""LUCB (Kalyanakrishnan, Tewari, Auer and Stone, 2012): a bandit built to stop, not to earn."""

from math import sqrt

from strategies._intervals import IntervalBandit


class LUCB(IntervalBandit):
    """Plays the leader and its challenger in turn: the live rival whose loss may be the lowest.

    With no leader it plays the challenger, and with no challenger that could still win by more
    than ε, the leader.

    >>> from strategies import best_of
    >>> verdict = best_of([[0.9, 0.1]] * 5000, bounds=(0, 1), epsilon=0.3, strategy="lucb")
    >>> verdict.status, verdict.codec
    ('certified', '1')
    """

    name = "lucb"

    def _select(self, pulls: list[int]) -> int:
        leader = self.leader
        rivals = [codec for codec in self._live if codec != leader]
        if leader is not None and (not rivals or sum(pulls) % 2):
            return leader
        lower = self._lower if pulls is self.counts else self._expected_lower(pulls)
        challenger = min(rivals, key=lower.__getitem__)
        if leader is not None and lower[challenger] >= self._upper[leader] - self.problem.epsilon:
            return leader
        return challenger

    def _expected_lower(self, pulls: list[int]) -> list[float]:
        """Roughly the lower bounds after the late results, if those leave each mean as it is."""
        return [
            loss - (loss - lower) * sqrt(count / pulled)
            for loss, lower, pulled, count in zip(
                self._losses, self._lower, pulls, self.counts, strict=True
            )
        ]
