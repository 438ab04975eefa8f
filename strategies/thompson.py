"""Thompson sampling (Thompson, 1933): a bandit built to earn, not to stop."""

from strategies._intervals import IntervalBandit


class Thompson(IntervalBandit):
    """Draws a mean reward for each live codec from a Beta posterior, and plays the largest.

    A reward r, the loss rescaled to 0–1, counts as r of a success and 1 − r of a failure. The
    posterior only chooses plays: a certificate rests on intervals, and comes late or
    never, since losers are played too seldom to narrow theirs.

    >>> from strategies import best_of
    >>> verdict = best_of([[0.9, 0.1]] * 5000, bounds=(0, 1), epsilon=0.3, strategy="thompson")
    >>> verdict.status, verdict.codec
    ('certified', '1')
    """

    name = "thompson"

    def _select(self, pulls: list[int]) -> int:
        # The draws spread late plays by themselves, so only results count here.
        draw, chosen, best = self.rng.beta, 0, -1.0
        for codec in self._live:
            count = self.counts[codec]
            successes = count * (self._worst - self._losses[codec]) / self._range
            reward = draw(1 + successes, 1 + count - successes)
            if reward > best:
                chosen, best = codec, reward
        return chosen
