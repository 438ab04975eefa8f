"""The `codecrace` command. Each subcommand is an entry point in `codecrace.commands`."""

import sys
from importlib.metadata import entry_points, version
from typing import Annotated

import typer

from stream.cli.help import ByTask, GroupedFlags
from stream.cli.output import err
from stream.wording import printable


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"codecrace {version('codecrace')}")
        raise typer.Exit


def _root(
    _: Annotated[
        bool,
        typer.Option("--version", help="Print the version.", callback=_show_version, is_eager=True),
    ] = False,
) -> None:
    """Find the smallest codec setting that sounds good on your music, and transcode with it.

    Each command has a --help of its own.

    Example: codecrace pick ~/Music
    """


def run_command() -> None:
    """Run the one that was typed. Bad input is told in one line, with exit status 2."""
    app = typer.Typer(
        cls=ByTask,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,  # boxed help takes a fifth longer to appear
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(_root)
    commands = entry_points(group="codecrace.commands")
    named = [command for command in commands if command.name in sys.argv[1:2]]
    for command in named or commands:
        run = command.load()
        summary = (run.__doc__ or "").split("\n\n")[0]
        app.command(command.name, cls=GroupedFlags, short_help=summary)(run)
    try:
        app(prog_name="codecrace")
    except (ValueError, OSError) as error:
        from strategies import InputError

        if not isinstance(error, InputError | OSError):
            raise
        err.print(f"error: {printable(error)}", style="red", soft_wrap=True)
        sys.exit(2)
