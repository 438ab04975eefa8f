"""How the event loop's tasks are tied to a block, and how they wait for one another."""

import asyncio
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager
from typing import Any, TypeVar

T = TypeVar("T")


@asynccontextmanager
async def background(*work: Coroutine[Any, Any, None]) -> AsyncIterator[None]:
    """Run `work` until the block ends. The first error, in either, ends both and is raised bare."""
    try:
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(coroutine) for coroutine in work]
            yield
            for task in tasks:
                task.cancel()
    except BaseExceptionGroup as errors:
        first: BaseException = errors
        while isinstance(first, BaseExceptionGroup):
            first = first.exceptions[0]
        raise first from first.__cause__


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
