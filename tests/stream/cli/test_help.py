"""`--help` lists commands by task, and each command's flags in groups."""

import re
from importlib.metadata import entry_points
from typing import get_args

import pytest
import typer
from typer.testing import CliRunner

from stream.cli import options
from stream.cli.help import TASKS, ByTask, GroupedFlags
from stream.cli.options import DEVICE, SOUND, STATISTICS, UPKEEP
from stream.declared import SETTINGS

COMMANDS = {entry.name: entry for entry in entry_points(group="codecrace.commands")}
STATISTICAL = {"--minimize", "--require", "--epsilon", "--delta", "--slack", "--seed", "--bound"}


def sections(text):
    """The first word of each entry, under each heading."""
    found = re.findall(r"^(\S.*):\n((?:  .*\n)+)", text, re.M)
    return {title: re.findall(r"^  (\S+)", body, re.M) for title, body in found}


def test_every_command_is_listed_under_its_task(cli):
    listed = sections(cli("--help").stdout)
    assert listed.pop("Options")
    assert list(listed.items()) == [(task, list(names)) for task, names in TASKS.items()]
    assert sorted(name for names in listed.values() for name in names) == sorted(COMMANDS)


def test_the_command_of_a_plug_in_is_listed_last():
    app = typer.Typer(cls=ByTask, rich_markup_mode=None, add_completion=False)
    for name in ("mine", "pick"):
        app.command(name)(lambda: None)
    listed = list(sections(CliRunner().invoke(app, "--help").stdout).items())
    assert listed[1:] == [("Choose a setting", ["pick"]), ("Other commands", ["mine"])]


def test_convert_puts_an_operators_flags_first(cli):
    listed = sections(cli("convert", "--help").stdout)
    assert listed["Arguments"] == ["SRC", "DST"] and list(listed)[-1] == STATISTICS
    assert {"--quality", "--guard"} <= {*listed[SOUND]} and "--prune" in listed[UPKEEP]
    assert {"--fit", "--names", "--id3", "--art"} <= {*listed[DEVICE]}


@pytest.mark.parametrize("name", COMMANDS)
def test_each_flag_is_listed_once_and_the_statistical_ones_apart(name):
    app = typer.Typer(rich_markup_mode=None, add_completion=False)
    app.command(cls=GroupedFlags)(COMMANDS[name].load())
    listed = sections(CliRunner().invoke(app, "--help").stdout)
    parameters = typer.main.get_command(app).params
    assert sum(map(len, listed.values())) == len(parameters) + 1  # and --help
    flags = {flag for parameter in parameters for flag in parameter.opts}
    assert flags & STATISTICAL <= set(listed.get(STATISTICS, ()))


def test_serve_has_a_flag_for_each_setting_with_help():
    flags = set(COMMANDS["serve"].load().__signature__.parameters)
    assert flags == {"config"} | {name for name, setting in SETTINGS.items() if setting.help}


def test_an_alias_has_the_type_of_its_settings_flag():
    derived = COMMANDS["serve"].load().__annotations__
    name_by_help = {setting.help: name for name, setting in SETTINGS.items()}
    checked = []
    for alias in vars(options).values():
        match get_args(alias):
            case kind, typer.models.OptionInfo(help=text) if text in name_by_help:
                name = name_by_help[text]
                assert kind == get_args(derived[name])[0], name
                checked.append(name)
    assert "guard" in checked
