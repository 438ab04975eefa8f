"""A daemon's mirror ends right, and the daemon never waits for ever."""

import errno
import re
import shutil
import time
from contextlib import suppress
from unittest.mock import patch

import av
import pytest

from stream.audio import transcode
from tests.harness import Client, files_in, write_tune
from tests.stream.mirror.checks import SECONDS, faults, sabotaged, snapshot, swap, write_album
from tests.warm import Daemon

ONE = ("--codecs=opus:48k", "--workers=1")
PATIENCE = 40
"""Seconds after which a daemon counts as stuck."""


@pytest.fixture
def submit(cli):
    """Submit a daemon's whole library, and wait until it has nothing left to do."""

    def run(daemon):
        cli("submit", daemon.library, "--mqtt-port", daemon.mqtt_port)
        assert daemon.settled(PATIENCE)["jobs"]["failed"] == 0

    return run


def files_shown(daemon):
    """The size of the mirror, as the status and the page give it."""
    on_the_page = re.search(r"Mirror now.*?(\d+) files?", daemon.get("/"), re.DOTALL)[1]
    return daemon.status()["profiles"]["default"]["mirror"]["files"], int(on_the_page)


def test_one_worker_gets_through_deleted_replaced_and_new_files(submit, tmp_path):
    daemon = Daemon(tmp_path, *ONE)
    tracks = write_album(daemon.library, 8)
    with daemon:
        submit(daemon)
        for track in tracks[:3]:
            track.unlink()
        write_tune(tracks[3], SECONDS, seed=20)
        write_tune(daemon.library / "9.flac", SECONDS, seed=21)
        submit(daemon)
    assert faults(daemon.library, daemon.out) == {}


def test_convert_is_refused_on_the_folder_of_a_running_daemon(convert, submit, tmp_path):
    daemon = Daemon(tmp_path, *ONE)
    write_album(daemon.library, 2)
    with daemon:
        submit(daemon)
        before, entries = snapshot(daemon.out), sorted(daemon.out.iterdir())
        refusal = convert(codecs="mp3:v7", folder=daemon.library, to=daemon.out, status=2)
        assert f"already running on the output folder {daemon.out}" in refusal
        assert snapshot(daemon.out) == before and sorted(daemon.out.iterdir()) == entries


def test_a_new_empty_output_folder_is_shown_as_empty(cli, submit, tmp_path):
    daemon, new = Daemon(tmp_path, *ONE), tmp_path / "new"
    write_album(daemon.library, 2)
    with daemon:
        submit(daemon)
        assert files_shown(daemon) == (2, 2)
    daemon.arguments[daemon.arguments.index(daemon.out)] = new
    with daemon:
        daemon.until(lambda: files_shown(daemon) == (0, 0), PATIENCE)
        submit(daemon)
        assert files_shown(daemon) == (2, 2) and faults(daemon.library, new) == {}


def fail_each_encode_with_the_clock_a_day_ahead():
    now = time.time
    patch.object(time, "time", lambda: now() + 86_400).start()
    patch.object(transcode, "transcode", side_effect=OSError(errno.EIO, "a bad moment")).start()


def test_a_job_postponed_while_the_clock_was_a_day_ahead_still_runs(tmp_path):
    daemon = Daemon(tmp_path, *ONE)
    [track] = write_album(daemon.library, 1)
    with sabotaged(fail_each_encode_with_the_clock_a_day_ahead):
        with daemon, Client(daemon.mqtt_port) as client:
            client.send({"id": "late", "path": track})
            daemon.until(lambda: "job postponed" in daemon.log, PATIENCE)
        assert files_in(daemon.out) == []
    with daemon:
        daemon.until(lambda: daemon.job("late")["state"] == "done", PATIENCE)
    assert faults(daemon.library, daemon.out) == {}


def until_mirrored(daemon, names):
    def is_right():
        with suppress(OSError, av.FFmpegError):  # a file may be on the move
            return files_in(daemon.out) == sorted(names) and not faults(daemon.library, daemon.out)

    daemon.until(is_right, PATIENCE)


def test_watching_follows_a_swap_a_replaced_folder_and_a_file_that_becomes_one(tmp_path):
    daemon = Daemon(tmp_path, *ONE, "--watch", "--prune")
    library, staged = daemon.library, tmp_path / "staged"
    tracks = write_album(library / "swapped", 4)
    write_album(library / "replaced", 2, first_seed=10)
    [single] = write_album(library, 1, first_seed=15)
    write_album(staged, 1, first_seed=20)
    swapped = [f"swapped/{number}.opus" for number in (1, 2, 3, 4)]
    with daemon:
        until_mirrored(daemon, [*swapped, "replaced/1.opus", "replaced/2.opus", "1.opus"])
        swap(*tracks[:2])
        swap(*tracks[2:])
        (library / "replaced").rename(tmp_path / "taken out")
        staged.rename(library / "replaced")
        single.unlink()
        write_album(single, 1, first_seed=25)
        until_mirrored(daemon, [*swapped, "replaced/1.opus", "1.flac/1.opus"])

        shutil.copy(tmp_path / "taken out/2.flac", library / "replaced/3.flac")
        until_mirrored(daemon, [*swapped, "replaced/1.opus", "replaced/3.opus", "1.flac/1.opus"])
        assert daemon.settled()["jobs"]["failed"] == 0
