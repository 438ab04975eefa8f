"""The public name of `stream.model.audio`."""

from stream.model.audio import *  # noqa: F403
