"""The ways in which a profile comes to a codec for its next job."""

import asyncio
from contextlib import aclosing
from dataclasses import replace
from typing import NamedTuple

import structlog

from strategies import Bandit, Verdict
from strategies.order import file_key
from strategies.ratings import Rating, RatingStrategy
from stream.audio.codecs import Codec
from stream.audio.model import clip_count, clip_offset
from stream.learning.measurer import Measurer
from stream.learning.pool import Clip, Snapshot
from stream.learning.race import Contest, Sample, as_values, measure_in_order
from stream.model.profile import Profile
from stream.store.files import File
from stream.workers.context import Context
from stream.workers.leases import Priority

_PAGE = 5000

log = structlog.get_logger()


class Choice(NamedTuple):
    codec: Codec
    certified: bool


class Decider:
    """What all the ways share. On its own, it gives every job the only candidate."""

    races = True
    """Whether jobs should wait for `study`."""

    def __init__(self, context: Context, profile: Profile, measurer: Measurer) -> None:
        self._context = context
        self._profile = profile
        self._measurer = measurer
        self.verdicts: dict[str, Verdict] = {
            profile.strategy: profile.new_strategy(profile.strategy, 0).verdict()
        }
        self.samples: list[Sample] = []
        """The measurements behind the verdict."""
        self.history: list[Verdict] = []
        """The steps that led to the verdict, if a race did."""
        self.behind = False
        """Whether evidence is stored that the verdict does not yet take in."""
        self._leader: int | None = None

    @property
    def verdict(self) -> Verdict:
        return self.verdicts[self._profile.strategy]

    @property
    def standing(self) -> Choice:
        """The leader, or the best-quality codec until there is one."""
        if self._leader is None:
            return Choice(self._profile.best_quality, False)
        return Choice(self._profile.codecs[self._leader], self.verdict.status == "certified")

    def choose(self) -> Choice:
        """The codec for a job that starts now. `delivered` follows, whether or not it succeeds."""
        return self.standing

    async def delivered(self, choice: Choice, file: File | None) -> None:
        """The job has its output from `file`, or has none."""

    async def follow(self) -> None:
        """Whatever must go on for as long as the engine runs."""

    async def study(self, snapshot: Snapshot) -> None:
        """Come to a verdict on this snapshot. It is cancelled when a newer one is taken."""
        name, unchecked = self._profile.strategy, bool(self._profile.problem.constraints)
        self._leader = 0
        self.verdicts[name] = replace(
            self.verdict,
            status="insufficient" if unchecked else "certified",
            codec=self._profile.codecs[0].name,
            pool=snapshot.clips,
        )


class Raced(Decider):
    """Races on throw-away encodes. The last verdict stands while the next race is run."""

    async def study(self, snapshot: Snapshot) -> None:
        name, workers = self._profile.strategy, self._context.workers.size
        contest = Contest(name, self._profile, snapshot, self._measurer, workers)

        def show() -> None:
            if contest.finished or self.verdict.status == "racing" or not snapshot.clips:
                self.verdicts[name] = contest.verdict
                self._leader, self.samples = contest.leader, contest.samples
                self.history = contest.history
                self._context.pulse.beat()

        if not snapshot.clips:  # an empty pool is waiting for audio, and has not ended its race
            show()
            return
        await contest.run(show)
        show()
        verdict = contest.verdict
        log.info(
            "verdict",
            profile=self._profile.name,
            status=verdict.status,
            codec=verdict.codec,
            pool=verdict.pool,
            measurements=verdict.measurements,
        )


