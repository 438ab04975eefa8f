"""Runs a command's coroutine so that it cleans up after itself, however it is stopped."""

import signal
from collections.abc import Coroutine
from typing import Any, TypeVar

T = TypeVar("T")


def run(work: Coroutine[Any, Any, T], log_level: str = "error") -> T:
    """Ctrl-C and SIGTERM cancel `work`, and pressing again does not cut its clean-up short."""
    early = []  # raised at once, an interrupt would leave the event loop half built
    signal.signal(signal.SIGINT, lambda number, _: early.append(number))

    import asyncio

    from stream.cli.logs import configure_logs

    async def main() -> T:
        task = asyncio.ensure_future(work)
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(
                number, lambda: task.cancelling() or task.cancel()
            )
        if early:
            task.cancel()
        return await task

    configure_logs(log_level)
    try:
        return asyncio.run(main())
    except asyncio.CancelledError:
        raise KeyboardInterrupt from None
