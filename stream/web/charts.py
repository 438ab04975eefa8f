"""The status page's charts. A codec has one colour in all of them."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from strategies import Problem, Verdict
from stream.model.status import Measurement
from stream.report import Axis, Cloud, Figure, Line, Marker, Rule, Whisker, forest, lines, scatter
from stream.wording import count

_MOST_CODECS = 14
_MOST_CRITERIA = 4
_STRATEGY_COLOURS = 9
"""Strategies start here in the palette, past the colours of the default codecs."""


def _shown_codecs(verdict: Verdict) -> list[int]:
    """As many codecs as there are colours: the leader, then those that lasted longest."""
    codecs = verdict.codecs
    ranked = sorted(
        range(len(codecs)),
        key=lambda k: (codecs[k].codec != verdict.codec, -codecs[k].measurements),
    )
    return sorted(ranked[:_MOST_CODECS])


def narrowing(problem: Problem, history: Sequence[Verdict], sure: str) -> Iterator[Figure]:
    """Each criterion's intervals through the race, or only as they stand if it kept no steps.

    `sure` says how surely an interval holds the truth.
    """
    steps, shown = [step for step in history if step.clips], _shown_codecs(history[-1])
    for at in _deciding(problem)[:_MOST_CRITERIA] if steps else ():
        name = problem.criteria[at].name
        axis = Axis(name, rules=_limits(problem, at))
        if len(steps) == 1:
            rows = {
                codec.codec: [Whisker("", span.low, span.mean, span.high)]
                for codec in (steps[0].codecs[k] for k in shown)
                if (span := codec.criteria[name]).mean is not None
            }
            yield Figure(forest(rows, axis), f"Mean {name}", f"A bar holds the true mean, {sure}.")
            continue
        series = [
            _band(steps, k, name, colour)
            for colour, k in enumerate(shown)
            if steps[-1].codecs[k].measurements
        ]
        series.sort(key=lambda line: line.label != steps[-1].codec)  # the first band is filled
        chart = lines(series, Axis("clips drawn", whole=True), axis)
        caption = f"A band holds a setting's true mean, {sure}. A cross is where it dropped out."
        yield Figure(chart, f"The intervals narrow: mean {name}", caption)


def _deciding(problem: Problem) -> list[int]:
    """The measured criteria that the loss or a constraint rests on."""
    weighted = np.any([form.weights for form in (problem.loss, *problem.constraints)], axis=0)
    return np.flatnonzero(weighted & ~problem.known).tolist()


def _limits(problem: Problem, criterion: int) -> tuple[Rule, ...]:
    """The constraints that bear on this criterion alone."""
    alone = (c for c in problem.constraints if c.weights.nonzero()[0].tolist() == [criterion])
    return tuple(Rule(-c.constant / c.weights[criterion], c.text) for c in alone)


def _band(steps: Sequence[Verdict], codec: int, criterion: str, colour: int) -> Line:
    """A codec's interval for as long as it was measured, with a cross if it ended out."""
    last = steps[-1].codecs[codec]
    if not last.alive:
        counts = [step.codecs[codec].measurements for step in steps]
        steps = steps[: counts.index(last.measurements) + 1]
    spans = [step.codecs[codec].criteria[criterion] for step in steps]
    clips = [step.clips for step in steps]
    means, low, high = np.array([(s.mean, s.low, s.high) for s in spans], dtype=float).T
    out = Marker(
        clips[-1], means[-1], f"{last.codec}: out after {count(last.measurements, 'clip')}"
    )
    return Line(last.codec, clips, means, low, high, [] if last.alive else [out], colour=colour)


def elimination(histories: Mapping[str, Sequence[Verdict]]) -> Iterator[Figure]:
    """How many codecs each strategy has left, against what it has spent."""
    series = []
    for place, (name, history) in enumerate(histories.items()):
        spent = [step.measurements for step in history]
        alive = [sum(codec.alive for codec in step.codecs) for step in history]
        x, y = np.repeat(spent, 2)[1:], np.repeat(alive, 2)[:-1]
        stop = Marker(spent[-1], alive[-1], f"{name}: no certificate")
        stops = [stop] if history[-1].status == "insufficient" else []
        colour = _STRATEGY_COLOURS + place
        series.append(Line(name, x, y, markers=stops, dashed=place > 0, colour=colour))
    if any(len(history) > 1 for history in histories.values()):
        chart = lines(
            series, Axis("measurements", whole=True), Axis("settings left", low=0, whole=True)
        )
        yield Figure(
            chart,
            "Each strategy's progress",
            "A cross is where one ran out of measurements, with no certificate.",
        )


def size_against_quality(
    problem: Problem, verdict: Verdict, samples: Sequence[Measurement]
) -> Iterator[Figure]:
    """Each measured clip, by its bitrate and by the first criterion that is not a size."""
    sounds = (c for c in _deciding(problem) if problem.criteria[c].source not in ("kbps", "size"))
    at = next(sounds, None)
    if (
        at is None
        or not samples
        or (quality := problem.criteria[at]).source not in samples[0].values
    ):
        return
    points: dict[str, list[tuple[float, float]]] = {
        problem.codecs[k]: [] for k in _shown_codecs(verdict)
    }
    for _, codec, values in samples:
        if codec.name in points:
            points[codec.name].append((values["kbps"], values[quality.source]))
    clouds = []
    for colour, (name, pairs) in enumerate(points.items()):
        if pairs:
            rates, measured = np.transpose(pairs)
            clouds.append(Cloud(name, rates, quality.derive(measured), colour))
    chart = scatter(clouds, Axis("kbps"), Axis(quality.name, rules=_limits(problem, at)))
    yield Figure(
        chart, "Size against quality", "A small dot is one clip. A large one is a setting's mean."
    )
