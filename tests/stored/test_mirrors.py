"""Mirrors that earlier releases made with `--codecs opus:40k`. Never regenerate them.

In `mirror-2`, two pairs of sources then swapped names, and that release gave one output of each
pair the other's audio. The songs 2 and 3 have the same length.
"""

import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.harness import files_in
from tests.stream.mirror.checks import faults


@pytest.fixture
def convert(cli, tmp_path, version):
    shutil.copytree(Path(__file__).with_name(f"mirror-{version}"), tmp_path, dirs_exist_ok=True)
    for source in (tmp_path / "library").iterdir():
        os.utime(source, (10**9, 10**9))
    (tmp_path / "mirror/.codecrace").mkdir()
    with closing(sqlite3.connect(tmp_path / "mirror/.codecrace/codecrace.db")) as sql:
        sql.executescript((tmp_path / "state.sql").read_text("utf-8"))

    def run(*flags, status=0):
        return cli(
            "convert", tmp_path / "library", tmp_path / "mirror", "--json", *flags, status=status
        )

    return run


def outputs(top):
    return {name: (top / "mirror" / name).read_bytes() for name in files_in(top / "mirror")}


def wrong_songs(top):
    return {int(Path(name).stem) for name in faults(top / "library", top / "mirror")}


@pytest.mark.parametrize("version", [1, 2])
def test_a_forgotten_flag_is_named_and_replaces_nothing(convert, tmp_path):
    before = outputs(tmp_path)
    assert "--codecs opus:40k" in convert(status=2).stderr
    (tmp_path / "library").rename(tmp_path / "album")
    (tmp_path / "library").mkdir()
    (tmp_path / "album").rename(tmp_path / "library/album")
    assert "--codecs opus:40k" in convert("--prune", status=2).stderr
    assert outputs(tmp_path) == before


@pytest.mark.parametrize("version", [1])
def test_right_outputs_stay_until_redo(convert, tmp_path):
    before = outputs(tmp_path)
    assert convert("--codecs=opus:40k").json["unchanged"] == 5
    assert convert("--verify").json["unchanged"] == 5
    assert outputs(tmp_path) == before
    assert convert("--redo").json["encoded"] == 5


@pytest.mark.parametrize("version", [2])
def test_wrong_songs_are_mended_by_their_length_and_then_by_verify(convert, tmp_path):
    before, wrong = outputs(tmp_path), wrong_songs(tmp_path)
    assert len(wrong & {0, 1}) == len(wrong & {2, 3}) == 1
    assert convert("--codecs=opus:40k").json["repaired"] == 1
    assert wrong_songs(tmp_path) == wrong - {0, 1}
    assert convert("--verify").json["repaired"] == 1
    assert not wrong_songs(tmp_path)
    changed = {name for name, content in outputs(tmp_path).items() if content != before[name]}
    assert changed == {f"{n}.opus" for n in wrong}
