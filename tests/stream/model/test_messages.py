import json
import os
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from strategies import InputError
from stream.learning.question import build_profile
from stream.model.messages import read_job, read_object, read_rating
from stream.mqtt.connection import Broker
from stream.settings import ProfileSettings, Settings

PROFILES = {
    "default": build_profile("default", ProfileSettings(strategy="cartesian", scale="1:5")),
    "plain": build_profile("plain", ProfileSettings()),
}
TEXT = st.text(st.characters(exclude_categories=()), max_size=12)
VALUES = st.one_of(
    TEXT,
    st.sampled_from(["a", "..", "a/b", "#", "default", "opus:64k", "\udce9", None, [], {}, True]),
    st.integers(),
    st.floats(),
)
KEYS = ("id", "path", "profile", "listener", "item", "codec", "score")
RATING = {"listener": "Ann ", "item": 7, "codec": "Opus:64K", "score": 4}


@given(st.binary(max_size=40))
def test_any_bytes_are_an_object_or_a_clear_error(payload):
    with suppress(InputError):
        assert isinstance(read_object(payload), dict)


@given(st.dictionaries(st.sampled_from(KEYS), VALUES, max_size=3))
def test_an_accepted_job_cannot_escape_into_a_topic_or_a_path(fields):
    with suppress(InputError):
        job = read_job(read_object(json.dumps({"path": "x", **fields}).encode()))
        assert b"\0" not in os.fsencode(job.path)
        for name in filter(None, (job.id, job.profile)):
            assert not set(name) & set('/+#\0\n\\"') and name.strip(".") and name.encode()


@given(st.dictionaries(st.sampled_from(KEYS), VALUES, max_size=2))
def test_an_accepted_rating_can_be_stored(fields):
    with suppress(InputError):
        *names, score = read_rating(read_object(json.dumps(RATING | fields).encode()), PROFILES)
        assert 0 <= score <= 1 and all(name.encode() for name in names)


def test_a_rating_is_scaled_and_its_names_are_normalised():
    assert read_rating(RATING, PROFILES) == ("default", "ann", "7", "opus:64k", 0.75)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"score": float("nan")}, "outside the scale"),
        ({"score": "4"}, "as a number"),
        ({"codec": "mp3:v2"}, "not a candidate"),
        ({"profile": "plain"}, "takes no ratings"),
        ({"listener": ""}, "listener"),
    ],
)
def test_a_bad_rating_names_its_cause(change, cause):
    with pytest.raises(InputError, match=cause):
        read_rating(RATING | change, PROFILES)


def test_a_password_in_the_address_is_used_and_never_shown():
    broker = Broker.of(Settings(broker="mqtts://me:p%40ss@localhost"))
    assert (broker.port, broker.username, broker.password) == (8883, "me", "p@ss")
    assert "p@ss" not in f"{broker} {broker!r}"
    with pytest.raises(InputError) as caught:
        Broker.of(Settings(broker="http://me:secret@localhost"))
    assert "secret" not in str(caught.value)
