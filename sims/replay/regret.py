"""What delivered jobs lose against always getting the best codec. Each clip is one job."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sims.experiment import Experiment
from sims.replay.truth import Indexes
from strategies import Bandit, Strategy
from strategies.criteria import Floats
from strategies.lifecycle import deliverable

_CURVE_POINTS = 200


@dataclass(frozen=True, eq=False)
class Delivery:
    """`curve` is the regret so far at each of `checkpoints`.

    `violations` is the share of jobs whose codec breaks a constraint by more than its slack.
    `extra_encodes` counts the measurements that were not themselves delivered.
    """

    curve: Floats
    violations: float
    switches: int
    extra_encodes: int

    @property
    def regret(self) -> float:
        return float(self.curve[-1])


def checkpoints(jobs: int) -> Indexes:
    """Job counts from 1 to `jobs`, closer together early, where regret changes fastest."""
    return np.unique(np.geomspace(1, jobs, _CURVE_POINTS).round().astype(np.intp))


def delivered(
    experiment: Experiment, clips: Indexes, codecs: Indexes | Sequence[int], extra_encodes: int
) -> Delivery:
    """Judge the codec that each job got, against the best codec on the same clip.

    A codec that has less loss than the best only by breaking a constraint earns no credit. Where
    none is feasible, the one to deliver is the codec of best quality.
    """
    truth, values, codecs = experiment.truth, experiment.values, np.asarray(codecs)
    best = experiment.trace.best_quality if truth.best is None else truth.best
    lost = (values[clips, codecs] - values[clips, best]) @ experiment.problem.loss.weights
    lost[truth.loss[codecs] < truth.loss[best]] = 0.0
    return Delivery(
        curve=lost.cumsum()[checkpoints(len(clips)) - 1],
        violations=float(1 - truth.tolerated[codecs].mean()),
        switches=int(np.count_nonzero(np.diff(codecs))),
        extra_encodes=extra_encodes,
    )


def codec_for_jobs(experiment: Experiment, strategy: Strategy) -> int:
    """The daemon's rule: the leader once it has earned jobs, else the codec of best quality."""
    leader = deliverable(strategy)
    return experiment.trace.best_quality if leader is None else leader


def play(
    experiment: Experiment, kind: type[Strategy], clips: Indexes, seed: int
) -> Delivery | None:
    """The pure bandit setting: a job gets the codec that is played, which is the measurement.

    None for a strategy that needs several codecs on a clip, and so cannot deliver this way.
    """
    if not issubclass(kind, Bandit):
        return None
    bandit = experiment.start(kind, None, seed)
    assert isinstance(bandit, Bandit)
    values, plays = experiment.values, []
    for clip in clips.tolist():
        plays.append(codec := bandit.play())
        bandit.learn(codec, values[clip, codec])
    return delivered(experiment, clips, plays, extra_encodes=0)
