"""ASF attributes: read from WMA."""

import re
from typing import Any

from stream.audio.pictures import image_mime
from stream.audio.tags.model import Tags
from stream.audio.tags.table import names_by_place

_NAMES = names_by_place("asf")
# The kind and the size, then a MIME type and a description in UTF-16, then the picture.
_PICTURE = re.compile(rb"(.).{4}(?:..)*?\0\0((?:..)*?)\0\0", re.DOTALL)
_TECHNICAL = re.compile(
    r"WMFSDK.*|IsVBR|DeviceConformanceTemplate|VBR Peak|Buffer Average|ASFLeakyBucketPairs"
    r"|WM/(WMADRC.*|Tool.*|EncodingTime|MediaClass.*)"
)


def read(attributes: Any, tags: Tags) -> None:
    for key, attribute in attributes:
        value = attribute.value
        if key == "WM/Picture" and (head := _PICTURE.match(value)):
            data, text = value[head.end() :], head[2].decode("utf-16-le", "replace")
            tags.add_picture(data, image_mime(data), head[1][0], text)
        elif _TECHNICAL.fullmatch(key):
            continue
        elif isinstance(value, bytes):
            tags.lose(f"the binary tag {key}")
        else:
            name = _NAMES.get(key.upper(), key.removeprefix("WM/"))
            tags.add(name, [int(value) if isinstance(value, bool) else value])
    # WM/Track is the older field, and counts from 0.
    if (older := tags.fields.pop("TRACK", [""])[0]).isdecimal():
        tags.fields.setdefault("TRACKNUMBER", [str(int(older) + 1)])
