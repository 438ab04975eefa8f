"""Finds the clips of a file that an encoder is likely to find hardest, without encoding any.

Those are the ones with the purest tones: little noise is there to hide the encoder's own.
"""

import numpy as np

from stream.audio.decode import AudioFile
from stream.audio.source import open_source
from stream.model.audio import CLIP_SECONDS, clip_count, clip_offset

_FRAME_SECONDS = 0.046
# Bands of 700 Hz, up to 8 kHz.
_LOWEST_BIN, _BANDS, _BINS_PER_BAND = 4, 12, 32
_FRAMES_PER_SECOND = 2.5
_SILENT_POWER = 1e-8


def most_tonal(source: AudioFile, count: int) -> list[float]:
    """The offsets of the clips with sound whose spectra are the least flat within bands."""
    rate, clips = source.form.rate, clip_count(source.seconds)
    length, step = round(_FRAME_SECONDS * rate / 64 + 0.5) * 64, round(rate / _FRAMES_PER_SECOND)
    window = np.hanning(length).astype(np.float32) / length
    bands = min(_BANDS, (length // 2 - _LOWEST_BIN) // _BINS_PER_BAND)
    flatness: list[list[float]] = [[] for _ in range(clips)]
    with open_source(source.path) as opened:
        for position, run in opened.glimpses(length, step) if bands > 0 else ():
            power = np.square(np.abs(np.fft.rfft(run * window))).sum(axis=0) + 1e-15
            if power.sum() > _SILENT_POWER:
                banded = power[_LOWEST_BIN:][: bands * _BINS_PER_BAND].reshape(bands, -1)
                clip = min(position // (rate * CLIP_SECONDS), clips - 1)
                flatness[clip].append(np.log(banded).mean() - np.log(banded.mean(axis=1)).mean())
    # The last clip reaches back into the one before it.
    missing = round((clips * CLIP_SECONDS - source.seconds) * _FRAMES_PER_SECOND)
    if clips > 1 and missing > 0:
        flatness[-1] += flatness[-2][-missing:]
    ranked = sorted((np.mean(found), clip) for clip, found in enumerate(flatness) if found)
    return [clip_offset(source.seconds, clip) for _, clip in ranked[:count]]
