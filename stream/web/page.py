"""The status page. It is drawn whole on the server; its script only fetches it again."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.resources import files
from typing import Any

from strategies import Problem, Verdict
from stream.engine import Engine
from stream.learning.race import Sample
from stream.model.jobs import Job
from stream.mqtt.link import Link
from stream.report import Html, stylesheet, table
from stream.report.markup import tag
from stream.web import charts
from stream.web.status import describe_profile, describe_work
from stream.wording import describe, format_bytes

_FAILURES_SHOWN = 8
_SAMPLES_SHOWN = 4000
_TONES = {"certified": "good", "racing": "busy", "insufficient": "warn", "infeasible": "bad"}
_HEAD = Html(
    '<meta charset="utf-8">'
    '<meta name="viewport" content="width=device-width, initial-scale=1">'
    '<link rel="icon" href="data:,">'
    '<link rel="stylesheet" href="status.css">'
    '<script type="module" src="status.js"></script>'
)


def assets() -> dict[str, tuple[str, str]]:
    """The files that the page links to: each one's type and text, by name."""
    style, script = (
        files(__package__).joinpath(name).read_text(encoding="utf-8")
        for name in ("status.css", "status.js")
    )
    return {
        "status.css": ("text/css", stylesheet() + style),
        "status.js": ("text/javascript", script),
    }


@dataclass(frozen=True)
class Scene:
    """What the page shows, copied from the engine so that a thread can draw it."""

    work: Mapping[str, Any]
    connected: bool
    profiles: Sequence[str]
    name: str
    profile: Mapping[str, Any]
    problem: Problem
    histories: Mapping[str, Sequence[Verdict]]
    samples: Sequence[Sample]
    failures: Sequence[Job]

    @classmethod
    def of(cls, engine: Engine, link: Link, name: str | None) -> "Scene":
        """With no name, it shows the first profile that has audio."""
        learners = engine.learners
        filled = (n for n, each in learners.items() if each.pool.latest and each.pool.latest.files)
        learner = learners[name or next(filled, "default")]
        return cls(
            work=describe_work(engine),
            connected=link.connected,
            profiles=list(learners),
            name=learner.profile.name,
            profile=describe_profile(learner),
            problem=learner.profile.problem,
            histories=learner.histories,
            samples=learner.decider.samples[-_SAMPLES_SHOWN:],
            failures=engine.store.jobs.failed(_FAILURES_SHOWN),
        )


def render(scene: Scene) -> str:
    """Every part is there every time, even if empty, so that the script can pair them up."""
    headline, claim = _answer(scene)
    parts = (
        _masthead(scene),
        tag("header", tag("h1", headline), tag("p.subtitle", claim)),
        _key_figures(scene),
        _strategies(scene),
        _figures(scene),
        _failures(scene),
    )
    head = tag("head", _HEAD, tag("title", f"{headline} · codecrace"))
    offline = tag("p.offline", "The daemon does not answer. This is its last state.", role="alert")
    body = tag("body", offline, tag("main", *parts))
    return f"<!doctype html>\n{tag('html', head, body, lang='en')}\n"


def _pill(tone: str, text: str) -> Html:
    return tag(f"span.pill.{tone}", text)


def _masthead(scene: Scene) -> Html:
    links = [
        tag("a", name, href=f"?profile={name}", aria_current="page" if name == scene.name else None)
        for name in scene.profiles
    ]
    paused = scene.work["paused"]
    return tag(
        "div.masthead",
        tag("p.brand", "codecrace"),
        tag("nav", *(links if len(links) > 1 else ()), aria_label="Profiles"),
        _pill("warn", f"paused: {paused}") if paused else None,
        _pill("good", "broker connected") if scene.connected else _pill("bad", "no broker"),
    )


def _answer(scene: Scene) -> tuple[str, str]:
    """A headline, and what it means."""
    profile = scene.profile
    verdict, codec = profile["verdicts"][profile["strategy"]], profile["delivering"]
    summary, *explanation = describe(verdict)
    if verdict["status"] == "certified":
        opening, *claims = (line.removeprefix("  - ") for line in explanation)
        return f"{verdict['codec']} is certified", f"{opening} {'; '.join(claims)}."
    if not (verdict["measurements"] or profile["files"]):
        return "Waiting for audio", "Send some with codecrace submit, or start with --watch."
    headline = {
        "racing": f"{verdict['codec']} leads the race" if verdict["codec"] else "The race is on",
        "insufficient": "No certificate",
        "infeasible": "No codec is good enough",
    }[verdict["status"]]
    return headline, " ".join([summary, *explanation, f"Until that changes, jobs get {codec}."])


def _key_figures(scene: Scene) -> Html:
    work, profile = scene.work, scene.profile
    jobs, workers = work["jobs"], work["workers"]
    source, predicted = profile["source_bytes"], profile["predicted_bytes"]
    age = work["queue_age_seconds"]
    cards = [
        ("Queued", jobs["queued"], f"oldest {_duration(age)}" if age else "nothing waits"),
        ("Running", jobs["running"], f"{workers['busy']} of {workers['total']} workers busy"),
        ("Done", jobs["done"], f"{jobs['failed']:,} failed"),
        ("Library", format_bytes(source), f"{profile['files']:,} files in the pool"),
        (
            "Predicted size",
            format_bytes(predicted),
            f"{predicted / source:.0%} of it, as {profile['delivering']}" if source else "",
        ),
    ]
    return tag(
        "dl.key-figures",
        *(tag("div", tag("dt", a), tag("dd", b), tag("dd.note", c)) for a, b, c in cards),
    )


def _strategies(scene: Scene) -> Html:
    regret = scene.profile["regret"]
    rows = (
        [
            tag("span", tag("b", name), tag("span.muted", " shadow" if place else " decides")),
            _pill(_TONES[verdict.status], verdict.status),
            verdict.codec,
            verdict.measurements,
            f"{sum(codec.alive for codec in verdict.codecs)} of {len(verdict.codecs)}",
            regret.get(name),
            verdict.guarantee,
        ]
        for place, (name, [*_, verdict]) in enumerate(scene.histories.items())
    )
    meaning = f"The {scene.problem.loss.text} above the leader's, summed over its measurements"
    lost = tag("abbr", "Regret", title=meaning)
    headings = "Strategy", "Status", "Leader", "Measurements", "Codecs left", lost, "Guarantee"
    return table(headings, rows)


def _figures(scene: Scene) -> Html:
    history = scene.histories[scene.profile["strategy"]]
    figures = (
        *charts.narrowing(scene.problem, history),
        *charts.size_against_quality(scene.problem, history[-1], scene.samples),
        *charts.elimination(scene.histories),
    )
    cards = (
        tag("figure", tag("h3", each.title), tag("figcaption", each.caption), each.chart)
        for each in figures
    )
    return tag("div.figures.led" if history[-1].codec else "div.figures", *cards)


def _failures(scene: Scene) -> Html:
    if not scene.failures:
        return tag("section")
    now = time.time()
    items = (
        tag(
            "li",
            tag("b", job.path.name),
            _pill("bad", job.result["reason"]),
            tag("span.muted", f"{_duration(now - (job.finished or now))} ago"),
            tag("p.muted", job.result["error"]),
        )
        for job in scene.failures
    )
    advice = "codecrace failed lists them all, and codecrace retry queues them again."
    return tag(
        "section", tag("h2", "Recent failures"), tag("p.muted", advice), tag("ul.failures", *items)
    )


def _duration(seconds: float) -> str:
    for unit, size in (("days", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:.0f} {unit}"
    return f"{max(seconds, 0):.0f} s"
