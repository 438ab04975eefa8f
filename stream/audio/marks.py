"""The tag in which an output describes itself, so that a lost record of it can be rebuilt.

Its value is a digest, a space, and a JSON list of the source's identity and the recipe. The digest
is of every byte of the file but its own, so any change to the audio or to another tag shows.
"""

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

from mutagen.mp4 import MP4FreeForm
from mutagen.ogg import OggPage

from stream.audio.tags import id3, mp4, vorbis
from stream.audio.tags.model import MARK
from stream.audio.tags.native import MARK_KEYS, load_native, tag_errors
from stream.audio.window import read_at
from stream.model.audio import AudioError

_BLANK = "0" * 32
_CHUNK = 1 << 20
# In Opus the mark is the first comment, so it lies on the page that follows the short first one.
_LONGEST_VALUE = 16_384
_OGG_CHECKSUM = 22


@dataclass(frozen=True)
class Mark:
    """What an output was made from, and how. It is `intact` until anyone changes the file."""

    identity: str
    recipe: str
    intact: bool


def write_mark(path: Path, identity: str, recipe: str) -> None:
    """Mark a finished output, in place of any mark that it had, and flush it to disk."""
    value = f"{_BLANK} {json.dumps([identity, recipe])}"
    if len(value) > _LONGEST_VALUE:
        raise ValueError(f"a mark holds at most {_LONGEST_VALUE} characters")
    with path.open("r+b") as file, tag_errors():
        family, native = load_native(file)
        _save(file, family, native, value)
        position = _find(file, value)
        assert position is not None
        digest = _digest(file, family, position)
        file.seek(position)
        file.write(digest.encode())
        if family == "opus":
            page = _comment_page(file)
            file.seek(page.offset)
            file.write(page.write())
        file.flush()
        os.fsync(file.fileno())


def read_mark(path: Path) -> Mark | None:
    """A file's mark. None if it has none, or is no output at all."""
    with path.open("rb") as file, suppress(AudioError), tag_errors():
        family, native = load_native(file)
        if found := native.get(MARK_KEYS[family]):
            value = found[0].decode() if family == "aac" else found[0]
            digest, _, described = value.partition(" ")
            identity, recipe = map(str, json.loads(described))
            position = _find(file, value)
            intact = position is not None and _digest(file, family, position) == digest
            return Mark(identity, recipe, intact)
    return None


def _save(file: BinaryIO, family: str, native: Any, value: str) -> None:
    if family == "opus":
        others = [(name, text) for name, text in native.tags if name.upper() != MARK]
        native.tags[:] = [(MARK, value), *others]
        vorbis.save(native, file)
    elif family == "aac":
        native[MARK_KEYS[family]] = [MP4FreeForm(value.encode())]
        mp4.save(native, file)
    else:
        native.add(id3.id3.TXXX(id3.LATIN1, MARK, [value]))
        id3.save(native, file, native.version[1])


def _comment_page(file: BinaryIO) -> Any:
    file.seek(0)
    OggPage(file)
    return OggPage(file)


def _chunks(file: BinaryIO, overlap: int = 0) -> Iterator[tuple[int, bytes]]:
    for start in range(0, file.seek(0, os.SEEK_END), _CHUNK):
        yield start, read_at(file, start, _CHUNK + overlap)


def _find(file: BinaryIO, value: str) -> int | None:
    for start, chunk in _chunks(file, len(value)):
        if (found := chunk.find(value.encode())) >= 0:
            return start + found
    return None


def _digest(file: BinaryIO, family: str, position: int) -> str:
    left_out = list(range(position, position + len(_BLANK)))
    if family == "opus":
        checksum = _comment_page(file).offset + _OGG_CHECKSUM
        left_out += range(checksum, checksum + 4)
    digest = hashlib.sha256()
    for start, chunk in _chunks(file):
        blanked = bytearray(chunk)
        for place in left_out:
            if 0 <= place - start < len(chunk):
                blanked[place - start] = 0
        digest.update(blanked)
    return digest.hexdigest()[: len(_BLANK)]
