"""The usual way to a codec: race the candidates on throw-away encodes."""

from dataclasses import replace

import structlog

from stream.learning.learner import Learner
from stream.learning.pool import Snapshot
from stream.learning.race import LiveRace

_LOGGED = ("status", "codec", "pool", "measurements")

log = structlog.get_logger()


class RaceLearner(Learner):
    """Runs one race on each snapshot. The last verdict stands while the next is on its way."""

    async def study(self, snapshot: Snapshot) -> None:
        name = self.profile.strategy
        race = LiveRace(name, self.profile, snapshot, self.measurer)

        def show(final: bool = False) -> None:
            if final or self.verdict.status == "racing":
                self._histories[name], self._leader = race.history, race.leader
                self._measurements = tuple(race.measurements)
                self._context.pulse.beat()

        await race.run(show)
        show(final=True)
        if snapshot:
            facts = {key: getattr(self.verdict, key) for key in _LOGGED}
            log.info("verdict", profile=self.profile.name, **facts)


class LoneLearner(Learner):
    """Gives every job the only candidate, and measures nothing."""

    async def study(self, snapshot: Snapshot) -> None:
        profile, self._leader = self.profile, 0
        verdict = replace(
            self.verdict,
            status="insufficient" if profile.problem.constraints else "certified",
            codec=profile.codecs[0].name,
            pool=len(snapshot),
        )
        self._histories[profile.strategy] = (verdict,)
