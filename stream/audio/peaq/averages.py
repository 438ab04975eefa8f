"""Which frames count, and the eleven model output variables as running averages over them."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stream.audio.peaq import compare as found
from stream.model.audio import AudioError

_SETTLING_FRAMES = 24
_WINDOW_FRAMES = 4
_LOUDNESS_DELAY = 3
_AUDIBLE_SONES = 0.1
_PLAIN_SONES = 1.0
_NEVER = 2**62

_Array = NDArray[Any]


def _first(frames: _Array) -> int:
    return int(frames.min(initial=_NEVER))


def has_sound(findings: _Array) -> _Array:
    """Whether the reference holds more than silence or dither, by channel and frame."""
    return findings[found.ACTIVE_R] + findings[found.ENERGETIC_R] > 0


def _detection(findings: _Array) -> tuple[_Array, _Array]:
    """The chance of hearing a difference in each frame, and its steps, with the channels joined."""
    if findings.shape[1] == 1:
        return findings[found.DETECTION, 0], findings[found.STEPS, 0]
    return findings[found.JOINT_DETECTION, -1], findings[found.JOINT_STEPS, -1]


class Boundaries:
    """The first and last frames in which the reference holds data. None outside them counts."""

    def __init__(self) -> None:
        self.frames = 0
        self.first = _NEVER
        self.last = -1

    def extend(self, active: _Array) -> _Array:
        """Take in whether each of the next frames holds data, and return their numbers."""
        n = self.frames + np.arange(len(active))
        self.frames += len(active)
        self.first = min(self.first, _first(n[active]))
        self.last = int(n[active].max(initial=self.last))
        return n

    @property
    def settled(self) -> int:
        """The first frame that counts once the filters have had half a second to settle."""
        return max(self.first, _SETTLING_FRAMES)

    @property
    def gradable(self) -> bool:
        return self.last - self.settled + 1 >= _WINDOW_FRAMES

    def check_gradable(self) -> None:
        if self.last < 0 and self.frames >= _SETTLING_FRAMES + _WINDOW_FRAMES:
            raise AudioError(
                "the reference is silent, so PEAQ has no grade for it; choose one with sound"
            )
        if not self.gradable:
            raise AudioError(
                "the reference is too short for PEAQ, which skips the first half second and "
                "needs 0.1 s of sound after it; choose a longer one"
            )


class Averages:
    """Sums over the frames of some channels, in memory that does not grow with their number."""

    def __init__(self, channels: int) -> None:
        self.boundaries = Boundaries()
        self._first_audible = _NEVER
        self._loudest_reference = 0.0
        self._recent_roots = np.zeros((channels, _WINDOW_FRAMES - 1))
        self._smooth_detection = 0.0
        # Any silence may prove to be the final one, so each total is kept twice: up to the
        # latest frame, and up to the latest active frame, which is what counts.
        self._running: _Array = np.zeros(())
        self._counted: dict[str, _Array] = {}
        self._running_peak = self._counted_peak = 0.0

    @property
    def lost(self) -> bool:
        """Whether the reference is plainly audible, and the test signal never is along with it."""
        return self._first_audible == _NEVER and self._loudest_reference > _PLAIN_SONES

    def add(self, findings: _Array) -> None:
        """Take in the next frames, as an array of (finding, channel, frame)."""
        n = self.boundaries.extend(findings[found.ACTIVE_R].any(axis=0))
        loudness = findings[[found.LOUDNESS_R, found.LOUDNESS_T]]
        audible = (loudness > _AUDIBLE_SONES).all(axis=0).any(axis=0)
        self._first_audible = min(self._first_audible, _first(n[audible]))
        self._loudest_reference = max(self._loudest_reference, float(loudness[0].max()))

        terms = self._terms(findings, n)
        table = np.empty((len(terms), 2, *findings.shape[1:]))
        for pair, (values, weights) in zip(table, terms.values(), strict=True):
            pair[0], pair[1] = values, weights
        table[:, 0] *= table[:, 1]

        start, stop = np.searchsorted(n, [self.boundaries.first, self.boundaries.last + 1])
        chances = _detection(findings)[0]
        if start < stop:
            self._accumulate(table[..., start:stop], chances[start:stop])
            self._counted = dict(zip(terms, self._running, strict=True))
            self._counted_peak = self._running_peak
        rest = max(start, stop)
        self._accumulate(table[..., rest:], chances[rest:])

    def _accumulate(self, table: _Array, chances: _Array) -> None:
        self._running = self._running + table.sum(axis=-1)
        smooth, peak = self._smooth_detection, self._running_peak
        for chance in chances.tolist():
            smooth = 0.9 * smooth + 0.1 * chance
            if smooth > peak:
                peak = smooth
        self._smooth_detection, self._running_peak = smooth, peak

    def _terms(self, findings: _Array, n: _Array) -> dict[str, tuple[_Array, Any]]:
        """For each average, its value in every frame and that frame's weight."""
        wide = findings[found.BANDWIDTH_R] > 346  # Above 8.1 kHz.
        sound = has_sound(findings)
        settled = n >= self.boundaries.settled
        audible = settled & (n >= self._first_audible + _LOUDNESS_DELAY)
        energetic = findings[[found.ENERGETIC_R, found.ENERGETIC_T]].any(axis=(0, 1))
        mod_weight = findings[found.MOD_WEIGHT] * settled
        chance, steps = _detection(findings)

        roots = np.hstack([self._recent_roots, np.sqrt(findings[found.MOD_DIFF_1])])
        self._recent_roots = roots[:, len(n) :]
        window = sum(roots[:, i : i + len(n)] for i in range(_WINDOW_FRAMES)) / _WINDOW_FRAMES
        whole_window = n >= self.boundaries.settled + _WINDOW_FRAMES - 1

        return {
            "wide": (wide, sound),
            "wide reference": (findings[found.BANDWIDTH_R], wide),
            "wide test": (findings[found.BANDWIDTH_T], wide),
            "any reference": (findings[found.BANDWIDTH_R], sound),
            "any test": (findings[found.BANDWIDTH_T], sound),
            "noise to mask": (findings[found.MEAN_NMR], 1),
            "disturbed": (findings[found.PEAK_NMR] > 10**0.15, 1),
            "windowed difference": (np.square(window) ** 2, whole_window),
            "difference 1": (findings[found.MOD_DIFF_1], mod_weight),
            "difference 2": (findings[found.MOD_DIFF_2], mod_weight),
            "noise loudness": (findings[found.NOISE_LOUDNESS] ** 2, audible),
            "steps": (steps, chance > 0.5),
            "harmonics": (findings[found.HARMONICS], energetic),
        }

    def _mean(self, name: str) -> _Array:
        """An average for each channel. It is 0 over no frames."""
        total, weight = self._counted[name]
        return total / np.where(weight > 0, weight, 1)

    def _distorted_blocks(self) -> float:
        steps, frames = self._counted["steps"][:, 0]
        if not frames:
            return 0.0
        return math.log10(steps / frames) if steps else -0.5

    def movs(self) -> dict[str, float]:
        """The variables so far, each the mean of its channels. The boundaries must be gradable."""
        mean = self._mean
        # The standard averages bandwidths over wide frames only. A narrow-band signal has none,
        # or a few strays that would decide the grade alone, so there all sound counts.
        narrow = mean("wide") < 0.1
        by_channel: dict[str, Any] = {
            "BandwidthRefB": np.where(narrow, mean("any reference"), mean("wide reference")),
            "BandwidthTestB": np.where(narrow, mean("any test"), mean("wide test")),
            "TotalNMRB": 10 * np.log10(mean("noise to mask")),
            "WinModDiff1B": np.sqrt(mean("windowed difference")),
            "ADBB": self._distorted_blocks(),
            "EHSB": 1000 * mean("harmonics"),
            "AvgModDiff1B": mean("difference 1"),
            "AvgModDiff2B": mean("difference 2"),
            "RmsNoiseLoudB": np.sqrt(mean("noise loudness")),
            "MFPDB": self._counted_peak,
            "RelDistFramesB": mean("disturbed"),
        }
        return {name: float(np.mean(values)) for name, values in by_channel.items()}
