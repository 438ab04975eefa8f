"""Jobs in over MQTT, files and results out."""

import json
import os
import subprocess
import urllib.error

import av
import pytest

from tests.harness import Client, Mosquitto, eventually, fetch, files_in, write_tune
from tests.warm import Daemon


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    with Daemon(tmp_path_factory.mktemp("jobs"), "--codecs", "opus:64k") as running:
        yield running


@pytest.fixture
def client(daemon):
    with Client(daemon.mqtt_port) as connected:
        yield connected


def publish_with_mosquitto_pub(program, daemon, port):
    source = write_tune(daemon.library / "album" / "one.flac")
    before = source.read_bytes()
    with Client(port) as client:
        body = json.dumps({"id": "a1", "path": str(source)})
        address = ["-h", "127.0.0.1", "-p", str(port)]
        command = [
            program("mosquitto_pub"),
            *address,
            "-q",
            "1",
            "-t",
            "codecrace/jobs",
            "-m",
            body,
        ]
        subprocess.run(command, check=True)
        daemon.until(lambda: len(client.on("results/a1")) == 2)
        receipt, result = client.on("results/a1")
        assert ("codecrace/status", b"online") in client.heard
    output = daemon.out / "album" / "one.opus"
    assert (receipt["state"], result["state"]) == ("queued", "done")
    assert (result["codec"], result["output"], result["error"]) == ("opus:64k", str(output), None)
    assert result["bytes"] == output.stat().st_size
    assert result == daemon.job("a1")
    with av.open(output) as container:
        assert sum(frame.samples for frame in container.decode(audio=0)) == 72_000
    assert source.read_bytes() == before


def test_mosquitto_pub_works_with_the_embedded_broker(program, daemon):
    publish_with_mosquitto_pub(program, daemon, daemon.mqtt_port)


def test_mosquitto_pub_works_with_mosquitto(program, tmp_path):
    with Mosquitto(program("mosquitto"), tmp_path / "broker") as broker:
        with Daemon(tmp_path, "--codecs", "opus:64k", "--broker", broker.url) as daemon:
            publish_with_mosquitto_pub(program, daemon, broker.port)
        with Client(broker.port) as client:
            eventually(lambda: ("codecrace/status", b"offline") in client.heard)


def test_a_folder_is_a_job_for_each_of_its_files(daemon, client):
    paths = [write_tune(daemon.library / "folder" / f"{n}.flac", seed=n) for n in range(2)]
    client.send({"id": "folder", "path": "folder"})
    [listed] = daemon.until(lambda: client.on("results/folder"))
    assert listed["total"] == 2
    assert sorted(job["path"] for job in listed["jobs"]) == [*map(str, paths)]
    for job in listed["jobs"]:
        daemon.until(lambda: "done" in (r["state"] for r in client.on(f"results/{job['id']}")))  # noqa: B023
    assert files_in(daemon.out / "folder") == ["0.opus", "1.opus"]


def test_on_loopback_http_answers_to_no_other_name(daemon):
    for route, host in (("/api/status", "rebound.example"), ("/metrics", "192.0.2.1")):
        with pytest.raises(urllib.error.HTTPError, match="403"):
            fetch(daemon.url + route, None, {"Host": host})


def test_a_lone_candidate_is_not_raced_and_not_called_certified(daemon, client):
    client.send({"id": "lone", "path": write_tune(daemon.library / "lone.flac")})
    assert daemon.ended("lone")["certified"] is False
    assert daemon.settled()["profiles"]["default"]["measured"] == 0


def test_a_repeated_job_is_answered_and_not_run_again(daemon, client):
    job = {"path": write_tune(daemon.library / "again.flac")}

    def results():
        heard = (json.loads(body) for topic, body in client.heard if "/results/" in topic)
        return [result for result in heard if result["path"].endswith("again.flac")]

    client.send(job)
    daemon.until(lambda: len(results()) == 2)
    written = (daemon.out / "again.opus").stat().st_mtime_ns
    client.send(job)
    daemon.until(lambda: len(results()) == 3)
    assert results()[2] == results()[1]
    assert (daemon.out / "again.opus").stat().st_mtime_ns == written


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b"{not json", "not valid JSON"),
        (b"\xff\xfe\xfd", "not valid JSON"),
        (b"[" * 60_000, "not valid JSON"),
        (b" " * 70_000, "the limit is 65,536"),
        ([1], "JSON object"),
        ({"id": "x"}, 'needs a "path"'),
        ({"id": "../a/#", "path": "x.flac"}, "an id has"),
        ({"path": "x.flac", "profile": "a/+"}, "profile's name"),
        ({"path": "x.flac", "profile": "phone"}, "no profile 'phone'"),
    ],
    ids=range(9),
)
def test_a_bad_message_is_rejected_with_its_cause(daemon, client, body, cause):
    client.send(body)
    [rejection] = daemon.until(lambda: client.on("rejected"))
    assert cause in rejection["error"]
    assert daemon.healthy()


