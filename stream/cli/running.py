"""Runs a command's coroutine so that it cleans up after itself, however it is stopped."""

from collections.abc import Coroutine
from typing import Any, TypeVar

T = TypeVar("T")


def run(work: Coroutine[Any, Any, T]) -> T:
    """Ctrl-C and SIGTERM cancel `work`, and pressing again does not cut its clean-up short."""
    import asyncio
    import signal

    from stream.cli.logs import configure_logs

    async def main() -> T:
        task = asyncio.ensure_future(work)
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(
                number, lambda: task.cancelling() or task.cancel()
            )
        return await task

    configure_logs("error")
    try:
        return asyncio.run(main())
    except asyncio.CancelledError:
        raise KeyboardInterrupt from None
