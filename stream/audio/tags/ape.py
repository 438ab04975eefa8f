"""APEv2 tags: read from WavPack, Monkey's Audio, TAK, Musepack and MP3."""

from typing import Any

from mutagen.apev2 import BINARY

from stream.audio.pictures import image_mime
from stream.audio.tags.model import FRONT_COVER, Tags

_PICTURE_KINDS = {"cover art (front)": FRONT_COVER, "cover art (back)": 4}


def read(items: Any, tags: Tags) -> None:
    for name, item in items.items():
        if item.kind != BINARY:
            tags.add(name, str(item).split("\0"))
        elif name.lower().startswith("cover art"):
            _file_name, _, data = item.value.partition(b"\0")
            tags.add_picture(data, image_mime(data), _PICTURE_KINDS.get(name.lower(), 0))
        else:
            tags.lose(f"the binary tag {name}")