def test_a_bad_file_fails_with_its_cause_and_the_daemon_carries_on(daemon, client, tmp_path):
    library, secret = daemon.library, write_tune(tmp_path / "secret.flac")
    (library / "text.flac").write_text("not audio")
    os.utime(library / "text.flac", (0, 0))
    (library / "link.flac").symlink_to(secret)
    (library / "door").symlink_to(tmp_path)
    os.mkfifo(library / "pipe.flac")
    os.utime(library / "pipe.flac", (0, 0))
    cases = {
        "missing": (library / "missing.flac", "missing", "No such file"),
        "text": (library / "text.flac", "audio", ""),
        "pipe": (library / "pipe.flac", "audio", "regular file"),
        "plain": (secret, "outside", "outside the library"),
        "dots": (library / os.path.relpath(secret, library), "outside", "outside the library"),
        "link": (library / "link.flac", "outside", "outside the library"),
        "door": (library / "door" / "secret.flac", "outside", "outside the library"),
    }
    for id_, (path, _, _) in cases.items():
        client.send({"id": id_, "path": path})
    client.send({"id": "good", "path": write_tune(library / "good.flac")})
    for id_, (_, reason, cause) in cases.items():
        result = daemon.ended(id_)
        assert (result["state"], result["reason"]) == ("failed", reason)
        assert result["error"] and cause in result["error"]
    assert daemon.ended("good")["state"] == "done"
    assert not [name for name in files_in(daemon.out) if "secret" in name or ".part" in name]


def test_awkward_names_and_twins_each_get_their_own_output(daemon, client):
    names = ["a: b.flac", "-v.flac", os.fsdecode(b"caf\xe9.flac"), "x.flac", "x.wav", "1.5.flac"]
    for seed, name in enumerate(names):
        path = write_tune(daemon.library / "names" / "tune.flac", seed=seed)
        if name == "x.wav":
            path.unlink()
            path = write_tune(path.with_suffix(".wav"), seed=seed)
        client.send({"id": f"name{seed}", "path": path.rename(path.with_name(name))})
        assert daemon.ended(f"name{seed}")["state"] == "done"
    expected = [
        "a: b.opus",
        "-v.opus",
        os.fsdecode(b"caf\xe9.opus"),
        "x.opus",
        "x.wav.opus",
        "1.5.opus",
    ]
    assert files_in(daemon.out / "names") == sorted(expected)


def test_a_foreign_file_is_never_overwritten_and_the_job_can_be_retried(daemon, client, cli):
    theirs = daemon.out / "theirs.opus"
    theirs.parent.mkdir(exist_ok=True)
    theirs.write_text("mine")
    client.send({"id": "clash", "path": write_tune(daemon.library / "theirs.flac")})
    assert "did not write it" in daemon.ended("clash")["error"]
    assert theirs.read_text() == "mine"
    port = ("--http-port", daemon.http_port)
    assert cli("failed", *port, "--json").json["failed"][0]["id"] == "clash"
    assert "no failed job" in cli("retry", "nonesuch", *port, status=2).stderr
    theirs.unlink()
    assert cli("retry", "clash", *port, "--json").json == {"queued": 1}
    assert daemon.ended("clash")["state"] == "done"


def test_a_paused_daemon_accepts_jobs_and_starts_none(daemon, client, cli):
    port = ("--http-port", daemon.http_port)
    cli("pause", *port)
    client.send({"id": "held", "path": write_tune(daemon.library / "held.flac")})
    daemon.until(lambda: client.on("results/held"))
    assert "Paused" in cli("status", *port).stdout
    assert daemon.job("held")["state"] == "queued"
    cli("resume", *port)
    assert daemon.ended("held")["state"] == "done"


def test_workers_run_at_a_low_priority(daemon, client):
    client.send({"id": "nice", "path": write_tune(daemon.library / "nice.flac")})
    daemon.ended("nice")
    own = os.getpriority(os.PRIO_PROCESS, daemon.process.pid)
    levels = [os.getpriority(os.PRIO_PROCESS, pid) for pid in daemon.workers()]
    assert max(levels) == min(own + 10, 19)


def test_submit_reports_each_end(daemon, cli):
    folder = daemon.library / "submitted"
    write_tune(folder / "a.flac")
    (folder / "broken.flac").write_bytes(b"fLaC")
    os.utime(folder / "broken.flac", (0, 0))
    (folder / "._a.flac").write_bytes(b"a Mac's sidecar")
    done = cli("submit", folder, "--wait", "--mqtt-port", daemon.mqtt_port, "--json", status=1)
    assert (done.json["done"], done.json["failed"]) == (1, 1)
    assert "broken.flac" in done.stderr
    wrong = cli("submit", folder, "--profile", "nope", "--mqtt-port", daemon.mqtt_port, status=1)
    assert "no profile 'nope'" in wrong.stderr


def test_logs_are_json_off_a_terminal(daemon):
    events = [json.loads(line)["event"] for line in daemon.log.splitlines()]
    assert "started" in events
