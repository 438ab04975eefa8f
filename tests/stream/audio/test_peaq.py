"""PEAQ through its public names, on generated signals."""

import math
import tracemalloc
from itertools import pairwise, repeat

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stream.audio.peaq import Reference, grade_blocks
from stream.model.audio import AudioError

RATE = 48_000
HOP = 1024


def in_16_bits(samples):
    return (np.clip(np.rint(samples * 32768), -32768, 32767) / 32768).astype(np.float32)


def sound(length=2 * RATE, channels=2, top=20_000, seed=0):
    """Pulsing pink noise. RandomState's stream never changes, so figures can be pinned."""
    hertz = np.fft.rfftfreq(length, 1 / RATE)
    spectrum = np.fft.rfft(np.random.RandomState(seed).normal(size=(channels, length)))
    pink = np.fft.irfft(spectrum * (hertz < top) / np.sqrt(hertz + 50), length)
    return in_16_bits(pink * (1 + 0.8 * np.sin(4 * np.pi * np.arange(length) / RATE)))


def noisy(samples, level=0.2, top=16_000):
    return in_16_bits(samples + level * sound(samples.shape[1], len(samples), top, seed=1))


def padded(samples, before=0, after=0):
    return np.pad(samples, ((0, 0), (before, after)))


def tone(hertz, level):
    return level * np.sin(2 * np.pi * hertz * np.arange(2 * RATE) / RATE)[None]


def grade(reference, degraded):
    return Reference(reference).grade(degraded)


def late_start():
    reference = padded(sound(), 50_000, 30_000)
    return reference, noisy(reference, 0.1)


def long_gap():
    reference = np.hstack([sound(RATE, 1), np.zeros((1, 45 * RATE), np.float32), sound(RATE, 1)])
    return reference, in_16_bits(reference * (1 + 0.2 * np.sin(np.arange(47 * RATE) / 9)))


PAIRS = {
    "stereo": lambda: (sound(), noisy(sound())),
    "mono": lambda: (sound(channels=1), noisy(sound(channels=1), 0.5)),
    "shortest": lambda: (sound(28 * HOP), noisy(sound(28 * HOP))),
    "late start": late_start,
    "long gap": long_gap,
    "pure tones": lambda: (
        in_16_bits(tone(1000, 0.5) + tone(12_000, 0.3)),
        in_16_bits(tone(1000, 0.5) + tone(12_000, 0.3) + tone(3100, 0.0005)),
    ),
    "one side lost": lambda: (sound(), sound() * np.float32([[1], [0]])),
}
GSTPEAQ_DI = {
    "stereo": 2.025,
    "mono": 0.934,
    "shortest": 2.12,
    "late start": 1.457,
    "long gap": 3.65,
    "pure tones": 0.813,
    "one side lost": 6.699,
}


@pytest.mark.parametrize("name", PAIRS)
def test_distortion_index_is_what_gstpeaq_printed(name):
    assert grade(*PAIRS[name]()).di == pytest.approx(GSTPEAQ_DI[name], abs=0.002)


def test_identical_signals_differ_in_nothing():
    result = grade(sound(), sound())
    differences = {k: v for k, v in result.movs.items() if not k.startswith(("Band", "Total"))}
    assert differences == pytest.approx(dict.fromkeys(differences, 0), abs=1e-6)
    assert result.odg == pytest.approx(0.21, abs=0.01)


def test_more_noise_grades_lower_and_a_reference_can_be_reused():
    reference = Reference(sound())
    grades = [reference.grade(noisy(sound(), level)).odg for level in (0.05, 0.2, 0.5, 1, 0.05)]
    assert all(a > b + 0.05 for a, b in pairwise(grades[:-1]))
    assert grades[-1] == grades[0]


@settings(max_examples=25)
@given(
    length=st.sampled_from([28 * HOP, 32 * HOP - 1, 32 * HOP, 33 * HOP - 1, 33 * HOP, 50_000]),
    channels=st.sampled_from([1, 2]),
    cuts=st.lists(st.integers(0, 50_000), max_size=12),
)
def test_blocks_of_any_size_give_exactly_the_same_grade(length, channels, cuts):
    reference = sound(length, channels)
    degraded = noisy(reference)
    blocks = (np.split(signal, sorted(cuts), axis=1) for signal in (reference, degraded))
    assert grade_blocks(zip(*blocks, strict=True)) == grade(reference, degraded)


def test_memory_does_not_grow_with_length():
    pair = sound(RATE, 1), noisy(sound(RATE, 1))

    def peak(seconds):
        tracemalloc.start()
        grade_blocks(repeat(pair, seconds))
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    assert peak(200) < peak(50) + 50_000


def test_input_may_be_strided_and_read_only():
    reference, degraded = (np.asfortranarray(signal) for signal in PAIRS["stereo"]())
    reference.flags.writeable = degraded.flags.writeable = False
    assert grade(reference, degraded) == grade(*PAIRS["stereo"]())


