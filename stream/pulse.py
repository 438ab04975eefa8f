"""How the engine's loops wait for one another."""

import asyncio
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")


class Pulse:
    """Whoever changes shared state calls `beat`; whoever depends on it waits in `until`."""

    def __init__(self) -> None:
        self._event = asyncio.Event()

    def beat(self) -> None:
        self._event.set()
        self._event = asyncio.Event()

    async def until(self, look: Callable[[], T | None]) -> T:
        """Call `look` now and after each beat, and return its first true result."""
        while not (found := look()):
            await self._event.wait()
        return found

    async def tick(self) -> None:
        """Beat every second, for the conditions that depend on the time."""
        while True:
            await asyncio.sleep(1)
            self.beat()
