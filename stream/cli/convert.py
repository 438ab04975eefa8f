"""`codecrace convert`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option

from stream.cli import options as o
from stream.cli.output import print_json, progress, say, warn
from stream.cli.running import run
from stream.cli.verdicts import print_advice
from stream.wording import count, describe_saving, format_bytes

if TYPE_CHECKING:
    from stream.batch.convert import Converted

_COUNTS = {
    "encoded": "encoded",
    "retagged": "retagged",
    "moved": "moved",
    "adopted": "adopted",
    "copied": "copied",
    "art": "copied as art",
    "companions": "rewritten as companions",
    "unchanged": "unchanged",
    "pruned": "pruned",
}
_VERBS = {"encoded": "encode", "retagged": "retag", "moved": "move", "adopted": "adopt"}
_VERBS |= {"copied": "copy", "pruned": "prune"}


@o.takes(o.QUESTION, o.MIRROR, o.CODING, "guard")
def convert(
    source: Annotated[Path, Argument(help="A folder of audio. It is only read.", metavar="SRC")],
    mirror: Annotated[Path, Argument(help="Where its transcoded mirror goes.", metavar="DST")],
    dry_run: Annotated[bool, Option("--dry-run", help="Only say what would be done.")] = False,
    fit: Annotated[
        str | None,
        o.under(
            o.DEVICE,
            "The best quality within this size, such as 64GB. It holds until --fit none.",
            "SIZE",
        ),
    ] = None,
    redo: Annotated[
        bool, Option("--redo", help="Also redo failures, and bring older outputs up to date.")
    ] = False,
    state: Annotated[
        Path | None, Option(help="Where its records go. Default: DST/.codecrace.", metavar="DIR")
    ] = None,
    json: o.Json = False,
    **flags: Any,
) -> None:
    """Keep a smaller copy of a folder, with its tags, covers and playlists.

    It picks the setting first. A later run does only what has changed.

    Example: codecrace convert ~/Music ~/Music-small --guard 4.2
    """
    from stream.batch import convert as converting
    from stream.settings import settings_from_flags

    flags["state"] = state or mirror / ".codecrace"
    settings = settings_from_flags(library=[source], out=mirror, **flags)
    with progress() as show:
        done = run(converting.convert(settings, show, warn, dry_run=dry_run, redo=redo, fit=fit))
    for path, why in done.failed.items():
        warn(f"failed: {path}: {why}")
    for why in done.not_pruned:
        warn(f"left in place: {why}")
    if json:
        print_json(_as_dict(done, dry_run))
    else:
        _print(done, dry_run)
    raise Exit(1 if done.failed else 0)


def _encoded_bytes(done: "Converted") -> tuple[int, int]:
    steps = [step for step in done.steps.values() if step.action == "encoded"]
    return sum(step.source_bytes for step in steps), sum(step.bytes for step in steps)


def _as_dict(done: "Converted", dry_run: bool) -> dict[str, Any]:
    counts, (source_bytes, output_bytes) = done.counts, _encoded_bytes(done)
    status = done.status
    return {
        "dry_run": dry_run,
        "codec": status.choice.codec.name,
        **{action: counts[action] for action in _COUNTS},
        "failed": len(done.failed),
        "left_out": done.plan.left_out,
        "source_bytes": source_bytes,
        "predicted_bytes" if dry_run else "output_bytes": output_bytes,
        "total_bytes": done.total_bytes,
        "fit": status.profile.budget,
        "expected_quality": done.quality
        and dict(zip(("mean", "worst"), done.quality, strict=True)),
        "errors": {str(path): why for path, why in done.failed.items()},
        "orphans": [str(done.root / orphan.target) for orphan in done.plan.orphans],
        "strays": [str(done.root / target) for target in done.plan.strays],
        "actions": [
            {"action": step.action, "path": str(step.source), "output": str(step.output)}
            for step in done.steps.values()
        ],
        "results": [job.as_dict() for job in done.results],
        "verdict": status.verdict.as_dict(),
    }


def _print(done: "Converted", dry_run: bool) -> None:
    status, plan, counts = done.status, done.plan, done.counts
    news = counts["encoded"] or status.verdict.status != "certified"
    if (status.verdict.measurements and news) or "withheld" in status.verdict.details:
        print_advice(status.verdict.as_dict())
        if status.verdict.status != "certified":
            say(f"Files get {status.choice.codec.name}.")
        say()
    for step in done.steps.values():
        if step.action != "kept" and (dry_run or step.action == "pruned"):
            say(f"{f'would {_VERBS[step.action]}' if dry_run else 'pruned'}: {step.output}")
    _print_notes(done)
    said = [f"{counts[action]:,} {words}" for action, words in _COUNTS.items() if counts[action]]
    said += [f"{len(done.failed):,} failed"] if done.failed else []
    say(f"{'Dry run, as it would be' if dry_run else 'Done'}: {', '.join(said) or 'no files'}.")
    _print_sizes(done, dry_run)
    if not dry_run:
        _print_settings(done)
    if left_out := [
        f"{n:,} {suffix or 'with no suffix'}" for suffix, n in plan.left_out.most_common()
    ]:
        say(f"Left out: {', '.join(left_out)}.")
    if plan.orphans and not status.profile.settings.prune:
        say(f"With no source: {count(len(plan.orphans), 'output')}, which --prune deletes.")
    for target in plan.strays:
        say(f"codecrace wrote this, but has no record of it and no source: {done.root / target}")


def _print_sizes(done: "Converted", dry_run: bool) -> None:
    from stream.model.audio import sounds

    source_bytes, output_bytes = _encoded_bytes(done)
    if source_bytes:
        say(f"Of what is encoded, {describe_saving(source_bytes, output_bytes)}.")
    elif done.counts["copied"] and not done.status.pool.files:
        say("The files are lossy, so they are only copied; see --lossy.")
    larger = sum(s.action == "encoded" and s.bytes > s.source_bytes for s in done.steps.values())
    if dry_run and larger:
        say(f"Larger than its source: {count(larger, 'output')}.")
    budget = done.status.profile.budget
    within = f", of a budget of {format_bytes(budget)} that covers its state too" if budget else ""
    holds = "would hold" if dry_run else "holds"
    say(f"The whole folder {holds} {format_bytes(done.total_bytes)}{within}.")
    if done.quality:
        mean, worst = done.quality
        say(f"Expect quality {mean:.1f} of 5, {sounds(mean)}; the hardest file {worst:.1f}.")


def _print_settings(done: "Converted") -> None:
    """What the guard chose, and whether older outputs differ from what new ones get."""
    status, profile = done.status, done.status.profile
    made = [holding for holding in status.mirror.holdings if holding.recipe != "copy"]
    if profile.settings.guard is not None and made:
        parts = status.mirror.by_codec().items()
        settings = ", ".join(f"{part.files:,} at {name}" for name, part in parts if name != "copy")
        say(f"Under the guard, its files are: {settings}.")
    other = sum(each.files for each in made if each.recipe != profile.recipe(status.choice.codec))
    if other and status.choice.certified:
        now = status.choice.codec.name
        say(f"Not at {now}, the certified setting: {count(other, 'output')}; see --redo.")


def _print_notes(done: "Converted") -> None:
    """Every file that missed the guard's floor, and one example of each other kind of remark."""
    kinds: dict[str, list[str]] = {}
    for job in done.results:
        missed = not job.result.get("guard", {}).get("met", True)
        for note in job.result.get("notes", ()) if job.result.get("action") != "kept" else ():
            kind = note.partition(":")[0]
            alone = missed and "floor" in kind
            kinds.setdefault(job.id if alone else kind, []).append(f"{job.path}: {note}")
    for first, *rest in kinds.values():
        say(first + (f" (and {len(rest):,} more like it; --json lists them)" if rest else ""))
