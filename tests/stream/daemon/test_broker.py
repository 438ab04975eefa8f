"""The embedded broker, held to what Mosquitto does."""

import socket
from contextlib import ExitStack, contextmanager

import pytest

from tests.harness import Client, Mosquitto, eventually
from tests.warm import Daemon

NEW_SESSION, OLD_SESSION = b"\x20\x02\x00\x00", b"\x20\x02\x01\x00"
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
def connected(port, name, lasting=False, answers=(NEW_SESSION,)):
    """A bare MQTT connection, which shows every byte. `name` is one letter."""
    flags = b"\x00" if lasting else b"\x02"
    with socket.create_connection(("127.0.0.1", port), timeout=30) as raw:
        raw.sendall(b"\x10\x0d\x00\x04MQTT\x04" + flags + b"\x00\x3c\x00\x01" + name)
        assert read(raw, 4) in answers
        yield raw


def read(raw, count):
    return b"".join(raw.recv(1) for _ in range(count))


def subscribe(raw, topic, qos):
    """To a topic of four letters. Nothing may come before the broker's answer."""
    raw.sendall(b"\x82\x09\x00\x01\x00\x04" + topic + bytes([qos]))
    assert read(raw, 5) == b"\x90\x03\x00\x01" + bytes([qos])


def test_a_client_hears_only_what_it_subscribed_to(port):
    with Client(port, ["mine"]) as client:
        client.send(b"2", "mine")
        eventually(lambda: ("mine", b"2") in client.heard)
    assert client.heard == [("mine", b"2")]


def test_a_retained_message_answers_a_subscription_and_not_a_connection(port):
    resumed = OLD_SESSION, NEW_SESSION  # amqtt keeps a session for about a second at most
    for answers in ([NEW_SESSION], resumed):
        with connected(port, b"a", lasting=True, answers=answers) as raw:
            subscribe(raw, b"kept", 0)
            assert read(raw, 9) == b"\x31\x07\x00\x04kept1"
            raw.sendall(GOODBYE)
            assert raw.recv(1) == b""


def test_a_retained_message_keeps_its_lower_qos(port):
    retained = b"\x31\x07\x00\x04once1"
    with Client(port, ["once"]) as witness, connected(port, b"b") as raw:
        raw.sendall(retained)
        eventually(lambda: witness.heard)
        subscribe(raw, b"once", 1)
        assert read(raw, 9) == retained


def test_a_client_that_never_acknowledges_leaves_no_traceback(daemon):
    with Client(daemon.mqtt_port, ["deaf"]) as sender, connected(daemon.mqtt_port, b"c") as raw:
        sender.send(b"1", "deaf", retain=True)
        eventually(lambda: sender.heard)
        subscribe(raw, b"deaf", 1)
        assert read(raw, 11).startswith(b"\x33\x09\x00\x04deaf")
        subscribe(raw, b"more", 1)  # answered when the broker has given up waiting
    assert daemon.healthy() and "Traceback" not in daemon.log


def test_a_client_with_an_enormous_packet_is_dropped(daemon):
    with connected(daemon.mqtt_port, b"d") as raw:
        raw.sendall(b"\x30\xff\xff\xff\x7f\x00\x01t")  # announces 256 MB
        assert raw.recv(1) == b""
    assert daemon.healthy()
