"""Files as FFmpeg is given them: without stray ID3 tags, and raising nothing inside its code.

When a file raises an error more than once in a call, PyAV prints a traceback that names no file.
"""

import io
import os
import re
from typing import Any, BinaryIO

# Taggers put ID3 around formats that have no place for it. MP3 and raw AAC do have one.
_STREAMS = rb"fLaC|OggS|wvpk|MAC |TTA1|tBaK|MPCK|MP\+"
_CHUNKED = rb"RIFF|RF64|riff|FORM|caff|....ftyp|\x1aE\xdf\xa3"
_ID3_HEADER = 10
_ID3V1 = 128


def read_at(file: BinaryIO, position: int, size: int) -> bytes:
    """Some bytes of a file, whose position stays where it is."""
    before = file.tell()
    file.seek(max(position, 0))
    data = file.read(size)
    file.seek(before)
    return data


def _id3_size(header: bytes, signature: bytes) -> int:
    """The whole size of the ID3v2 tag that has this header or footer, or else 0."""
    if len(header) < _ID3_HEADER or not header.startswith(signature):
        return 0
    size = sum((byte & 127) << 7 * place for place, byte in enumerate(header[:5:-1]))
    return size + _ID3_HEADER * (2 if header[5] & 16 else 1)


def after_id3(file: BinaryIO) -> int:
    """Where a file's leading ID3 tags end."""
    start = 0
    while size := _id3_size(read_at(file, start, _ID3_HEADER), b"ID3"):
        start += size
    return start


def _before_id3(file: BinaryIO, stop: int) -> int:
    if read_at(file, stop - _ID3V1, 3) == b"TAG" and read_at(file, stop - 32, 8) != b"APETAGEX":
        stop -= _ID3V1
    return stop - _id3_size(read_at(file, stop - _ID3_HEADER, _ID3_HEADER), b"3DI")


class Window(io.RawIOBase):
    """The part of a file that holds its audio format. A failed read is kept in `error`."""

    def __init__(self, file: BinaryIO) -> None:
        self.name = getattr(file, "name", "")
        self.error: OSError | None = None
        self._file, self._position = file, 0
        start, stop = after_id3(file), file.seek(0, os.SEEK_END)
        signature = read_at(file, start, 8)
        if re.match(_STREAMS, signature):
            stop = _before_id3(file, stop)
        elif not re.match(_CHUNKED, signature, re.DOTALL):
            start = 0
        self._start, self._size = start, max(stop - start, 0)

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        # A damaged header can point anywhere.
        self._position = min(max((0, self._position, self._size)[whence] + offset, 0), 1 << 62)
        return self._position

    def read(self, size: int = -1) -> bytes:
        left = self._size - self._position
        if left <= 0 or self.error:
            return b""
        try:
            self._file.seek(self._start + self._position)
            data = self._file.read(left if size < 0 else min(size, left))
        except OSError as error:
            self.error = error
            return b""
        self._position += len(data)
        return data


class Sink:
    """A file to write, which raises its first error and then does nothing more."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self.error: OSError | None = None

    def _call(self, method: str, *arguments: Any) -> int:
        if self.error:
            return 0
        try:
            return getattr(self._file, method)(*arguments)
        except OSError as error:
            self.error = error
            raise

    def write(self, data: bytes) -> int:
        self._call("write", data)
        return len(data)

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        return self._call("seek", offset, whence)

    def tell(self) -> int:
        return self._call("tell")
