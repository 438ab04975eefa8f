"""What an output of codecrace 0.1.0 needs to be as one written today.

That release put Opus in the wrong speakers with five or seven channels, let aliases through its
resampler, left pre-emphasis in, clipped floating-point masters, and made downmixes quiet. Its
tags and MP3 headers differed too.
"""

from itertools import pairwise
from pathlib import Path
from typing import Any, BinaryIO, Literal

import numpy as np

from stream.audio import lame
from stream.audio.decode import AudioFile
from stream.audio.encode import plan_encoding
from stream.audio.tags import read_tags
from stream.audio.tags.native import MARK_KEYS, load_native, tag_errors
from stream.audio.tags.table import FREE
from stream.audio.transcode import tagged_blank
from stream.model.audio import NO_CAPS, USUAL_STYLE, AudioError, Caps, Style
from stream.model.codecs import Codec

_HIGHEST_HEARD = 20_000
_FAINT = 0.5e-9  # The power of a tone 90 dB under full scale.
_FRAME = 2048


def needs(
    source: Path, output: Path, codec: Codec, caps: Caps = NO_CAPS, style: Style = USUAL_STYLE
) -> Literal["nothing", "retag", "encode"]:
    """Whether that release got this output's audio wrong, or else what `retag` would change.

    The audio is judged from the source, so do not ask about audio that a later release encoded.
    """
    audio = AudioFile(source)
    form = plan_encoding(codec, audio.form, caps).form
    capped = [caps.rate] if caps.rate and caps.rate < min(audio.form.rate, form.rate) else []
    if (
        audio.emphasised
        or (codec.family == "opus" and form.channels in (5, 7))
        or audio.level(form.layout).gain_db
        or _aliased(audio, [audio.form.rate, *capped, form.rate])
    ):
        return "encode"
    tags = read_tags(source)
    wanted = tagged_blank(tags, codec.family, style, audio.level(form.layout).quieter_db)
    try:
        with output.open("rb") as file:
            same = _native(file) == _native(wanted) and not lame.is_unsigned(file)
        if codec.family == "aac":
            # MP4 keeps chapters outside its tags, and has an untitled one before a late first.
            have, want = (
                {(c.start_ms, c.title) for c in each.chapters} - {(0, "")}
                for each in (read_tags(output), tags)
            )
            same &= have == want
    except AudioError:
        return "encode"
    return "nothing" if same else "retag"


def _native(file: BinaryIO) -> dict[str, Any]:
    with tag_errors():
        family, native = load_native(file)
    own = (MARK_KEYS[family], FREE + "iTunSMPB", MARK_KEYS[family].lower())
    return {key: value for key, value in native.items() if key not in own}


def _aliased(audio: AudioFile, rates: list[int]) -> bool:
    """Whether the old resampler, going through these rates, made false tones that count."""
    hertz = np.fft.rfftfreq(_FRAME, 1 / audio.form.rate)
    leaks = sum((_leak(hertz, *step) for step in pairwise(rates)), np.zeros_like(hertz))
    if not leaks.any():
        return False
    window = np.kaiser(_FRAME, 14)
    weights = leaks * 2 / _FRAME / np.square(window).sum()
    for block in audio.blocks(audio.form):
        frames = block[:, : block.shape[1] // _FRAME * _FRAME].reshape(-1, _FRAME)
        if (np.abs(np.fft.rfft(frames * window)) ** 2 @ weights > _FAINT).any():
            return True
    return False


def _leak(hertz: np.ndarray, given: int, wanted: int) -> np.ndarray:
    """The share of each tone's power that FFmpeg's default filter mirrors into the heard band."""
    low = min(given, wanted)
    mirrored = low - hertz
    folds = hertz > low / 2 if wanted < given else hertz < low / 2
    heard = (
        folds & (mirrored > 0) & (mirrored < min(_HIGHEST_HEARD, wanted / 2)) & (given != wanted)
    )
    # It is a sinc with 32 zeros under a Kaiser window.
    t = np.linspace(-16, 16, 257)
    taps = np.sinc(t) * np.kaiser(len(t), 9)
    beyond = np.maximum(hertz, mirrored) / min(0.97 * wanted, given)
    gain = np.cos(2 * np.pi * np.outer(beyond, t)) @ taps / taps.sum()
    return np.where(heard, gain**2, 0.0)
