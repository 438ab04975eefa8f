"""What was delivered for each source, and which files on disk codecrace wrote."""

import json
import os
from collections.abc import Collection, Iterable, Iterator
from typing import Any, NamedTuple

from stream.model.jobs import File, Stamp, fold
from stream.model.mirror import Holding, Output
from stream.store.database import Queries
from stream.store.jobs import REQUEUE

_PAGE = 1000
_BRIEF = """SELECT name, target, o.size, o.mtime_ns, o.identity, recipe, certified, job, style,
            edition, o.seconds, lossy, present FROM outputs o JOIN files USING (profile, name)"""


class Deed(NamedTuple):
    """Codecrace wrote, or was about to write, these bytes at a target, for this source."""

    target: str
    digest: str
    profile: str
    name: str


class OutputTable(Queries):
    def _select(self, rest: str, *values: Any) -> list[Output]:
        return [
            _output(*row[1:9], json.loads(row[9]), *row[10:])
            for row in self._sql.execute(f"SELECT * FROM outputs {rest}", values)
        ]

    def get(self, profile: str, name: str) -> Output | None:
        found = self._select("WHERE profile = ? AND name = ?", profile, os.fsencode(name))
        return found[0] if found else None

    def twins(self, profile: str, identity: str | None, name: str) -> list[Output]:
        """A few outputs of the same audio under other names, the latest first."""
        rest = "WHERE profile = ? AND identity = ? AND name != ? ORDER BY rowid DESC LIMIT 4"
        return self._select(rest, profile, identity, os.fsencode(name))

    def sample(self, profile: str, count: int) -> list[Output]:
        rest = (
            "WHERE rowid IN (SELECT rowid FROM outputs WHERE profile = ? ORDER BY random() LIMIT ?)"
        )
        return self._select(rest, profile, count)

    def brief(
        self, profile: str, names: Iterable[str] | None = None
    ) -> Iterator[list[tuple[Output, File]]]:
        """These outputs or all, a few at a time, without their results but with their files."""

        def select(rest: str, *values: Any) -> list[tuple[Output, File]]:
            rows = self._sql.execute(f"{_BRIEF} WHERE profile = ? AND {rest}", [profile, *values])
            pairs = ((_output(*row[:8], {}, *row[8:11]), row[11:]) for row in rows)
            return [
                (o, File(o.name, o.stamp, o.seconds, lossy, present=p)) for o, (lossy, p) in pairs
            ]

        if names is not None:
            yield [pair for name in names for pair in select("name = ?", os.fsencode(name))]
            return
        after = b""
        while page := select("name > ? ORDER BY name LIMIT ?", after, _PAGE):
            yield page
            after = os.fsencode(page[-1][0].name)

    def holdings(self, profile: str) -> tuple[Holding, ...]:
        rows = self._sql.execute("SELECT * FROM holdings WHERE profile = ? AND files", [profile])
        return tuple(Holding(*row[1:]) for row in rows)

    def save(self, profile: str, output: Output) -> None:
        name, target, stamp, identity, recipe, certified, job, result, *rest = output
        earlier = self.get(profile, name)
        self.forget(profile, name, moved=earlier is None or earlier.target != target)
        row = profile, os.fsencode(name), os.fsencode(target), *stamp, identity, recipe, certified
        self._sql.execute(
            f"INSERT INTO outputs VALUES (?{', ?' * 12})", [*row, job, json.dumps(result), *rest]
        )

    def forget(self, profile: str, name: str, moved: bool = True) -> None:
        """If a track has `moved`, the companions that mention it are queued again."""
        row = profile, os.fsencode(name)
        self._sql.execute("DELETE FROM outputs WHERE profile = ? AND name = ?", row)
        for companion in self.mentioning(profile, name) if moved else ():
            self._sql.execute(
                f"""{REQUEUE} WHERE state = 'done'
                    AND id = (SELECT job FROM outputs WHERE profile = ? AND name = ?)""",
                [profile, os.fsencode(companion)],
            )

    def mention(self, profile: str, companion: str, tracks: Iterable[str]) -> None:
        row = profile, os.fsencode(companion)
        self._sql.execute("DELETE FROM mentions WHERE profile = ? AND companion = ?", row)
        rows = ((*row, _track(name)) for name in tracks)
        self._sql.executemany("INSERT OR IGNORE INTO mentions VALUES (?, ?, ?)", rows)

    def mentioning(self, profile: str, track: str) -> list[str]:
        query = "SELECT companion FROM mentions WHERE profile = ? AND track = ? AND companion != ?"
        rows = self._sql.execute(query, [profile, _track(track), os.fsencode(track)])
        return [os.fsdecode(name) for [name] in rows]

    def deeds(self, target: str) -> list[Deed]:
        return [*self._deeds("target = ?", os.fsencode(target))]

    def alike(self, target: str) -> list[Deed]:
        """The deeds to every target that a disk which ignores case would take for this one."""
        return [*self._deeds("folded = ?", os.fsencode(fold(target)))]

    def first_under(self, folder: str, profiles: Collection[str]) -> str | None:
        """A target within a folder of this name, in any case."""
        start, stop = (os.fsencode(fold(folder) + end) for end in "/0")
        deeds = self._deeds("folded > ? AND folded < ? ORDER BY folded", start, stop)
        return next((deed.target for deed in deeds if deed.profile in profiles), None)

    def _deeds(self, rest: str, *values: bytes) -> Iterator[Deed]:
        rows = self._sql.execute(
            f"SELECT target, digest, profile, name FROM claims WHERE {rest}", values
        )
        return (Deed(os.fsdecode(t), digest, p, os.fsdecode(name)) for t, digest, p, name in rows)

    def add_deed(self, deed: Deed) -> None:
        row = *_row(deed), os.fsencode(fold(deed.target))
        self._sql.execute("INSERT OR IGNORE INTO claims VALUES (?, ?, ?, ?, ?)", row)

    def drop_deed(self, deed: Deed) -> None:
        where = "target = ? AND digest = ? AND profile = ? AND name = ?"
        self._sql.execute(f"DELETE FROM claims WHERE {where}", _row(deed))


def _output(name: bytes, target: bytes, size: int, mtime: int, *rest: Any) -> Output:
    return Output(os.fsdecode(name), os.fsdecode(target), Stamp(size, mtime), *rest)


def _row(deed: Deed) -> tuple[bytes, str, str, bytes]:
    return os.fsencode(deed.target), deed.digest, deed.profile, os.fsencode(deed.name)


def _track(name: str) -> bytes:
    """Companions name a track in any case, and with any suffix."""
    return os.fsencode(fold(os.path.splitext(name)[0]))
