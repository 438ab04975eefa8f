"""Vorbis comments: read from FLAC and Ogg, written to Opus."""

import base64
import re
from typing import Any, BinaryIO

from mutagen import MutagenError
from mutagen.flac import Picture
from mutagen.ogg import OggPage
from mutagen.oggopus import OggOpus

from stream.audio.pictures import image_mime
from stream.audio.tags.gain import to_r128
from stream.audio.tags.model import Tags
from stream.model.audio import Chapter, Style

_PICTURE = "METADATA_BLOCK_PICTURE"
_PAGE_BYTES = 254 * 255
_FIELD_NAME = re.compile(r"[ -<>-}]+")
_CHAPTER = re.compile(r"CHAPTER\d+")
_TIME = re.compile(r"(\d{1,4}):(\d\d?):(\d\d?(?:\.\d+)?)")


def read(comments: Any, tags: Tags) -> None:
    for name, value in comments:
        try:
            if name.upper() == _PICTURE:
                tags.pictures.append(Picture(base64.b64decode(value)))
            elif name.upper() == "COVERART":
                data = base64.b64decode(value)
                tags.add_picture(data, image_mime(data))
            elif name.upper() != "COVERARTMIME":
                tags.add(name, [value])
        except (ValueError, MutagenError):
            tags.lose("a damaged picture")
    for name in list(filter(_CHAPTER.fullmatch, tags.fields)):
        if time := _TIME.fullmatch(tags.fields[name][0].strip()):
            start = round(1000 * (3600 * int(time[1]) + 60 * int(time[2]) + float(time[3])))
            tags.chapters.append(Chapter(start, start, tags.fields.pop(f"{name}NAME", [""])[0]))
            del tags.fields[name]
    tags.rename("DESCRIPTION", "COMMENT")


def write(file: BinaryIO, tags: Tags, _style: Style) -> None:
    to_r128(tags)
    audio: Any = OggOpus(file)
    audio.tags.clear()
    for name, values in tags.fields.items():
        if _FIELD_NAME.fullmatch(name):
            audio.tags.extend((name, value) for value in values)
        else:
            tags.lose(f"the tag {name} (Opus allows only plain ASCII names)")
    for number, chapter in enumerate(tags.chapters, 1):
        minutes, ms = divmod(chapter.start_ms, 60_000)
        name = f"CHAPTER{number:03}"
        audio.tags.append((name, f"{minutes // 60:02}:{minutes % 60:02}:{ms / 1000:06.3f}"))
        audio.tags.append((f"{name}NAME", chapter.title))
    set_pictures(audio, tags)
    save(audio, file)


def set_pictures(audio: Any, tags: Tags) -> None:
    old = (_PICTURE, "COVERART", "COVERARTMIME")
    audio.tags[:] = [(name, value) for name, value in audio.tags if name.upper() not in old]
    for picture in tags.pictures:
        audio.tags.append((_PICTURE, base64.b64encode(picture.write()).decode()))


def save(audio: Any, file: BinaryIO) -> None:
    file.seek(0)
    if not isinstance(audio, OggOpus):
        audio.save(file, padding=lambda _: 0)
        return
    OggPage(file)
    old = [OggPage(file)]
    while not old[-1].complete:
        old.append(OggPage(file))
    comments: Any = audio.tags
    packet, new = b"OpusTags" + comments.write(framing=False), []
    # mutagen's own paging copies the rest of the packet for every 4 kB.
    for start in range(0, len(packet) + 1, _PAGE_BYTES):
        page: Any = OggPage()
        page.packets, page.continued = [packet[start : start + _PAGE_BYTES]], start > 0
        page.complete = start + _PAGE_BYTES > len(packet)
        page.position = 0 if page.complete else -1
        new.append(page)
    OggPage.replace(file, old, new)
