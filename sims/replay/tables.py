"""A comparison in words and tables, for the terminal and the report alike."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from stream.report import number
from stream.wording import count

Json = Mapping[str, Any]

_NONE = "no answer"


class Section(NamedTuple):
    title: str
    headings: list[str]
    rows: list[list[str]]
    notes: list[str]


def describe_problem(result: Json) -> str:
    """Such as "Minimise kbps with odg >= -1 (slack 0.1); ε = 8, δ = 0.05"."""
    limits = " and ".join(f"{c['require']} (slack {c['slack']:g})" for c in result["constraints"])
    return (
        f"Minimise {result['minimize']}{f' with {limits}' if limits else ''}; "
        f"ε = {result['epsilon']:g}, δ = {result['delta']:g}"
    )


def describe_runs(result: Json) -> str:
    drawn = "drawn with replacement" if result["resample"] else "shuffled"
    order = "arriving in the trace's order" if result["arrivals"] else drawn
    runs, clips = count(result["runs"], "run"), count(result["clips"], "clip")
    return f"{runs} on the {clips} of {result['trace']}, {order}"


def describe_guard(verdict: Json) -> str:
    guard = verdict["guard"]
    settings = ", ".join(f"{files:,} at {name}" for name, files in guard["files"].items())
    return (
        f"With {guard['criterion']} >= {guard['floor']:g} on every clip, the files are {settings}. "
        f"They take {guard['bytes'] / 1e6:,.1f} MB, against {guard['unguarded_bytes'] / 1e6:,.1f} "
        f"MB with no guard. Files that no setting brings up to it: {len(guard['unmet']):,}."
    )


def headline(result: Json) -> str:
    """Names the cheapest strategy whose answers can be trusted, and by what ratio."""
    costs = {
        name: each["to_answer"]["measurements"]
        for name, each in result["strategies"].items()
        if each["guarantee"] == "finite-sample" and each["to_answer"]["measurements"] is not None
    }
    if not costs:
        return "No strategy with a finite-sample guarantee reached an answer in most of its runs."
    best, *others = sorted(costs, key=costs.__getitem__)
    ratios = ", ".join(
        f"{name} needs {costs[name] / costs[best]:,.1f} times as many"
        for name in dict.fromkeys([*others[:1], *{"race"}.intersection(others), *others[-1:]])
        if costs[best]
    )
    return (
        f"The cheapest strategy with a finite-sample guarantee is {best}, with a median of "
        f"{count(round(costs[best]), 'measurement')}{f': {ratios}' if ratios else ''}."
    )


def identification(result: Json) -> Section:
    """What an answer costs, and how often it is wrong."""
    strategies = result["strategies"]
    ends = ["certified", "infeasible", "wrong"]
    if not any(each["infeasible"] for each in strategies.values()):
        ends.remove("infeasible")
    timed = any(each["to_answer"]["cpu_seconds"] is not None for each in strategies.values())
    rows = [
        [
            name,
            each["bound"] or "-",
            cost(each),
            "-" if cost(each) == _NONE else _spread(map(_count, each["measurements_spread"])),
            *[_seconds(each["to_answer"]["cpu_seconds"])] * timed,
            *(_share(each[end]) for end in ends),
            next(iter(each["leaders"]), "-"),
        ]
        for name, each in strategies.items()
    ]
    notes = ["Measurements are the median over seeds; a spread is the 10th to 90th percentile."]
    if timed:
        notes.append("CPU s is the time of the encodes and decodes, without the grading.")
    if _NONE in map(cost, strategies.values()):
        notes.append(
            "With no answer, half of the runs or more used up the clips, or the most measurements "
            "allowed. Trace more clips, or add --resample to draw them again and again."
        )
    if result["arrivals"]:
        notes.append("A lifetime is wrong if any of its certificates was.")
    for guarantee in dict.fromkeys(each["guarantee"] for each in strategies.values()):
        names = ", ".join(n for n, each in strategies.items() if each["guarantee"] == guarantee)
        notes.append(f"Guarantee of {names}: {guarantee}.")
    headings = ["strategy", "bound", "measurements", "spread", *["CPU s"] * timed, *ends, "leader"]
    return Section("The cost of an answer", headings, rows, notes)


def regret(result: Json) -> Section:
    """What jobs lose, under each way of delivering them."""
    constrained = bool(result["constraints"])
    strategies = result["strategies"].items()
    ways = [(name, "leader", each) for name, each in strategies]
    ways += [(name, "played", each["played"]) for name, each in strategies if each["played"]]
    rows = [
        [
            name,
            way,
            number(each["regret"]),
            _spread(map(number, each["regret_spread"])),
            _count(each["extra_encodes"]),
            number(each["switches"]),
            *([_share(each["violations"])] if constrained else []),
        ]
        for name, way, each in ways
    ]
    headings = ["strategy", "delivers", "regret", "spread", "extra encodes", "switches"]
    notes = [
        f"Regret is the total {result['minimize']} that {count(result['clips'], 'job')} lost "
        "against the best codec, as a mean over seeds."
    ]
    if constrained:
        headings.append("violations")
        notes.append("Violations are jobs whose codec breaks a constraint by more than its slack.")
    return Section("Regret", headings, rows, notes)


def replays(verdicts: Sequence[Json]) -> tuple[list[str], list[list[str]]]:
    """Headings, and a row for each run of one strategy."""
    rows = [_replay(verdict) for verdict in verdicts]
    return list(rows[0]), [list(row.values()) for row in rows]


def _replay(verdict: Json) -> dict[str, str]:
    row = {"seed": str(verdict["seed"]), "status": verdict["status"]}
    row["leader"] = verdict["codec"] or "-"
    if (life := verdict.get("lifetime")) is None:
        row["wrong"] = "yes" if verdict["wrong"] else "no"
        return row | {name: _count(verdict[name]) for name in ("clips", "measurements")}
    row["wrong"] = f"{life['wrong_claims']} of {life['claims']}"
    row |= {name: number(life[name]) for name in ("measurements", "regret", "switches")}
    return row | ({"violations": _share(life["violations"])} if verdict["constraints"] else {})


def cost(summary: Json) -> str:
    """A strategy's median measurements to an answer. What it spent on none is no cost of one."""
    median = summary["to_answer"]["measurements"]
    return _NONE if median is None else _count(median)


def _seconds(value: float | None) -> str:
    return "-" if value is None else number(value)


def _spread(ends: Iterable[str]) -> str:
    low, high = ends
    return "-" if low == high else f"{low} to {high}"


def _count(value: float) -> str:
    return f"{value:,.0f}"


def _share(value: float) -> str:
    return f"{100 * value:.3g}%"
