"""What every part of the engine is given."""

from dataclasses import dataclass, field

from stream.library.roots import Libraries
from stream.pulse import Pulse
from stream.store import Store
from stream.workers.leases import Workers


@dataclass(frozen=True)
class Context:
    store: Store
    workers: Workers
    libraries: Libraries
    pulse: Pulse = field(default_factory=Pulse)
