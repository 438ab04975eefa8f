"""The embedded broker: enough to start with. It listens on loopback and keeps nothing on disk."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any

from amqtt.adapters import StreamReaderAdapter, StreamWriterAdapter
from amqtt.broker import Broker
from amqtt.contexts import BrokerConfig, ListenerConfig, ListenerType
from amqtt.mqtt.protocol.broker_handler import BrokerProtocolHandler
from amqtt.session import Session

from strategies import InputError

MAX_PACKET_BYTES = 4 * 2**20


class _BoundedReader(StreamReaderAdapter):
    """amqtt would take a packet of any size into memory."""

    async def read(self, n: int = -1) -> bytes:
        if n > MAX_PACKET_BYTES:
            raise ConnectionAbortedError(
                f"a packet of {n:,} bytes; the limit is {MAX_PACKET_BYTES:,}"
            )
        return await super().read(n)


class _Broker(Broker):
    """Retained messages answer a subscription, as MQTT asks.

    amqtt would also send a client that connects those of every other client's subscriptions, and
    drop it if one of them changed meanwhile.
    """

    async def _publish_retained_messages_for_subscription(self, *_: Any) -> None:
        """amqtt calls this for a connection too, so `_handle_subscription` does its work."""

    async def _handle_subscription(
        self, session: Session, handler: BrokerProtocolHandler, packet: asyncio.Future[Any]
    ) -> None:
        await super()._handle_subscription(session, handler, packet)
        sending = [
            handler.mqtt_publish(topic, message.data, min(qos, message.qos), retain=True)
            for wanted, qos in packet.result().topics
            for topic, message in self.retained_messages.items()
            if self._matches(topic, wanted)
        ]
        await asyncio.gather(*sending, return_exceptions=True)  # a client need not stay to answer


@asynccontextmanager
async def embedded_broker(port: int) -> AsyncIterator[int]:
    """Run a broker, and give its port: any free one if `port` is 0."""
    broker = _Broker(
        BrokerConfig(
            listeners={"default": ListenerConfig(type=ListenerType.EXTERNAL)},
            plugins={"amqtt.plugins.authentication.AnonymousAuthPlugin": {"allow_anonymous": True}},
        )
    )

    async def serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            with suppress(OSError, EOFError, asyncio.CancelledError):
                adapters = _BoundedReader(reader), StreamWriterAdapter(writer)
                await broker.external_connected(*adapters, "default")
        finally:
            writer.close()

    await broker.start()
    try:
        try:
            server = await asyncio.start_server(serve, "127.0.0.1", port)
        except OSError as error:
            raise InputError(
                f"cannot start the embedded broker on port {port} ({error.strerror}); choose "
                f"another --mqtt-port, or use what is there: --broker mqtt://127.0.0.1:{port}"
            ) from None
        try:
            yield server.sockets[0].getsockname()[1]
        finally:
            server.close()
    finally:
        with suppress(TimeoutError):
            async with asyncio.timeout(2):
                await broker.shutdown()
