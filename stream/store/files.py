"""The files that each profile has seen, with what their headers said."""

import os
from collections.abc import Iterable, Iterator
from typing import Any

from stream.model.jobs import File, Stamp
from stream.store.database import Queries

_SELECT = "SELECT name, size, mtime_ns, seconds, lossy, id, identity, present, last_job FROM files"
_PAGE = 1000


class FileTable(Queries):
    def _select(self, rest: str, *values: Any) -> list[File]:
        return [
            File(os.fsdecode(name), Stamp(size, mtime), *more)
            for name, size, mtime, *more in self._sql.execute(f"{_SELECT} {rest}", values)
        ]

    def get(self, id_: int) -> File:
        return self._select("WHERE id = ?", id_)[0]

    def named(self, profile: str, name: str) -> File | None:
        found = self._select("WHERE profile = ? AND name = ?", profile, os.fsencode(name))
        return found[0] if found else None

    def pages(self, profile: str) -> Iterator[list[File]]:
        """A profile's files in the order of their names, a few at a time."""
        after = b""
        rest = "WHERE profile = ? AND name > ? ORDER BY name LIMIT ?"
        while page := self._select(rest, profile, after, _PAGE):
            yield page
            after = os.fsencode(page[-1].name)

    def save(self, profile: str, file: File) -> int:
        """Add or update a file, and return its id. Its identity is kept while its stamp is."""
        [[id_]] = self._sql.execute(
            """INSERT INTO files (profile, name, size, mtime_ns, seconds, lossy, last_job)
               VALUES (?, ?, ?, ?, ?, ?, ?)
               ON CONFLICT (profile, name) DO UPDATE SET
                   identity = iif(size = excluded.size AND mtime_ns = excluded.mtime_ns,
                                  identity, NULL),
                   size = excluded.size, mtime_ns = excluded.mtime_ns,
                   seconds = excluded.seconds, lossy = excluded.lossy,
                   present = 1, last_job = max(last_job, excluded.last_job)
               RETURNING id""",
            [profile, os.fsencode(file.name), *file.stamp, file.seconds, file.lossy, file.last_job],
        )
        return id_

    def identify(self, id_: int, stamp: Stamp, identity: str) -> None:
        """Note the identity that the file had at `stamp`, if that is still the stamp on record."""
        self._sql.execute(
            "UPDATE files SET identity = ? WHERE id = ? AND size = ? AND mtime_ns = ?",
            [identity, id_, *stamp],
        )

    def mark_absent(self, ids: Iterable[int]) -> None:
        """Rows stay, so that a disk that was only unmounted rejoins the pool when it returns."""
        self._sql.executemany("UPDATE files SET present = 0 WHERE id = ?", [(i,) for i in ids])
