"""The LAME header, in which an MP3 says how much silence its encoder added at each end.

FFmpeg fills it in rightly, but signs it `Lavf`. Many players trust only one that is signed `LAME`.
"""

import re
from typing import BinaryIO

from stream.audio.window import after_id3, read_at

_SIGNATURE = b"LAME3.100"
# A frame's header and side information, and the Xing header. The LAME header follows.
_BEFORE = re.compile(rb"\xff.{12,35}?(?:Xing|Info).{116}(?=Lav[fc])", re.DOTALL)
_CHECKED_BYTES = 34
_LONGEST = 192


def sign(file: BinaryIO) -> None:
    start = after_id3(file)
    frame = read_at(file, start, _LONGEST)
    if before := _BEFORE.match(frame):
        rest = frame[before.end() + len(_SIGNATURE) : before.end() + _CHECKED_BYTES]
        signed = before[0] + _SIGNATURE + rest
        file.seek(start)
        file.write(signed + _crc16(signed).to_bytes(2, "big"))


def _crc16(data: bytes) -> int:
    crc = 0
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ (0xA001 if crc & 1 else 0)
    return crc
