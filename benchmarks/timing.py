"""What a function or a command costs."""

import json
import os
import resource
import shutil
import subprocess
import time
from collections.abc import Callable
from typing import Any, NamedTuple

from tests.harness import CODECRACE

FFMPEG = ("ffmpeg", "-v", "error", "-nostdin", "-y")


class Cost(NamedTuple):
    """Seconds on the clock and of CPU, children included, and the largest process's peak."""

    wall: float
    cpu: float
    megabytes: float
    result: dict[str, Any]


def program(name: str) -> str:
    path = shutil.which(name, path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
    if path is None:
        raise SystemExit(f"this benchmark needs {name}")
    return path


def run(name: str, *arguments: object) -> None:
    subprocess.run([program(name), *map(str, arguments)], check=True)


def cpu(work: Callable[[], object]) -> float:
    """The CPU time of this process and its children."""

    def now() -> float:
        return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    began = now()
    work()
    return now() - began


def wall(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def codecrace(*arguments: object, build: str = CODECRACE) -> Cost:
    """Run a command as a user would, start-up included."""
    command = [build, *map(str, arguments), "--json"]
    began = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        printed = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - began
    if os.waitstatus_to_exitcode(status) not in (0, 3):
        raise SystemExit(f"{' '.join(command)} failed")
    return Cost(seconds, sum(usage[:2]), usage.ru_maxrss * 1024 / 1e6, json.loads(printed))
