"""What a mirror is planned from, and what the plan says."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from stream.model.jobs import Job, Stamp

Action = Literal["kept", "encoded", "retagged", "copied", "moved", "adopted"]

EDITION = 2
"""Raised when outputs that were written before may need mending: see `stream.audio.mending`."""


@dataclass
class Scan:
    """The files found, by name. A *whole* scan looked everywhere, but for its `gaps`.

    `unsettled` files may still be being written. `remarks` name what is passed over by design.
    `unread` has the name of each gap's folder, if it has one.
    """

    files: dict[str, Stamp | None] = field(default_factory=dict)
    whole: bool = True
    gaps: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    unsettled: frozenset[str] = frozenset()
    unread: dict[str, str] = field(default_factory=dict)


class Output(NamedTuple):
    """The record of an output. Its `target` is its path in the output folder, so that can move.

    `stamp`, `identity` and `seconds` are the source's. `recipe` holds the settings that shaped its
    audio, and `style` those that shaped its tags and name. `certified` is whether the verdict
    behind it was, and `result` what its job reported.
    """

    name: str
    target: str
    stamp: Stamp
    identity: str | None
    recipe: str
    certified: bool = False
    job: str = ""
    result: Mapping[str, Any] = {}
    style: str = ""
    edition: int = EDITION
    seconds: float = 0.0


class Holding(NamedTuple):
    """How many outputs of one sort a mirror holds. `missed` ones are under the guard's floor."""

    recipe: str
    codec: str
    certified: bool
    edition: int
    missed: bool
    files: int
    bytes: int
    seconds: float


@dataclass
class MirrorPlan:
    """What it takes to bring one profile's folder in line with a scan.

    `failed` files failed before, and are as they were. `orphans` have lost their source; those in
    `moving` have it under a new name. `strays` are marked outputs with no record and no source.
    """

    jobs: list[Job] = field(default_factory=list)
    kept: set[str] = field(default_factory=set)
    failed: list[Job] = field(default_factory=list)
    orphans: list[Output] = field(default_factory=list)
    moving: dict[str, str] = field(default_factory=dict)
    strays: list[str] = field(default_factory=list)
    left_out: Counter[str] = field(default_factory=Counter)
    sizes: dict[str, int] = field(default_factory=dict)
    """The size of each file in the output folder, by target."""
    refusal: str | None = None
    """Why nothing may be pruned."""

    @property
    def doomed(self) -> list[Output]:
        """What pruning deletes."""
        return [] if self.refusal else [o for o in self.orphans if o.name not in self.moving]


class Forecast(NamedTuple):
    """What a job would do. Its output takes `bytes`, and encodes `weight` seconds of stereo."""

    name: str
    action: Action
    target: str
    identity: str | None
    source_bytes: int
    bytes: int
    weight: float = 0.0
    replaces: tuple[str, ...] = ()


class Outlook(NamedTuple):
    """What jobs would do, or why they would fail. Under a budget, the quality to expect."""

    forecasts: list[Forecast]
    failures: dict[str, str]
    quality: tuple[float, float] | None = None
