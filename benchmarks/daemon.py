"""The daemon's own cost: with a long queue, for each job, at rest, and under a lasting load.

python -m benchmarks.daemon [queue lone coordinator idle soak] [--minutes 20]
"""

import argparse
import asyncio
import itertools
import json
import os
import shutil
import statistics
import subprocess
import tempfile
import time
from contextlib import closing
from functools import partial
from pathlib import Path

import psutil

from benchmarks.timing import codecrace, program, wall
from stream.audio.synthetic import write_library
from stream.model.jobs import File, Stamp
from stream.store import Store
from tests.harness import Client, Daemon, Mosquitto, write_tune

_LINKS_PER_FILE = 1000  # file systems limit them


def fill(library: Path, count: int, seconds: float) -> list[Path]:
    paths = [library / str(n // _LINKS_PER_FILE) / f"{n}.flac" for n in range(count)]
    for number, path in enumerate(paths):
        if number % _LINKS_PER_FILE:
            os.link(paths[number - 1], path)
        else:
            write_tune(path, seconds, seed=number)
    return paths


def publish(port: int, paths: list[Path]) -> None:
    """Leave a job for each path with the broker."""
    for start in range(0, len(paths), 10_000):  # mosquitto_pub's message ids wrap
        lines = "".join(json.dumps({"path": str(p)}) + "\n" for p in paths[start : start + 10_000])
        command = [program("mosquitto_pub"), *_topic(port), "-l"]
        subprocess.run(command, input=lines, text=True, check=True)


def _topic(port: int) -> list[str]:
    return ["-h", "127.0.0.1", "-p", str(port), "-q", "1", "-t", "codecrace/jobs"]


def usage(daemon: Daemon) -> tuple[float, float]:
    """CPU seconds so far and resident megabytes, without the workers."""
    process = psutil.Process(daemon.process.pid)
    return sum(process.cpu_times()[:2]), process.memory_info().rss / 1e6


def queue(scratch: Path, count: int) -> None:
    """A backlog of jobs for distinct files waits in Mosquitto. The workers are not paused."""
    as_shipped = "allow_anonymous true\nmax_inflight_messages 1000"
    with Mosquitto(program("mosquitto"), scratch / "broker", as_shipped) as broker:
        daemon = Daemon(scratch, "--broker", broker.url)
        paths = fill(daemon.library, count, seconds=3)
        peer = [program("mosquitto_sub"), *_topic(broker.port), "-c", "-i", "peer"]
        subprocess.run([*peer, "-E"], check=True)
        daemon.start().stop()
        publish(broker.port, paths)
        theirs = wall(lambda: subprocess.check_output([*peer, "-C", str(count)]))
        with daemon:
            before = usage(daemon)[0]
            intake = wall(lambda: daemon.until(lambda: _taken(daemon) >= count, 1200))
            print(
                f"{count:,} jobs: {count / intake:,.0f} a second, {theirs / intake:.2f} times "
                "mosquitto_sub's rate"
            )
            daemon.until(lambda: daemon.status()["profiles"]["default"]["files"] == count, 1200)
            spent = (usage(daemon)[0] - before) / count
            print(f"  until all are in the pool: {spent * 1000:.2f} CPU ms each")
            _print_latencies(daemon, "right after that")
            daemon.until(lambda: daemon.status()["jobs"]["done"], 1200)
            _print_latencies(daemon, "while outputs are written")
        ready = wall(daemon.start)
        _print_latencies(daemon, f"after a restart, ready in {ready:.1f} s")
        daemon.stop()


def _taken(daemon: Daemon) -> int:
    return sum(daemon.status()["jobs"].values())


def _print_latencies(daemon: Daemon, when: str) -> None:
    print(f"  {when}:", end=" ")
    for route in ("/api/status", "/metrics"):
        times = []
        for _ in range(50):
            times.append(wall(partial(daemon.get, route)) * 1000)
            time.sleep(0.05)
        print(f"{route} {statistics.median(times):.0f} ms (worst {max(times):.0f}),", end=" ")
    print(f"{usage(daemon)[1]:.0f} MB, {daemon.status()['jobs']['queued']:,} queued", flush=True)


def queues(scratch: Path) -> None:
    for count in (10_000, 100_000):
        queue(scratch / str(count), count)


def _verdict(daemon: Daemon) -> dict[str, object]:
    return daemon.status()["profiles"]["default"]["verdicts"]["race"]


def trickle(scratch: Path, count: int, jobs: int = 60) -> float:
    """One new file a second, beside `count` that the state knows. Returns CPU seconds a job."""
    with Mosquitto(program("mosquitto"), scratch / "broker") as broker:
        daemon = Daemon(scratch, "--broker", broker.url, "--quality", 3)
        with closing(Store(daemon.state)) as store:
            files = [
                File(str(path.relative_to(daemon.library)), Stamp.of(path), 2.0, False)
                for path in fill(daemon.library, count, seconds=2)
            ]
            asyncio.run(store.commit(lambda: [store.files.save("default", f) for f in files]))
        paths = [write_tune(scratch / "new" / f"{n}.flac", 2, seed=count + n) for n in range(jobs)]
        with daemon, Client(broker.port, ["codecrace/results/+"]) as client:
            daemon.until(lambda: _verdict(daemon)["status"] == "certified", 600)
            time.sleep(15)  # for the look at every file with which a daemon starts
            before, waits, results = usage(daemon)[0], [], []
            for number, path in enumerate(paths):
                began = time.monotonic()
                client.send({"id": f"j{number}", "path": path.rename(daemon.library / path.name)})
                results += daemon.until(
                    lambda n=number: [r for r in client.on(f"results/j{n}") if r["output"]]
                )
                waits.append(time.monotonic() - began)
                time.sleep(max(1 - waits[-1], 0))
            spent = (usage(daemon)[0] - before) / jobs
    print(
        f"a lone job beside {count:,} files: {spent * 1000:.1f} CPU ms; delivered in "
        f"{statistics.median(waits):.2f} s (worst {max(waits):.2f}), "
        f"{sum(result['certified'] for result in results)} of {jobs} certified",
        flush=True,
    )
    return spent


def lone(scratch: Path) -> None:
    small, large = (trickle(scratch / str(count), count) for count in (1000, 100_000))
    print(f"  {large / small:.2f} times as much in the larger library")


def coordinator(scratch: Path, count: int = 2000) -> None:
    """What the daemon itself spends on a job, from receipt to result, and on a measurement."""
    with Mosquitto(program("mosquitto"), scratch / "broker") as broker:
        with Daemon(scratch / "jobs", "--codecs", "opus:48k", "--broker", broker.url) as daemon:
            paths, before = fill(daemon.library, count, seconds=1), usage(daemon)[0]
            publish(broker.port, paths)
            while daemon.status()["jobs"]["done"] < count:
                time.sleep(2)
            print(f"a job: {(usage(daemon)[0] - before) / count * 1000:.1f} CPU ms")
        size = sum(path.stat().st_size for path in daemon.state.iterdir())
        print(f"  and {size / count:,.0f} bytes of state")
    with Daemon(scratch / "race", "--epsilon", 1, "--slack", 0.01) as daemon:
        paths = [write_tune(daemon.library / f"{n}.flac", 2, seed=n) for n in range(300)]
        codecrace("pause", "--http-port", daemon.http_port)
        codecrace("submit", *paths, "--mqtt-port", daemon.mqtt_port)
        before = usage(daemon)[0]
        codecrace("resume", "--http-port", daemon.http_port)
        while not (status := daemon.status())["jobs"]["done"]:
            time.sleep(0.5)
        made = status["profiles"]["default"]["measured"]
        print(f"a measurement: {(usage(daemon)[0] - before) / made * 1000:.1f} CPU ms, of {made}")


def idle(scratch: Path, seconds: int = 60) -> None:
    """After a race and its jobs, with the embedded broker, and watching its library."""
    write_library(scratch / "library", 6)
    with Daemon(scratch, "--watch") as daemon:
        daemon.until(lambda: daemon.status()["jobs"]["done"] == 6, 600)
        daemon.settled()
        before = usage(daemon)[0]
        time.sleep(seconds)
        after, megabytes = usage(daemon)
    print(f"idle: {(after - before) / seconds:.2%} of a core, {megabytes:.0f} MB")


def soak(minutes: int, scratch: Path) -> None:
    """New audio and bad jobs arrive without pause, old files go, and every route is polled."""
    flags = ("--shadow", "psp", "--shadow", "ucb1", "--codecs", "opus:32k,opus:64k,opus:128k")
    with (
        Daemon(scratch, *flags) as daemon,
        Client(daemon.mqtt_port, ["codecrace/status"]) as sender,
    ):
        began, reported = time.monotonic(), 0
        for batch in itertools.count():
            for number in range(10 * batch, 10 * batch + 10):
                path = daemon.library / str(batch) / f"{number}.flac"
                sender.send({"path": write_tune(path, 3, seed=number)})
            sender.send({"path": daemon.library / f"missing-{batch}.flac"})
            sender.send(b"not a job")
            shutil.rmtree(daemon.library / str(batch - 30), ignore_errors=True)
            for route in ("/", "/metrics", "/api/failed"):
                daemon.get(route)
            daemon.until(lambda: daemon.status()["jobs"]["queued"] < 5)
            if (minute := int(time.monotonic() - began) // 60) > reported:
                reported, process = minute, psutil.Process(daemon.process.pid)
                workers = [round(child.memory_info().rss / 1e6) for child in process.children()]
                print(
                    f"minute {minute}: {_taken(daemon):,} jobs, {usage(daemon)[1]:.0f} MB, "
                    f"{process.num_fds()} open files, children {workers} MB",
                    flush=True,
                )
            if minute >= minutes:
                return


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["queue", "lone", "coordinator", "idle"])
    parser.add_argument("--minutes", type=int, default=20, help="for `soak`")
    options = parser.parse_args()
    parts = {
        "queue": queues,
        "lone": lone,
        "coordinator": coordinator,
        "idle": idle,
        "soak": partial(soak, options.minutes),
    }
    if unknown := set(options.parts) - set(parts):
        parser.error(f"there is no part {min(unknown)!r}; use {', '.join(parts)}")
    for name in options.parts:
        with tempfile.TemporaryDirectory() as folder:
            parts[name](Path(folder))


if __name__ == "__main__":
    main()
