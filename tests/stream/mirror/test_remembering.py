"""A mirror keeps its shape when a later command leaves out the flags that made it."""

import shutil

import av
import mutagen
import numpy as np
import pytest

from tests.harness import files_in
from tests.stream.mirror.checks import faults, snapshot, write_album

LEAD = "Remembered from earlier runs: "


@pytest.fixture
def source(tmp_path):
    write_album(tmp_path / "src", 2)
    return tmp_path / "src"


@pytest.fixture
def run(cli, source, mirror):
    """Run `convert` with only these flags. `.remembered` is what it says that it remembers."""

    def run(*flags, status=0):
        done = cli("convert", source, mirror, "--workers=1", *flags, status=status)
        lines = [line for line in done.stdout.splitlines() if line.startswith(LEAD)]
        assert len(lines) <= 1
        done.remembered = "".join(lines).removeprefix(LEAD)
        return done

    return run


def write_noisy_picture(path, side):
    pixels = np.random.default_rng(0).integers(0, 255, (side, side, 3), np.uint8)
    encoder = av.CodecContext.create("png", "w")
    encoder.width, encoder.height, encoder.pix_fmt = side, side, "rgb24"
    path.write_bytes(bytes(encoder.encode(av.VideoFrame.from_ndarray(pixels, "rgb24"))[0]))


def test_forgetting_the_codecs_keeps_the_mp3s_until_a_reset(run, source, mirror):
    assert run("--codecs=mp3:v7", "--id3=2.3").remembered == ""
    before = snapshot(mirror)
    write_album(source / "new", 1, first_seed=5)
    assert run().remembered == "--codecs mp3:v7 --id3 2.3"
    assert files_in(mirror) == ["1.mp3", "2.mp3", "new/1.mp3"]
    assert snapshot(mirror).items() >= before.items()
    assert mutagen.File(mirror / "new/1.mp3").tags.version == (2, 3, 0)

    assert run("--reset", "--codecs=mp3:v7").remembered == ""
    assert mutagen.File(mirror / "1.mp3").tags.version == (2, 4, 0)
    assert run("--dry-run").remembered == "--codecs mp3:v7"


def test_a_budget_is_remembered_with_the_art_that_made_it_fit(run, source, mirror):
    write_noisy_picture(source / "cover.png", 500)
    assert "does not fit" in run("--fit=500kB", status=2).stderr
    run("--fit=500kB", "--art=50")
    before = snapshot(mirror)
    assert run().remembered == "--art 50 --fit 500kB"
    assert snapshot(mirror) == before and "cover.jpg" in before


def test_none_clears_a_flag_and_prune_is_never_remembered(run, source, mirror):
    run("--codecs=opus:48k", "--exclude=2.*", "--prune", "--overwrite")
    assert files_in(mirror) == ["1.opus"]
    (source / "1.flac").rename(source / "3.flac")
    assert run("--exclude=none").remembered == "--codecs opus:48k"
    assert files_in(mirror) == ["1.opus", "2.opus", "3.opus"]
    assert run("--dry-run").remembered == "--codecs opus:48k"


def test_a_budget_replaces_a_remembered_quality(run, source, mirror):
    run("--codecs=opus:48k", "--quality=2")
    assert run("--fit=500kB").remembered == "--codecs opus:48k"
    assert run("--dry-run").remembered == "--codecs opus:48k --fit 500kB"
    assert faults(source, mirror) == {}


def test_a_dry_or_refused_run_remembers_nothing(run, source, mirror):
    run("--codecs=opus:48k")
    before = snapshot(mirror)
    run("--codecs=mp3:v7", "--reset", "--dry-run")
    assert "does not fit" in run("--codecs=mp3:v7", "--fit=1kB", status=2).stderr
    assert "the limit is 1" in run("--exclude=*.flac", "--prune", "--max-prune=1", status=2).stderr
    assert run().remembered == "--codecs opus:48k"
    assert snapshot(mirror) == before


def test_a_mirror_that_lost_its_state_names_the_flags_that_made_it(run, source, mirror):
    flags = ("--codecs=mp3:v7", "--id3=2.3", "--max-rate=32000")
    run(*flags)
    shutil.rmtree(mirror / ".codecrace")
    before = snapshot(mirror)

    refusal = run(status=2).stderr
    assert all(flag.replace("=", " ") in refusal for flag in flags) and "--reset" in refusal
    refusal = run(*flags[:2], status=2).stderr
    assert "--max-rate 32000" in refusal and "--codecs" not in refusal
    assert snapshot(mirror) == before

    assert "2 adopted" in run(*flags).stdout
    assert snapshot(mirror) == before


def test_a_reset_makes_over_a_mirror_that_lost_its_state(run, source, mirror):
    run("--codecs=mp3:v7", "--id3=2.3")
    shutil.rmtree(mirror / ".codecrace")
    run("--codecs=opus:48k", "--reset")
    assert files_in(mirror) == ["1.opus", "2.opus"] and faults(source, mirror) == {}
