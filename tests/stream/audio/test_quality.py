import numpy as np
import pytest

from stream.audio.decode import read_clip
from stream.audio.measure import measure_clip
from stream.audio.pcm import to_16_bits
from stream.audio.peaq import Reference, network, selftest
from stream.model.audio import CriterionError
from stream.model.codecs import parse_codec
from tests.stream.audio.files import OPUS, convert, round_trip, sound, write


def low_pass(samples, hertz):
    spectrum = np.fft.rfft(samples)
    spectrum[:, np.fft.rfftfreq(samples.shape[1], 1 / 48_000) > hertz] = 0
    return np.fft.irfft(spectrum, samples.shape[1]).astype(np.float32)


def means(pairs):
    grades = [Reference(to_16_bits(a)).grade(to_16_bits(b)) for a, b in pairs]
    return np.mean([(grade.quality, grade.odg) for grade in grades], axis=0)


@pytest.fixture(scope="module")
def music(shared):
    """Clips of real music, each with its copy in Opus at 96k."""
    clips = [read_clip(path, 0, 3) for path in sorted((shared / "audio/music").iterdir())[::2]]
    return [(clip, round_trip(clip, OPUS).samples) for clip in clips]


@pytest.mark.parametrize("hertz", [12_000, 16_000])
def test_a_dull_source_moves_odg_and_not_quality(music, hertz):
    quality, odg = means(music) - means((low_pass(a, hertz), low_pass(b, hertz)) for a, b in music)
    assert abs(quality) < 0.15 < odg


def test_a_copy_that_lost_its_treble_scores_below_opus(music):
    assert means((a, low_pass(a, 11_000)) for a, _ in music)[0] < means(music)[0] - 0.2


def test_the_ends_of_the_scale():
    samples = to_16_bits(sound(1, 48_000))
    assert Reference(samples).grade(samples).quality == 5
    assert Reference(samples).grade(0 * samples).quality == 1


def test_one_pass_serves_quality_and_peaq(tmp_path, monkeypatch):
    grades, grade = [], Reference.grade
    monkeypatch.setattr(Reference, "grade", lambda *a: grades.append(grade(*a)) or grades[-1])
    found = measure_clip(
        write(tmp_path / "x.flac", 1), 0, [parse_codec("opus:32k")], ["quality", "peaq"]
    )
    [only], [values] = grades, found.values()
    assert (values["quality"], values["peaq"]) == (only.quality, only.odg / -4)


def test_a_wrong_grade_is_caught(monkeypatch):
    monkeypatch.setattr(network, "_OUTPUT_BIAS", 0.0)
    with pytest.raises(CriterionError, match="known pair"):
        selftest.check_known_grade()


@pytest.mark.parametrize("name", ["opus:40k", "mp3:v7", "mp3:96k", "mp3:abr100k", "aac:80k"])
def test_ffmpeg_does_the_same_with_a_settings_arguments(tools, tmp_path, name):
    codec, source = parse_codec(name), write(tmp_path / "x.flac", 2, 48_000)
    theirs = tools.recode(source, f"theirs{codec.extension}", *codec.ffmpeg.split())
    ours = convert(source, codec)[0]
    assert theirs.stat().st_size == pytest.approx(ours.stat().st_size, rel=0.04)
    assert len({tools.ffprobe(path)["streams"][0]["codec_name"] for path in (ours, theirs)}) == 1
