"""Playlists, cue sheets and lyrics: files that name their tracks, or are named after one."""

import os
import posixpath
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote

from stream.library.roots import Libraries
from stream.model.jobs import JobError, fold
from stream.model.kinds import kind_of, suffix_of

MAX_BYTES = 64 << 20

_LINE = r"(?<![^\r\n])[ \t]*"  # iTunes ends its lines with CR alone
_ENTRY = re.compile(_LINE + r"(?![#\s])(?P<path>[^\r\n]*[^\s])")
_CUE_FILE = re.compile(_LINE + r'FILE[ \t]+(?P<path>"[^"\r\n]*"|\S+)(?P<type>[ \t]+\w+)?', re.I)
_URL = re.compile(r"(?!file:)[a-z][a-z0-9+.-]+://", re.I)


@dataclass
class Companion:
    """A companion's text, and each entry in it that names a track, with that track if it exists.

    `mentions` are the names whose outputs it depends on, those not yet in the library included.
    """

    name: str
    text: str = ""
    entries: list[tuple[re.Match[str], str | None]] = field(default_factory=list)
    mentions: set[str] = field(default_factory=set)
    track: str | None = None
    """The track that lyrics are named after."""

    def rewritten(
        self, target: str, target_of: Callable[[str], str | None]
    ) -> tuple[bytes, list[str]]:
        """Its content at `target`, naming the outputs by relative paths, and notes."""
        parts, position, unknown = [], 0, []
        for entry, track in self.entries:
            if not (output := track and target_of(track)):
                unknown.append(entry["path"])
                continue
            path = posixpath.relpath(f"/{output}", f"/{posixpath.dirname(target)}")
            if entry.re is _CUE_FILE:
                path = f'"{path}" {"MP3" if suffix_of(path) == ".mp3" else "WAVE"}'
            elif path[0] in "# \t":  # or it would be read as a comment, or be trimmed
                path = f"./{path}"
            parts += [self.text[position : entry.start("path")], path]
            position = entry.end()
        content = "".join([*parts, self.text[position:]]).encode(errors="surrogateescape")
        note = f"entries with no output were left as they are: {len(unknown):,}, such as "
        return content, [note + entry[:200] for entry in unknown[:1]]


def read_companion(libraries: Libraries, name: str) -> Companion:
    """Read it, and find its tracks on the source disk."""
    path, _ = libraries.locate(Path(name))
    finder, found = _Finder(libraries), Companion(name)
    if path.stat().st_size > MAX_BYTES:
        raise JobError("audio", f"a {kind_of(name)} may have at most {MAX_BYTES >> 20} MB")
    if kind_of(name) == "lyrics":
        found.text = path.read_bytes().decode(errors="surrogateescape")
        found.track, found.mentions = finder.find(name), {name}
        return found
    found.text = path.read_bytes().decode("utf-8-sig", "surrogateescape")
    for entry in (_CUE_FILE if kind_of(name) == "cue sheet" else _ENTRY).finditer(found.text):
        if not _URL.match(written := entry["path"].strip('"')):
            names = list(_readings(libraries, name, written))
            track = next(filter(None, map(finder.find, names)), None)
            found.entries.append((entry, track))
            found.mentions.update([track] if track else names)
    return found


def _readings(libraries: Libraries, companion: str, written: str) -> Iterator[str]:
    """The names in the libraries that an entry may mean, the likeliest first.

    A path from another machine is taken by its longest ending that a library has.
    """
    if written.lower().startswith("file:"):
        written = unquote(written[5:], errors="surrogateescape")
    for text in dict.fromkeys([written, written.replace("\\", "/")]):
        here = posixpath.normpath(posixpath.join(posixpath.dirname(companion), text))
        if not here.startswith(("/", "../")) and not re.match(r"[a-zA-Z]:/", text):
            yield here
    if "\0" not in text and (here.startswith(("/", "../")) or ":/" in text[:3]):
        parts = [part for part in posixpath.normpath(text).split("/") if part not in ("", "..")]
        for start in range(max(len(parts) - 20, 0), len(parts)):
            for root in libraries.roots:
                yield libraries.prefix(root) + "/".join(parts[start:])
        yield posixpath.join(posixpath.dirname(companion), *parts[-1:])


class _Finder:
    """Finds a track as Windows would, or after it was converted: in any case, with any suffix."""

    def __init__(self, libraries: Libraries) -> None:
        self._libraries = libraries
        self._listings: dict[str, dict[str, list[str]]] = {}

    def find(self, name: str) -> str | None:
        *folders, base = name.split("/")
        found = ""
        for folder in folders:
            if (spelt := next(self._named(found, folder), None)) is None:
                return None
            found += f"{spelt}/"
        tracks = (n for n in self._named(found, base, stem=True) if kind_of(n) == "audio")
        return next((found + track for track in tracks), None)

    def _named(self, folder: str, wanted: str, stem: bool = False) -> Iterator[str]:
        if folder not in self._listings:
            listing = self._listings.setdefault(folder, {})
            for each in sorted(self._list(folder)):
                for key in {f"={each}", f"~{fold(each)}", f".{fold(os.path.splitext(each)[0])}"}:
                    listing.setdefault(key, []).append(each)
        keys = [f"={wanted}", f"~{fold(wanted)}", *[f".{fold(os.path.splitext(wanted)[0])}"] * stem]
        return (name for key in keys for name in self._listings[folder].get(key, ()))

    def _list(self, folder: str) -> list[str]:
        if not folder and len(self._libraries.roots) > 1:
            return [root.name for root in self._libraries.roots]
        try:
            return os.listdir(self._libraries.path(folder) or "")
        except OSError:
            return []
