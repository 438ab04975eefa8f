"""Applies a mix to a file of any length, a stretch at a time."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path

import numpy as np

from sims.denoise.denoisers import RATE, estimates, require
from strategies import InputError
from stream.audio.pcm import PcmForm, Samples, convert, write_blocks
from stream.audio.source import Source, open_source
from stream.model.audio import AudioError
from stream.report.drafts import written_whole

_STRETCH = 10 * RATE
_OVERLAP = RATE
_MOST_CHANNELS = 8


def clean_file(
    noisy: Path,
    output: Path,
    weights: Mapping[str, float],
    show: Callable[[str, int, int], None],
    replace: bool = False,
) -> None:
    """Write the mix as WAV or FLAC, by the suffix, with the input's rate, channels and length."""
    used = {name: weight for name, weight in weights.items() if weight}
    require(list(used))
    if output.exists() and output.samefile(noisy):
        raise InputError(f"{output} is the input, which is never overwritten. Choose another name.")
    if output.exists() and not replace:
        raise InputError(f"{output} exists. Choose another name, or replace it with --force.")
    try:
        with open_source(noisy) as source, written_whole(output) as file:
            if source.form.channels > _MOST_CHANNELS:
                raise AudioError(f"it has over {_MOST_CHANNELS} channels; split them first")
            write_blocks(file, output.suffix, source.form, _cleaned(source, used, show))
    except AudioError as error:
        raise InputError(f"Cannot clean {noisy}: {error}.") from None


def _cleaned(
    source: Source, weights: Mapping[str, float], show: Callable[[str, int, int], None]
) -> Iterator[Samples]:
    read = written = 0

    def counted() -> Iterator[Samples]:
        nonlocal read
        for block in source.blocks():
            if not np.isfinite(block).all():
                raise AudioError("it holds samples that are not numbers")
            read += block.shape[1]
            yield block
        # Resampling there and back may lose a last few samples.
        yield np.zeros((source.form.channels, source.form.rate // 100), np.float32)

    def mixed(stretch: Samples) -> Samples:
        names, shares = list(weights), list(weights.values())
        return np.array([shares @ estimates(row.astype(float), names) for row in stretch], "f4")

    inner = PcmForm(RATE, source.form.layout)
    stretches = _stretches(convert(counted(), source.form, inner), inner.channels)
    for block in convert(_cross_faded(map(mixed, stretches)), inner, source.form):
        block = block[:, : read - written]
        written += block.shape[1]
        show("seconds", written // source.form.rate, int(source.seconds))
        yield block
    if not read:
        raise AudioError("it holds no samples")


def _stretches(blocks: Iterable[Samples], channels: int) -> Iterator[Samples]:
    """Overlapping stretches. The last takes the remainder, so none is too short to judge."""
    held = np.empty((channels, 0), np.float32)
    for block in blocks:
        held = np.hstack([held, block])
        while held.shape[1] >= 2 * _STRETCH:
            yield held[:, : _STRETCH + _OVERLAP]
            held = held[:, _STRETCH:]
    yield held


def _cross_faded(stretches: Iterator[Samples]) -> Iterator[Samples]:
    fade = np.linspace(1, 0, _OVERLAP, dtype=np.float32)
    previous = next(stretches)
    for stretch in stretches:
        stretch[:, :_OVERLAP] += fade * (previous[:, _STRETCH:] - stretch[:, :_OVERLAP])
        yield previous[:, :_STRETCH]
        previous = stretch
    yield previous
