"""The status page. It is drawn whole on the server; its script only fetches it again."""

import time
from collections.abc import Sequence
from importlib.resources import files

from stream.model.advice import advise, ffmpeg_arguments, promise
from stream.model.jobs import Job
from stream.model.profile import DEFAULT
from stream.model.status import EngineStatus, LinkStatus, ProfileStatus
from stream.report import Html, stylesheet, table
from stream.report.markup import tag
from stream.web import charts
from stream.wording import format_bytes

FAILURES_SHOWN = 8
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


def render(
    status: EngineStatus, link: LinkStatus, failures: Sequence[Job], name: str | None
) -> str:
    """Every part is there every time, even if empty, so that the script can pair them up.

    With no name, it shows the first profile that has audio.
    """
    filled = (name for name, each in status.profiles.items() if each.pool.files)
    shown = status.profiles[name or next(filled, DEFAULT)]
    headline, claim = _answer(shown)
    parts = (
        _masthead(status, link, shown.profile.name),
        tag("header", tag("h1", headline), tag("p.subtitle", claim)),
        _key_figures(status, shown),
        _strategies(shown),
        _figures(shown),
        _failures(failures),
    )
    head = tag("head", _HEAD, tag("title", f"{headline} · codecrace"))
    offline = tag("p.offline", "The daemon does not answer. This is its last state.", role="alert")
    body = tag("body", offline, tag("main", *parts))
    return f"<!doctype html>\n{tag('html', head, body, lang='en')}\n"


def _pill(tone: str, text: str) -> Html:
    return tag(f"span.pill.{tone}", text)


def _masthead(status: EngineStatus, link: LinkStatus, shown: str) -> Html:
    links = [
        tag("a", name, href=f"?profile={name}", aria_current="page" if name == shown else None)
        for name in status.profiles
    ]
    return tag(
        "div.masthead",
        tag("p.brand", "codecrace"),
        tag("nav", *(links if len(links) > 1 else ()), aria_label="Profiles"),
        _pill("warn", f"paused: {status.paused}") if status.paused else None,
        _pill("good", "broker connected") if link.connected else _pill("bad", "no broker"),
    )


def _answer(shown: ProfileStatus) -> tuple[str, str]:
    """A headline, and what it means."""
    verdict, codec = shown.verdict.as_dict(), shown.choice.codec.name
    _, *explanation = advise(verdict)
    if not (verdict["measurements"] or shown.pool.files):
        return "Waiting for audio", "Send some with codecrace submit, or start with --watch."
    headline = {
        "certified": f"{verdict['codec']} is certified",
        "racing": f"{verdict['codec']} leads the race" if verdict["codec"] else "The race is on",
        "insufficient": "No certificate",
        "infeasible": "No codec is good enough",
    }[verdict["status"]]
    if verdict["status"] == "certified":
        advice = f"In ffmpeg's terms: {ffmpeg_arguments(verdict)}."
    else:
        advice = f"Until that changes, jobs get {codec}."
    if shown.fault and "withheld" not in verdict:
        explanation.insert(0, f"Measuring is at fault: {shown.fault}.")
    return headline, " ".join([*explanation, advice, promise(verdict)])


def _key_figures(status: EngineStatus, shown: ProfileStatus) -> Html:
    jobs, age = status.jobs, status.queue_age
    source, predicted = shown.pool.bytes, shown.predicted_bytes()
    cards = [
        ("Queued", jobs["queued"], f"oldest {_duration(age)}" if age else "nothing waits"),
        ("Running", jobs["running"], f"{status.busy} of {status.workers} workers busy"),
        ("Done", jobs["done"], f"{jobs['failed']:,} failed"),
        ("Library", format_bytes(source), f"{shown.pool.files:,} files in the pool"),
        (
            "Predicted size",
            format_bytes(predicted),
            f"{predicted / source:.0%} of it, as {shown.choice.codec.name}" if source else "",
        ),
    ]
    return tag(
        "dl.key-figures",
        *(tag("div", tag("dt", a), tag("dd", b), tag("dd.note", c)) for a, b, c in cards),
    )


def _strategies(shown: ProfileStatus) -> Html:
    regret = shown.regrets
    rows = (
        [
            tag("span", tag("b", name), tag("span.muted", " shadow" if place else " decides")),
            verdict.details.get("bound"),
            _pill(_TONES[verdict.status], verdict.status),
            verdict.codec,
            verdict.measurements,
            f"{sum(codec.alive for codec in verdict.codecs)} of {len(verdict.codecs)}",
            regret.get(name),
            verdict.guarantee,
        ]
        for place, (name, verdict) in enumerate(shown.verdicts.items())
    )
    meaning = (
        f"The {shown.profile.problem.loss.text} above the leader's, summed over its measurements"
    )
    lost = tag("abbr", "Regret", title=meaning)
    headings = "Strategy", "Bound", "Status", "Leader", "Measurements", "Codecs left", lost
    return table((*headings, "Guarantee"), rows)


def _figures(shown: ProfileStatus) -> Html:
    history = shown.histories[shown.profile.strategy]
    figures = (
        *charts.narrowing(shown.profile.problem, history),
        *charts.size_against_quality(
            shown.profile.problem, history[-1], shown.measurements[-_SAMPLES_SHOWN:]
        ),
        *charts.elimination(shown.histories),
    )
    cards = (
        tag("figure", tag("h3", each.title), tag("figcaption", each.caption), each.chart)
        for each in figures
    )
    return tag("div.figures.led" if history[-1].codec else "div.figures", *cards)


def _failures(failures: Sequence[Job]) -> Html:
    if not failures:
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
        for job in failures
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
