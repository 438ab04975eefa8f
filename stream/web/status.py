"""The daemon's state as one JSON object."""

import time
from typing import Any

from stream.engine import Engine
from stream.learning.learner import Learner
from stream.web.regret import regrets

PAUSES = _OPERATOR, _DISK_FULL = "operator", "disk full"


def why_paused(engine: Engine) -> str | None:
    """One of `PAUSES`, or None while work goes on."""
    if engine.context.workers.paused:
        return _OPERATOR
    return _DISK_FULL if engine.delivery.disk_full or engine.store.stalled else None


def longest_wait(engine: Engine) -> float:
    """Seconds since the oldest unfinished job was accepted."""
    accepted = engine.store.jobs.oldest_queued()
    return max(time.time() - accepted, 0.0) if accepted else 0.0


def predicted_bytes(learner: Learner) -> int:
    """The pool's size, with the codec that jobs get now."""
    snapshot, codec = learner.pool.latest, learner.decider.standing.codec
    return learner.predicted_bytes(codec, snapshot.seconds) if snapshot else 0


def describe_engine(engine: Engine) -> dict[str, Any]:
    profiles = {name: describe_profile(learner) for name, learner in engine.learners.items()}
    return describe_work(engine) | {"profiles": profiles}


def describe_work(engine: Engine) -> dict[str, Any]:
    workers = engine.context.workers
    return {
        "jobs": engine.queue.counts(),
        "queue_age_seconds": round(longest_wait(engine), 3),
        "paused": why_paused(engine),
        "workers": {"total": workers.size, "busy": workers.busy},
    }


def describe_profile(learner: Learner) -> dict[str, Any]:
    snapshot = learner.pool.latest
    return {
        "strategy": learner.profile.strategy,
        "verdicts": {name: verdict.as_dict() for name, verdict in learner.verdicts.items()},
        "regret": regrets(learner),
        "delivering": learner.decider.standing.codec.name,
        "deciding": learner.deciding,
        "shadowing": learner.shadowing,
        "measured": learner.measurer.made,
        "files": snapshot.files if snapshot else 0,
        "source_bytes": snapshot.bytes if snapshot else 0,
        "predicted_bytes": predicted_bytes(learner),
    }
