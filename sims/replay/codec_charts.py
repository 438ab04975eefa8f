"""The parts of a report that have a series for each codec."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from sims.experiment import Experiment
from strategies import Problem, Verdict
from stream.report import Axis, Cloud, Figure, Line, Marker, Rule, lines, scatter
from stream.wording import count

_MOST_LINES = 14


def intervals(
    experiment: Experiment, histories: Mapping[str, Sequence[Verdict]]
) -> Iterator[Figure]:
    """Every strategy's intervals for the loss, and PSP's for each criterion, as in the thesis."""
    problem, truth = experiment.problem, experiment.truth
    shown = np.sort(np.lexsort((truth.loss, ~truth.tolerated))[:_MOST_LINES]).tolist()
    criteria = [each.name for each in problem.criteria if each.name != problem.loss.text]
    charts = [(n, c) for n in histories for c in [None, *(criteria if n == "psp" else [])]]
    for name, criterion in charts:
        verdicts, quantity = histories[name], criterion or problem.loss.text
        series = [_band(verdicts, k, criterion, colour) for colour, k in enumerate(shown)]
        last = verdicts[-1]
        caption = (
            f"Ended {last.status} after {count(last.measurements, 'measurement')}"
            + (f", with {last.codec} as leader." if last.codec else ".")
            + (f" The best {len(shown)} codecs are drawn." if len(shown) < len(last.codecs) else "")
        )
        chart = lines(
            series,
            Axis("clips", log=True, whole=True),
            Axis(quantity, rules=_limits(problem, criterion)),
        )
        yield Figure(chart, f"{name}: {quantity}", caption)


def _limits(problem: Problem, criterion: str | None) -> tuple[Rule, ...]:
    """The constraints on this criterion alone."""
    return tuple(
        Rule(-limit.constant / limit.weights[at], limit.text)
        for limit in problem.constraints
        for at, each in enumerate(problem.criteria)
        if each.name == criterion and np.flatnonzero(limit.weights).tolist() == [at]
    )


def _band(verdicts: Sequence[Verdict], codec: int, criterion: str | None, colour: int) -> Line:
    """One codec's interval, up to the verdict in which it dropped out for good."""
    standings = [verdict.codecs[codec] for verdict in verdicts]
    alive_for = max((at + 1 for at, each in enumerate(standings) if each.alive), default=0)
    spans = [
        s.criteria[criterion] if criterion else s.objective for s in standings[: alive_for + 1]
    ]
    clips = [verdict.clips for verdict in verdicts[: len(spans)]]
    means, low, high = np.array([(s.mean, s.low, s.high) for s in spans], dtype=float).T
    name = standings[0].codec
    pruned = Marker(clips[-1], means[-1], f"{name} was out by clip {clips[-1]:,}")
    markers = [] if standings[-1].alive else [pruned]
    return Line(name, clips, means, low, high, markers, colour=colour)


def clouds(experiment: Experiment) -> Iterator[Figure]:
    """Size against quality, or failing that the trace's first two criteria."""
    trace = experiment.trace
    size = [name for name in ("kbps", "size") if name in trace.columns][:1]
    names = sorted(trace.columns, key=lambda name: (name not in size, name != "peaq"))
    if len(names) < 2:
        return
    across, up = names[:2]
    x, y = trace.columns[across], trace.columns[up]
    if up == "peaq" and any(c.name == "odg" for c in experiment.problem.criteria):
        up, y = "odg", -4 * y
    clouds = [Cloud(codec, x[:, k], y[:, k]) for k, codec in enumerate(trace.codecs)]
    yield Figure(
        scatter(clouds, Axis(across), Axis(up)),
        f"{up} against {across}, for every clip",
        "A large dot is a codec's mean.",
        wide=True,
    )


def true_means(experiment: Experiment) -> tuple[list[str], list[list[object]]]:
    """Headings, and a row for each codec."""
    problem, truth = experiment.problem, experiment.truth
    others = {c.name: at for at, c in enumerate(problem.criteria) if c.name != problem.loss.text}

    def standing(codec: int) -> str:
        if truth.correct[codec]:
            return "right: the best" if codec == truth.best else "right"
        return "wrong: beyond ε" if truth.tolerated[codec] else "wrong: infeasible"

    rows = [
        [codec, truth.loss[k], *truth.means[k, list(others.values())], standing(k)]
        for k, codec in enumerate(problem.codecs)
    ]
    return ["codec", problem.loss.text, *others, "as an answer"], rows
