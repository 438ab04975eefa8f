"""`--quality`: the smallest setting that sounds good enough, as the arguments of a problem."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from strategies.errors import InputError

_SLACK = 0.1


class Target(NamedTuple):
    """A floor on the mean of a criterion. `codecs` is the preset that goes with it, if one does."""

    criterion: str
    floor: float
    codecs: str | None = None


TARGETS = {
    "transparent": Target("quality", 4.8),
    "high": Target("quality", 4.5),
    "phone": Target("quality", 4.0),
    # `quality` under-rates speech.
    "speech": Target("zimtohrli", 4.6, "speech"),
}


def parse_quality(quality: str | float) -> Target:
    """Read a number from 1 to 5, or a name in `TARGETS`.

    >>> parse_quality("Phone").floor, parse_quality("4,2").floor, parse_quality("speech").codecs
    (4.0, 4.2, 'speech')
    """
    text = str(quality).strip().lower()
    if text in TARGETS:
        return TARGETS[text]
    with suppress(ValueError):
        if 1 <= (floor := float(text.replace(",", "."))) <= 5:
            return Target("quality", floor)
    raise InputError(
        f"--quality is a number from 1 to 5, or one of {', '.join(TARGETS)}; not {text[:80]!r}"
    )


def problem_arguments(
    quality: str | float | None = None,
    minimize: str | None = None,
    require: Sequence[str] = (),
    epsilon: float | None = None,
    slack: float | None = None,
) -> dict[str, Any]:
    """What these flags ask, as keywords for `Problem.parse`. No flag at all is `--quality high`.

    >>> from strategies import Problem
    >>> nominal = {"opus:64k": 64, "opus:96k": 96}
    >>> problem = Problem.parse(list(nominal), nominal=nominal, **problem_arguments())
    >>> problem.loss.text, problem.epsilon, [(c.text, c.slack) for c in problem.constraints]
    ('nominal', 0.0, [('quality >= 4.5', 0.1)])
    """
    if quality is None and (minimize is not None or require or (epsilon, slack) != (None, None)):
        return {"minimize": minimize, "require": require, "epsilon": epsilon, "slack": slack}
    if minimize is not None:
        raise InputError(
            "--quality asks for the smallest setting, so it cannot go with --minimize; drop one, "
            "or write the floor as --require 'quality >= 4.5'"
        )
    criterion, floor, _ = parse_quality("high" if quality is None else quality)
    wanted = f"{criterion} >= {floor:g}"
    return {
        "minimize": "nominal",
        "require": list(dict.fromkeys([wanted, *require])),
        "epsilon": 0.0 if epsilon is None else epsilon,
        "slack": {wanted: _SLACK} if slack is None else slack,
    }
