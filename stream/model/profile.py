"""A profile: one question, one pool and one output folder."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from strategies import Problem, create_strategy, load_strategy
from stream.model.audio import Caps, Style
from stream.model.codecs import Codec
from stream.model.jobs import File, JobError
from stream.model.kinds import COMPANIONS, kind_of, suffix_of
from stream.model.mirror import EDITION, Holding, Output
from stream.model.scale import Scale

if TYPE_CHECKING:  # or every worker would load pydantic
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
    settings: "ProfileSettings"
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
    budget: int | None = None
    """The bytes that its folder must stay within."""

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

    def could_make(self, recipe: str, transcoded: bool) -> bool:
        """Whether these settings could still give that recipe, for a file of that sort."""
        if self.budget is not None and transcoded:  # it takes any bitrate
            top = self.best_quality
            return (
                recipe.startswith(f"{top.family}:")
                and recipe.split()[1:] == self.recipe(top).split()[1:]
            )
        return recipe in (self._recipes if transcoded else ("copy",))

    def outdated(self, made: Output | Holding, choice: "Choice", transcoded: bool) -> bool:
        """Whether `redo` takes an output: it predates the edition, settings or certificate."""
        if transcoded and made.edition < EDITION:
            return True
        if transcoded and choice.certified:
            return not (made.certified and made.recipe == self.recipe(choice.codec))
        return not self.could_make(made.recipe, transcoded)

    @cached_property
    def _recipes(self) -> frozenset[str]:
        return frozenset(map(self.recipe, self.codecs))

    @property
    def style(self) -> Style:
        return Style(self.settings.id3, self.settings.art)

    def style_for(self, target: str) -> str:
        """What shapes the name and the tags of an output of this sort. By default, nothing."""
        names, id3, art = self.settings.names, self.settings.id3, self.settings.art
        words = ["portable"] if names == "portable" else []
        words += [f"art {art}"] if art != "keep" and kind_of(target) not in COMPANIONS else []
        words += ["id3 2.3"] if id3 == "2.3" and target.lower().endswith(".mp3") else []
        return " ".join(words)

    def copy_extension(self, name: str) -> str | None:
        """That of a file that is not transcoded, unless it keeps its own."""
        shrunk = isinstance(self.settings.art, int) and kind_of(name) == "picture"
        return ".jpg" if shrunk and suffix_of(name) not in (".jpg", ".jpeg") else None

    def transcodes(self, file: File) -> bool:
        """Whether this file is sampled and transcoded. Art and most lossy files are copied."""
        return not file.lossy or (self.settings.lossy == "transcode" and file.seconds > 0)

    def excludes(self, path: Path, name: str) -> bool:
        unwanted = self.settings.art == "none" and kind_of(name) == "picture"
        return unwanted or _fits(self.settings.exclude, path, name)

    def check_takes(self, path: Path, name: str) -> None:
        if self.excludes(path, name):
            raise JobError("refused", f"the profile {self.name} leaves {name} out")


class Choice(NamedTuple):
    """The codec for a job, and whether a certificate stands behind it."""

    codec: Codec
    certified: bool


def route(profiles: Mapping[str, Profile], path: Path, name: str) -> list[str]:
    """The profile that a file goes to, and then those that take an extra copy of it."""
    fitting = {
        key: profile.settings.extra_copy
        for key, profile in profiles.items()
        if _fits(match := profile.settings.match, path, name)
        or (profile.settings.extra_copy and not match)
    }
    first = next((key for key, extra in fitting.items() if not extra), DEFAULT)
    return [first, *(key for key, extra in fitting.items() if extra and key != first)]


def _fits(patterns: Sequence[str], path: Path, name: str) -> bool:
    """Whether a pattern fits the file, or one of the folders that hold it."""
    return any(
        fnmatchcase(text.casefold(), pattern.casefold().rstrip("/") + below)
        for pattern in patterns
        for text in (name, str(path))
        for below in ("", "/*")
    )
