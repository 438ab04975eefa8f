"""A profile: one question, one pool and one output folder."""

from collections.abc import Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from strategies import Problem, create_strategy, load_strategy
from stream.audio.codecs import Codec
from stream.audio.model import Caps
from stream.model.jobs import File
from stream.model.scale import Scale
from stream.settings import ProfileSettings

DEFAULT = "default"


class Key(NamedTuple):
    """What was measured on a clip. An upgraded encoder or metric has another `version`."""

    codec: str
    criterion: str
    version: str


@dataclass(frozen=True)
class Profile:
    """A profile's settings, checked and turned into the values that the engine works with."""

    name: str
    settings: ProfileSettings
    codecs: tuple[Codec, ...]
    problem: Problem
    strategy: str
    shadows: tuple[str, ...]
    caps: Caps
    scale: Scale
    measured: tuple[str, ...]
    """The criteria to measure on a clip."""
    keys: Mapping[Codec, tuple[Key, ...]]
    """Under what each codec's values of `measured` are stored."""

    def new_strategy(self, name: str, pool: int | None) -> Any:
        settings = self.settings
        options = {"bound": settings.bound, "first_batch": settings.first_batch}
        return create_strategy(load_strategy(name), self.problem, pool, settings.seed, **options)

    @property
    def rated(self) -> bool:
        """Whether listeners decide."""
        return "rating" in self.problem.inputs

    @property
    def best_quality(self) -> Codec:
        """What jobs get while no leader has earned them."""
        return max(self.codecs, key=lambda codec: codec.rank)

    def ladder(self, codec: Codec) -> tuple[Codec, ...]:
        """The candidates of this codec's family, from the smallest up."""
        family = (other for other in self.codecs if other.family == codec.family)
        return tuple(sorted(family, key=lambda other: other.rank))

    def recipe(self, codec: Codec | None) -> str:
        """What shapes an output made with this choice. Equal recipes give the same audio."""
        if codec is None:
            return "copy"
        caps = f"caps {self.caps.rate or 0} {self.caps.channels or 0}"
        if self.settings.guard is None:
            return f"{codec.name} {caps}"
        rungs = " ".join(rung.name for rung in self.ladder(codec))
        return f"guard {self.settings.guard:g} {rungs} {caps}"

    def could_make(self, recipe: str, file: File) -> bool:
        """Whether these settings could still give that recipe for this file."""
        return recipe in (self._recipes if self.transcodes(file) else ("copy",))

    @cached_property
    def _recipes(self) -> frozenset[str]:
        return frozenset(map(self.recipe, self.codecs))

    def transcodes(self, file: File) -> bool:
        """Whether this file is sampled and transcoded. Art and most lossy files are copied."""
        return not file.lossy or (self.settings.lossy == "transcode" and file.seconds > 0)

    def matches(self, path: Path, name: str) -> bool:
        """Whether a `match` pattern fits the file, or one of the folders that hold it."""
        return any(
            fnmatchcase(text.casefold(), pattern.casefold().rstrip("/") + below)
            for pattern in self.settings.match
            for text in (name, str(path))
            for below in ("", "/*")
        )
