import mutagen
import pytest
from mutagen.mp4 import MP4FreeForm

from stream.audio import lame
from stream.audio.marks import write_mark
from stream.audio.mending import needs
from stream.audio.model import NO_CAPS, Caps, Style
from stream.audio.pcm import write_pcm
from stream.audio.tags.table import FREE
from stream.audio.transcode import retag
from tests.stream.audio.files import AAC, MP3, OPUS, add_picture, convert, tone, write


def verdict(source, codec, caps=NO_CAPS):
    return needs(source, convert(source, codec, caps)[0], codec, caps, Style())


def test_a_sound_output_needs_nothing_until_the_style_changes(tmp_path, codec):
    source = write(tmp_path / "x.flac", title="T", key="Am", chapter1="0:00:00.1", chapter1name="A")
    add_picture(source)
    output = convert(source, codec)[0]
    write_mark(output, "a", "b")
    assert needs(source, output, codec, NO_CAPS, Style()) == "nothing"
    assert needs(source, output, codec, NO_CAPS, Style(art="none")) == "retag"


@pytest.mark.parametrize(
    ("layout", "channels", "wrong"),
    [
        ("5.0", 5, {"opus", "mp3"}),
        ("6.1", 7, {"opus", "mp3"}),
        ("5.1", 6, {"mp3"}),
        ("stereo", 2, set()),
    ],
)
def test_wrong_speakers_and_quiet_downmixes_are_encoded(tools, tmp_path, layout, channels, wrong):
    source = tools.tones(tmp_path / "x.wav", layout, range(300, 300 + 200 * channels, 200))
    assert {c.family for c in (OPUS, MP3, AAC) if verdict(source, c) == "encode"} == wrong


@pytest.mark.parametrize(("level", "expected"), [(0.95, "nothing"), (2, "encode")])
def test_a_master_is_encoded_only_if_it_clipped(tools, tmp_path, level, expected):
    source = tools.tones(tmp_path / "x.wav", "mono", [1000], level, 0.2, "-c:a", "pcm_f32le")
    assert verdict(source, AAC) == expected


def test_emphasis_is_encoded(tmp_path):
    assert verdict(write(tmp_path / "x.flac", pre_emphasis="1"), OPUS) == "encode"


@pytest.mark.parametrize(
    ("rate", "cap", "pitch", "codec", "expected"),
    [
        (48_000, 16_000, 8_500, MP3, "encode"),
        (48_000, 16_000, 3_000, MP3, "nothing"),
        (48_000, 16_000, 7_500, OPUS, "encode"),
        (22_050, None, 10_500, OPUS, "encode"),
        (22_050, None, 10_500, AAC, "nothing"),
        (88_200, None, 24_200, AAC, "encode"),
        (96_000, None, 25_000, OPUS, "nothing"),
        (44_100, None, 21_000, OPUS, "nothing"),
    ],
)
def test_resampled_audio_is_encoded_only_if_it_aliased(tmp_path, rate, cap, pitch, codec, expected):
    write_pcm(tmp_path / "x.flac", tone(pitch, 0.2, rate), rate)
    assert verdict(tmp_path / "x.flac", codec, Caps(cap)) == expected


def test_an_unsigned_mp3_is_mended_without_encoding(tmp_path, monkeypatch):
    source = write(tmp_path / "x.flac", title="T")
    with monkeypatch.context() as release:
        release.setattr(lame, "sign", lambda file: None)
        old = convert(source, MP3)[0].rename(tmp_path / "old.mp3")
    assert needs(source, old, MP3, NO_CAPS, Style()) == "retag"
    retag(source, old, tmp_path / "new.mp3", MP3)
    assert (tmp_path / "new.mp3").read_bytes() == convert(source, MP3)[0].read_bytes()
    assert mutagen.File(tmp_path / "new.mp3").info.encoder_info.startswith("LAME")


def test_an_old_spelling_is_retagged(tmp_path):
    source = write(tmp_path / "x.flac", replaygain_track_gain="-3 dB")
    old = mutagen.File(output := convert(source, AAC)[0])
    del old[FREE + "replaygain_track_gain"]
    old[FREE + "REPLAYGAIN_TRACK_GAIN"] = [MP4FreeForm(b"-3 dB")]
    old.save()
    assert needs(source, output, AAC, NO_CAPS, Style()) == "retag"
