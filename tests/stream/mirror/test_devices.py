"""A card of a given size, in a player with its own ideas of names, tags and art."""

import os
import re
import shutil
import threading
import unicodedata
from contextlib import contextmanager, suppress

import av
import mutagen
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stream.mirror.names import portable
from tests.harness import files_in, write_tune


def write_picture(path, side):
    pixels = np.random.default_rng(side).integers(0, 255, (side, side, 3), np.uint8)
    encoder = av.CodecContext.create("png", "w")
    encoder.width, encoder.height, encoder.pix_fmt = side, side, "rgb24"
    path.write_bytes(bytes(encoder.encode(av.VideoFrame.from_ndarray(pixels, "rgb24"))[0]))
    return path


def embed(picture, path):
    tags, cover = mutagen.File(path), mutagen.flac.Picture()
    cover.data, cover.mime, cover.type = picture.read_bytes(), "image/png", 3
    tags.add_picture(cover)
    tags.save()


def clusters(folder):
    """All that is in a folder, the state too, in whole clusters."""
    size, total = os.statvfs(folder).f_frsize, 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(FileNotFoundError):
                total += -(-os.lstat(f"{parent}/{name}").st_size // size) * size
    return total


@contextmanager
def peak_of(folder):
    peak, stop = [0], threading.Event()

    def watch():
        while not stop.wait(0.01):
            with suppress(FileNotFoundError):
                peak[0] = max(peak[0], clusters(folder))

    (thread := threading.Thread(target=watch)).start()
    try:
        yield peak
    finally:
        stop.set()
        thread.join()


@given(
    st.text(st.characters(exclude_characters="/", exclude_categories=()), min_size=1),
    st.integers(1, 80),
)
def test_a_portable_name_is_one_that_windows_takes(text, times):
    name = portable(text * times, ".opus")
    assert name.endswith(".opus") and len(name.encode()) <= 255 and portable(name) == name
    assert not re.search(r'[\x00-\x1f<>:"\\|?*]', name) and not portable(text).endswith((".", " "))


def test_awkward_names_go_onto_exfat_whole(convert, disks, tmp_path):
    card = disks.exfat(tmp_path / "card")
    library, long = tmp_path / "awkward", "é" * 125 + "x.wav"
    names = ["Who?/a: b.flac", "Who*/a: b.flac", "Abba/1.flac", "ABBA/1.flac", "R.E.M./aux.flac"]
    names += ["é.flac", unicodedata.normalize("NFD", "é.flac"), long[1:].replace("x", "xyz")]
    names += [os.fsdecode(b"caf\xe9.flac")]
    for seed, name in enumerate(names):
        (library / name).parent.mkdir(parents=True, exist_ok=True)
        write_tune(tmp_path / f"t{name[name.rindex('.') :]}", 0.2, seed).rename(library / name)
    (library / "all.m3u").write_bytes(os.fsencode("\n".join(names)))

    counts = convert(folder=library, to=card, status=1)
    errors = convert.last["errors"]
    assert counts["failed"] >= 4 and all("use --names portable" in why for why in errors.values())
    assert "this disk takes" in errors[str(library / "Abba/1.flac")]

    assert "failed" not in convert("--names=portable", folder=library, to=card)
    listed = (card / "all.m3u").read_text().split("\n")
    assert sorted([*listed, "all.m3u"]) == files_in(card) and len(set(listed)) == len(names)
    assert convert("--names=portable", folder=library, to=card) == {"unchanged": len(names) + 1}
    assert convert.last["results"] == []


def test_a_name_that_grows_too_long_is_named(convert, source):
    write_tune(source / ("x" * 251 + ".wav"), seed=7)
    assert convert(status=1)["failed"] == 1
    assert re.search(r"x\.opus is too long; use --names portable", *convert.last["errors"].values())


def test_tag_and_art_options_encode_nothing_and_are_predicted(convert, source, mirror):
    (source / "a/Cover.JPG").unlink()
    embed(write_picture(source / "a/cover.png", 300), source / "a/1.flac")
    write_tune(source / "b/2.flac", seed=9)
    convert(codecs="mp3:v7", to=source.with_name("lossy"))
    shutil.copy(source.with_name("lossy") / "a/1.mp3", source / "b/old.mp3")

    def both(*flags):
        counts, predicted = (
            convert("--dry-run", *flags, codecs="mp3:v5"),
            convert.last["total_bytes"],
        )
        assert convert(*flags, codecs="mp3:v5") == counts
        real = sum((mirror / name).stat().st_size for name in files_in(mirror))
        assert convert.last["total_bytes"] == real == pytest.approx(predicted, rel=0.05)
        return counts

    assert both() == {"encoded": 4, "copied": 1, "art": 1}
    assert both("--id3=2.3", "--art=100") == {"retagged": 4, "copied": 1, "art": 1}
    for name in ("a/1.mp3", "b/old.mp3"):
        tags = mutagen.File(mirror / name).tags
        assert (tags.version, tags.getall("APIC")[0].mime) == ((2, 3, 0), "image/jpeg")
    with av.open(mirror / "a/cover.jpg") as picture:
        assert picture.streams.video[0].width == 100
    assert "a/cover.png" not in files_in(mirror)
    assert convert("--art=none", "--prune", codecs="mp3:v5") == {
        "retagged": 4,
        "copied": 1,
        "pruned": 1,
    }
    assert not mutagen.File(mirror / "a/1.mp3").tags.getall("APIC")


def test_small_companions_get_their_whole_clusters(convert, source, mirror):
    for number in range(60):
        (source / f"{number}.m3u").write_text("a/1.flac")
    write_tune(source / "long.flac", seconds=20, seed=5)
    least = re.search(r"would do is ([\d.]+ \w+)", convert("--fit=1kB", status=2))[1]
    assert convert("--fit", least) == {"encoded": 4, "art": 1, "companions": 60}
    assert clusters(mirror) <= convert.last["fit"]


def test_a_budget_is_kept_filled_and_remembered(convert, source, mirror):
    for seed in range(8):
        write_tune(source / f"c/{seed}.flac", seconds=14 - seed, seed=10 + seed)

    def fit(*flags, **more):
        return convert(*flags, codecs="music", **more)

    least = re.search(r"the least that would do is ([\d.]+ \w+)", fit("--fit=300kB", status=2))[1]
    assert files_in(mirror) == []
    assert fit("--fit", least, "--dry-run")["encoded"] == 11
    with peak_of(mirror) as peak:
        assert fit("--fit=1.6 MB") == {"encoded": 11, "art": 1}
        assert clusters(mirror) > 1.4e6 and convert.last["expected_quality"]["mean"] > 1
        assert fit() == {"unchanged": 12} and convert.last["fit"] == 1_600_000
        write_tune(source / "new.flac", seconds=9, seed=99)
        assert 2 <= fit()["encoded"] <= 5
        assert fit() == {"unchanged": 13}
        smaller = fit("--fit=1.3MB", "--names=portable")  # outputs to be renamed give way too
        assert smaller["encoded"] and "failed" not in smaller and clusters(mirror) <= 1.3e6
    assert peak[0] <= 1.6e6
    assert "--fit none" in fit("--guard=4", "--fit=1MB", status=2)
    assert convert("--fit=none", "--dry-run", codecs="opus:20k")["encoded"] == 12


@pytest.mark.parametrize("codecs", ["mp3", "mp3:v5,mp3:v2"])
def test_a_budget_takes_mp3_settings_by_their_bitrate(convert, source, mirror, codecs):
    write_tune(source / "long.flac", seconds=20, seed=10)
    shutil.copy2(source / "a/1.flac", source / "twin.flac")  # it gets a rate of its own
    assert convert("--fit=800kB", codecs=codecs)["encoded"] == 5
    rates = [re.fullmatch(r"mp3:abr(\d+)k", job["codec"]) for job in convert.last["results"]]
    assert 100 <= max(int(rate[1]) for rate in rates if rate) <= 245
    assert clusters(mirror) <= 800_000
    with (mirror / "long.mp3").open("ab") as changed:  # so it cannot give way
        changed.write(b"mine")
    assert "--overwrite" in convert("--fit=400kB", codecs=codecs, status=2)
