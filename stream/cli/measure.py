"""`codecrace measure`: how one file sounds beside another."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from stream.cli import options
from stream.cli.output import print_json, print_table, say, warn


def measure(
    reference: Annotated[Path, Argument(help="The original.", readable=False)],
    degraded: Annotated[Path, Argument(help="A copy of it, aligned in time.", readable=False)],
    json: options.Json = False,
) -> None:
    """Say how a copy sounds beside its original, from 5 (the same) down to 1.

    Example: codecrace measure song.flac song.opus
    """
    from strategies import InputError
    from stream.model.audio import CriterionError, sounds

    try:
        from stream.audio.grading import grade_files
    except CriterionError as error:
        raise InputError(str(error)) from None

    grade, notes = grade_files(reference, degraded)
    for note in notes:
        warn(note)
    if json:
        print_json({"odg": grade.odg, "di": grade.di, "movs": grade.movs, "quality": grade.quality})
        return
    say(f"Quality {grade.quality:.2f} of 5: the copy sounds {sounds(grade.quality)}.", style="bold")
    say(f"PEAQ's own grade (ODG) is {grade.odg:.3f}, and its distortion index {grade.di:.3f}.\n")
    print_table(("model output", "value"), ((k, f"{v:.4f}") for k, v in grade.movs.items()))
