"""Commands and workers start warm. If they stopped, every other test would pass, only slowly."""

import json
import os
import sys

import pytest

from stream.workers.leases import Priority, open_workers
from stream.workers.processes import map_in_processes

HEAVY = {"stream.daemon", "stream.audio.guard", "stream.audio.peaq", "sims.comparison"}
COMMAND = """
import json
from tests.test_warm import is_warm, map_in_processes

def probe():
    print(json.dumps([is_warm(), *map_in_processes(is_warm, range(2), workers=2)]))
"""


def is_warm(_=None):
    """Whether the heavy modules are here, and were loaded by a process that this is a fork of."""
    preloaded = sys.modules.get("tests.preloaded")
    return bool(preloaded) and os.getpid() != preloaded.PID and set(sys.modules) >= HEAVY


@pytest.fixture
def probe(tmp_path):
    """The environment of a command, `probe`, that tells whether it and two workers are warm."""
    (tmp_path / "probing.py").write_text(COMMAND)
    info = tmp_path / "probing-1.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: probing\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[codecrace.commands]\nprobe = probing:probe")
    return os.environ | {"PYTHONPATH": str(tmp_path)}


def test_a_command_and_its_workers_are_warm(cli, probe):
    assert json.loads(cli("probe", env=probe).stdout) == [True, True, True]


async def test_the_workers_of_a_test_are_warm():
    assert list(map_in_processes(is_warm, range(2), workers=2)) == [True, True]
    async with open_workers(1, None, task_timeout=600) as workers:
        assert await workers.run(Priority.DELIVER, is_warm)


def test_workers_can_be_started_cold(cold_workers):
    assert list(map_in_processes(is_warm, range(1), workers=2)) == [False]


def test_a_variable_that_a_warm_command_would_miss_is_refused(cli):
    with pytest.raises(AssertionError, match="NUMBA_DISABLE_JIT"):
        cli("--version", env=os.environ | {"NUMBA_DISABLE_JIT": "1"})
