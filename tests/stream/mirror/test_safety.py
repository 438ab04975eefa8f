import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from structlog.testing import capture_logs

from strategies import InputError
from stream.library import mounts
from stream.library.mounts import MountTable, on_share, state_home
from stream.mirror import safety
from stream.mirror.safety import (
    LibraryGuard,
    hold_folder,
    refuse_if_in_library,
    refuse_if_unmounted,
    remember_mount,
)
from tests import disks as real_disks
from tests.harness import ROOT

disks = real_disks.disks
MARKER = ".codecrace-1234"
HOLDER = """
import pathlib, subprocess, sys
from stream.mirror.safety import hold_folder
with hold_folder(pathlib.Path(sys.argv[1])):
    subprocess.run(["sh", "-c", "echo held; exec cat"], close_fds=False)
"""


@pytest.fixture(autouse=True)
def own_state_home(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))


@pytest.fixture
def library(tmp_path):
    return made(tmp_path / "my music" / "Rock").parent


@pytest.fixture
def list_mounts(tmp_path, monkeypatch):
    """Replace the system's list of mounts with these lines."""

    def replace(*lines):
        (tmp_path / "mountinfo").write_text("".join(f"{line}\n" for line in lines))
        monkeypatch.setattr(mounts, "_MOUNTS", tmp_path / "mountinfo")

    return replace


def made(folder):
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def link(path, target):
    path.symlink_to(target)
    return path


def is_refused(library, folder, probe=False):
    try:
        refuse_if_in_library([library], folder, probe)
    except InputError as error:
        assert f"{folder} is inside the library {library}" in str(error)
        return True
    return False


def is_held(folder):
    try:
        with hold_folder(folder):
            return False
    except InputError as error:
        assert "already running" in str(error) and str(folder) in str(error)
        return True


def new_mirror(folder):
    made(folder / MARKER)
    remember_mount(folder, MARKER)
    return folder


def test_odd_characters_in_mounts_are_read(disks, tmp_path):
    odd = made(tmp_path / os.fsdecode(b"a - b\t\n\r\\040 caf\xe9"))
    point = disks.bind(odd, tmp_path / "point" / odd.name)
    table = MountTable()
    assert table.mount_of(point / "new").point == point
    assert table.physical_path(point / "new") == table.physical_path(odd / "new")


def test_a_mount_that_another_hides_does_not_count(disks, tmp_path):
    inner = disks.tmpfs(tmp_path / "outer" / "inner")
    disks.tmpfs(inner.parent)
    disks.tmpfs(inner.parent)
    mount, device = MountTable().mount_of(inner), inner.parent.stat().st_dev
    assert (mount.point, mount.device) == (inner.parent, f"{os.major(device)}:{os.minor(device)}")


def test_fuse_counts_as_a_share(disks, tmp_path):
    assert on_share(disks.exfat(tmp_path / "card"))
    assert not on_share(disks.tmpfs(tmp_path / "local"))


def test_two_folders_of_one_nfs_export_are_told_apart(list_mounts, library, tmp_path):
    list_mounts(
        "1 1 8:1 / / rw - ext4 /dev/sda1 rw",
        rf"2 1 0:50 / {tmp_path}/my\040music rw shared:1 - nfs4 nas:/all/music rw",
        f"3 1 0:50 / {tmp_path}/out rw - nfs4 nas:/all/out rw",
        f"4 1 0:50 / {tmp_path}/all rw - nfs4 nas:/all rw",
    )
    assert not is_refused(library, tmp_path / "out")
    assert is_refused(library, tmp_path / "all/music/out")


def test_all_works_where_no_mounts_are_known(library, tmp_path, monkeypatch):
    monkeypatch.setattr(mounts, "_MOUNTS", tmp_path / "absent")
    assert is_refused(library, link(tmp_path / "link", library) / "new", probe=True)
    assert not is_refused(library, tmp_path / "out", probe=True)
    refuse_if_unmounted(new_mirror(tmp_path / "out"))
    with hold_folder(tmp_path / "out"):
        assert is_held(tmp_path / "out")


