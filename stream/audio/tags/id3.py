"""ID3v2: read from MP3, WAV, AIFF and DSD, and written to MP3 as 2.4 or 2.3."""

import re
from collections.abc import Iterator
from typing import Any, BinaryIO

from mutagen import id3 as _id3

from stream.audio.tags.gain import to_replay_gain
from stream.audio.tags.model import Tags, take_count
from stream.audio.tags.table import TOTALS, names_by_place, places_of
from stream.model.audio import Chapter, Style

# mutagen makes its frame classes in a way that a type checker cannot follow.
id3: Any = _id3

LATIN1, _UTF8 = 0, 3

_NAMES = names_by_place("id3")
_PERFORMER = re.compile(r"(.+) \(([^()]+)\)")
_URL = re.compile(r"[a-z]+://[!-~]+")
# ID3v2.3 has other frames for these. It has none for the rest of 2.4's, which readers take anyway.
_REPLACED_IN_V23 = ("TDRC", "TIPL", "TMCL")
_HEADER = 10  # of a tag, and of a frame
_MOST_ENTRIES = 255  # in one table of contents


def read(frames: Any, tags: Tags) -> None:
    # Newer iTunes keeps the grouping in GRP1, and the work where others keep the grouping.
    names = _NAMES | ({"GRP1": "GROUPING", "TIT1": "WORK"} if "GRP1" in frames else {})
    adjustments = Tags()
    for frame in frames.values():
        kind, text = frame.FrameID, getattr(frame, "desc", "")
        name = names.get(f"{kind}:{text.upper()}") or text or names.get(kind, kind)
        if kind == "APIC":
            tags.add_picture(frame.data, frame.mime, int(frame.type), text)
        elif kind == "CHAP":
            title = str(frame.sub_frames.get("TIT2", ""))
            tags.chapters.append(Chapter(frame.start_time, frame.end_time, title))
            if set(frame.sub_frames) - {"TIT2"}:
                tags.lose("the pictures and links of chapters")
        elif kind == "USLT":
            tags.add("LYRICS", [frame.text])
        elif kind == "UFID" and frame.HashKey.upper() in names:
            tags.add(names[frame.HashKey.upper()], [frame.data.decode(errors="replace")])
        elif kind in ("TIPL", "TMCL"):
            for role, person in frame.people:
                credit = names.get(f"{kind}:{role.upper()}")
                plain = credit or role.lower() in ("", "performer")
                tags.add(credit or "PERFORMER", [person if plain else f"{person} ({role})"])
        elif kind == "RVA2" and text.lower() in ("track", "album"):
            adjustments.add(f"REPLAYGAIN_{text}_GAIN", [f"{frame.gain:.2f} dB"])
        elif isinstance(frame, id3.UrlFrame):
            tags.add(name, [frame.url])
        elif isinstance(frame, id3.TextFrame):
            tags.add("COMMENT" if name == "TXXX" else name, frame.text)
        elif kind != "CTOC":
            tags.lose(f"the ID3 frame {kind}")
    tags.fill_from(adjustments)


def write(file: BinaryIO, tags: Tags, style: Style) -> None:
    to_replay_gain(tags)
    frames = id3.ID3()
    for frame in (*_text_frames(tags), *_chapter_frames(tags)):
        frames.add(frame)
    set_pictures(frames, tags)
    id3.delete(file, delete_v2=False)
    save_in_style(frames, file, style, tags)


def save_in_style(frames: Any, file: BinaryIO, style: Style, tags: Tags) -> None:
    """Save frames of version 2.4 in the style's version, with notes on what that costs."""
    if style.id3 == "2.3":
        kept = [frame for frame in frames.values() if frame.FrameID not in _REPLACED_IN_V23]
        dates = [str(date) for date in frames.get("TDRC", ())]
        if dates[1:] or any(len(date) == len("2001-05") for date in dates):
            kept.append(id3.TXXX(_UTF8, "DATE_AS_TAGGED", dates))
        frames.update_to_v23()
        for frame in kept:
            frames.setdefault(frame.HashKey, frame)
            if isinstance(frame, id3.TextFrame) and len(frame.text) > 1:
                name = getattr(frame, "desc", "") or _NAMES.get(frame.FrameID, frame.FrameID)
                tags.notes.append(f"values joined with a slash for ID3v2.3: {name}")
    save(frames, file, int(style.id3[-1]))


