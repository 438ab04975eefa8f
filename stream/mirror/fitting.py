"""Sets a size budget up: what is fixed, which outputs give way, and how hard each file is."""

import asyncio
import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean

from strategies import InputError
from stream.library.scan import walk
from stream.mirror.forecast import Forecaster
from stream.mirror.survey import Mirror
from stream.model.budget import AIM, USUAL_RATIO, Budget, Need, parse_size
from stream.model.codecs import parse_codec
from stream.model.jobs import File
from stream.model.mirror import Forecast, MirrorPlan, Outlook, Scan
from stream.model.profile import Profile
from stream.store import Store
from stream.wording import format_bytes
from stream.workers.context import Context

# A journal, and the rows that each job adds.
_STATE_BYTES, _JOB_BYTES = 96 * 1024, 1400
_SECONDS_PER_PROBE, _MOST_PROBES = 80, 3
_GIVING_WAY = 0.7
"""Few files make room for new ones, by going down to this share of what all would get."""
_WORTH_REDOING = 0.85
_FALL = 0.25


def within_budget(
    store: Store, profile: Profile, fit: str | None, batch: bool, scheduler: str | None
) -> Profile:
    """The profile under the budget that `fit` names, or else under the stored one."""
    if (size := store.recall("budget") if fit is None else parse_size(fit)) is None:
        return profile
    settings = profile.settings
    lifting = "" if fit else ", or lift the budget with `convert --fit none`"
    others = {
        "serve": not batch,
        "--guard": settings.guard is not None,
        "--quality": settings.quality is not None,
        "--minimize": settings.minimize,
        "--require": settings.require,
        "--scheduler": scheduler,
    }
    if other := next((name for name, given in others.items() if given), None):
        raise InputError(
            f"a budget of {format_bytes(size)} cannot go with {other}; drop that{lifting}"
        )
    store.keep_small()
    return replace(profile, budget=size)


async def set_budget(
    context: Context, mirror: Mirror, plan: MirrorPlan, files: Sequence[File], redo: bool
) -> tuple[Budget, Outlook]:
    """The budget for these files. One that has grown, or is `redo`ne, also uses the spare room."""
    profile, root, store = mirror.profile, mirror.folder.root, context.store
    assert profile.budget is not None
    forecaster, top = Forecaster(context, mirror), profile.best_quality
    coming, failures, _ = await forecaster.foresee(files, top)
    afresh = redo or profile.budget > (store.recall("budget") or 0)
    cluster, sizes = await asyncio.to_thread(_disk, root)
    for orphan in plan.doomed if profile.settings.prune else ():
        if await mirror.folder.intact(orphan.target):
            del sizes[orphan.target]
    inside = store.folder is not None and store.folder.resolve().is_relative_to(root)
    state = _STATE_BYTES + sum(_JOB_BYTES + 12 * len(str(root) + each.name) for each in coming)
    state += max(store.size() - sum(n for t, n in sizes.items() if t.endswith("codecrace.db")), 0)
    budget = Budget(
        profile.budget, cluster, sizes, (state if inside else 0) + 2 * cluster, profile.ladder(top)
    )

    def need(each: Forecast) -> Need:
        return Need(
            each.bytes, each.weight, sum(budget.whole(sizes.get(t, 0)) for t in each.replaces)
        )

    def named(names: Sequence[str]) -> list[File]:
        return [file for name in names if (file := store.files.named(profile.name, name))]

    kept = {
        record.name: _as_need(budget, record.result, record.seconds, sizes[record.target])
        for name in plan.kept
        if (record := store.outputs.get(profile.name, name))
        and record.recipe != "copy"
        and record.target in sizes
    }
    retagged = {each.name: each.bytes for each in coming if each.action == "retagged"}
    restyled = [file for file in files if file.name in retagged]
    read = {f.name: f for f in (await forecaster.foresee(restyled, top, anew=True)).forecasts}
    kept |= {n: Need(f.bytes, f.weight, budget.whole(retagged[n])) for n, f in read.items()}
    if coming or afresh or budget.used - (state if inside else 0) > budget.limit:
        extra = budget.folders(each.target for each in coming)
        while True:  # an output that a user has changed cannot give way, so others must
            again, level, lack = _giving_way(budget, [*map(need, coming)], kept, extra, afresh)
            if not (unread := sorted((kept.keys() if lack > 0 else again) - read.keys())):
                break
            found = (await forecaster.foresee(named(unread), top, anew=True)).forecasts
            read |= {each.name: each for each in found}
            if lack > 0:  # a refusal rests on what was read, and not on a guess from sizes
                kept |= {each.name: need(each) for each in found}
            for name in set(unread) - read.keys():
                del kept[name]
        if lack > 0:
            raise _too_small(budget, lack)
        coming = [each for each in coming if each.name not in again]
        coming += [read[name] for name in sorted(again)]
        budget.again = {each.name for each in coming if each.weight}
        budget.probed = budget.codec(level)
        needs = {each.name: need(each) for each in coming}
        await _probe(forecaster, budget, probed := named(sorted(budget.again)), needs)
        budget.share(needs, extra)
        for name in await _falling(forecaster, budget, probed):
            needs[name] = needs[name]._replace(quality=math.nan)
        budget.share(needs, extra)
    sized = budget.forecast()
    coming = [each._replace(bytes=sized[each.name]) if each.weight else each for each in coming]
    return budget, Outlook(coming, failures, budget.quality())


