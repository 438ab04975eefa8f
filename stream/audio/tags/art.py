"""Embedded pictures, brought into a style."""

from copy import copy

from mutagen.flac import Picture

from stream.audio.pictures import fit_picture
from stream.audio.tags.model import Tags
from stream.model.audio import MAX_ART_BYTES, AudioError, Style


def style_pictures(tags: Tags, style: Style) -> None:
    """Drop or shrink the pictures, and keep what is left within the limit."""
    pictures, tags.pictures, room = tags.pictures, [], MAX_ART_BYTES
    for picture in pictures if style.art != "none" else ():
        styled = as_jpeg(picture, style.art, tags) if isinstance(style.art, int) else picture
        if styled and len(styled.data) > room:
            tags.lose(f"pictures past {MAX_ART_BYTES >> 20} MiB in all; shrink them with --art")
        elif styled:
            tags.pictures.append(styled)
            room -= len(styled.data)


def as_jpeg(picture: Picture, longest: int, tags: Tags) -> Picture | None:
    """A copy as baseline JPEG, or None and a note."""
    try:
        data = fit_picture(picture.data, longest)
    except AudioError as error:
        tags.lose(f"a picture of type {picture.mime} ({error})")
        return None
    made = copy(picture)
    made.data, made.mime = data, "image/jpeg"
    made.width = made.height = made.depth = made.colors = 0  # Zeros mean "not given".
    return made
