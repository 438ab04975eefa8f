"""The queue of jobs, and their results."""

import json
import os
import time
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from stream.model.jobs import Job, State
from stream.store.database import Queries

_SELECT = (
    "SELECT id, path, profile, number, state, file, attempts, created, finished, result FROM jobs"
)
_REQUEUE = """UPDATE jobs SET state = 'queued', file = NULL, attempts = 0, due = 0, finished = NULL,
              result = '{}', unsent = 0, created = ?"""


class JobTable(Queries):
    def _select(self, rest: str, *values: Any) -> list[Job]:
        return [
            Job(id_, Path(os.fsdecode(path)), *middle, json.loads(result))  # type: ignore[call-arg]
            for id_, path, *middle, result in self._sql.execute(f"{_SELECT} {rest}", values)
        ]

    def get(self, id_: str) -> Job | None:
        return next(iter(self._select("WHERE id = ?", id_)), None)

    def counts(self) -> dict[str, int]:
        return dict(self._sql.execute("SELECT state, jobs FROM tallies"))

    def oldest_queued(self) -> float | None:
        """When the job that has waited longest was accepted."""
        [[created]] = self._sql.execute("SELECT min(created) FROM jobs WHERE state = 'queued'")
        return created

    def uninspected(self, limit: int) -> list[Job]:
        rest = "INDEXED BY jobs_new WHERE state = 'queued' AND file IS NULL AND due <= ?"
        return self._select(f"{rest} ORDER BY number LIMIT ?", time.time(), limit)

    def ready(self, profile: str, limit: int) -> list[Job]:
        rest = "WHERE state = 'queued' AND file IS NOT NULL AND profile = ? AND due <= ?"
        return self._select(f"{rest} ORDER BY number LIMIT ?", profile, time.time(), limit)

    def queued_outside(self, profiles: Iterable[str]) -> list[Job]:
        """The queued jobs of any other profile."""
        rest = "WHERE state = 'queued' AND profile NOT IN (SELECT value FROM json_each(?))"
        return self._select(rest, json.dumps(list(profiles)))

    def failed(self, limit: int) -> list[Job]:
        """The latest failures, newest first."""
        return self._select("WHERE state = 'failed' ORDER BY finished DESC LIMIT ?", limit)

    def unsent(self, limit: int) -> list[Job]:
        """Ended jobs whose result the broker has not yet taken."""
        return self._select("WHERE unsent ORDER BY number LIMIT ?", limit)

    def add(self, job: Job) -> None:
        row = job.id, os.fsencode(job.path), job.profile, time.time()
        self._sql.execute("INSERT INTO jobs (id, path, profile, created) VALUES (?, ?, ?, ?)", row)

    def attach(self, job: Job, file: int) -> None:
        self._sql.execute("UPDATE jobs SET file = ? WHERE number = ?", [file, job.number])

    def postpone(self, job: Job, seconds: float) -> None:
        """Count an attempt, and start the job again from its inspection after `seconds`."""
        self._sql.execute(
            "UPDATE jobs SET attempts = attempts + 1, file = NULL, due = ? WHERE number = ?",
            [time.time() + seconds, job.number],
        )

    def finish(self, job: Job, state: State, result: Mapping[str, Any]) -> Job:
        self._sql.execute(
            "UPDATE jobs SET state = ?, result = ?, finished = ?, unsent = 1 WHERE number = ?",
            [state, json.dumps(result), time.time(), job.number],
        )
        return self._select("WHERE number = ?", job.number)[0]

    def mark_sent(self, jobs: Iterable[Job]) -> None:
        """A job that was retried and ended again meanwhile has a new result, and stays unsent."""
        rows = [(job.number, job.finished) for job in jobs]
        self._sql.executemany("UPDATE jobs SET unsent = 0 WHERE number = ? AND finished = ?", rows)

    def requeue(self, jobs: Iterable[Job]) -> int:
        """Queue again those of these jobs that have ended, and count them."""
        rows = [(time.time(), os.fsencode(job.path), job.id) for job in jobs]
        update = f"{_REQUEUE}, path = ? WHERE id = ? AND state != 'queued'"
        return self._sql.executemany(update, rows).rowcount

    def requeue_failed(self) -> int:
        return self._sql.execute(f"{_REQUEUE} WHERE state = 'failed'", [time.time()]).rowcount
