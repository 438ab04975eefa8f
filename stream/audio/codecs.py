"""The public name of `stream.model.codecs`."""

from stream.model.codecs import *  # noqa: F403
