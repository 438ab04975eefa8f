"""Comes to a verdict on a folder, and delivers nothing."""

from dataclasses import dataclass
from pathlib import Path

from strategies import Verdict
from stream.background import background
from stream.batch.folder import PROFILE, Show, Warn, enroll, nothing_to_sample, scan, show_race
from stream.engine import open_engine
from stream.learning.race import Sample
from stream.settings import Settings


@dataclass(frozen=True)
class Picked:
    """`predicted` is each codec's size for the sampled files; `names` are those in `samples`."""

    verdicts: dict[str, Verdict]
    files: int
    seconds: float
    source_bytes: int
    predicted: dict[str, int]
    samples: list[Sample]
    names: dict[int, str]
    lossy: int
    unreadable: dict[Path, str]


async def pick(settings: Settings, show: Show, warn: Warn) -> Picked:
    """Come to a verdict on the settings' one library."""
    async with open_engine(settings, batch=True, delivering=False) as engine:
        learner, [folder] = engine.learners[PROFILE], settings.library
        files, faults = await enroll(engine, scan(folder, warn), show)
        engine.fed()
        async with background(show_race(engine, show)):
            await engine.pulse.until(lambda: not (learner.deciding or learner.shadowing))
        snapshot, samples = learner.pool.latest, learner.decider.samples
        if snapshot is None or not snapshot.clips:
            raise nothing_to_sample(folder, files, faults)
        return Picked(
            learner.verdicts,
            snapshot.files,
            snapshot.seconds,
            snapshot.bytes,
            {c.name: learner.predicted_bytes(c, snapshot.seconds) for c in learner.profile.codecs},
            samples,
            {id_: engine.store.files.get(id_).name for id_ in {s.clip.file for s in samples}},
            sum(not learner.profile.transcodes(file) for file in files),
            faults,
        )
