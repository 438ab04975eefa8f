"""The daemon: an engine, with MQTT and the watcher in front of it and HTTP beside it."""

import asyncio
import gc
import os
import signal
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import structlog

from strategies import InputError
from stream.background import background
from stream.engine import Engine, open_engine
from stream.mqtt.connection import Broker
from stream.mqtt.link import Link
from stream.settings import Settings
from stream.web.routes import create_app
from stream.web.server import serve_http

log = structlog.get_logger()


@dataclass(frozen=True)
class Daemon:
    engine: Engine
    link: Link
    url: str


@asynccontextmanager
async def open_daemon(settings: Settings) -> AsyncIterator[Daemon]:
    """Run a daemon for as long as the block lasts. Unfinished jobs stay queued in its state."""
    if not settings.library:
        raise InputError("give --library: the folder that jobs may read")
    if settings.state is None:
        home = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state")
        settings = settings.model_copy(update={"state": home / "codecrace"})
    broker = Broker.of(settings)
    async with AsyncExitStack() as stack:
        engine = await stack.enter_async_context(open_engine(settings))
        if not settings.broker:
            from stream.mqtt.broker import embedded_broker

            broker = replace(
                broker, port=await stack.enter_async_context(embedded_broker(broker.port))
            )
        link = Link(engine, broker)
        server = serve_http(create_app(engine, link), settings.http_host, settings.http_port)
        url = f"http://{settings.http_host}:{await stack.enter_async_context(server)}/"
        await stack.enter_async_context(background(link.run()))
        stack.push_async_callback(link.sign_off)
        if settings.watch:
            from stream.library.watcher import Watcher

            await stack.enter_async_context(background(Watcher(engine).run()))
        log.info("started", broker=str(broker), http=url, state=str(settings.state))
        yield Daemon(engine, link, url)


async def serve(settings: Settings) -> None:
    """Run until signalled. A first SIGTERM lets outputs in progress finish; Ctrl-C does not."""
    signals: asyncio.Queue[int] = asyncio.Queue()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, signals.put_nowait, number)
    async with open_daemon(settings) as daemon:
        gc.freeze()  # Searching the imported modules would stall each full collection by 50 ms.
        if await signals.get() == signal.SIGTERM:
            log.info("draining", running=len(daemon.engine.queue.running))

            async def drain() -> None:
                await daemon.engine.drain()
                signals.put_nowait(0)

            async with background(drain()):
                await signals.get()
    log.info("stopped")
