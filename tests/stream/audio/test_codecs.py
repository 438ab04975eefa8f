from hypothesis import given
from hypothesis import strategies as st

from strategies import InputError
from stream.model.codecs import parse_codec, parse_codecs

PIECES = ["opus", "MP3", "aac", "music", ":", " ", ",", ";", "v", "abr", "cbr", "k", "bps", "٣"]
NUMBERS = st.integers(0, 600).map(str)
NEAR = st.tuples(
    st.sampled_from(["opus:", "MP3:", "mp3:v", "mp3:abr", "mp3 : cbr ", "aac:", "aac:v"]),
    NUMBERS,
    st.sampled_from(["", "k", " kbps", "K,music"]),
)


@given(st.text() | NEAR.map("".join) | st.lists(st.sampled_from(PIECES) | NUMBERS).map("".join))
def test_any_text_is_refused_or_gives_codecs_whose_names_read_back(text):
    try:
        codecs = parse_codecs(text)
    except InputError as error:
        assert str(error)
        return
    assert codecs and len(set(codecs)) == len(codecs)
    for codec in codecs:
        assert parse_codec(codec.name) == codec
        assert 0 < codec.nominal_kbps < codec.ceiling_kbps
