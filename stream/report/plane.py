"""Charts with two axes.

Text and dots are placed by percentages, so they keep their size on any screen. Paths lie in
an inner drawing of `_SIDE` units a side, which is stretched over the plot.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from stream.report.axes import (
    Axis,
    Floats,
    Ruler,
    level_labels,
    levels,
    percent,
    upright_labels,
    uprights,
)
from stream.report.markup import Html, colour_class, legend, number, tag

_SIDE = 1000
_MOST_DOTS = 24
_MOST_FILLED_BANDS = 6
_DOTS_PER_PATH = 200


@dataclass(frozen=True)
class Marker:
    """A cross on a line, such as where a codec was pruned. The label is its tooltip."""

    x: float
    y: float
    label: str


@dataclass(frozen=True)
class Line:
    """A series, with a band from `low` to `high` if both are given. NaN breaks the line."""

    label: str
    x: ArrayLike
    y: ArrayLike
    low: ArrayLike | None = None
    high: ArrayLike | None = None
    markers: Sequence[Marker] = ()
    dashed: bool = False
    colour: int | None = None


@dataclass(frozen=True)
class Cloud:
    """A series of points."""

    label: str
    x: ArrayLike
    y: ArrayLike
    colour: int | None = None


def lines(series: Sequence[Line], x: Axis, y: Axis) -> Html:
    """A line chart. A short series has a dot, with a tooltip, at each point."""
    markers = [marker for line in series for marker in line.markers]
    edges = [edge for line in series for edge in (line.y, line.low, line.high) if edge is not None]
    plane = _Plane(
        Ruler(x, [*(line.x for line in series), [marker.x for marker in markers]]),
        Ruler(y, [*edges, [marker.y for marker in markers]]),
    )
    # Many fills on top of each other turn grey, so a crowd of bands is drawn by its edges.
    crowded = sum(line.low is not None for line in series) > _MOST_FILLED_BANDS
    band = "band.edged" if crowded else "band"
    bands, strokes, dots, crosses, key = [], [], [], [], []
    for place, line in enumerate(series):
        colour = colour_class(place, line.colour)
        style = f"{colour}.dashed" if line.dashed else colour
        title, points = tag("title", line.label), plane.units(line.x, line.y)
        if line.low is not None and line.high is not None:
            low, high = plane.units(line.x, line.low), plane.units(line.x, line.high)
            outlines = (np.vstack([low[run], high[run][::-1]]) for run in _runs(low + high))
            bands.append(tag(f"path.{band}.{colour}", title, d=_path(outlines)))
        pieces = (points[run] for run in _runs(points))
        strokes.append(tag(f"path.line.{style}", title, d=_path(pieces)))
        if len(points) <= _MOST_DOTS:
            for at in zip(np.asarray(line.x), np.asarray(line.y), strict=True):
                dots += plane.dot(f"dot.{colour}", *at, line.label, radius=3)
        for marker in line.markers:
            crosses += plane.cross(colour, marker)
        key.append((line.label, f"stroke.{style}"))
    return plane.chart([*bands, *strokes], [*dots, *crosses], key)


def scatter(series: Sequence[Cloud], x: Axis, y: Axis, means: bool = True) -> Html:
    """A scatter plot, at about 7 bytes a point, with each cloud's mean as a large dot."""
    plane = _Plane(Ruler(x, (each.x for each in series)), Ruler(y, (each.y for each in series)))
    total = sum(np.size(cloud.x) for cloud in series)
    density = "sparse" if total < 500 else "medium" if total < 8000 else "dense"
    layers: list[tuple[float, Html]] = []
    dots, key = [], []
    for place, cloud in enumerate(series):
        colour = colour_class(place, cloud.colour)
        points = plane.units(cloud.x, cloud.y)
        points = np.unique(points[np.isfinite(points).all(axis=1)].astype(int), axis=0)
        # Opacity builds up between paths but not within one. Dealing the points into several
        # paths shows density, and interleaving those keeps one cloud from burying the rest.
        count = min(len(points), 8 + len(points) // _DOTS_PER_PATH)
        for layer in range(count):
            steps = np.diff(points[layer::count], axis=0, prepend=0)
            d = "".join(f"m{across} {down}h0" for across, down in steps.tolist())
            layers.append((layer / count, tag(f"path.cloud.{density}.{colour}", d=d)))
        pairs = np.array([cloud.x, cloud.y], dtype=float)
        pairs = pairs[:, np.isfinite(pairs).all(axis=0)]
        if means and pairs.size:
            mean_x, mean_y = pairs.mean(axis=1)
            dots += plane.dot(f"mean.{colour}", mean_x, mean_y, f"{cloud.label}, mean", radius=6)
        key.append((cloud.label, colour))
    return plane.chart([path for _, path in sorted(layers)], dots, key)


def _runs(points: Floats) -> Iterator[slice]:
    """The unbroken stretches of points that can be drawn."""
    edges = np.flatnonzero(np.diff(np.isfinite(points).all(axis=1), prepend=False, append=False))
    return map(slice, edges[::2], edges[1::2])


def _path(pieces: Iterable[Floats]) -> str:
    def moves(points: Floats) -> str:
        moved = np.diff(points, axis=0, prepend=np.nan).any(axis=1)
        return " ".join(f"{across:.0f},{down:.0f}" for across, down in points[moved].tolist())

    return "".join(f"M{moves(piece)}" for piece in pieces)


@dataclass(frozen=True)
class _Plane:
    x: Ruler
    y: Ruler

    def units(self, x: ArrayLike, y: ArrayLike) -> Floats:
        """Points in the inner drawing's units. Those far out of view are brought nearer."""
        places = np.column_stack([self.x.place(x), 1 - self.y.place(y)])
        return np.round(places.clip(-100, 100) * _SIDE)

    def _spot(self, x: float, y: float) -> list[tuple[str, str]]:
        """The percentages of a point, if it is in view."""
        across, up = float(self.x.place(x)), float(self.y.place(y))
        return [(percent(across), percent(1 - up))] if 0 <= across <= 1 and 0 <= up <= 1 else []

    def dot(self, style: str, x: float, y: float, label: str, radius: int) -> list[Html]:
        title = tag("title", f"{label}: {number(x)}, {number(y)}")
        return [tag(f"circle.{style}", title, cx=a, cy=b, r=radius) for a, b in self._spot(x, y)]

    def cross(self, colour: str, marker: Marker) -> list[Html]:
        shape = tag(f"path.cross.{colour}", tag("title", marker.label), d="M-5-5 5 5M-5 5 5-5")
        return [tag("svg.pin", shape, x=a, y=b) for a, b in self._spot(marker.x, marker.y)]

    def chart(self, paths: list[Html], marks: list[Html], key: list[tuple[str, str]]) -> Html:
        across, up = self.x.axis.label, self.y.axis.label
        plot = tag(
            "svg.plot",
            tag("svg", *paths, viewBox=f"0 0 {_SIDE} {_SIDE}", preserveAspectRatio="none"),
            *uprights(self.x),
            *levels(self.y),
            *marks,
            *upright_labels(self.x),
            *level_labels(self.y),
            role="img",
            aria_label=f"{up} against {across}",
        )
        return tag("div.chart", tag("p.y-label", up), plot, tag("p.x-label", across), legend(key))
