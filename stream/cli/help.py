"""Lays `--help` out in groups. Typer does so only in its boxed help, which is slower to appear."""

from collections.abc import Iterable
from typing import Any

from typer.core import TyperCommand, TyperGroup

from stream.cli.options import GROUPS

TASKS = {
    "Choose a setting": ("pick", "measure", "demo"),
    "Mirror a library, or fit it on a card": ("convert",),
    "Test your ears": ("ears", "listen", "ratings"),
    "Run it beside a media server": (
        *("serve", "submit", "status"),
        *("failed", "retry", "redo", "pause", "resume"),
    ),
    "Compare strategies": ("trace", "replay", "compare", "panel"),
    "Mix denoisers": ("denoise", "clean"),
}

Row = tuple[str, str]


class ByTask(TyperGroup):
    """Lists the commands under the task that each serves. A plug-in's come last."""

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        rows = {name: (name, command.short_help or "") for name, command in self.commands.items()}
        for task, names in TASKS.items():
            _section(formatter, task, [rows.pop(name) for name in names if name in rows])
        _section(formatter, "Other commands", rows.values())


class GroupedFlags(TyperCommand):
    """Lists each flag under its `rich_help_panel`."""

    def format_options(self, ctx: Any, formatter: Any) -> None:
        groups: dict[str, list[Row]] = {title: [] for title in ("Arguments", "Options", *GROUPS)}
        for parameter in self.get_params(ctx):
            usual = "Arguments" if parameter.param_type_name == "argument" else "Options"
            if row := parameter.get_help_record(ctx):
                title = getattr(parameter, "rich_help_panel", None) or usual
                groups.setdefault(title, []).append(row)
        for title, rows in groups.items():
            _section(formatter, title, rows)


def _section(formatter: Any, title: str, rows: Iterable[Row]) -> None:
    if listed := list(rows):
        with formatter.section(title):
            formatter.write_dl(listed)
