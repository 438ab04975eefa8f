"""The scale that listeners rate on."""

import math
from dataclasses import dataclass

from strategies import InputError


@dataclass(frozen=True)
class Scale:
    """The worst and the best score that a listener could give."""

    low: float = 0
    high: float = 100

    @classmethod
    def parse(cls, text: str) -> "Scale":
        try:
            low, high = map(float, text.replace("\N{MINUS SIGN}", "-").split(":"))
        except ValueError:
            low = high = math.nan
        if not 0 < high - low < math.inf:
            raise InputError(f"{text[:40]!r} is not a scale; write LOW:HIGH, such as 1:5 or 0:100")
        return cls(low, high)

    @property
    def width(self) -> float:
        return self.high - self.low

    def __str__(self) -> str:
        return f"{self.low:g}:{self.high:g}"
