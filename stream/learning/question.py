"""Turns a profile's settings into the question that its strategies answer."""

from strategies import Bandit, InputError, Problem, Strategy, check_bound, load_strategy
from strategies.quality import parse_quality, problem_arguments
from strategies.ratings import RatingStrategy
from stream.audio.plugins import check_criteria, known_criteria
from stream.audio.versions import measurement_version
from stream.model.audio import Caps
from stream.model.codecs import check_codec, parse_codecs
from stream.model.profile import DEFAULT, Key, Profile
from stream.model.scale import Scale
from stream.settings import ProfileSettings


def build_profile(name: str, settings: ProfileSettings) -> Profile:
    """Raises InputError, naming the profile, for anything that could not run."""
    try:
        _check_strategies(profile := _build(name, settings))
    except InputError as error:
        raise InputError(f"profile {name}: {error}" if name != DEFAULT else error) from None
    return profile


def bound_warnings(profile: Profile) -> list[str]:
    """One for each strategy that `--bound` does not apply to. An unknown bound is refused."""
    kinds = map(load_strategy, (profile.strategy, *profile.shadows))
    return check_bound(kinds, profile.settings.bound)


def _build(name: str, settings: ProfileSettings) -> Profile:
    codecs = parse_codecs(settings.codecs)
    caps = Caps(settings.max_rate, settings.max_channels)
    for codec in codecs:
        check_codec(codec, caps)
    named = settings.strategy
    by_ear = named is not None and issubclass(load_strategy(named), RatingStrategy)
    minimize = settings.minimize or ("-rating" if by_ear and not settings.require else None)
    asked = problem_arguments(
        settings.quality, minimize, settings.require, settings.epsilon, settings.slack
    )
    problem = Problem.parse(
        [codec.name for codec in codecs],
        delta=settings.delta,
        ceilings={codec.name: codec.ceiling_kbps for codec in codecs},
        nominal={codec.name: codec.nominal_kbps for codec in codecs},
        criteria=known_criteria(),
        report=("kbps", "odg") if asked["minimize"] == "nominal" and not minimize else (),
        **asked,
    )
    try:
        check_criteria(problem.inputs)
    except InputError:
        if settings.quality is None or not parse_quality(settings.quality).codecs:
            raise
        raise InputError(
            '--quality speech needs a model that knows speech: run `pip install ".[zimtohrli]"` in '
            "codecrace's folder. Or skip the race with --codecs opus:32k, which suits most speech"
        ) from None
    played = settings.deliver == "played"
    strategy = named or (
        "cartesian" if "rating" in problem.inputs else "ucb1" if played else "race"
    )
    shadows = tuple(shadow for shadow in dict.fromkeys(settings.shadow) if shadow != strategy)
    # Sizes come free with any encode, and one pass of PEAQ gives both of its scores.
    graded = ("peaq", "quality") if {"peaq", "quality"} & set(problem.inputs) else ()
    wanted = dict.fromkeys((*problem.inputs, "kbps", "size", *graded))
    measured = tuple(criterion for criterion in wanted if criterion != "rating")
    keys = {
        codec: tuple(Key(codec.name, c, measurement_version(codec, c, caps)) for c in measured)
        for codec in codecs
    }
    scale = Scale.parse(settings.scale)
    return Profile(name, settings, codecs, problem, strategy, shadows, caps, scale, measured, keys)


def _check_strategies(profile: Profile) -> None:
    bound_warnings(profile)
    for name in (profile.strategy, *profile.shadows):
        if profile.rated and not issubclass(load_strategy(name), RatingStrategy):
            raise InputError(f"{name} cannot learn from ratings; use cartesian or psp-cemd")
        if not isinstance(profile.new_strategy(name, 0), Strategy | RatingStrategy):
            raise InputError(f"the plug-in {name} is not a Strategy")
    if profile.settings.deliver == "played":
        if not issubclass(load_strategy(profile.strategy), Bandit):
            raise InputError(
                f"--deliver played needs a bandit such as ucb1 or thompson, not {profile.strategy}"
            )
        if profile.settings.guard is not None:
            raise InputError("--guard would change what is played; drop it or --deliver played")
