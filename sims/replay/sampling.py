"""The order in which a replay offers a trace's clips, and the loop that feeds a strategy."""

import math
import re
from collections.abc import Iterator, Sequence

import numpy as np

from sims.replay.truth import Indexes
from strategies import Request, Strategy
from strategies.criteria import Floats
from strategies.order import file_key, priorities
from stream.model.audio import CLIP_SECONDS

ENDLESS_REQUESTS = 300_000
ENDLESS_MEASUREMENTS = 20_000_000
"""Where a run on an endless stream stops, unless it is given a budget."""

_CLIP = re.compile(r"(.*)@([0-9]{1,9}(?:\.[0-9]*)?)", re.DOTALL)
_FIRST_DRAWS = 4096


class Shuffler:
    """Orders clips as the daemon does, given names such as `album/track.flac@20`."""

    def __init__(self, clips: Sequence[str]) -> None:
        places = [file_and_number(clip) for clip in clips]
        if len(set(places)) < len(places):
            # Clips that shared a priority would always be drawn together.
            places = [(clip, 0) for clip in clips]
        files: dict[str, int] = {}
        self._file_of = np.array([files.setdefault(file, len(files)) for file, _ in places])
        self._numbers = np.array([number for _, number in places])
        self._files = [file.encode() for file in files]

    def order(self, seed: int) -> Indexes:
        keys = np.array([file_key(seed, file) for file in self._files])
        return np.argsort(priorities(keys[self._file_of], self._numbers), kind="stable")


def file_and_number(clip: str) -> tuple[str, int]:
    """The file that a clip's name gives, and the clip's number there."""
    match = _CLIP.fullmatch(clip)
    return (match[1], math.ceil(float(match[2]) / CLIP_SECONDS)) if match else (clip, 0)


class Sample:
    """Some clips of a trace, in a fixed order. `values` has the axes (clip, codec, criterion)."""

    def __init__(self, values: Floats, order: Indexes) -> None:
        # Taking rows from any other layout copies the whole array each time.
        self.values = np.ascontiguousarray(values)
        self.pool: int | None = len(order)
        self._order = order

    def clips(self, places: range) -> Indexes:
        """The trace's rows at these places."""
        return self._order[places.start : places.stop : places.step]

    def feed(self, strategy: Strategy, budget: int | None = None) -> Iterator[Request]:
        """Run a strategy to its end, yielding each request once the strategy has acted on it.

        A request that would overrun `budget` is left unanswered, which ends the run.
        """
        left, requests = math.inf if budget is None else budget, math.inf
        if budget is None and self.pool is None:
            left, requests = ENDLESS_MEASUREMENTS, ENDLESS_REQUESTS
        request = strategy.ask()
        while request is not None:
            left -= len(request.places) * len(request.codecs)
            requests -= 1
            if left < 0 or requests < 0:
                strategy.stop()
                return
            strategy.tell(self.values.take(self.clips(request.places), 0).take(request.codecs, 1))
            answered, request = request, strategy.ask()
            yield answered


class EndlessSample(Sample):
    """Clips drawn with replacement. A place holds the same clip whoever asks, and whenever."""

    def __init__(self, values: Floats, seed: int) -> None:
        # A stream apart from the one that a strategy gets from the same seed.
        self._rng = np.random.default_rng(seed).spawn(1)[0]
        super().__init__(values, self._rng.integers(len(values), size=_FIRST_DRAWS))
        self.pool = None

    def clips(self, places: range) -> Indexes:
        while len(self._order) < places.stop:
            more = self._rng.integers(len(self.values), size=len(self._order))
            self._order = np.concatenate([self._order, more])
        return super().clips(places)