class Played(Decider):
    """The pure bandit: each job gets the codec that is played, and no other is tried on it."""

    races = False

    def __init__(self, context: Context, profile: Profile, measurer: Measurer) -> None:
        super().__init__(context, profile, measurer)
        self._bandit: Bandit = profile.new_strategy(profile.strategy, None)
        self._waiting: list[int] = []
        self.behind = True
        self._show()

    async def study(self, snapshot: Snapshot) -> None:
        """A bandit learns from jobs alone."""

    async def follow(self) -> None:
        """Replay the stored plays, leaving out those made under other settings."""
        profile, number = self._profile, 0
        index = {codec.name: k for k, codec in enumerate(profile.codecs)}
        while plays := self._context.store.evidence.plays(profile.name, number, _PAGE // 10):
            for number, name, values in plays:  # noqa: B007
                if name in index and values.keys() >= set(profile.problem.inputs):
                    self._learn(index[name], values)
            await asyncio.sleep(0)
        self.behind = False
        self._show()

    def choose(self) -> Choice:
        self._waiting.append(self._bandit.play(self._waiting))
        return Choice(self._profile.codecs[self._waiting[-1]], False)

    async def delivered(self, choice: Choice, file: File | None) -> None:
        profile, store, codec = self._profile, self._context.store, choice.codec
        index = profile.codecs.index(codec)
        try:
            if file is None or not (clips := clip_count(file.seconds)):
                return
            number = file_key(profile.settings.seed, file.name.encode(errors="replace")) % clips
            clip = Clip(file.id, clip_offset(file.seconds, number))
            readings = await self._measurer.measure(
                clip, [codec], Priority.DECIDE, profile.strategy
            )
            if readings:
                await store.commit(
                    store.evidence.add_play, profile.name, codec.name, readings[codec]
                )
                self._learn(index, readings[codec])
                self.samples = [*self.samples[-_PAGE:], Sample(clip, codec, readings[codec])]
                self._show()
        finally:
            self._waiting.remove(index)

    def _learn(self, index: int, values: dict[str, float]) -> None:
        readings = {self._profile.codecs[index]: values}
        self._bandit.learn(index, as_values(self._profile, [readings], [index])[0, 0])

    def _show(self) -> None:
        self._leader = self._bandit.leader
        self.verdicts[self._profile.strategy] = replace(self._bandit.verdict(), guarantee="none")
        self._context.pulse.beat()


class Rated(Decider):
    """Listeners decide. Criteria beside `rating` are measured on the start of the sample order."""

    def __init__(self, context: Context, profile: Profile, measurer: Measurer) -> None:
        super().__init__(context, profile, measurer)
        self._strategies: dict[str, RatingStrategy] = {
            name: profile.new_strategy(name, None) for name in (profile.strategy, *profile.shadows)
        }
        self._thinking = asyncio.Lock()
        self.races = profile.problem.inputs != ("rating",)
        self.verdicts = {name: strategy.verdict() for name, strategy in self._strategies.items()}
        self.behind = True

    async def follow(self) -> None:
        """Take in the stored ratings, and then each burst that sets `behind`."""
        evidence, profile, number = self._context.store.evidence, self._profile, 0
        while True:
            await self._context.pulse.until(lambda: self.behind)
            while rows := evidence.ratings(profile.name, number, _PAGE):
                number = rows[-1][0]
                ratings = [Rating(*row[1:]) for row in rows if row[3] in profile.problem.codecs]
                await asyncio.to_thread(self._tell, ratings)
            await self._show()
            self.behind = bool(evidence.ratings(profile.name, number, 1))
            self._context.pulse.beat()

    async def study(self, snapshot: Snapshot) -> None:
        profile = self._profile
        if not self.races:
            return
        await asyncio.to_thread(snapshot.reach, 1)
        clips = map(snapshot.__getitem__, range(snapshot.clips))
        window = self._context.workers.size + 1
        rows, silent = [], 0
        samples: list[Sample] = []
        measured = measure_in_order(
            self._measurer, clips, profile.codecs, Priority.DECIDE, window, profile.strategy
        )
        async with aclosing(measured):
            async for clip, readings in measured:
                rows += [readings] if readings else []
                silent += not readings
                samples += (Sample(clip, *pair) for pair in readings.items())
                if len(rows) == self._strategies[profile.strategy].CLIPS:
                    break
        self.samples = samples
        values = as_values(profile, rows, range(len(profile.codecs)))
        for strategy in self._strategies.values():
            strategy.tell_measured(values, snapshot.clips - silent)
        await self._show()

    def _tell(self, ratings: list[Rating]) -> None:
        for strategy in self._strategies.values():
            for rating in ratings:
                strategy.tell(rating)

    async def _show(self) -> None:
        def think() -> tuple[dict[str, Verdict], int | None]:
            verdicts = {name: strategy.verdict() for name, strategy in self._strategies.items()}
            return verdicts, self._strategies[self._profile.strategy].deliverable()

        async with self._thinking:
            self.verdicts, self._leader = await asyncio.to_thread(think)
        self._context.pulse.beat()


def decider_for(
    context: Context, profile: Profile, measurer: Measurer, delivering: bool
) -> Decider:
    """A single candidate is not raced, unless a verdict on it is all that is wanted."""
    if profile.rated:
        return Rated(context, profile, measurer)
    if profile.settings.deliver == "played":
        return Played(context, profile, measurer)
    if len(profile.codecs) == 1 and delivering:
        return Decider(context, profile, measurer)
    return Raced(context, profile, measurer)