def test_a_folder_in_the_library_is_refused(library, tmp_path):
    for folder in (library, library / "a/b", link(tmp_path / "link", library / "Rock") / "new"):
        assert is_refused(library, folder)
    assert is_refused(library, link(tmp_path / "dangling", library / "new"))
    for folder in (tmp_path, tmp_path / "my music 2", library / "../out"):
        assert not is_refused(library, folder, probe=True)


def test_a_file_is_refused(library, tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="is a file"):
        refuse_if_in_library([library], tmp_path / "file", probe=True)


def test_bind_mounts_of_the_library_are_refused(disks, library, tmp_path):
    whole = disks.bind(library, tmp_path / "whole")
    part = disks.bind(library / "Rock", tmp_path / "part")
    for folder in (whole, whole / "new", part, part / "a/b"):
        assert is_refused(library, folder)
    assert is_refused(part, library / "Rock/new")
    assert not is_refused(part, library / "Pop")


def test_a_disk_that_is_also_mounted_in_the_library_is_refused(disks, library, tmp_path):
    disk = disks.tmpfs(tmp_path / "disk")
    disks.bind(made(disk / "more"), library / "more")
    assert is_refused(library, disk / "more/new")
    assert not is_refused(library, disk / "new")


@pytest.mark.parametrize("probe", [False, True])
def test_another_spelling_on_exfat_is_refused(disks, tmp_path, probe):
    card = disks.exfat(tmp_path / "card")
    library = made(card / "Música")
    assert is_refused(library, card / "MÚSICA", probe)
    assert is_refused(library, card / "música/a/b", probe)
    assert is_refused(library, disks.bind(card / "música", tmp_path / "bound"), probe)
    assert not is_refused(library, card, probe)
    assert not is_refused(library, card / "Other", probe)
    assert list(card.rglob("*")) == [library]


def test_case_counts_on_other_disks(disks, tmp_path):
    disk = disks.tmpfs(tmp_path / "disk")
    library = made(disk / "Music")
    assert not is_refused(library, disk / "music")
    assert not is_refused(library, made(disk / "music"))


def test_only_a_probe_finds_a_share_that_is_mounted_twice(disks, list_mounts, library, tmp_path):
    first = disks.bind(library, tmp_path / "first")
    second = disks.bind(library / "Rock", tmp_path / "second")
    device = library.stat().st_dev
    list_mounts(
        "1 1 8:1 / / rw - ext4 /dev/sda1 rw",
        f"2 1 {os.major(device)}:{os.minor(device)} / {first} rw - cifs //nas/music rw",
        f"3 1 0:999 / {second} rw - cifs //nas/music/Rock rw",
    )
    assert not is_refused(first, second / "new", probe=False)
    assert is_refused(first, second / "new", probe=True)
    assert list(library.rglob("*")) == [library / "Rock"]

    outside = made(tmp_path / "out")
    link(library / "out", outside)
    assert not is_refused(first, outside, probe=True)


def test_no_probe_is_made_in_a_dry_run_or_on_local_disks(disks, library, tmp_path, monkeypatch):
    card = disks.exfat(tmp_path / "card")
    monkeypatch.delattr(Path, "mkdir")
    assert not is_refused(library, card / "out", probe=False)
    assert not is_refused(library, tmp_path / "out", probe=True)


def test_the_guard_sees_through_links_and_mounts(disks, library, tmp_path, monkeypatch):
    out = made(tmp_path / "out")
    disks.bind(library / "Rock", out / "bound")
    guard = LibraryGuard([made(tmp_path / "other"), library])
    disks.bind(library, out / "later")
    link(out / "linked", library / "Rock")
    monkeypatch.delattr(mounts, "_MOUNTS")
    for name in ("bound", "later", "linked"):
        assert guard.holds(out / name) and guard.holds(out / name / "a/b")
    assert not guard.holds(out) and not guard.holds(out / "Rock/new")


def test_the_guard_knows_a_library_inside_the_output_folder(disks, tmp_path):
    card = disks.exfat(tmp_path / "card")
    guard = LibraryGuard([made(card / "Music")])
    assert guard.holds(card / "music") and guard.holds(card / "MUSIC/new")
    assert not guard.holds(card) and not guard.holds(card / "musical")


