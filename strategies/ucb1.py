"""UCB1 (Auer, Cesa-Bianchi and Fischer, 2002), with a stop rule added."""

from math import inf, log, sqrt

from strategies._intervals import IntervalBandit


class UCB1(IntervalBandit):
    """Plays the codec with the largest mean reward + √(2·ln t / pulls), after t pulls in all.

    A reward is the loss rescaled to 0–1, larger being better. Only codecs that may still be
    feasible are played. A play that awaits its result counts as a pull that left the mean as it is.

    >>> from strategies import best_of
    >>> verdict = best_of([[0.9, 0.1]] * 5000, bounds=(0, 1), epsilon=0.3, strategy="ucb1")
    >>> verdict.status, verdict.codec
    ('certified', '1')
    """

    name = "ucb1"

    def _select(self, pulls: list[int]) -> int:
        # The same index, in the loss's own unit and direction.
        bonus, losses = self._range * sqrt(2 * log(sum(pulls))), self._losses
        chosen, least = 0, inf
        for codec in self._live:
            index = losses[codec] - bonus / sqrt(pulls[codec])
            if index < least:
                chosen, least = codec, index
        return chosen
