"""A profile's settings, checked and turned into the objects that the engine works with."""

from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path
from typing import Any

from strategies import Bandit, InputError, Problem, Strategy, create_strategy, load_strategy
from strategies.ratings import RatingStrategy
from stream.audio.codecs import Codec, check_codec, parse_codecs
from stream.audio.model import Caps
from stream.audio.plugins import check_criteria, known_criteria
from stream.audio.versions import measurement_version
from stream.model.scale import Scale
from stream.settings import ProfileSettings
from stream.store.evidence import Key
from stream.store.files import File


@dataclass(frozen=True)
class Profile:
    name: str
    settings: ProfileSettings
    codecs: tuple[Codec, ...]
    problem: Problem
    strategy: str
    shadows: tuple[str, ...]
    caps: Caps
    scale: Scale

    @classmethod
    def build(cls, name: str, settings: ProfileSettings) -> "Profile":
        """Raises InputError, naming the profile, for anything that could not run."""
        try:
            return cls._build(name, settings)
        except InputError as error:
            raise InputError(f"profile {name}: {error}" if name != "default" else error) from None

    @classmethod
    def _build(cls, name: str, settings: ProfileSettings) -> "Profile":
        codecs = parse_codecs(settings.codecs)
        caps = Caps(settings.max_rate, settings.max_channels)
        for codec in codecs:
            check_codec(codec, caps)
        named = settings.strategy
        by_ear = named is not None and issubclass(load_strategy(named), RatingStrategy)
        problem = Problem.parse(
            [codec.name for codec in codecs],
            settings.minimize or ("-rating" if by_ear and not settings.require else None),
            settings.require,
            epsilon=settings.epsilon,
            delta=settings.delta,
            slack=settings.slack,
            ceilings={codec.name: codec.ceiling_kbps for codec in codecs},
            criteria=known_criteria(),
        )
        check_criteria(problem.inputs)
        played = settings.deliver == "played"
        strategy = named or (
            "cartesian" if "rating" in problem.inputs else "ucb1" if played else "race"
        )
        shadows = tuple(shadow for shadow in dict.fromkeys(settings.shadow) if shadow != strategy)
        profile = cls(
            name, settings, codecs, problem, strategy, shadows, caps, Scale.parse(settings.scale)
        )
        profile._check_strategies()
        return profile

    def _check_strategies(self) -> None:
        for name in (self.strategy, *self.shadows):
            if self.rated and not issubclass(load_strategy(name), RatingStrategy):
                raise InputError(f"{name} cannot learn from ratings; use cartesian or psp-cemd")
            if not isinstance(self.new_strategy(name, 0), Strategy | RatingStrategy):
                raise InputError(f"the plug-in {name} is not a Strategy")
        if self.settings.deliver == "played":
            if not issubclass(load_strategy(self.strategy), Bandit):
                raise InputError(
                    f"--deliver played needs a bandit such as ucb1 or thompson, not {self.strategy}"
                )
            if self.settings.guard is not None:
                raise InputError("--guard would change what is played; drop it or --deliver played")

    def new_strategy(self, name: str, pool: int | None) -> Any:
        settings = self.settings
        options = {"bound": settings.bound, "first_batch": settings.first_batch}
        return create_strategy(load_strategy(name), self.problem, pool, settings.seed, **options)

    @property
    def rated(self) -> bool:
        """Whether listeners decide."""
        return "rating" in self.problem.inputs

    @cached_property
    def measured(self) -> tuple[str, ...]:
        """The criteria to measure on a clip. Sizes come free with any encode."""
        wanted = (*self.problem.inputs, "kbps", "size")
        return tuple(name for name in dict.fromkeys(wanted) if name != "rating")

    @cached_property
    def keys(self) -> dict[Codec, tuple[Key, ...]]:
        """Under what each codec's values of `measured` are stored."""
        return {
            codec: tuple(
                Key(codec.name, criterion, measurement_version(codec, criterion, self.caps))
                for criterion in self.measured
            )
            for codec in self.codecs
        }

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
