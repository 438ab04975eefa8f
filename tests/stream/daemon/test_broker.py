"""The embedded broker, held to what Mosquitto does."""

import socket
from contextlib import ExitStack, contextmanager

import pytest

from tests.harness import Client, Daemon, Mosquitto, eventually

SUBSCRIBE_TO_KEPT = b"\x82\x09\x00\x01\x00\x04kept\x00"
SUBSCRIBED = b"\x90\x03\x00\x01\x00"
RETAINED_ON_KEPT = b"\x31\x07\x00\x04kept1"
GOODBYE = b"\xe0\x00"


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    with Daemon(tmp_path_factory.mktemp("broker"), "--codecs", "opus:64k") as running:
        yield running


@pytest.fixture(params=["embedded", "mosquitto"])
def port(request, program, tmp_path):
    """A broker that retains a message on `kept`, where somebody else is listening."""
    with ExitStack() as stack:
        if request.param == "embedded":
            port = request.getfixturevalue("daemon").mqtt_port
        else:
            port = stack.enter_context(Mosquitto(program("mosquitto"), tmp_path)).port
        other = stack.enter_context(Client(port, ["kept"]))
        other.send(b"1", "kept", retain=True)
        eventually(lambda: other.heard)
        yield port


@contextmanager
def connected(port, name, lasting=False, resumed=False):
    """A bare MQTT connection, which shows every byte. `name` is one letter."""
    flags = b"\x80" if lasting else b"\x82"  # with a user name, or amqtt would keep no session
    with socket.create_connection(("127.0.0.1", port), timeout=30) as raw:
        raw.sendall(b"\x10\x10\x00\x04MQTT\x04" + flags + b"\x00\x3c\x00\x01" + name + b"\x00\x01u")
        expect(raw, bytes([0x20, 2, resumed, 0]))
        yield raw


def expect(raw, packets):
    with raw.makefile("rb", buffering=0) as stream:
        assert b"".join(stream.read(1) for _ in packets) == packets


def test_a_client_hears_only_what_it_subscribed_to(port):
    with Client(port, ["mine"]) as client:
        client.send(b"2", "mine")
        eventually(lambda: ("mine", b"2") in client.heard)
    assert client.heard == [("mine", b"2")]


def test_a_retained_message_answers_a_subscription_and_not_a_connection(port):
    with connected(port, b"a", lasting=True) as raw:
        raw.sendall(SUBSCRIBE_TO_KEPT)
        expect(raw, SUBSCRIBED + RETAINED_ON_KEPT)
        raw.sendall(GOODBYE)
        assert raw.recv(1) == b""
    with connected(port, b"a", lasting=True, resumed=True) as raw:
        raw.sendall(SUBSCRIBE_TO_KEPT)
        expect(raw, SUBSCRIBED + RETAINED_ON_KEPT)


def test_a_client_with_an_enormous_packet_is_dropped(daemon):
    with connected(daemon.mqtt_port, b"b") as raw:
        raw.sendall(b"\x30\xff\xff\xff\x7f\x00\x01t")  # announces 256 MB
        assert raw.recv(1) == b""
    assert daemon.healthy()