def test_silence_after_the_reference_ends_does_not_count():
    reference = padded(sound(), after=2 * HOP)
    degraded = noisy(reference)
    junk = sound(30 * RATE, seed=2)
    longer = grade(padded(reference, after=30 * RATE), np.hstack([degraded, junk]))
    assert longer.movs == pytest.approx(grade(reference, degraded).movs)


FAULTS = {
    "silence": np.zeros_like,
    "clipping": lambda x: in_16_bits(np.sign(x)),
    "white noise": lambda x: in_16_bits(np.random.default_rng(0).uniform(-1, 1, x.shape)),
    "constant": lambda x: np.full_like(x, -1),
    "highest tone": lambda x: np.resize(np.float32([1, -1]), x.shape),
    "one click": lambda x: padded(np.ones((len(x), 1), np.float32), after=x.shape[1] - 1),
    "vanishing": lambda x: x * np.float32(1e-25),
    "huge": lambda x: x * np.float32(1e30),
    "not finite": lambda x: np.resize(np.float32([np.nan, np.inf, -np.inf]), x.shape),
}


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("source", ["music", "quiet", "constant", "white noise", "highest tone"])
def test_no_signal_gives_nan(source, fault):
    music = sound(RATE)
    reference = {"music": music, "quiet": in_16_bits(music / 50)}.get(source)
    reference = FAULTS[source](music) if reference is None else reference
    result = grade(reference, FAULTS[fault](reference))
    assert all(map(math.isfinite, [result.di, *result.movs.values()]))
    assert -3.98 < result.odg < 0.22


@pytest.mark.parametrize("fault", ["silence", "vanishing"])
def test_silence_in_place_of_sound_gets_the_worst_grade(fault):
    assert grade(sound(), FAULTS[fault](sound())).odg == pytest.approx(-3.913, abs=0.001)


def test_a_faithful_copy_of_an_inaudible_reference_is_not_taken_for_lost():
    rumble = in_16_bits(tone(3, 0.01))
    assert grade(rumble, rumble).odg > -1


@pytest.mark.parametrize("side", [0, 1])
@pytest.mark.parametrize("dither", [0, 1])
def test_a_channel_that_is_silent_in_the_reference_is_left_out(side, dither):
    reference, degraded = PAIRS["stereo"]()
    reference[1 - side] = np.random.default_rng(0).integers(-dither, dither + 1, 2 * RATE) / 32768
    alone = grade(reference[[side]], degraded[[side]])
    assert grade(reference, degraded) == grade_blocks([(reference, degraded)]) == alone


def test_a_channel_that_starts_late_is_kept():
    reference = sound(25 * RATE)
    reference[1, : 23 * RATE] = 0
    degraded = np.vstack([reference[:1], noisy(reference[1:], 0.5)])
    assert grade_blocks([(reference, degraded)]).movs["AvgModDiff1B"] > 1


@pytest.mark.parametrize("strays", [0, 2])
def test_narrow_band_input_averages_bandwidth_over_all_its_sound(strays):
    reference = sound(channels=1, top=4000)
    reference[:, RATE : RATE + strays * HOP] += sound(channels=1)[:, : strays * HOP]
    movs = grade(reference, noisy(reference, top=4000)).movs
    assert 4000 < movs["BandwidthRefB"] * RATE / 2048 < 8000


UNGRADABLE = {
    "digital silence": (np.zeros((2, RATE), np.float32), "silent"),
    "faint hiss": (in_16_bits(sound() / 2000), "silent"),
    "nothing": (np.zeros((1, 0), np.float32), "too short"),
    "part of a frame": (sound(1000), "too short"),
    "a frame too few": (sound(28 * HOP - 1), "too short"),
    "sound only at the start": (padded(sound(RATE // 4), after=RATE), "too short"),
    "a click": (padded(sound(10), RATE, RATE), "too short"),
}


@pytest.mark.parametrize("name", UNGRADABLE)
def test_a_silent_or_short_reference_is_refused_with_the_cause(name):
    samples, cause = UNGRADABLE[name]
    reference = Reference(samples)
    assert reference.gradable is False
    with pytest.raises(AudioError, match=cause):
        reference.grade(samples)
    with pytest.raises(AudioError, match=cause):
        grade_blocks([(samples, np.ones_like(samples))])


def test_wrong_shapes_are_refused_with_the_cause():
    stereo = sound()
    with pytest.raises(AudioError, match="too short"):
        grade_blocks([])
    with pytest.raises(AudioError, match="mono or stereo"):
        Reference(stereo.T)
    with pytest.raises(AudioError, match="mono or stereo"):
        grade_blocks([(stereo[0], stereo[0])])
    with pytest.raises(AudioError, match="one length"):
        grade(stereo, stereo[:, 1:])
    with pytest.raises(AudioError, match="one length"):
        grade_blocks([(stereo, stereo[:1])])
    with pytest.raises(AudioError, match="channels changes"):
        grade_blocks([(stereo, stereo), (stereo[:1], stereo[:1])])
