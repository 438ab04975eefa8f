"""What a plan's jobs would do, and how large the folder would then be. Nothing is written."""

import asyncio
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import TypeVar

import numpy as np

from strategies import InputError
from stream.mirror.names import candidates
from stream.mirror.survey import Mirror
from stream.mirror.triage import Triage
from stream.model.audio import CLIP_SECONDS, clip_count, clip_offset
from stream.model.codecs import Codec, parse_codec
from stream.model.jobs import File, JobError, fold
from stream.model.kinds import COMPANIONS, kind_of
from stream.model.mirror import Forecast, Outlook
from stream.workers import tasks
from stream.workers.context import Context
from stream.workers.leases import Priority

T = TypeVar("T")

_CLIPS = 64
_GUARDED_FILES = 16
_PAGE = 64


class Forecaster:
    """Makes the decisions that the writer would, and sizes them from a sample of the audio."""

    def __init__(self, context: Context, mirror: Mirror) -> None:
        self._context = context
        self._triage = Triage(context, mirror)
        self._profile, self._folder = mirror.profile, mirror.folder
        self._run = partial(context.workers.run, Priority.INSPECT)

    async def outlook(self, files: Sequence[File], codec: Codec) -> Outlook:
        forecasts, failures, _ = await self.foresee(files, codec)
        encoded = {each.name for each in forecasts if each.weight}
        rate = await self._bytes_per_second([file for file in files if file.name in encoded], codec)
        return Outlook(
            [f._replace(bytes=round(f.bytes + f.weight * rate)) for f in forecasts], failures
        )

    async def foresee(self, files: Sequence[File], codec: Codec, anew: bool = False) -> Outlook:
        """Audio that is to be encoded has its `weight`, and no bytes yet."""
        lengths = Counter(file.seconds for file in files if self._profile.transcodes(file))
        shared = {seconds for seconds, count in lengths.items() if count > 1}
        fresh = not await asyncio.to_thread(self._folder.sizes)
        found: list[Forecast | JobError] = []
        for start in range(0, len(files), _PAGE):
            page = files[start : start + _PAGE]
            calls = (self._one(f, codec, f.seconds in shared or not fresh, anew) for f in page)
            found += await asyncio.gather(*calls)
        outlook, seen, taken = Outlook([], {}), set[str | None](), set[str]()
        for file, each in zip(files, found, strict=True):
            if isinstance(each, JobError):
                outlook.failures[file.name] = each.message
                continue
            each = self._apart(each, taken)
            twin = each.action == "encoded" and each.identity in seen and not self._profile.budget
            outlook.forecasts.append(each._replace(action="copied") if twin else each)
            seen |= {each.identity} - {None}
        return outlook

    def _apart(self, each: Forecast, taken: set[str]) -> Forecast:
        """With its next target, if an earlier job will have taken its first."""
        plain = self._profile.settings.names != "portable"
        key: Callable[[str], str] = str if plain else fold
        if key(each.target) in taken:
            others = candidates(each.name, Path(each.target).suffix, self._profile.name, plain)
            free = (t for t in others if key(t) not in taken and not self._folder.deeds(t))
            target = next(free, each.target)
            each = each._replace(target=target, replaces=(target, *each.replaces[1:]))
        taken.add(key(each.target))
        return each

    async def _one(
        self, file: File, chosen: Codec, identify: bool, anew: bool
    ) -> Forecast | JobError:
        """Audio that is alone of its length has no twin, so there is no need to `identify` it."""
        profile, folder, size = self._profile, self._folder, file.stamp.size
        codec = chosen if profile.transcodes(file) else None
        path = self._context.libraries.path(file.name)
        try:
            known = identify and kind_of(file.name) not in COMPANIONS
            identity = await self._triage.identity(file, self._run) if known else None
            remedy = await self._triage.decide(file, identity, codec, self._run, anew)
            action, base, target = remedy.action, remedy.base, remedy.wanted.target
            if action in ("kept", "adopted"):
                return Forecast(file.name, action, target, identity, size, 0)
            fixed, weight, digest = await self._run(
                tasks.estimate, path, file, codec, profile.caps, profile.style
            )
            if not (codec or remedy.own) and (found := await folder.occupant(target, file.name)):
                if found == (digest or identity) or kind_of(file.name) in COMPANIONS:
                    return Forecast(file.name, "adopted", target, identity, size, 0)
                if not (profile.settings.overwrite or await folder.intact(target)):
                    raise folder.refusal(target)
            if base and codec:
                made = parse_codec(base.result["codec"])
                fixed += await self._run(tasks.audio_bytes, folder.root / base.target, made)
                weight = 0
        except Exception as error:
            return JobError.of(error)
        leaving = (remedy.own, base if action == "moved" else None)
        replaces = tuple(dict.fromkeys([target, *(each.target for each in leaving if each)]))
        return Forecast(file.name, action, target, identity, size, fixed, weight, replaces)

    async def probe(
        self, clips: Sequence[tuple[File, float]], codec: Codec, *criteria: str
    ) -> list[dict[str, float] | None]:
        """The values of the clip at each share of a file's length. None if it gives no sound."""
        path, how = self._context.libraries.path, ([codec], criteria, self._profile.caps)
        calls = [(path(file.name), file.stamp, _offset(file, share), *how) for file, share in clips]
        found = await self._each(tasks.measure, calls)
        return [None if isinstance(each, JobError | None) else each[codec.name] for each in found]

    async def _each(
        self, task: Callable[..., T], calls: Sequence[Sequence[object]], extra: float = 0
    ) -> list[T | JobError]:
        """A file's own fault is for its job to report. But when all fail, measuring is broken."""
        found = await self._context.workers.each(task, calls, extra)
        if len(found) > 1 and all(isinstance(f, JobError) and f.reason == "io" for f in found):
            raise InputError(str(found[0]))
        return found

    async def _bytes_per_second(self, files: Sequence[File], codec: Codec) -> float:
        """What a second of these files takes as stereo. The sample is spread evenly over them."""
        profile, guard = self._profile, self._profile.settings.guard
        if not (files := [file for file in files if clip_count(file.seconds)]):
            return 125 * codec.nominal_kbps + codec.overhead_bytes_per_second
        ends = np.cumsum([file.seconds for file in files])
        clips = len(files) + int(ends[-1] / CLIP_SECONDS)
        count = min(_CLIPS, clips) if guard is None else _GUARDED_FILES
        times = (np.arange(count) + 0.5) * ends[-1] / count
        drawn = [
            (files[k], 1 - (ends[k] - t) / files[k].seconds)
            for k, t in zip(np.searchsorted(ends, times), times, strict=True)
        ]
        if guard is None:
            silence = codec.nominal_kbps if codec.mode == "cbr" else 2
            rates = [each["kbps"] if each else silence for each in await self.probe(drawn, codec)]
            return 125 * fmean(rates) + codec.overhead_bytes_per_second
        shares = Counter(file for file, _ in drawn)
        if len(files) <= count:
            shares = Counter({file: round(1000 * file.seconds) for file in files})
        how = codec, profile.ladder(codec), guard, profile.caps
        calls = [(self._context.libraries.path(file.name), *how) for file in shares]
        found = await self._each(tasks.guarded_rate, calls, 4 * max(f.seconds for f in shares))
        pairs = [
            (r, n)
            for r, n in zip(found, shares.values(), strict=True)
            if not isinstance(r, JobError)
        ]
        return fmean(*zip(*pairs or [(125 * codec.nominal_kbps, 1)], strict=True))


def _offset(file: File, share: float) -> float:
    return clip_offset(file.seconds, int(share * clip_count(file.seconds)))
