"""The tracks of a disc image, from the cue sheet in its tags or in FLAC's own block."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, BinaryIO

from av.container import InputContainer
from mutagen import MutagenError
from mutagen.flac import FLAC

EMPHASIS_TAGS = ("PRE_EMPHASIS", "PRE-EMPHASIS", "PREEMPHASIS")

_LINES = re.IGNORECASE | re.MULTILINE
_TRACK = re.compile(r"^[ \t]*TRACK[ \t]", _LINES)
_FILE = re.compile(r"^[ \t]*FILE[ \t]", _LINES)
_TITLE = re.compile(r"^[ \t]*TITLE[ \t](.*)", _LINES)
_START = re.compile(r"^[ \t]*INDEX[ \t]+0?1[ \t]+(\d{1,5}):(\d\d?):(\d\d?)", _LINES)
_EMPHASIS = re.compile(r"^([ \t]*FLAGS\b.*?)[ \t]PRE\b", _LINES)
_NO_FLAGS = re.compile(r"^[ \t]*FLAGS[ \t\r]*$\n?", _LINES)
_FRAMES_PER_SECOND = 75


@dataclass(frozen=True)
class Cue:
    """A track. It starts, in seconds, at its index 1: a pregap belongs to the track before."""

    start: float
    title: str
    emphasised: bool


def read_cues(file: BinaryIO, container: InputContainer, seconds: Callable[[], float]) -> list[Cue]:
    """The tracks in order. A sheet that speaks of other files, or of a longer one, is ignored."""
    sheet = _tags(container).get("CUESHEET", "")
    tagged = parse_sheet(sheet.encode(errors="surrogateescape").decode(errors="replace"))
    if tagged and tagged[-1].start >= seconds():
        tagged = []
    # FFmpeg shows the block as chapters, without its indexes or flags.
    block = _read_block(file) if container.format.name == "flac" and container.chapters() else []
    if len(block) != len(tagged):
        return tagged or block
    return [
        replace(cue, emphasised=cue.emphasised or other.emphasised)
        for cue, other in zip(tagged, block, strict=True)
    ]


def emphasised_whole(container: InputContainer) -> bool:
    """Whether a tag says that a single track has pre-emphasis."""
    tags = _tags(container)
    return any(tags.get(name, "").lower() in ("1", "on", "yes", "true") for name in EMPHASIS_TAGS)


def _tags(container: InputContainer) -> dict[str, str]:
    both = container.streams.audio[0].metadata | container.metadata
    return {name.upper(): value for name, value in both.items()}


def parse_sheet(text: str) -> list[Cue]:
    text = "\n".join(text.removeprefix("\ufeff").splitlines())
    if len(_FILE.findall(text)) > 1:
        return []
    cues = []
    for track in _TRACK.split(text)[1:]:
        if start := _START.search(track):
            minutes, seconds, frames = map(int, start.groups())
            title = found[1].strip().strip('"') if (found := _TITLE.search(track)) else ""
            at = 60 * minutes + seconds + frames / _FRAMES_PER_SECOND
            cues.append(Cue(at, title, bool(_EMPHASIS.search(track))))
    return sorted(cues, key=lambda cue: cue.start)


def without_emphasis(sheet: str) -> str:
    """A sheet for audio whose pre-emphasis has been undone."""
    return _NO_FLAGS.sub("", _EMPHASIS.sub(r"\1", sheet))


def _read_block(file: BinaryIO) -> list[Cue]:
    position, cues = file.tell(), []
    file.seek(0)
    with suppress(MutagenError):
        flac: Any = FLAC(file)
        for track in flac.cuesheet.tracks if flac.cuesheet else ():
            # The lead-out has no index.
            if offsets := dict(track.indexes):
                start = track.start_offset + offsets.get(1, 0)
                cues.append(Cue(start / flac.info.sample_rate, "", bool(track.pre_emphasis)))
    file.seek(position)
    return cues
