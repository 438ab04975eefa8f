"""Recordings, and what the denoisers make of a clean one added to a noise."""

import hashlib
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np

from sims.denoise.denoisers import RATE, estimates, frequencies, spectra
from sims.denoise.mix import gram
from strategies import InputError
from strategies.criteria import Floats
from strategies.order import file_key
from stream.audio.decode import read_clip
from stream.audio.source import probe
from stream.library.scan import audio_files
from stream.model.audio import AudioError

LOSSES = ("plain", "perceptual")

_SECONDS = 4
_SILENCE = 1e-5


@dataclass(frozen=True)
class Recording:
    """A file, with its part in the signal-to-noise ratio of each of its pairs.

    The level belongs to the file, not the pair: the Cartesian bounds need a pair's loss to be a
    function of its two elements alone.
    """

    path: Path
    decibels: float


@lru_cache(maxsize=64)
def _excerpt(path: Path) -> Floats:
    """The middle of a file, in mono."""
    offset = max(probe(path).seconds - _SECONDS, 0) / 2
    samples = read_clip(path, offset, _SECONDS).mean(axis=0, dtype=float)
    if len(samples) < RATE:
        raise AudioError("it lasts under a second")
    if not np.isfinite(samples).all():
        raise AudioError("it holds samples that are not numbers")
    if samples.std() < _SILENCE:
        raise AudioError("it is silent in the middle")
    return samples - samples.mean()


class Collector:
    """Draws recordings from folders. It takes no audio twice, so a test cannot repeat training."""

    def __init__(self, seed: int, snr: tuple[float, float], warn: Callable[[str], None]) -> None:
        self._seed, self._snr, self._warn = seed, snr, warn
        self._rng = np.random.default_rng(seed)
        self._seen: dict[bytes, Path] = {}
        self.skipped = 0
        """How many files and folders could not be used."""

    def draw(self, folder: Path, most: int) -> list[Recording]:
        """Up to `most` usable files, in a random order."""

        def priority(path: Path) -> int:
            return file_key(self._seed, os.fsencode(path.relative_to(folder)))

        paths = sorted(audio_files(folder, skipped=self._skip), key=priority)
        if not paths:
            raise InputError(f"{folder} holds no audio files. Name a folder of WAV or FLAC files.")
        drawn: list[Recording] = []
        for path in paths:
            if len(drawn) == most:
                self._warn(f"took {most} of the {len(paths):,} files in {folder}; see --files")
                break
            if reason := self._fault(path):
                self._skip(f"skipped {path}: {reason}")
            else:
                drawn.append(Recording(path, self._rng.uniform(*self._snr) / 2))
        return drawn

    def _skip(self, message: str) -> None:
        self.skipped += 1
        self._warn(message)

    def _fault(self, path: Path) -> str | None:
        try:
            digest = hashlib.sha256(_excerpt(path).tobytes()).digest()
        except (AudioError, OSError) as error:
            return str(error)
        if digest in self._seen:
            return f"it has the same audio as {self._seen[digest]}"
        self._seen[digest] = path
        return None


def ear_gain() -> Floats:
    """PEAQ's outer and middle ear, as an amplitude gain in each bin of `spectra`."""
    from stream.audio.peaq import bands

    power = bands.ear_weight()
    hertz = np.arange(len(power)) * bands.RATE / bands.FRAME
    return np.sqrt(np.interp(frequencies(), hertz, power))


def pair_grams(names: Sequence[str], ear: Floats, pair: tuple[Recording, Recording]) -> Floats:
    """The Gram matrix of the denoisers' errors on a (clean, noise) pair, for each of `LOSSES`."""
    speech, background = pair
    clean, noise = _excerpt(speech.path), _excerpt(background.path)
    clean = clean * 10 ** (speech.decibels / 20) / clean.std()
    noise = np.resize(noise * 10 ** (-background.decibels / 20) / noise.std(), len(clean))
    signals = np.vstack([clean, noise, estimates(clean + noise, names) - clean])
    heard = (spectra(signals) * ear).view(float).reshape(len(signals), -1)
    return np.stack([gram(rows[2:], np.sum(rows[:2] ** 2)) for rows in (signals, heard)])
