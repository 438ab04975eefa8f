"""A disk that is away says nothing about its files. Work waits for it, and then goes on."""

import asyncio
import time
from collections.abc import Callable

import structlog

from strategies import InputError
from stream.background import Pulse
from stream.model.status import Outage

BATCH_PATIENCE_SECONDS = 30
"""How long `pick` and `convert` wait. A daemon waits for as long as it takes."""

log = structlog.get_logger()


class Outages:
    """What work is waiting for. Each outage ends by itself, once its check passes."""

    def __init__(self, pulse: Pulse, batch: bool) -> None:
        self._pulse = pulse
        self._batch = batch
        self._waits: dict[object, Outage] = {}

    @property
    def current(self) -> tuple[Outage, ...]:
        return tuple(dict.fromkeys(self._waits.values()))

    async def wait(self, check: Callable[[], Outage | None]) -> bool:
        """Call `check` in a thread until it finds nothing, and say whether it found anything."""
        key, began = object(), time.monotonic()
        try:
            while outage := await asyncio.to_thread(check):
                if self._batch and time.monotonic() - began > BATCH_PATIENCE_SECONDS:
                    raise InputError(f"{outage.message}; run the command again once that is mended")
                if outage not in self.current:
                    log.error("work is paused", reason=outage.reason, cause=outage.message)
                self._waits[key] = outage
                await asyncio.sleep(0.5)
            return key in self._waits
        finally:
            if ended := self._waits.pop(key, None):
                self._pulse.beat()
                if ended not in self.current and not outage:
                    log.info("work goes on", after=ended.reason)
