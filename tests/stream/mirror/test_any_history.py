"""Whatever happens to a library, its mirror ends as a fresh one would, and harms nothing."""

import asyncio
import itertools
import os
import shutil
from contextlib import suppress
from pathlib import Path
from tempfile import mkdtemp
from unittest.mock import patch

import av
import mutagen
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule

from strategies import InputError
from stream.batch.convert import convert
from stream.library import outages
from stream.settings import Settings
from stream.store.database import Database
from stream.workers.leases import LocalRunner
from tests.harness import files_in, retitle, write_tune

NAMES = st.sampled_from([f"{folder}{n}.flac" for folder in ("", "a/", "b/") for n in (1, 2)])
PICK = st.integers(0, 5)


async def in_this_process(_, function, arguments, limit):
    return function(*arguments)


class Killed(BaseException):
    pass


def heard(path):
    """An output's samples and tags, as another decoder and tag reader find them."""
    with av.open(path) as container:
        samples = b"".join(frame.to_ndarray().tobytes() for frame in container.decode(audio=0))
    return samples, mutagen.File(path).get("title")


class History(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.top = Path(mkdtemp())
        self.library, self.out = self.top / "library", self.top / "out"
        self.clock = itertools.count(10**9, 10)
        self.versions, self.theirs, self.lost = [], {}, False

    def teardown(self):
        try:
            if self.versions:
                self.quiet_spell()
        finally:
            shutil.rmtree(self.top)

    @initialize()
    def start(self):
        for seed, name in enumerate(("keep.flac", "a/1.flac", "a/2.flac")):
            self.add(name, seed)
        self.run()
        self.theirs["a/notes.opus"] = b"a stranger's file"
        (self.out / "a/notes.opus").write_bytes(b"a stranger's file")

    def source(self, pick):
        names = [name for name in files_in(self.library) if name != "keep.flac"]
        return self.library / names[pick % len(names)]

    def changed(self, path):
        os.utime(path, (next(self.clock),) * 2)
        self.versions.append((path, shutil.copy2(path, self.top / f"{len(self.versions)}.old")))

    def run(self, out=None, at=None, then=None):
        """Call `then` in place of, or before, the commit of that number."""
        out, commits, commit = out or self.out, itertools.count(), Database.commit

        async def counted(database, *arguments):
            if next(commits) == at:
                then()
            return await commit(database, *arguments)

        places = {"library": [self.library], "out": out, "state": out / ".codecrace"}
        asked = Settings(codecs="opus:24k", prune=True, max_prune="100%", workers=2, **places)
        quiet = {
            "show": lambda *_: None,
            "warn": print,
            "dry_run": False,
            "redo": False,
            "fit": None,
        }
        with (
            patch.object(LocalRunner, "run", in_this_process),
            patch.object(Database, "commit", counted),
            patch.object(outages, "BATCH_PATIENCE_SECONDS", 0),
        ):
            return asyncio.run(convert(asked, **quiet))

    some = precondition(lambda self: len(files_in(self.library)) > 1)

    @rule(name=NAMES, seed=st.integers(0, 4))
    def add(self, name, seed):
        self.changed(write_tune(self.library / name, seconds=0.1, seed=seed))

    @some
    @rule(pick=PICK, name=NAMES)
    def rename(self, pick, name):
        (self.library / name).parent.mkdir(exist_ok=True)
        self.source(pick).replace(self.library / name)

    @some
    @rule(pick=PICK)
    def retag(self, pick):
        retitle(self.source(pick), str(len(self.versions)))
        self.changed(self.source(pick))

    @rule(pick=st.integers(1, 30))
    def restore(self, pick):
        path, version = self.versions[pick % len(self.versions)]
        shutil.copy2(version, path)

    @some
    @rule(pick=PICK)
    def delete(self, pick):
        self.source(pick).unlink()

    @rule(pick=PICK)
    def user_retags_an_output(self, pick):
        if names := [name for name in files_in(self.out) if name.endswith(("1.opus", "2.opus"))]:
            retitle(self.out / (name := names[pick % len(names)]), "Mine")
            self.theirs[name] = (self.out / name).read_bytes()

    @rule()
    def lose_the_state(self):
        shutil.rmtree(self.out / ".codecrace", ignore_errors=True)
        self.lost = True

    @rule(at=st.integers(0, 14))
    def kill(self, at):
        def die():
            raise Killed

        with suppress(Killed):
            self.run(at=at, then=die)

    @rule(at=st.integers(0, 10))
    def outage(self, at):
        def unmount():
            self.library.rename(self.top / "away")
            self.library.mkdir()

        with suppress(InputError):
            self.run(at=at, then=unmount)
        with suppress(FileNotFoundError):
            (self.top / "away").replace(self.library)

    @rule()
    def quiet_spell(self):
        sources = {name: (self.library / name).read_bytes() for name in files_in(self.library)}
        done = self.run()
        self.run(fresh := self.top / "fresh")
        assert {self.library / name.replace(".opus", ".flac") for name in self.theirs} >= set(
            done.failed
        )
        for name in set(files_in(fresh)) - self.theirs.keys():
            assert heard(self.out / name) == heard(fresh / name), name
        extra = set(files_in(self.out)) - set(files_in(fresh)) - self.theirs.keys()
        assert extra <= (set(done.plan.strays) if self.lost else set())
        assert {name: (self.out / name).read_bytes() for name in self.theirs} == self.theirs
        assert {name: (self.library / name).read_bytes() for name in sources} == sources
        assert not self.run().steps
        shutil.rmtree(fresh)


History.TestCase.settings = settings(
    max_examples=int(os.environ.get("HISTORIES", 8)), stateful_step_count=25
)
TestHistory = History.TestCase