def save(frames: Any, file: BinaryIO, version: int) -> None:
    file.seek(0)
    frames.save(file, v2_version=version, padding=lambda _: 0)
    if frames.getall("CHAP"):
        _sort_chapters(file, version)


def _sort_chapters(file: BinaryIO, version: int) -> None:
    """mutagen writes frames by size, and players list chapters as they come."""
    bits = 7 if version == 4 else 8
    file.seek(0)
    left = id3.BitPaddedInt(file.read(_HEADER)[6:])
    others: list[bytes] = []
    chapters: list[bytes] = []
    while left > 0:
        header = file.read(_HEADER)
        frame = header + file.read(id3.BitPaddedInt(header[4:8], bits))
        (chapters if frame.startswith(b"CHAP") else others).append(frame)
        left -= len(frame)
    # A chapter's start follows its name.
    chapters.sort(key=lambda frame: frame[_HEADER:].partition(b"\0")[2][:4])
    file.seek(_HEADER)
    file.writelines(others + chapters)


def _text_frames(tags: Tags) -> Iterator[Any]:
    fields = dict(tags.fields)
    for name in TOTALS:
        if count := take_count(fields, name):
            fields[name] = ["/".join(filter(None, count))]
    people: dict[str, list[list[str]]] = {}
    for name, values in fields.items():
        kind, _, detail = places_of(name).id3.partition(":")
        if kind in ("TIPL", "TMCL"):
            people.setdefault(kind, []).extend(_credit(detail, value) for value in values)
        else:
            custom = id3.TXXX(_UTF8, detail if kind == "TXXX" else name, values)
            yield from _own_frames(kind, detail, values) or [custom]
    yield from (id3.Frames[kind](_UTF8, pairs) for kind, pairs in people.items())


def _credit(role: str, value: str) -> list[str]:
    playing = None if role else _PERFORMER.fullmatch(value)
    return [playing[2], playing[1]] if playing else [role or "performer", value]


def _own_frames(kind: str, detail: str, values: list[str]) -> list[Any]:
    """The frames of a field's own kind, or none if those cannot hold its values."""
    if kind in ("", "TXXX"):
        return []
    if kind == "COMM":
        return [
            id3.COMM(
                LATIN1 if detail and "".join(values).isascii() else _UTF8, "eng", detail, values
            )
        ]
    if kind == "USLT":
        return [id3.USLT(_UTF8, "XXX", str(n or ""), text) for n, text in enumerate(values)]
    if kind == "UFID":
        return [] if values[1:] else [id3.UFID(detail, values[0].encode())]
    if kind.startswith("W"):
        fits = all(map(_URL.fullmatch, values)) and (kind == "WOAR" or not values[1:])
        return [id3.Frames[kind](url=url) for url in values] if fits else []
    frame = id3.Frames[kind](_UTF8, values)
    # A date frame would mangle a date such as "unknown".
    return [frame] if list(map(str, frame.text)) == values else []


def set_pictures(frames: Any, tags: Tags) -> None:
    frames.delall("APIC")
    taken = set()
    for number, picture in enumerate(tags.pictures, 1):
        # No two pictures may have the same description.
        text = f"{picture.desc} {number}".strip() if picture.desc in taken else picture.desc
        taken.add(text)
        mime = picture.mime.encode("ascii", "replace").decode()
        # Old players lose the picture behind a description in UTF-16.
        encoding = LATIN1 if text.isascii() else _UTF8
        frames.add(id3.APIC(encoding, mime, picture.type % 256, text, picture.data))


def _chapter_frames(tags: Tags) -> Iterator[Any]:
    entries = [f"ch{number:05}" for number in range(len(tags.chapters))]
    for entry, chapter in zip(entries, tags.chapters, strict=True):
        title = [id3.TIT2(_UTF8, chapter.title)]
        yield id3.CHAP(entry, chapter.start_ms, chapter.end_ms, sub_frames=title)
    while len(entries) > _MOST_ENTRIES:
        table = f"from-{entries[-_MOST_ENTRIES]}"
        yield id3.CTOC(table, id3.CTOCFlags.ORDERED, entries[-_MOST_ENTRIES:])
        entries[-_MOST_ENTRIES:] = [table]
    if entries:
        yield id3.CTOC("toc", id3.CTOCFlags.TOP_LEVEL | id3.CTOCFlags.ORDERED, entries)
