"""Sends jobs through Mosquitto while the daemon, its workers and the broker are killed."""

import argparse
import json
import os
import random
import shutil
import signal
import subprocess
import tempfile
import time
from collections import Counter, defaultdict
from contextlib import suppress
from pathlib import Path

import av

from benchmarks.timing import program
from tests.harness import CODECRACE, Client, Daemon, Mosquitto, eventually, files_in, write_tune

SAMPLES = 57_600


def run(
    folder: Path,
    mosquitto: str,
    jobs: int,
    faults: int,
    seed: int = 0,
    daemon_class: type[Daemon] = Daemon,
) -> dict[str, object]:
    """Returns what happened. Everything under `wrong` should be 0."""
    rng = random.Random(seed)
    tune = write_tune(folder / "tune.flac", seconds=SAMPLES / 48000)
    kinds: Counter[str] = Counter()
    with (
        Mosquitto(mosquitto, folder / "broker") as broker,
        Client(broker.port, ["codecrace/results/+"]) as client,
    ):
        daemon = daemon_class(folder, "--codecs", "opus:48k", "--broker", broker.url)
        names = [f"{n // 100}/{n}" for n in range(jobs)]
        for name in names:
            (daemon.library / name).parent.mkdir(exist_ok=True)
            shutil.copy2(tune, daemon.library / f"{name}.flac")
        submit = [CODECRACE, "submit", daemon.library, "--broker", broker.url, "--wait", "--json"]
        with daemon, (folder / "submitted.json").open("w") as report:
            sender = subprocess.Popen([*submit, "--timeout", "300"], stdout=report)
            try:
                daemon.until(lambda: client.heard)
                for fault in range(faults):
                    kind = ("daemon", "broker", "worker", "broker, killed")[fault % 4]
                    kinds[kind] += 1
                    if kind == "daemon":
                        daemon.stop(signal.SIGKILL)
                        daemon.start()
                    elif kind == "worker":
                        with suppress(ProcessLookupError):
                            os.kill(rng.choice(daemon.until(daemon.workers)), signal.SIGKILL)
                    else:
                        broker.stop(signal.SIGKILL if kind.endswith("killed") else signal.SIGTERM)
                        time.sleep(rng.uniform(0, 0.3))
                        broker.start()
                    # The first faults strike the intake; the rest are spread over the work.
                    share = max(fault - 1, 0) / (faults + 2) * jobs
                    daemon.until(lambda share=share: daemon.status()["jobs"]["done"] >= share, 600)
                    if fault == faults - 2:
                        unfinished = jobs - daemon.status()["jobs"]["done"]
                sender.wait(1200)
            finally:
                sender.kill()
            counts = daemon.settled()["jobs"]
            eventually(daemon.healthy)
    told = json.loads((folder / "submitted.json").read_text())
    endings = defaultdict(set)
    for topic, body in client.heard:
        if json.loads(body)["state"] != "queued":
            endings[topic].add(body)
    found = set(files_in(daemon.out))
    expected = {f"{name}.opus" for name in names}
    return {
        "jobs": jobs,
        "faults": dict(kinds),
        "unfinished at the last fault": unfinished,
        "wrong": {
            "not done in the store": jobs - counts["done"],
            "extra jobs": sum(counts.values()) - jobs,
            "not reported to the sender": jobs - told["done"],
            "ended in two ways": sum(len(bodies) > 1 for bodies in endings.values()),
            "missing outputs": len(expected - found),
            "stray files": len(found - expected),
            "cut outputs": sum(_length(daemon.out / name) != SAMPLES for name in found & expected),
        },
    }


def _length(path: Path) -> int:
    with av.open(path) as container:
        return sum(frame.samples for frame in container.decode(audio=0))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=2000)
    parser.add_argument("--faults", type=int, default=24)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    mosquitto = program("mosquitto")
    with tempfile.TemporaryDirectory() as folder:
        outcome = run(Path(folder), mosquitto, options.jobs, options.faults, options.seed)
    print(json.dumps(outcome, indent=2))


if __name__ == "__main__":
    main()
