"""What the daemon decides, and that it decides the same way every time."""

import json
import shutil
import time

import mutagen

from tests.harness import Client, Mosquitto, files_in, write_tune
from tests.warm import Daemon

PROBLEM = ("--codecs", "opus:16k,opus:48k,opus:128k", "--require", "odg >= -2")


def fill(folder, count, first=0):
    return [write_tune(folder / f"{n:02}.flac", seed=n) for n in range(first, first + count)]


def submit(cli, daemon, *paths):
    done = cli("submit", *paths, "--wait", "--mqtt-port", daemon.mqtt_port, "--json")
    return done.json["jobs"]


def test_an_import_is_certified_and_a_restart_or_retag_measures_nothing(cli, tmp_path):
    daemon = Daemon(tmp_path, *PROBLEM, "--shadow", "psp", "--shadow", "ucb1")
    sources = fill(daemon.library, 12)
    with daemon:
        jobs = submit(cli, daemon, daemon.library)
        first = daemon.settled()["profiles"]["default"]
        verdict = first["verdicts"]["race"]
        with Client(daemon.mqtt_port) as client:
            daemon.until(lambda: verdict in client.on("verdicts/default"))
        assert "Certified" in cli("status", "--http-port", daemon.http_port).stdout
    assert (verdict["status"], verdict["pool"]) == ("certified", 12)
    assert {(job["codec"], job["certified"]) for job in jobs} == {(verdict["codec"], True)}
    # Each strategy is charged for what it asked, though no pair was measured twice.
    assert first["measured"] <= 12 * 3 < sum(v["measurements"] for v in first["verdicts"].values())

    picks = []
    for workers in (1, 2):
        picked = cli("pick", daemon.library, *PROBLEM, "--workers", workers, "--json").json
        assert (picked["codec"], picked["delta"]) == (verdict["codec"], 0.05)
        picks.append(picked)
    assert picks[0] == picks[1] and verdict["delta"] == 0.05 / 16

    with daemon:
        again = daemon.settled()["profiles"]["default"]
        assert (again["verdicts"], again["measured"]) == (first["verdicts"], 0)
        tags = mutagen.File(sources[0])
        tags["title"] = "Renamed"
        tags.save()
        [job] = submit(cli, daemon, sources[0])
        assert job["action"] == "retagged"
        assert daemon.settled()["profiles"]["default"]["measured"] == 0

    exported = cli("trace", "--state", daemon.state, "-o", tmp_path / "t.csv", "--json").json
    assert exported["measured"] == first["measured"]


def test_played_gives_each_job_the_bandits_arm_even_while_feedback_is_late(cli, tmp_path):
    daemon = Daemon(tmp_path, *PROBLEM[:2], "--minimize", "peaq + size", "--deliver", "played")
    fill(daemon.library, 8)
    with daemon:
        jobs = sorted(submit(cli, daemon, daemon.library), key=lambda job: job["path"])
        first = daemon.settled()["profiles"]["default"]
    assert {job["codec"] for job in jobs[:3]} == {"opus:16k", "opus:48k", "opus:128k"}
    assert not any(job["certified"] for job in jobs)
    verdict = first["verdicts"]["ucb1"]
    assert (verdict["guarantee"], verdict["measurements"], first["measured"]) == ("none", 8, 8)
    with daemon:
        daemon.until(lambda: daemon.status()["profiles"]["default"]["verdicts"]["ucb1"] == verdict)


def test_ratings_decide_count_once_and_survive_a_restart(program, cli, tmp_path):
    with (
        Mosquitto(program("mosquitto"), tmp_path / "broker") as broker,
        Client(broker.port) as client,
    ):
        flags = ("--codecs", "opus:32k,opus:96k", "--strategy", "cartesian", "--scale", "1:5")
        daemon = Daemon(tmp_path, *flags, "--broker", broker.url)
        sources = fill(daemon.library, 3)

        def verdict():
            return daemon.status()["profiles"]["default"]["verdicts"]["cartesian"]

        def next_codec(n):
            client.send({"id": f"j{n}", "path": sources[n]})
            return daemon.ended(f"j{n}")["codec"]

        ratings = [
            {"listener": f"l{n}", "item": f"i{n}", "codec": codec, "score": score}
            for n in range(40)
            for codec, score in (("opus:32k", 5), ("opus:96k", 1))
        ]
        with daemon:
            assert next_codec(0) == "opus:96k"
            for rating in [*ratings, *ratings[:10], ratings[0] | {"score": 6}]:
                client.send(rating, "codecrace/ratings")
            [rejection] = daemon.until(lambda: client.on("rejected"))
            assert "outside the scale 1:5" in rejection["error"]
            assert next_codec(1) == "opus:32k"
            before = verdict()
            assert (before["status"], before["measurements"]) == ("certified", 80)
        with daemon:
            assert next_codec(2) == "opus:32k"
            assert verdict() == before | {"library": 3}
            port = ("--http-port", daemon.http_port, "--json")
            assert cli("redo", *port).json["queued"] == 1
            assert daemon.ended("j0")["codec"] == "opus:32k"
            assert cli("redo", *port).json["queued"] == 0


