"""Axes: their extent, their ticks, and where a value falls on them."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from stream.report.markup import Html, tag

Floats = NDArray[np.float64]

_MARGIN = 0.04
_MOST_TICKS = 7


@dataclass(frozen=True)
class Rule:
    """A dashed line across a chart at one value of an axis, such as a threshold."""

    value: float
    label: str = ""


@dataclass(frozen=True)
class Axis:
    """An end that is left as None fits the data. `whole` keeps ticks to whole numbers."""

    label: str = ""
    log: bool = False
    low: float | None = None
    high: float | None = None
    whole: bool = False
    rules: tuple[Rule, ...] = ()


class Ruler:
    """An axis fitted to data."""

    def __init__(self, axis: Axis, data: Iterable[ArrayLike]) -> None:
        self.axis = axis
        ends = [end for end in (axis.low, axis.high) if end is not None]
        parts = [*data, ends, [rule.value for rule in axis.rules]]
        values = np.concatenate([self._straighten(part).ravel() for part in parts])
        values = values[np.isfinite(values)]
        low, high = (values.min(), values.max()) if values.size else (0.0, 1.0)
        fixed_low, fixed_high = self._straighten(np.array([axis.low, axis.high], dtype=float))
        low = fixed_low if np.isfinite(fixed_low) else low
        high = fixed_high if np.isfinite(fixed_high) else high
        flat = high - low <= 1e-9 * abs(high)
        margin = (0.5 if axis.log else abs(high) / 10 or 1) if flat else (high - low) * _MARGIN
        self._low = float(low if np.isfinite(fixed_low) and not flat else low - margin)
        self._high = float(high if np.isfinite(fixed_high) and not flat else high + margin)

    def _straighten(self, values: ArrayLike) -> Floats:
        array = np.asarray(values, dtype=float)
        return np.log10(np.where(array > 0, array, np.nan)) if self.axis.log else array

    def place(self, values: ArrayLike) -> Floats:
        """Where values fall: 0 at the low end, 1 at the high end, NaN if nowhere."""
        return (self._straighten(values) - self._low) / (self._high - self._low)

    def ticks(self) -> list[tuple[float, str]]:
        """Round values, as (place, label)."""
        low, high = self._low, self._high
        if not self.axis.log:
            values = _even_ticks(low, high, self.axis.whole)
        elif len(values := _log_ticks(low, high)) < 3:
            values = _even_ticks(10**low, 10**high, self.axis.whole)
        return [(float(self.place(value)), _tick_label(value)) for value in values]

    def rules(self) -> list[tuple[float, str]]:
        """The rules that are in view, as (place, label)."""
        placed = ((float(self.place(rule.value)), rule.label) for rule in self.axis.rules)
        return [(place, label) for place, label in placed if 0 <= place <= 1]


def _even_ticks(low: float, high: float, whole: bool) -> list[float]:
    least = max((high - low) / (_MOST_TICKS - 1), 1 if whole else 0)
    decade = 10.0 ** math.floor(math.log10(least))
    step = next(decade * factor for factor in (1, 2, 5, 10) if decade * factor >= least)
    first, last = math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9)
    return [count * step for count in range(first, last + 1)]


def _log_ticks(low: float, high: float) -> list[float]:
    """Ticks between two powers of ten."""
    factors = (1, 2, 5) if high - low < 2 else (1, 3) if high - low < 3 else (1,)
    stride = math.ceil((high - low) / (_MOST_TICKS - 1))
    return [
        factor * 10.0**power
        for power in range(math.floor(low), math.floor(high) + 1)
        for factor in factors
        if power % stride == 0 and low - 1e-9 <= power + math.log10(factor) <= high + 1e-9
    ]


def _tick_label(value: float) -> str:
    for size, suffix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if size <= abs(value) < size * 1000 and round(value) % (size / 10) == 0:
            return f"{value / size:g}{suffix}".replace("-", "−")
    text = f"{value:.0e}" if 0 < abs(value) < 1e-3 else f"{value:g}"
    text = text if math.isclose(float(text), value) else f"{value:.10g}"
    return text.replace("e-0", "e-").replace("e+", "e").replace("-", "−")


def percent(place: float) -> str:
    return f"{place * 100:.2f}%"


def uprights(scale: Ruler, labelled: bool = True) -> Iterator[Html]:
    """The grid lines and rules of a horizontal axis."""
    for place, label in scale.ticks():
        x = percent(place)
        yield tag("line.grid", x1=x, x2=x, y2="100%")
        if labelled:
            yield tag("text", label, x=x, y="100%", dy=17, text_anchor="middle")
    for place, _ in scale.rules():
        yield tag("line.rule", x1=percent(place), x2=percent(place), y2="100%")


def upright_labels(scale: Ruler) -> Iterator[Html]:
    """The names of a horizontal axis's rules, each on its roomier side."""
    for place, label in scale.rules():
        anchor, shift = ("end", -5) if place > 0.5 else ("start", 5)
        yield tag("text.halo", label, x=percent(place), y=12, dx=shift, text_anchor=anchor)


def levels(scale: Ruler) -> Iterator[Html]:
    """The grid lines and rules of a vertical axis."""
    for place, label in scale.ticks():
        y = percent(1 - place)
        yield tag("line.grid", x2="100%", y1=y, y2=y)
        yield tag("text", label, x=-7, y=y, dy=4, text_anchor="end")
    for place, _ in scale.rules():
        yield tag("line.rule", x2="100%", y1=percent(1 - place), y2=percent(1 - place))


def level_labels(scale: Ruler) -> Iterator[Html]:
    for place, label in scale.rules():
        yield tag("text.halo", label, x="100%", y=percent(1 - place), dy=-5, text_anchor="end")
