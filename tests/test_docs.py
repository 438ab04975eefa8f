"""The docs against the product. pytest itself runs their Python examples."""

import importlib
import re
import shlex
import subprocess
import sys
from importlib.metadata import entry_points

import pytest
import typer

from stream.learning.question import build_profile
from stream.settings import Settings, load_settings
from tests.harness import ROOT

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
COMMANDS = {entry.name: entry for entry in entry_points(group="codecrace.commands")}


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def parse(line):
    """Read a command line as the command would, short of running it."""
    _, name, *arguments = shlex.split(line, comments=True)
    app = typer.Typer()
    app.command()(COMMANDS[name].load())
    return typer.main.get_command(app).make_context(name, arguments).params


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_has_an_example_that_parses_and_is_in_the_manual(name):
    [example] = re.findall(r"Example: (.*)", COMMANDS[name].load().__doc__)
    assert example.startswith(f"codecrace {name}") and parse(example)
    assert re.search(rf"`{name}[ `]", (ROOT / "docs/commands.md").read_text("utf-8"))


def test_help_loads_nothing_heavy():
    script = """
import atexit, sys
atexit.register(lambda: print("loaded:", *{"av", "numpy", "pydantic"} & set(sys.modules)))
from stream.cli.main import main
main()
"""
    printed = subprocess.check_output([sys.executable, "-c", script, "--help"], text=True)
    assert "Example: codecrace pick" in printed and printed.endswith("loaded:\n")


def test_the_commands_in_the_docs_parse():
    text = "".join(block for page in PAGES for block in blocks(page, "sh")).replace("\\\n", "")
    lines = re.findall(r"^codecrace .*", text, re.M)
    assert len(lines) > 20 and all(map(parse, lines))


def test_the_configs_in_the_docs_load(tmp_path):
    configs = [text for page in PAGES for text in blocks(page, "toml") if "library =" in text]
    assert configs
    for text in configs:
        (tmp_path / "c.toml").write_text(text)
        for name, settings in load_settings(tmp_path / "c.toml").each_profile().items():
            assert build_profile(name, settings).settings.out


def test_every_setting_is_described():
    text = (ROOT / "docs/configuration.md").read_text("utf-8")
    assert [key for key in Settings.model_fields if f"`{key}`" not in text] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8").lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings]


def public_names():
    """The names that the architecture's table makes public, by module."""
    section = (ROOT / "docs/architecture.md").read_text("utf-8").partition("## Public names")[2]
    public = {}
    for modules, text in re.findall(r"^\| (`.*?) \| (.*?) \| .* \|$", section, re.M):
        for module in re.findall(r"`(.*?)`", modules):
            if "__all__" in text:
                public[module] = importlib.import_module(module).__all__
            else:
                public[module] = re.findall(r"`([A-Za-z]\w*)`", text)
    return public


def test_the_public_names_exist():
    public = public_names()
    assert "best_of" in public["codecrace"] and "Ears" in public["strategies.ears"]
    for path, names in public.items():
        module = importlib.import_module(path)
        assert [name for name in names if not hasattr(module, name)] == [], path


def test_the_examples_in_the_docs_import_only_public_names():
    public = public_names()
    text = "".join(page.read_text("utf-8") for page in PAGES)
    imports = re.findall(
        r"^>>> from ((?:codecrace|strategies|stream|sims)\S*) import (.*)", text, re.M
    )
    assert imports
    for module, names in imports:
        assert set(names.split(", ")) <= set(public[module])


def test_the_package_has_the_public_names_and_runs():
    import codecrace
    import strategies

    assert all(getattr(codecrace, name) is getattr(strategies, name) for name in strategies.__all__)
    printed = subprocess.check_output([sys.executable, "-m", "codecrace", "--version"], text=True)
    assert printed.startswith("codecrace 0.")


def test_the_index_leads_to_every_page():
    index = (ROOT / "docs/README.md").read_text("utf-8")
    pages = [page.name for page in ROOT.glob("docs/*.md") if page.name != "README.md"]
    assert [name for name in pages if f"]({name})" not in index] == []
