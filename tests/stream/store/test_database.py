import asyncio
import os
import re
import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from strategies import InputError
from stream.library import mounts
from stream.model.jobs import Job
from stream.store import Store, database
from stream.store.schema import STEPS


def edit(folder, script):
    with closing(sqlite3.connect(folder / "codecrace.db")) as sql:
        sql.executescript(script)


def test_commits_are_durable_and_the_format_has_a_version(tmp_path):
    with closing(Store(tmp_path)) as store:
        pragmas = ("journal_mode", "synchronous", "user_version")
        found = [store._writer.execute(f"PRAGMA {name}").fetchone()[0] for name in pragmas]
    assert found == ["wal", 2, len(STEPS)]


def test_a_newer_a_foreign_or_a_damaged_database_is_refused_and_left_alone(tmp_path):
    Store(tmp_path).close()
    edit(tmp_path, "PRAGMA user_version = 99")
    with pytest.raises(InputError, match="upgrade codecrace"):
        Store(tmp_path)
    edit(tmp_path, "PRAGMA application_id = 0")
    with pytest.raises(InputError, match="not a codecrace database"):
        Store(tmp_path)
    (tmp_path / "codecrace.db").write_text("text " * 100)
    with pytest.raises(InputError, match="cannot open"):
        Store(tmp_path)
    assert (tmp_path / "codecrace.db").read_text() == "text " * 100


async def test_a_later_step_migrates_whole_or_not_at_all(tmp_path, monkeypatch):
    with closing(Store(tmp_path)) as store:
        await store.commit(store.jobs.add, Job("a", Path("/a"), "default"))
    monkeypatch.setattr(database, "STEPS", (*STEPS, "CREATE TABLE more (x); SELECT nonsense"))
    with pytest.raises(InputError):
        Store(tmp_path)
    monkeypatch.setattr(database, "STEPS", (*STEPS, "CREATE TABLE more (x)"))
    with closing(Store(tmp_path)) as store:
        assert store.jobs.get("a").path == Path("/a")


async def test_a_write_waits_for_room_and_then_happens_once(tmp_path):
    with closing(Store(tmp_path)) as store:
        await store.commit(lambda: store.sql.execute("PRAGMA max_page_count = 1"))
        jobs = [Job(str(n), Path("/" + "x" * 1000), "default") for n in range(50)]
        writing = asyncio.create_task(store.commit(lambda: [*map(store.jobs.add, jobs)]))
        await asyncio.sleep(0.1)
        assert store.stalled and store.jobs.counts()["queued"] == 0
        await store.commit(lambda: store.sql.execute("PRAGMA max_page_count = 100000"))
        await writing
        assert not store.stalled and store.jobs.counts()["queued"] == 50


async def test_a_disk_that_is_really_full_is_waited_for(tmp_path):
    mount = ["mount", "-t", "tmpfs", "-o", "size=1m", "tmpfs", tmp_path]
    if subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("making a small disk needs the right to mount one")
    try:
        with closing(Store(tmp_path)) as store:
            (tmp_path / "filler").write_bytes(bytes(shutil.disk_usage(tmp_path).free))
            writing = asyncio.create_task(store.commit(store.remember, "key", "x" * 50_000))
            while not (store.stalled or writing.done()):
                await asyncio.sleep(0.01)
            assert store.stalled
            (tmp_path / "filler").unlink()
            await writing
            assert len(store.recall("key")) == 50_000
    finally:
        subprocess.run(["umount", "-l", tmp_path], check=True)


@pytest.mark.parametrize("kind", ["nfs4", "cifs", "fuse.sshfs"])
async def test_on_a_share_an_earlier_log_is_taken_in_and_none_is_kept(tmp_path, monkeypatch, kind):
    share = tmp_path / "share"
    with closing(Store(tmp_path / "local")) as store:
        await store.commit(store.remember, "before", 1)
        shutil.copytree(tmp_path / "local", share)  # as a crash leaves it
    assert (share / "codecrace.db-wal").stat().st_size and not mounts.on_share(share)
    device = share.stat().st_dev
    mount = f"36 25 {os.major(device)}:{os.minor(device)} / /mnt rw shared:1 - {kind} nas:/a rw\n"
    (tmp_path / "mountinfo").write_text(mount)
    monkeypatch.setattr(mounts, "_MOUNTS", tmp_path / "mountinfo")
    with closing(Store(share)) as store:
        await store.commit(store.remember, "after", 2)
        assert store.sql.execute("PRAGMA journal_mode").fetchone() == ("delete",)
        assert not (share / "codecrace.db-wal").exists()
        with closing(Store(share, copy=True)) as reader:
            assert (reader.recall("before"), reader.recall("after")) == (1, 2)
        assert database.peek(share, "after", "never") == [2, None]


def test_the_frequent_queries_neither_scan_nor_sort_a_table():
    with closing(Store(None)) as store:
        queries = []
        store.sql.set_trace_callback(queries.append)
        jobs = store.jobs
        (
            jobs.get("a"),
            jobs.uninspected(["p"], 1),
            jobs.ready("p", 1),
            jobs.unsent(1),
            jobs.failed(1),
        )
        jobs.oldest_queued(), list(store.files.pages("p")), list(store.outputs.pages("p"))
        store.outputs.twins("p", "i"), store.outputs.first_under("f", ["p"])
        store.outputs.mentioning("p", "t"), store.files.pool("p", False), list(jobs.failures("p"))
        store.evidence.of_clip("i", 0), store.evidence.ratings("p", 0, 1), store.outputs.alike("t")
        store.sql.set_trace_callback(None)
        plans = [row[3] for q in queries for row in store.sql.execute(f"EXPLAIN QUERY PLAN {q}")]
    assert len(plans) >= 11
    assert [plan for plan in plans if "TEMP" in plan or re.match("SCAN [a-z]+$", plan)] == []