def _disk(root: Path) -> tuple[int, dict[str, int]]:
    """The size of a cluster, and of every file in the folder."""
    there = next(folder for folder in (root, *root.parents) if folder.exists())
    found = walk(root, Scan(), skip=lambda _: False).files
    return os.statvfs(there).f_frsize, {t: stamp.size for t, stamp in found.items() if stamp}


def _as_need(budget: Budget, result: Mapping[str, str], seconds: float, size: int) -> Need:
    """What a present output would need if it were encoded again, judged from its size."""
    audio = budget.size(Need(0, seconds), parse_codec(result["codec"]).nominal_kbps)
    return Need(max(round(size - audio), 0), seconds, budget.whole(size))


def _giving_way(
    budget: Budget, coming: Sequence[Need], kept: Mapping[str, Need], extra: int, afresh: bool
) -> tuple[set[str], float, float]:
    """The fewest present outputs to encode again, about the rate they get, and any lack of room."""
    room = AIM * budget.limit - budget.used - extra

    def gain(need: Need, kbps: float) -> float:
        return need.old - budget.size(need, kbps)

    def level(needs: Sequence[Need]) -> float:
        weight = 125 * USUAL_RATIO * sum(need.weight for need in needs)
        spare = room + sum(gain(need, budget.low) for need in needs)
        return min(max(budget.low + spare / (weight or 1), budget.low), budget.high)

    least = sum(max(gain(need, budget.low), 0) for need in kept.values())
    lack = -room - least - sum(gain(need, budget.low) for need in coming)
    even = level([*coming, *kept.values()])
    wanted = max(_GIVING_WAY * even, budget.low)
    again = {
        n
        for n, need in kept.items()
        if afresh and need.old < _WORTH_REDOING * budget.size(need, even)
    }
    spare = room + sum(gain(need, wanted) for need in (*coming, *map(kept.__getitem__, again)))
    for name in sorted(kept.keys() - again, key=lambda name: (-gain(kept[name], wanted), name)):
        if spare >= 0 or gain(kept[name], wanted) <= 0:
            break
        again.add(name)
        spare += gain(kept[name], wanted)
    return again, level([*coming, *map(kept.__getitem__, again)]), lack


def _too_small(budget: Budget, lack: float) -> InputError:
    enough = (budget.limit + (lack + 4 * budget.whole(1)) / AIM) * 1.005
    step = 10 ** max(math.floor(math.log10(enough)) - 2, 0)
    return InputError(
        f"this library does not fit in {format_bytes(budget.limit)}: at "
        f"{budget.codec(budget.low).name}, the least that would do is "
        f"{format_bytes(math.ceil(enough / step) * step)}. Less would do with a lower "
        "setting among --codecs, with smaller --art, with fewer files copied or included, or with "
        "--overwrite if you have changed outputs"
    )


async def _probe(
    forecaster: Forecaster, budget: Budget, files: Sequence[File], needs: dict[str, Need]
) -> None:
    """Grade a clip or a few of each file."""
    clips: list[tuple[File, float]] = []
    for file in (file for file in files if file.seconds >= 1):
        count = min(math.ceil(file.seconds / _SECONDS_PER_PROBE), _MOST_PROBES)
        clips += [(file, (number + 0.5) / count) for number in range(count)]
    found: dict[str, list[dict[str, float]]] = {}
    graded = await forecaster.probe(clips, budget.probed, "quality")
    for (file, _), values in zip(clips, graded, strict=True):
        if values:
            found.setdefault(file.name, []).append(values)
    for name, probes in found.items():
        kbps, quality = (fmean(each[key] for each in probes) for key in ("kbps", "quality"))
        needs[name] = needs[name]._replace(ratio=kbps / budget.probed.level, quality=quality)


async def _falling(forecaster: Forecaster, budget: Budget, files: Sequence[File]) -> list[str]:
    """Easy files that fall off a cliff at the lower rate meant for them, and so may not get it.

    A drum roll that scores 4.9 at 64k scores 3.1 at 43k.
    """
    cuts, (usual, _) = budget.deep_cuts(), budget.quality() or (0, 0)
    cut = [file for file in files if file.name in cuts]
    probes = (forecaster.probe([(file, 0.5)], cuts[file.name], "quality") for file in cut)
    graded = zip(cut, await asyncio.gather(*probes), strict=True)
    return [file.name for file, [values] in graded if values and values["quality"] < usual - _FALL]