def test_ratings_are_traded_against_measured_bitrate(cli, tmp_path):
    flags = ("--codecs", "opus:32k,opus:128k", "--minimize", "kbps", "--require", "rating >= 0.5")
    with Daemon(tmp_path, *flags) as daemon, Client(daemon.mqtt_port) as client:
        for n in range(60):
            for codec, score in (("opus:32k", 90), ("opus:128k", 100)):
                rating = {"listener": n, "item": n, "codec": codec, "score": score}
                client.send(rating, "codecrace/ratings")
        [job] = submit(cli, daemon, *fill(daemon.library, 1))
    assert (job["codec"], job["certified"]) == ("opus:32k", True)


def test_profiles_have_their_own_pools_verdicts_and_folders(cli, tmp_path):
    (tmp_path / "config.toml").write_text(
        """
        codecs = "opus:16k, opus:128k"
        minimize = "peaq"
        [profiles.books]
        match = ["Audiobooks"]
        codecs = ["mp3:32k", "mp3:64k"]
        minimize = "kbps"
        max_rate = 22050
        max_channels = 1
        recent = 2
        out = "books-out"
        """
    )
    with Daemon(tmp_path, "--config", tmp_path / "config.toml") as daemon:
        fill(daemon.library / "music", 3)
        fill(daemon.library / "audiobooks" / "a", 4, first=3)
        submit(cli, daemon, daemon.library)
        profiles = daemon.settled()["profiles"]
    verdicts = {name: profile["verdicts"]["race"] for name, profile in profiles.items()}
    assert {name: (v["codec"], v["pool"]) for name, v in verdicts.items()} == {
        "default": ("opus:128k", 3),
        "books": ("mp3:32k", 2),
    }
    assert files_in(daemon.out) == [f"music/0{n}.opus" for n in range(3)]
    assert files_in(tmp_path / "books-out") == [f"audiobooks/a/0{n}.mp3" for n in range(3, 7)]
    assert mutagen.File(tmp_path / "books-out/audiobooks/a/03.mp3").info.sample_rate == 22050


def test_with_nothing_feasible_jobs_get_the_best_quality(cli, tmp_path):
    with Daemon(tmp_path, "--codecs", "opus:6k,opus:8k", "--require", "odg >= -0.1") as daemon:
        jobs = submit(cli, daemon, *fill(daemon.library, 3))
        assert daemon.settled()["profiles"]["default"]["verdicts"]["race"]["status"] == "infeasible"
    assert {(job["codec"], job["certified"]) for job in jobs} == {("opus:8k", False)}


def test_watching_takes_settled_files_and_follows_them_as_they_come_and_go(tmp_path):
    daemon = Daemon(tmp_path, "--codecs", "opus:32k,opus:64k", "--minimize", "kbps", "--watch")
    fill(daemon.library / "old", 2)
    (daemon.library / "old" / "cover.jpg").write_bytes(b"picture")
    (daemon.library / "bad.flac").write_bytes(b"fLaC")
    whole = write_tune(tmp_path / "whole.flac", seconds=3).read_bytes()
    fill(tmp_path / "album", 1)

    def pool():
        return daemon.status()["profiles"]["default"]["verdicts"]["race"]["pool"]

    with daemon:
        daemon.until(lambda: pool() == 2 and daemon.status()["jobs"]["done"] == 3)
        with (daemon.library / "slow.flac").open("wb", buffering=0) as slow:
            slow.write(whole[: len(whole) // 2])
            (tmp_path / "album").rename(daemon.library / "album")
            shutil.rmtree(daemon.library / "old")
            time.sleep(1)
            slow.write(whole[len(whole) // 2 :])
        daemon.until(lambda: {"slow.opus", "album/00.opus"} <= set(files_in(daemon.out)))
        daemon.until(lambda: pool() == 2 and daemon.status()["profiles"]["default"]["files"] == 2)
        counts = daemon.settled()["jobs"]
        assert [job["path"] for job in json.loads(daemon.get("/api/failed"))["failed"]] == [
            str(daemon.library / "bad.flac")
        ]
    with daemon:  # the scan at the start takes a new file, and not the one that failed
        write_tune(daemon.library / "new.flac")
        daemon.until(lambda: (daemon.out / "new.opus").exists())
        assert daemon.settled()["jobs"] == counts | {"done": counts["done"] + 1}
    assert daemon.log.count("job failed") == 1
