"""`codecrace convert`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option

from stream.cli import options as o
from stream.cli.output import print_json, progress, say, warn
from stream.cli.running import run
from stream.cli.verdicts import print_advice
from stream.wording import describe_saving

if TYPE_CHECKING:
    from stream.batch.convert import Converted

_ACTIONS = ("encoded", "retagged", "copied", "art", "unchanged", "pruned")
_NOTES_SHOWN = 20


@o.takes(o.QUESTION, o.CODING, guard=o.Guard)
def convert(
    source: Annotated[Path, Argument(help="A folder of audio. It is only read.", metavar="SRC")],
    mirror: Annotated[Path, Argument(help="Where its transcoded mirror goes.", metavar="DST")],
    dry_run: Annotated[bool, Option("--dry-run", help="Only say what would be done.")] = False,
    prune: Annotated[bool, Option("--prune", help="Delete outputs whose source is gone.")] = False,
    redo: Annotated[
        bool, Option("--redo", help="Also redo failures, and outputs older than the certificate.")
    ] = False,
    state: Annotated[
        Path | None, Option(help="What has been done. Default: DST/.codecrace.", metavar="DIR")
    ] = None,
    json: o.Json = False,
    **flags: Any,
) -> None:
    """Pick a codec, then mirror a folder transcoded. A second run does only what changed.

    Example: codecrace convert ~/Music ~/Music-small --guard 4.2
    """
    from stream.batch import convert as converting
    from stream.settings import settings_from_flags

    flags["state"] = state or mirror / ".codecrace"
    settings = settings_from_flags(library=[source], out=mirror, **flags)
    with progress() as show:
        done = run(
            converting.convert(settings, show, warn, dry_run=dry_run, prune=prune, redo=redo)
        )
    for path, why in done.failed.items():
        warn(f"failed: {path}: {why}")
    if json:
        print_json(_as_dict(done, dry_run))
    else:
        _print(done, dry_run, prune)
    raise Exit(1 if done.failed else 0)


def _as_dict(done: "Converted", dry_run: bool) -> dict[str, Any]:
    return {
        "dry_run": dry_run,
        "codec": done.codec,
        **{action: done.actions[action] for action in _ACTIONS},
        "failed": len(done.failed),
        "source_bytes": done.source_bytes,
        "predicted_bytes" if dry_run else "output_bytes": done.output_bytes,
        "errors": {str(path): why for path, why in done.failed.items()},
        "orphans": list(map(str, done.orphans)),
        "results": [job.as_dict() for job in done.results],
        "verdict": done.verdict and done.verdict.as_dict(),
    }


def _print(done: "Converted", dry_run: bool, prune: bool) -> None:
    if done.verdict and done.verdict.measurements:
        print_advice(done.verdict.as_dict())
        if done.verdict.status != "certified":
            say(f"Files get {done.codec}.")
        say()
    _print_notes(done)
    counts = [
        f"{done.actions[a]:,} {'pictures copied' if a == 'art' else a}"
        for a in _ACTIONS
        if done.actions[a]
    ]
    counts += [f"{len(done.failed):,} failed"] if done.failed else []
    say(f"{'Dry run, as it would be' if dry_run else 'Done'}: {', '.join(counts)}.")
    if done.source_bytes:
        saving = describe_saving(done.source_bytes, done.output_bytes)
        say(f"{f'Predicted with {done.codec}' if dry_run else 'Encoded'}: {saving}.")
    elif done.actions["copied"] and not (done.verdict and done.verdict.pool):
        say("The files are lossy, so they were only copied; see --lossy.")
    if done.orphans and not prune:
        say(f"{len(done.orphans):,} outputs have lost their source; --prune deletes them.")
    for path in done.orphans if prune else ():
        say(f"{'would prune' if dry_run else 'pruned'}: {path}")


def _print_notes(done: "Converted") -> None:
    """Every file that missed the guard's floor, and the first few other remarks."""
    missed: list[str] = []
    others: list[str] = []
    for job in done.results:
        if job.result.get("action") in ("encoded", "retagged"):
            met = job.result.get("guard", {}).get("met", True)
            (others if met else missed).extend(f"{job.path}: {n}" for n in job.result["notes"])
    for line in (*missed, *others[:_NOTES_SHOWN]):
        say(line)
    if len(others) > _NOTES_SHOWN:
        say(f"... and {len(others) - _NOTES_SHOWN:,} more notes; --json lists all of a run's.")
