"""The queue of jobs, and their results."""

import json
import os
import time
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from stream.model.jobs import Job, State
from stream.store.database import Queries

# A failure that is `cleared` is no longer listed or counted, but its id still answers with it.
_SELECT = """SELECT id, path, profile, name, number, replace(state, 'cleared', 'failed'), file,
             attempts, created, finished, result FROM jobs"""
_REQUEUE = """UPDATE jobs SET state = 'queued', file = NULL, attempts = 0, due = 0, finished = NULL,
             result = '{}', unsent = 0, created = (julianday('now') - 2440587.5) * 86400"""
# No job is postponed for longer than a minute, so a later time was set by a clock that was ahead.
_DUE = "due NOT BETWEEN ?1 AND ?1 + 60"
_AMONG = "profile IN (SELECT value FROM json_each(?))"


class JobTable(Queries):
    def _select(self, rest: str, *values: Any) -> list[Job]:
        return [
            Job(id_, Path(os.fsdecode(path)), profile, os.fsdecode(name), *more, json.loads(result))  # type: ignore[call-arg]
            for id_, path, profile, name, *more, result in self._sql.execute(
                f"{_SELECT} {rest}", values
            )
        ]

    def get(self, id_: str) -> Job | None:
        return next(iter(self._select("WHERE id = ?", id_)), None)

    def counts(self, profile: str | None = None) -> dict[str, int]:
        query = "SELECT state, sum(jobs) FROM tallies WHERE profile = ifnull(?, profile) GROUP BY 1"
        found = dict(self._sql.execute(query, [profile]))
        return {state: found.get(state, 0) for state in ("queued", "done", "failed")}

    def oldest_queued(self) -> float | None:
        """When the job that has waited longest was accepted."""
        [[created]] = self._sql.execute("SELECT min(created) FROM jobs WHERE state = 'queued'")
        return created

    def uninspected(self, profiles: Collection[str], limit: int) -> list[Job]:
        rest = f"INDEXED BY jobs_new WHERE state = 'queued' AND file IS NULL AND {_DUE}"
        values = time.time(), json.dumps([*profiles]), limit
        return self._select(f"{rest} AND {_AMONG} ORDER BY number LIMIT ?", *values)

    def ready(self, profile: str, limit: int) -> list[Job]:
        """The oldest that are inspected. Companions come last, since they name their tracks."""
        rest = "WHERE state = 'queued' AND file IS NOT NULL AND profile = ?"
        return self._select(f"{rest} ORDER BY companion, number LIMIT ?", profile, limit)

    def queued_outside(self, profiles: Collection[str]) -> list[Job]:
        """The queued jobs of any other profile."""
        return self._select(f"WHERE state = 'queued' AND NOT {_AMONG}", json.dumps([*profiles]))

    def failed(self, limit: int, profile: str | None = None) -> list[Job]:
        """The latest failures, newest first."""
        rest = "INDEXED BY jobs_failed WHERE state = 'failed' AND profile = ifnull(?, profile)"
        return self._select(f"{rest} ORDER BY finished DESC LIMIT ?", profile, limit)

    def failures(self, profile: str) -> Iterator[list[Job]]:
        """All that have a file in a library, a few at a time."""
        after, rest = (
            b"",
            "WHERE state = 'failed' AND profile = ? AND name > ? ORDER BY name LIMIT 1000",
        )
        while page := self._select(rest, profile, after):
            yield page
            after = os.fsencode(page[-1].name)

    def unsent(self, limit: int) -> list[Job]:
        """Ended jobs whose result the broker has not yet taken."""
        return self._select("WHERE unsent ORDER BY number LIMIT ?", limit)

    def add(self, job: Job) -> None:
        row = job.id, os.fsencode(job.path), job.profile, os.fsencode(job.name), job.companion
        self._sql.execute(
            """INSERT INTO jobs (id, path, profile, name, companion, created)
               VALUES (?, ?, ?, ?, ?, ?)""",
            [*row, time.time()],
        )

    def run_again(self, job: Job) -> None:
        """Queue a job, whether it is new or has ended before."""
        if self.get(job.id):
            self.requeue([job])
        else:
            self.add(job)

    def attach(self, job: Job, file: int, name: str) -> None:
        row = file, os.fsencode(name), job.number
        self._sql.execute("UPDATE jobs SET file = ?, name = ? WHERE number = ?", row)

    def postpone(self, job: Job, seconds: float) -> None:
        """Count an attempt, and start the job again from its inspection after `seconds`."""
        self._sql.execute(
            "UPDATE jobs SET attempts = attempts + 1, file = NULL, due = ? WHERE number = ?",
            [time.time() + seconds, job.number],
        )

    def finish(self, job: Job, state: State, result: Mapping[str, Any]) -> Job:
        """It takes the place of its file's earlier failures."""
        if job.name:
            self.clear(job.profile, [job.name])
        self._sql.execute(
            """UPDATE jobs SET state = ?, result = ?, path = ?, finished = ?, unsent = 1
               WHERE id = ?""",
            [state, json.dumps(result), os.fsencode(job.path), time.time(), job.id],
        )
        return self._select("WHERE id = ?", job.id)[0]

    def clear(self, profile: str, names: Iterable[str]) -> None:
        """Clear the failures of these files."""
        self._sql.executemany(
            "UPDATE jobs SET state = 'cleared' WHERE state = 'failed' AND profile = ? AND name = ?",
            [(profile, os.fsencode(name)) for name in names],
        )

    def mark_sent(self, jobs: Iterable[Job]) -> None:
        """A job that was retried and ended again meanwhile has a new result, and stays unsent."""
        rows = [(job.number, job.finished) for job in jobs]
        self._sql.executemany("UPDATE jobs SET unsent = 0 WHERE number = ? AND finished = ?", rows)

    def requeue(self, jobs: Iterable[Job]) -> int:
        """Queue again those of these jobs that have ended, and count them."""
        rows = [(os.fsencode(job.path), os.fsencode(job.name), job.id) for job in jobs]
        update = f"{_REQUEUE}, path = ?, name = ? WHERE id = ? AND state != 'queued'"
        return self._sql.executemany(update, rows).rowcount

    def requeue_failed(self) -> int:
        return self._sql.execute(f"{_REQUEUE} WHERE state = 'failed'").rowcount
