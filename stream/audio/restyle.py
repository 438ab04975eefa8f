"""Copies of lossy sources, with their art and ID3 version changed and all else as it was."""

import os
import shutil
from pathlib import Path
from typing import BinaryIO

from stream.audio.source import open_source
from stream.audio.tags import Tags, id3, mp4, vorbis
from stream.audio.tags.art import style_pictures
from stream.audio.tags.native import MARK_KEYS, load_native, tag_errors
from stream.audio.transcode import refuse_overwriting
from stream.model.audio import USUAL_STYLE, AudioError, Style

_READERS = {"opus": vorbis.read, "aac": mp4.read, "mp3": id3.read}


def restyle(source: Path, target: Path, style: Style) -> tuple[str, ...]:
    """Write `target`, flush it to disk, and return notes. The same input gives the same bytes.

    In the usual style, and for formats other than MP3, MP4 and Ogg, it is a plain copy.
    """
    refuse_overwriting(target, source)
    shutil.copyfile(source, target)
    notes: list[str] = []
    try:
        if style != USUAL_STYLE and _has_style(source):
            with target.open("r+b") as file, tag_errors():
                notes = _change(file, style)
    except AudioError as error:
        shutil.copyfile(source, target)
        notes = [f"copied as it is: {error}"]
    with target.open("r+b") as file:
        os.fsync(file.fileno())
    return tuple(dict.fromkeys(notes))


def _has_style(path: Path) -> bool:
    with open_source(path) as source:
        return source.kind in ("mp3", "mov", "ogg")


def _change(file: BinaryIO, style: Style) -> list[str]:
    family, native = load_native(file)
    read = Tags()
    _READERS[family](native if family == "mp3" else native.tags or {}, read)
    art = Tags(pictures=read.pictures)
    style_pictures(art, style)
    same_art = [each.data for each in art.pictures] == [each.data for each in read.pictures]
    if same_art and (family != "mp3" or not native or f"2.{native.version[1]}" == style.id3):
        return art.notes
    if MARK_KEYS[family] in native:
        del native[MARK_KEYS[family]]
    if family == "opus":
        vorbis.set_pictures(native, art)
        vorbis.save(native, file)
    elif family == "aac":
        mp4.set_covers(native, art)
        mp4.save(native, file)
    else:
        native.update_to_v24()
        id3.set_pictures(native, art)
        id3.save_in_style(native, file, style, art)
    return art.notes
