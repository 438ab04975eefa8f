"""What exploring has cost each strategy, as far as a daemon can tell without the true means."""

from collections.abc import Mapping

from strategies import Verdict
from stream.learning.learner import Learner


def regrets(learner: Learner) -> dict[str, float]:
    """By strategy. There is none where listeners choose what is measured."""
    if learner.profile.rated:
        return {}
    return estimate_regrets(learner.verdicts, learner.decider.verdict.codec)


def estimate_regrets(verdicts: Mapping[str, Verdict], leader: str | None) -> dict[str, float]:
    """The loss above the leader's, had each of a strategy's measurements been a delivered job.

    A codec's loss is its mean in the strategy that measured it most. One with less loss than the
    leader earns no credit, since it has that by breaking a constraint, or by less than ε.
    """
    standings = (standing for verdict in verdicts.values() for standing in verdict.codecs)
    losses = {
        standing.codec: standing.objective.mean
        for standing in sorted(standings, key=lambda standing: standing.measurements)
        if standing.objective.mean is not None
    }
    if leader is None or leader not in losses:
        return dict.fromkeys(verdicts, 0.0)
    gaps = {codec: max(loss - losses[leader], 0.0) for codec, loss in losses.items()}
    return {
        name: sum(each.measurements * gaps.get(each.codec, 0.0) for each in verdict.codecs)
        for name, verdict in verdicts.items()
    }
