"""Writes webMUSHRA's configuration for one listener. Its paths start at webMUSHRA's own folder."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

MAX_CONDITIONS = 12
REFERENCE = "reference"

_WELCOME = (
    "Please use headphones in a quiet room. Each page plays one clip. Compare every condition "
    "with the reference, and rate how near it comes. One condition is the reference itself, so "
    "at least one deserves 100."
)


def stimulus_file(item: str, condition: str) -> str:
    """Where a stimulus lies within a test's folder."""
    return f"audio/{item}/{condition.replace(':', '-')}.wav"


def configuration(test: str, items: Sequence[str], codecs: Sequence[str]) -> str:
    """YAML for a test whose folder is `configs/<test>`: a MUSHRA trial for each item."""

    def path(item: str, condition: str) -> str:
        return f"configs/{test}/{stimulus_file(item, condition)}"

    trials = [
        {
            "type": "mushra",
            "id": item,
            "name": f"Clip {number} of {len(items)}",
            "content": "Rate each condition against the reference.",
            "showWaveform": True,
            "enableLooping": True,
            "randomize": True,
            "createAnchor35": True,
            "createAnchor70": True,
            "reference": path(item, REFERENCE),
            "stimuli": {codec: path(item, codec) for codec in codecs},
        }
        for number, item in enumerate(items, 1)
    ]
    welcome = {"type": "generic", "id": "welcome", "name": "Welcome", "content": _WELCOME}
    volume = {
        "type": "volume",
        "id": "volume",
        "name": "Volume",
        "content": "Set a comfortable level.",
        "stimulus": path(items[0], REFERENCE),
        "defaultVolume": 0.5,
    }
    finish = {
        "type": "finish",
        "name": "Thank you",
        "content": "Please send your ratings.",
        "showResults": False,
        "writeResults": True,
    }
    settings = {
        "testname": "Listening test",
        "testId": test,
        "bufferSize": 2048,
        "stopOnErrors": True,
        "showButtonPreviousPage": True,
        "remoteService": "service/write.php",
        "pages": [welcome, volume, *trials, finish],
    }
    return "".join(f"{line}\n" for line in _yaml(settings))


def _yaml(mapping: Mapping[str, Any]) -> Iterator[str]:
    """Block style, in which a scalar may be written as in JSON."""
    for name, value in mapping.items():
        key = name if name.isalnum() else json.dumps(name)
        if isinstance(value, dict):
            yield f"{key}:"
            yield from (f"  {line}" for line in _yaml(value))
        elif isinstance(value, list):
            yield f"{key}:"
            for first, *rest in map(_yaml, value):
                yield f"  - {first}"
                yield from (f"    {line}" for line in rest)
        else:
            yield f"{key}: {json.dumps(value)}"
