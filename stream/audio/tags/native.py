"""The tags of an Ogg, MP4 or MP3 file as mutagen holds them, to be changed one at a time."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO

import mutagen
from mutagen.id3 import ID3, ID3NoHeaderError
from mutagen.mp4 import MP4
from mutagen.oggflac import OggFLAC
from mutagen.oggopus import OggOpus
from mutagen.oggspeex import OggSpeex
from mutagen.oggvorbis import OggVorbis

from stream.audio.tags.model import MARK
from stream.audio.tags.table import FREE
from stream.audio.window import read_at
from stream.model.audio import AudioError

MARK_KEYS = {"opus": MARK, "aac": FREE + MARK, "mp3": f"TXXX:{MARK}"}


def load_ogg(file: BinaryIO) -> Any:
    return mutagen.File(file, options=[OggVorbis, OggOpus, OggFLAC, OggSpeex])


def load_native(file: BinaryIO) -> tuple[str, Any]:
    """The family whose kind of tags a file has, by its content, and those tags as they are."""
    file.seek(0)
    if read_at(file, 0, 4) == b"OggS":
        return "opus", load_ogg(file)
    if read_at(file, 4, 4) == b"ftyp":
        return "aac", MP4(file)
    try:
        return "mp3", ID3(file, translate=False)
    except ID3NoHeaderError:
        return "mp3", ID3()


@contextmanager
def tag_errors() -> Iterator[None]:
    """Let a fault of the disk through, and turn any other into `AudioError`.

    mutagen wraps every OSError, raises some that have no errno, and on a damaged file raises more
    than its own errors.
    """
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:
        cause: BaseException | None = error
        while cause:
            if isinstance(cause, OSError) and cause.errno and cause.errno != errno.EINVAL:
                raise cause from None
            cause = cause.__context__
        raise AudioError(f"the tags could not be changed: {error}") from error
