"""Ways to fill a library, and to judge its mirror by the files alone."""

import os
from contextlib import contextmanager
from functools import partial
from unittest.mock import patch

import av
import mutagen
import numpy as np

from tests import warm
from tests.harness import files_in, retitle, write_tune

SECONDS = 0.4


def write_album(folder, count, suffix=".flac", first_seed=0):
    """Tracks 1, 2, ... of one length. Each FLAC file has a title of its own."""
    paths = []
    for number, seed in enumerate(range(first_seed, first_seed + count), start=1):
        path = write_tune(folder / f"{number}{suffix}", SECONDS, seed)
        if suffix == ".flac":
            with same_time(path):
                retitle(path, f"Song {seed}")
        paths.append(path)
    return paths


def swap(one, other):
    aside = one.rename(one.with_name(".aside"))
    other.rename(one)
    aside.rename(other)


def renumber(paths):
    """Give each track the next number, which leaves the first number free."""
    for path in reversed(paths):
        path.rename(path.with_stem(str(int(path.stem) + 1)))


@contextmanager
def same_time(path):
    """The file gets its time back afterwards, as with `metaflac --preserve-modtime`."""
    before = path.stat()
    yield
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def snapshot(folder):
    """Each file's bytes and time, so a file that is written again shows even if it is alike."""
    paths = {name: folder / name for name in files_in(folder)}
    return {name: (path.read_bytes(), path.stat().st_mtime_ns) for name, path in paths.items()}


def title(path):
    return (mutagen.File(path, easy=True).tags or {}).get("title", [None])[0]


def samples(path):
    with av.open(path) as file:
        resampler = av.AudioResampler("flt", "mono", 48000)
        frames = [*file.decode(audio=0), None]
        blocks = [made.to_ndarray()[0] for frame in frames for made in resampler.resample(frame)]
    return np.concatenate(blocks)


def plays(output, source):
    """Whether an output decodes to the whole of a source's song. Other tunes score under 0.3."""
    heard, song = samples(output), samples(source)
    length = min(len(heard), len(song))
    is_as_long = abs(len(heard) - len(song)) < 0.06 * 48000
    return is_as_long and np.corrcoef(heard[:length], song[:length])[0, 1] > 0.45


def faults(library, mirror, suffix=".opus"):
    """What is wrong with the output of each lossless track in a library."""
    found = {}
    for name in files_in(library):
        source, output = library / name, (mirror / name).with_suffix(suffix)
        if source.suffix not in (".flac", ".wav"):
            continue
        if not output.is_file():
            found[name] = "no output"
        elif not plays(output, source):
            found[name] = "other audio"
        elif title(output) != title(source):
            found[name] = "other tags"
    return found


def sabotaged(prepare):
    """While this lasts, each warm command calls `prepare` first. Its workers inherit the effect."""
    return patch.object(warm, "_main", partial(_prepare_and_run, prepare))


def _prepare_and_run(prepare, *arguments):
    prepare()
    warm._main(*arguments)
