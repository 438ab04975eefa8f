"""The kinds of file that a mirror holds. Any other file is left out, and counted."""

import os
from typing import Literal

from stream.model.audio import AUDIO_SUFFIXES

Kind = Literal["audio", "picture", "playlist", "cue sheet", "lyrics"]

COMPANIONS: tuple[Kind, ...] = ("playlist", "cue sheet", "lyrics")
"""These follow their tracks, as `stream.mirror.companions` lays down. A picture is only copied."""

_KINDS: dict[str, Kind] = {
    **dict.fromkeys(AUDIO_SUFFIXES, "audio"),
    **dict.fromkeys((".jpg", ".jpeg", ".png", ".gif", ".webp", ".bmp"), "picture"),
    **dict.fromkeys((".m3u", ".m3u8"), "playlist"),
    ".cue": "cue sheet",
    ".lrc": "lyrics",
}


def suffix_of(name: str | os.PathLike[str]) -> str:
    return os.path.splitext(name)[1].lower()


def kind_of(name: str | os.PathLike[str]) -> Kind | None:
    """What a file is, by its name.

    >>> kind_of("album/Cover.JPG"), kind_of("rip.log")
    ('picture', None)
    """
    return _KINDS.get(suffix_of(name))
