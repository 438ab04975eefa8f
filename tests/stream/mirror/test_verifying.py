"""`convert --verify` trusts no record."""

from unittest.mock import patch

import pytest

from stream.audio import transcode
from stream.model.codecs import parse_codec
from tests.harness import retitle, write_tune
from tests.stream.mirror.checks import (
    faults,
    sabotaged,
    same_time,
    snapshot,
    title,
    write_album,
)


@pytest.fixture
def source(tmp_path):
    return tmp_path / "src"


def give_the_first_track_the_seconds_audio():
    """Its output is then ours byte for byte, with the right tags and mark."""
    real = transcode.transcode

    def mixing_up(source, part, *more):
        written = real(source.with_name("2.flac") if source.stem == "1" else source, part, *more)
        retitle(part, title(source))
        return written

    patch.object(transcode, "transcode", mixing_up).start()


def test_wrong_and_damaged_outputs_are_named_and_then_made_again(cli, convert, source, mirror):
    write_album(source, 4)
    with sabotaged(give_the_first_track_the_seconds_audio):
        convert()
    assert faults(source, mirror) == {"1.flac": "other audio"}
    damaged = mirror / "3.opus"
    with same_time(damaged):
        damaged.write_bytes(damaged.read_bytes()[:-600] + bytes(600))
    retitle(mirror / "4.opus", "Mine")
    before = snapshot(mirror)

    said = cli("convert", source, mirror, "--verify", "--dry-run", "--workers=1", status=1).stdout
    assert f"would repair: {mirror}/1.opus, as its output holds other audio" in said
    assert f"would repair: {damaged}, as its output is damaged" in said
    assert f"left as it is: {mirror}/4.opus" in said
    assert snapshot(mirror) == before

    assert convert("--verify") == {"repaired": 2, "unchanged": 2}
    assert convert.last["edited"] == [str(mirror / "4.opus")]
    assert faults(source, mirror) == {"4.flac": "other tags"}
    assert all(snapshot(mirror)[name] == before[name] for name in ("2.opus", "4.opus"))
    assert convert("--verify", "--dry-run") == {"unchanged": 4}


def starve_the_fourth_track():
    real = transcode.transcode

    def starving(source, part, codec, *more):
        return real(source, part, parse_codec("opus:16k") if source.stem == "3" else codec, *more)

    patch.object(transcode, "transcode", starving).start()


def test_the_files_that_sound_worst_are_named_first(cli, convert, source, mirror):
    for seed in range(7):
        write_tune(source / f"{seed}.flac", seconds=1, seed=seed)
    with sabotaged(starve_the_fourth_track):
        convert(codecs="opus:96k")
    said = cli("convert", source, mirror, "--verify", "--workers=1").stdout
    rows = [line.split(maxsplit=1) for line in said.partition("sound worst")[2].splitlines()[1:]]
    grades = [float(grade) for grade, _ in rows]
    assert len(rows) == 5 and rows[0][1] == str(mirror / "3.opus")
    assert grades == sorted(grades) and 1 <= grades[0] < grades[1] - 0.5