@pytest.mark.parametrize("sockets", [True, False])
def test_a_folder_has_one_holder(tmp_path, monkeypatch, sockets):
    if not sockets:
        monkeypatch.setattr(safety, "_HAS_ABSTRACT_SOCKETS", False)
    folder = tmp_path / "out"
    with hold_folder(folder):
        assert is_held(folder) and not folder.exists()
        assert is_held(made(folder)) and is_held(link(tmp_path / "link", folder))
        assert not is_held(tmp_path / "other") and not os.listdir(folder)
    assert not is_held(folder)


def test_a_hold_covers_bind_mounts_but_not_other_cases(disks, tmp_path):
    disk = disks.tmpfs(tmp_path / "disk")
    with hold_folder(disk / "out"):
        assert is_held(disks.bind(disk, tmp_path / "bound") / "out")
        assert not is_held(disk / "OUT")


def test_a_hold_ignores_case_on_a_card_and_outlasts_it(disks, tmp_path):
    card = disks.exfat(tmp_path / "card")
    with hold_folder(card / "Out"):
        assert is_held(card / "OUT")
        assert is_held(made(card / "out"))
        disks.unmount(card)
        assert is_held(card / "Out")
        assert is_held(disks.exfat(card) / "out")


def test_a_hold_ends_with_its_process_though_a_child_lives_on(tmp_path):
    command = [sys.executable, "-c", HOLDER, tmp_path / "out"]
    with subprocess.Popen(
        command, cwd=ROOT, stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as holder:
        assert holder.stdout.readline() == b"held\n"
        assert is_held(tmp_path / "out")
        holder.kill()
        holder.wait()
        assert not is_held(tmp_path / "out")


def test_a_mirror_on_an_unmounted_card_is_refused(disks, tmp_path):
    device = disks.new_card()
    card = disks.exfat(tmp_path / "media" / "CARD", device)
    linked = new_mirror(link(tmp_path / "link", made(card / "Music")))
    refuse_if_unmounted(linked)
    disks.unmount(card)
    card.rmdir()
    for folder in (card / "Music", linked):
        with pytest.raises(InputError, match=f"at {card}, .*mount it, or add --reset"):
            refuse_if_unmounted(folder)
    disks.exfat(card, device)
    refuse_if_unmounted(linked)


def test_a_link_on_the_disk_itself_is_remembered(disks, tmp_path):
    disk = disks.tmpfs(tmp_path / "disk")
    mirror = new_mirror(link(disk / "link", made(disk / "Music")))
    disks.unmount(disk)
    with pytest.raises(InputError, match="not mounted"):
        refuse_if_unmounted(mirror)


def test_a_deleted_mirror_or_another_disk_is_not_refused(disks, tmp_path):
    disk = disks.tmpfs(tmp_path / "disk")
    mirror = new_mirror(disk / "Music")
    shutil.rmtree(mirror)
    refuse_if_unmounted(mirror)
    disks.unmount(disk)
    disks.tmpfs(disk)
    refuse_if_unmounted(mirror)


def test_a_mirror_may_leave_its_disk(disks, tmp_path):
    disk = disks.tmpfs(tmp_path / "disk")
    copied, reset = new_mirror(disk / "copied"), new_mirror(disk / "reset")
    linked = new_mirror(link(tmp_path / "link", made(disk / "linked")))
    disks.unmount(disk)
    made(copied / MARKER)
    remember_mount(reset, ".codecrace-new")
    linked.unlink()
    link(linked, tmp_path / "elsewhere")
    for folder in (copied, reset, linked):
        refuse_if_unmounted(folder)


@pytest.mark.parametrize("damage", [b"", b"\xff\0", b"[]", b"{}", b'{"mount_point": 1}'])
def test_a_damaged_memory_counts_as_none(tmp_path, damage):
    mirror = new_mirror(tmp_path / "out")
    [memory] = (state_home() / "mirrors").iterdir()
    memory.write_bytes(damage)
    shutil.rmtree(mirror)
    refuse_if_unmounted(mirror)


def test_a_state_home_that_cannot_be_written_gives_a_warning(tmp_path):
    (tmp_path / "state").touch()
    with capture_logs() as logs:
        refuse_if_unmounted(new_mirror(tmp_path / "out"))
    assert [entry["log_level"] for entry in logs] == ["warning"]
