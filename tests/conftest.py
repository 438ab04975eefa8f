import gc
import json
import os
import shutil
import signal
import subprocess
from unittest.mock import patch

import pytest
from hypothesis import settings

from tests import warm
from tests.harness import CODECRACE, ROOT

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# A shell's background job ignores Ctrl-C, and so would every command that the tests start.
signal.signal(signal.SIGINT, signal.default_int_handler)

SHARED = ROOT.parent / "shared"

SLOW_FIXTURES = ("cli", "cold_workers", "program", "shared")
SLOW_CLASSES = ("Daemon", "Server")

collect_ignore = ["preloaded.py"]  # only the warm process imports it


lacking = pytest.skip
"""Skip for want of something outside the project."""


def pytest_configure():
    # As in the product's workers. The warm process loads numpy before they could see to it, and
    # the threads of a pool that has no core to spare only spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


@pytest.hookimpl(wrapper=True, optionalhook=True)
def pytest_xdist_auto_num_workers():
    """Run two more tests at a time than there are cores, since many wait for a daemon."""
    count = yield
    if "PYTEST_XDIST_AUTO_NUM_WORKERS" in os.environ:
        return count
    return count + 2


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """Spare the garbage collector from searching the modules and the tests again and again."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.enable()


def pytest_itemcollected(item):
    """Mark a test as slow if it has a slow fixture, or if its file imports a slow class."""
    has_slow_fixture = any(name in item.fixturenames for name in SLOW_FIXTURES)
    module = getattr(item, "module", None)  # a doctest has none
    has_slow_class = any(hasattr(module, name) for name in SLOW_CLASSES)
    if has_slow_fixture or has_slow_class:
        item.add_marker("slow")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """In CI everything is installed, so a test that skips has failed."""
    report = yield
    if report.skipped and os.environ.get("CODECRACE_TEST_ALL"):
        report.outcome = "failed"
    return report


@pytest.fixture(scope="session", autouse=True)
def warm_workers():
    with warm.workers():
        yield


@pytest.fixture(scope="session", autouse=True)
def state_home(tmp_path_factory):
    """What `convert` remembers on this machine must not land in the user's home."""
    with patch.dict(os.environ, XDG_STATE_HOME=str(tmp_path_factory.mktemp("state-home"))):
        yield


@pytest.fixture
def cold_workers():
    """For a test of how workers start or end."""
    with warm.workers(warm=False):
        yield


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        lacking("the outside data in ../shared is absent")
    return SHARED


@pytest.fixture(scope="session")
def program():
    """program("mosquitto") is that program's path."""

    def find(name):
        path = shutil.which(name, path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
        return path or lacking(f"{name} is not installed")

    return find


@pytest.fixture(scope="session")
def cli():
    """Run the real command and check its exit status. With --json, `.json` holds its result.

    It starts warm unless it is `cold`. `more` is for `subprocess.run`; a warm one takes `cwd` and
    `env`.
    """

    def run(*arguments, status=0, cold=False, **more):
        command = [CODECRACE, *map(str, arguments)]
        if cold:
            done = subprocess.run(command, capture_output=True, text=True, **more)
        else:
            done = warm.run(command, **more)
        assert done.returncode == status, done.stdout + done.stderr
        assert "Traceback" not in done.stderr, done.stderr
        if "--json" in command and status != 2:
            done.json = json.loads(done.stdout)
        return done

    return run
