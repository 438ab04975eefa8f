"""The plan: what should be in an output folder, against what is. Nothing here touches a disk."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from stream.model.jobs import Stamp
from stream.model.mirror import Action, Output
from stream.model.profile import Profile

_FEW = 10


class Difference(NamedTuple):
    """Sources whose output is current, sources that need a job, and outputs with no source."""

    kept: set[str]
    stale: list[str]
    orphans: list[Output]


def compare(
    profile: Profile,
    sources: Mapping[str, Stamp | None],
    records: Mapping[str, Output],
    targets: Collection[str],
    lossy: Collection[str],
) -> Difference:
    """Compare the sources found, the records of outputs, and the files in the output folder.

    `lossy` names the sources that the profile copies, of those that it has read.
    """
    kept = {
        name
        for name, stamp in sources.items()
        if (record := records.get(name))
        and record.stamp == stamp
        and record.target in targets
        and record.style == profile.style_for(record.target)
        and profile.could_make(record.recipe, name not in lossy)
    }
    orphans = [record for name, record in records.items() if name not in sources]
    return Difference(kept, [name for name in sources if name not in kept], orphans)


def choose(
    profile: Profile, wanted: Output, own: Output | None, twins: Iterable[tuple[Output, bool]]
) -> tuple[Action, Output | None]:
    """What gives a source the `wanted` output, and which present output that starts from.

    `own` is the source's intact output. `twins` are those of the same audio under other names,
    each with whether its source is gone. Audio that was delivered stays as it is when only its
    tags or name change, even if the verdict has moved since.
    """

    def serves(output: Output) -> bool:
        changed = (output.name, output.stamp) != (wanted.name, wanted.stamp)
        changed |= output.style != profile.style_for(output.target)
        renewed = own is not None and own.stamp == wanted.stamp and output is not own
        lenient = changed and not renewed and profile.settings.deliver == "leader"
        allowed = profile.could_make(output.recipe, wanted.recipe != "copy")
        same_audio = output.identity == wanted.identity
        return same_audio and (output.recipe == wanted.recipe or (lenient and allowed))

    if wanted.recipe != "copy" and own and serves(own):
        return "retagged", own
    usable = [(twin, gone) for twin, gone in twins if serves(twin)]
    if profile.settings.prune and (moved := next((twin for twin, gone in usable if gone), None)):
        return "moved", moved
    if wanted.recipe == "copy":
        return "copied", None
    return ("copied", usable[0][0]) if usable else ("encoded", None)


def match_moves(orphans: Iterable[Output], keys: Mapping[str, object]) -> dict[str, str]:
    """Each orphan's source under its new name. `keys` has each new source's stamp or identity."""
    arrived: dict[object, list[str]] = {}
    for name, key in keys.items():
        arrived.setdefault(key, []).append(name)
    arrived.pop(None, None)
    return {
        orphan.name: names.pop()
        for orphan in orphans
        if (names := arrived.get(orphan.stamp) or arrived.get(orphan.identity))
    }


def prune_refusal(
    limit: str | None, doomed: Counter[str], had: Mapping[str, tuple[int, int]]
) -> str | None:
    """Why so many may not be deleted. `had` is each library's outputs now, and at their most.

    >>> prune_refusal(None, Counter(music=10), {"music": (10, 10)})
    >>> prune_refusal(None, Counter(music=20), {"music": (60, 100)})[:62]
    'pruning would leave music 40 outputs, of the 100 that it had i'
    """
    for library, count in doomed.items():
        now, most = had[library]
        allowed = max(most / 2, _FEW)
        if limit is not None:
            allowed = float(limit[:-1]) / 100 * most if limit.endswith("%") else int(limit)
        if most - now + count > allowed:
            return (
                f"pruning would leave {library} {now - count:,} outputs, of the {most:,} that it "
                f"had in the last 24 hours, and the limit is {limit or '50%'}. Check that the "
                "library is all there; if it is, raise --max-prune"
            )
    return None
