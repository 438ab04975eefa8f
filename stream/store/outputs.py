"""What was delivered for each source, and which files on disk codecrace wrote."""

import json
import os
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from stream.model.jobs import Stamp
from stream.store.database import Queries

_PAGE = 1000


class Output(NamedTuple):
    """`target` is relative to the profile's output folder, so that the folder can move.

    `stamp` and `identity` are the source's. `recipe` holds the settings that shaped the output,
    `certified` whether the verdict behind them was, and `result` what the job reported.
    """

    name: str
    target: str
    stamp: Stamp
    identity: str | None
    recipe: str
    certified: bool
    job: str
    result: Mapping[str, Any]


class Deed(NamedTuple):
    """Codecrace wrote, or was about to write, these bytes at a target, for this source."""

    digest: str
    profile: str
    name: str


class OutputTable(Queries):
    def _select(self, rest: str, *values: Any) -> list[Output]:
        rows = self._sql.execute(f"SELECT * FROM outputs {rest}", values)
        return [
            Output(*map(os.fsdecode, row[1:3]), Stamp(*row[3:5]), *row[5:9], json.loads(row[9]))  # type: ignore
            for row in rows
        ]

    def get(self, profile: str, name: str) -> Output | None:
        found = self._select("WHERE profile = ? AND name = ?", profile, os.fsencode(name))
        return found[0] if found else None

    def pages(self, profile: str) -> Iterator[list[Output]]:
        after = b""
        rest = "WHERE profile = ? AND name > ? ORDER BY name LIMIT ?"
        while page := self._select(rest, profile, after, _PAGE):
            yield page
            after = os.fsencode(page[-1].name)

    def save(self, profile: str, output: Output) -> None:
        name, target, stamp, *middle, result = output
        self._sql.execute(
            "REPLACE INTO outputs VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            [profile, os.fsencode(name), os.fsencode(target), *stamp, *middle, json.dumps(result)],
        )

    def forget(self, profile: str, name: str) -> None:
        row = profile, os.fsencode(name)
        self._sql.execute("DELETE FROM outputs WHERE profile = ? AND name = ?", row)

    def deeds(self, target: str) -> list[Deed]:
        query = "SELECT digest, profile, name FROM claims WHERE target = ?"
        rows = self._sql.execute(query, [os.fsencode(target)])
        return [Deed(digest, profile, os.fsdecode(name)) for digest, profile, name in rows]

    def add_deed(self, target: str, deed: Deed) -> None:
        self._sql.execute("INSERT OR IGNORE INTO claims VALUES (?, ?, ?, ?)", _row(target, deed))

    def drop_deed(self, target: str, deed: Deed) -> None:
        self._sql.execute(
            "DELETE FROM claims WHERE target = ? AND digest = ? AND profile = ? AND name = ?",
            _row(target, deed),
        )


def _row(target: str, deed: Deed) -> tuple[bytes, str, str, bytes]:
    return os.fsencode(target), deed.digest, deed.profile, os.fsencode(deed.name)
