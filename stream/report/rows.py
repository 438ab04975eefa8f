"""Charts with a named row for each thing."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from stream.report.axes import Axis, Ruler, percent, uprights
from stream.report.markup import Html, colour_class, legend, number, tag

_LANE = 12
_SHADES = 10
_MOST_ROW_LABELS, _MOST_COLUMN_LABELS = 40, 20
_MOST_TOOLTIPS = 5000
_LONGEST_LABEL = 14


@dataclass(frozen=True)
class Whisker:
    """An estimate and its ends. Intervals with the same label share a colour."""

    label: str
    low: float
    mean: float
    high: float


def forest(rows: Mapping[str, Sequence[Whisker]], x: Axis) -> Html:
    """Intervals against one axis, several to a row. One that runs off the axis has no cap."""
    every = [interval for row in rows.values() for interval in row]
    scale = Ruler(x, [[(each.low, each.mean, each.high) for each in every]])
    labels = dict.fromkeys(interval.label for interval in every)
    colours = {label: colour_class(place) for place, label in enumerate(labels)}
    cells = []
    for count, (name, row) in enumerate(rows.items(), 1):
        bars = (
            tag(f"g.{colours[each.label]}", *_bar(name, each, scale, y=_LANE * lane + 2))
            for lane, each in enumerate(row, 1)
        )
        grid = uprights(scale, labelled=count == len(rows))
        height = _LANE * (len(row) + 1) + 4
        cells += [tag("span", name), tag("svg", *grid, *bars, height=height, role="img")]
    key = [*colours.items(), *((rule.label, "stroke.dashed") for rule in x.rules)]
    return tag("div.chart", tag("div.forest", *cells, tag("p.x-label", x.label)), legend(key))


def _bar(name: str, interval: Whisker, scale: Ruler, y: int) -> Iterator[Html]:
    values = interval.low, interval.mean, interval.high
    low, mean, high = map(number, values)
    yield tag("title", f"{name} {interval.label}".strip(), f": {mean} ({low} to {high})")
    start, middle, end = scale.place(values)
    if scale.axis.log and interval.low <= 0:
        start = -math.inf
    if start <= 1 and end >= 0:
        yield tag("line.bar", x1=percent(max(start, 0)), x2=percent(min(end, 1)), y1=y, y2=y)
    for cap in (start, end):
        if 0 <= cap <= 1:
            yield tag("line.bar", x1=percent(cap), x2=percent(cap), y1=y - 3, y2=y + 3)
    if 0 <= middle <= 1:
        yield tag("circle.dot", cx=percent(middle), cy=y, r=4)


def heat_grid(values: ArrayLike, rows: Sequence[str], columns: Sequence[str], shade: Axis) -> Html:
    """A cell for each row and column, stronger for larger values. NaN is a missing cell."""
    grid = np.asarray(values, dtype=float).reshape(len(rows), len(columns))
    if not grid.size:
        return tag("p", "Nothing to show.")
    known = grid[np.isfinite(grid)] if np.isfinite(grid).any() else np.zeros(1)
    low = known.min() if shade.low is None else shade.low
    high = known.max() if shade.high is None else shade.high
    shades = np.floor(Ruler(Axis(log=shade.log, low=low, high=high), []).place(grid) * _SHADES)
    shades = shades.clip(0, _SHADES - 1)
    cells = [
        tag(f"path.h{level}", d="".join(f"M{x} {y}h1v1h-1z" for y, x in where.tolist()))
        for level in range(_SHADES)
        if len(where := np.argwhere(shades == level))
    ]
    if grid.size <= _MOST_TOOLTIPS:
        for (y, x), value in np.ndenumerate(grid):
            text = f"{rows[y]}, {columns[x]}: {'missing' if np.isnan(value) else number(value)}"
            cells.append(tag("rect.cell", tag("title", text), x=x, y=y, width=1, height=1))
    plot = tag(
        "svg.heat",
        tag("svg", *cells, viewBox=f"0 0 {len(columns)} {len(rows)}", preserveAspectRatio="none"),
        *(
            tag("text", *label, x=-7, y=at, dy=4, text_anchor="end")
            for at, label in _labels(rows, _MOST_ROW_LABELS)
        ),
        *(
            tag("svg.pin", tag("text.slant", *label, x=-6, y=8), x=at, y="100%")
            for at, label in _labels(columns, _MOST_COLUMN_LABELS)
        ),
        height=16 * min(len(rows), _MOST_ROW_LABELS),
        role="img",
        aria_label=shade.label,
    )
    ramp = tag("span.ramp", *(tag(f"i.h{level}") for level in range(_SHADES)))
    key = [tag("li.plain", f"{shade.label} ", low, ramp, high)]
    if np.isnan(grid).any():
        key.append(tag("li.missing", "missing"))
    return tag("div.chart", plot, tag("ul.legend", *key))


def _labels(names: Sequence[str], most: int) -> Iterator[tuple[str, tuple[str, Html]]]:
    """As many names as fit, each shortened and with its full form as a tooltip."""
    for place in range(0, len(names), math.ceil(len(names) / most)):
        name = str(names[place])
        short = name if len(name) <= _LONGEST_LABEL else f"{name[:6]}…{name[-7:]}"
        yield percent((place + 0.5) / len(names)), (short, tag("title", name))
