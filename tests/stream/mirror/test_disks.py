"""`convert` on real mounts: one folder under two names, a card that is out, and exFAT."""

import shutil

import pytest

from tests.harness import files_in
from tests.stream.mirror.checks import faults, snapshot, write_album


@pytest.fixture
def source(tmp_path):
    write_album(tmp_path / "src/album", 2)
    return tmp_path / "src"


@pytest.mark.parametrize("second_name", ["bind mount", "other case"])
def test_a_library_under_a_second_name_is_no_mirror(convert, disks, source, tmp_path, second_name):
    (source / "album/cover.jpg").write_bytes(b"a picture")
    if second_name == "bind mount":
        library, alias = source, disks.bind(source, tmp_path / "alias")
    else:
        card = disks.exfat(tmp_path / "card")
        library, alias = card / "Music", card / "music"
        (library / "album").mkdir(parents=True)
        for name in files_in(source):
            shutil.copyfile(source / name, library / name)
    before, entries = snapshot(library), sorted(library.rglob("*"))
    for folder in (alias, alias / "small"):
        refusal = convert("--prune", "--exclude=*.jpg", folder=library, to=folder, status=2)
        assert f"is inside the library {library}" in refusal
    assert snapshot(library) == before and sorted(library.rglob("*")) == entries


def test_the_mount_point_of_a_card_that_is_out_stays_bare(convert, disks, source, tmp_path):
    device, point = disks.new_card(), tmp_path / "card"
    mirror = disks.exfat(point, device) / "Music"
    convert(to=mirror)
    disks.unmount(point)
    refusal = convert(to=mirror, status=2)
    assert f"{point}, which is not mounted" in refusal and "--reset" in refusal
    assert list(point.iterdir()) == []

    disks.exfat(point, device)
    assert convert(to=mirror) == {"unchanged": 2}
    shutil.rmtree(mirror)
    assert convert(to=mirror) == {"encoded": 2}
    assert faults(source, mirror) == {}


def test_a_reset_accepts_a_folder_that_has_left_its_disk(convert, disks, source, mirror):
    convert(to=disks.tmpfs(mirror))
    disks.unmount(mirror)
    assert "not mounted" in convert(status=2) and list(mirror.iterdir()) == []
    assert convert("--reset") == {"encoded": 2}
    shutil.rmtree(mirror)
    assert convert() == {"encoded": 2} and faults(source, mirror) == {}


@pytest.mark.parametrize("flags", [(), ("--prune",)], ids=["keeping", "pruning"])
@pytest.mark.parametrize("on_the_card", ["library", "mirror"])
def test_a_rename_of_case_only_settles_on_exfat(convert, disks, tmp_path, on_the_card, flags):
    folders = {"library": tmp_path / "library", "mirror": tmp_path / "mirror"}
    folders[on_the_card] = disks.exfat(tmp_path / "card") / "Music"
    library, mirror = folders.values()
    for seed, folder in enumerate(("one", "two")):
        [track] = write_album(library / folder, 1, first_seed=seed)
        track.rename(track.with_stem("song"))
    convert(folder=library, to=mirror)
    (library / "one/song.flac").rename(library / "one/Song.flac")
    (library / "two").rename(library / "Two")

    assert "encoded" not in convert(*flags, folder=library, to=mirror)
    assert faults(library, mirror) == {}
    if flags:
        assert files_in(mirror) == ["Two/song.opus", "one/Song.opus"]
    before = snapshot(mirror)
    assert convert(*flags, folder=library, to=mirror) == {"unchanged": 2}
    assert snapshot(mirror) == before
