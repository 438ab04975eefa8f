"""`codecrace pick`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option

from stream.cli import options as o
from stream.cli.output import print_json, progress, say, warn
from stream.cli.running import run
from stream.cli.verdicts import print_advice, print_side_by_side

if TYPE_CHECKING:
    from stream.batch.pick import Picked


@o.takes(o.QUESTION, o.CODING, "shadow")
def pick(
    folder: Annotated[Path, Argument(help="A folder of audio. It is only read.", metavar="DIR")],
    report: Annotated[
        Path | None,
        Option(help="Write a page with charts, that plays the worst clips.", metavar="FILE.html"),
    ] = None,
    state: Annotated[
        Path | None, Option(help="Keep measurements here, for the next run.", metavar="DIR")
    ] = None,
    json: o.Json = False,
    **flags: Any,
) -> None:
    """Find the smallest setting that sounds good enough for a folder.

    Example: codecrace pick ~/Music --quality transparent
    """
    from stream.batch import pick as picking
    from stream.batch.pick_report import pick_page
    from stream.settings import settings_from_flags

    settings = settings_from_flags(library=[folder], state=state, **flags)
    o.check_destination(report, "--report", ".html", ".htm")
    with progress() as show:
        picked = run(picking.pick(settings, show, warn))
    for path, why in picked.unreadable.items():
        warn(f"left out {path}: {why}")
    status = picked.status
    verdict, *shadows = status.verdicts.values()
    if json:
        print_json(
            verdict.as_dict()
            | {
                "ffmpeg": status.leader.ffmpeg if status.leader else None,
                "files": status.pool.files,
                "source_bytes": picked.source_bytes,
                "predicted_bytes": picked.predicted_bytes(status.leader) if status.leader else None,
                "shadows": {other.strategy: other.as_dict() for other in shadows},
            }
        )
    else:
        _print(picked)
    if report:
        pick_page(folder, picked).write(report)
    unreadable = picked.unreadable or verdict.details["unreadable"]
    raise Exit(3 if verdict.status != "certified" else 1 if unreadable else 0)


def _print(picked: "Picked") -> None:
    status = picked.status
    verdicts = {name: verdict.as_dict() for name, verdict in status.verdicts.items()}
    verdict = next(iter(verdicts.values()))
    print_advice(verdict, *picked.saving)
    if len(verdicts) > 1:
        say()
        print_side_by_side(verdicts)
    for line in picked.unsampled:
        say(line)
