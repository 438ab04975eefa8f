"""Codecrace's public names. They live in `strategies`, `stream` and `sims`, which work as well.

>>> import codecrace
>>> codecrace.Problem.parse(["opus:64k", "opus:96k"], "peaq + size").inputs
('peaq', 'size')
>>> codecrace.audio.codecs.parse_codec("Opus: 96k").name
'opus:96k'
"""

from typing import Any

from strategies import *  # noqa: F403
from strategies import __all__ as __all__

# These load FFmpeg, or much else, so each waits until it is asked for.
_PACKAGES = {"audio": "stream.audio", "sims": "sims"}


def __getattr__(name: str) -> Any:
    if name not in _PACKAGES:
        raise AttributeError(f"module 'codecrace' has no attribute {name!r}")
    return __import__(_PACKAGES[name], fromlist=["*"])
