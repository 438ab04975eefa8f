"""What every part that hands out work is given."""

from dataclasses import dataclass

from stream.background import Pulse
from stream.library.outages import Outages
from stream.library.roots import Libraries
from stream.store import Store
from stream.workers.leases import Workers


@dataclass(frozen=True)
class Context:
    store: Store
    workers: Workers
    libraries: Libraries
    batch: bool
    """Whether it runs one command, and no jobs. It then races only a complete pool."""
    pulse: Pulse
    outages: Outages
