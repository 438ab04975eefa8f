import json
import shutil
from dataclasses import replace

import numpy as np
import pytest

from sims.cli.denoise import denoise
from sims.denoise.experiment import Setup, run_experiment, splits
from sims.denoise.pairs import Collector
from sims.denoise.samples import SAMPLES
from strategies import InputError
from stream.audio.pcm import write_pcm
from tests.sims.denoise.voices import hiss, voice

SETUP = Setup(["wiener", "identity"], list(SAMPLES), (0, 10), 40, 3, 0, 0.1, 0.05)


@pytest.fixture
def folders(tmp_path):
    for name, make, count in (("speech", voice, 6), ("noise", hiss, 4)):
        (tmp_path / name).mkdir()
        for seed in range(count):
            write_pcm(tmp_path / name / f"{seed}.wav", make(1, seed)[None])
    return tmp_path / "speech", tmp_path / "noise"


def run(clean, noise, setup=SETUP):
    return run_experiment(clean, noise, setup, 1, lambda *_: None, lambda _: None)


@pytest.mark.parametrize("counts", [(3, 3), (3, 17), (30, 12), (7, 5), (45, 60)])
def test_test_files_are_all_those_that_training_cannot_touch(counts):
    for split in splits(*counts, SETUP):
        assert len(np.unique(split.test, axis=0)) == len(split.test)
        for kind, count in enumerate(counts):
            tested = set(split.test[:, kind])
            trained = {file for cells in split.train.values() for file in cells[..., kind].flat}
            assert tested == set(range(count)) - trained


def test_each_sample_has_its_shape():
    train = next(splits(30, 12, SETUP)).train
    shapes = {name: cells.shape[:-1] for name, cells in train.items()}
    assert shapes == {"cartesian": (20, 8), "partial": (2, 20), "block": (4, 5, 2), "iid": (8,)}
    for name in ("iid", "partial", "block"):
        for kind in range(2):
            parts = [set(np.ravel(part[..., kind])) for part in train[name]]
            assert sum(map(len, parts)) == len(set.union(*parts))


def test_a_huge_grid_is_refused_but_sparse_samples_of_it_are_not():
    with pytest.raises(InputError, match="iid,block"):
        next(splits(50_000, 50_000, SETUP))
    assert len(next(splits(5000, 5000, replace(SETUP, samples=["iid"]))).test) == 16_660


def test_the_command_reports_saves_and_is_repeatable(cli, folders, tmp_path):
    flags = ["--denoisers", "Wiener, identity", "--snr", "0:10", "--runs", 3, "--workers", 1]
    files = ["--save", tmp_path / "w.json", "--report", tmp_path / "r.html"]
    result = cli("denoise", *folders, *flags, *files, "--json").json
    alone = run(*folders, replace(SETUP, samples=result["setup"]["samples"]))
    assert result["cartesian"]["weights"] == pytest.approx(alone.findings["plain"].main.weights)
    for found in (result, result["perceptual"]):
        for fit in (found[sample] for sample in SAMPLES):
            assert sum(fit["weights"].values()) == pytest.approx(1)
            assert fit["test_error"] < fit["single"]["identity"] / 2
            assert fit["bound"] == fit["train_error"] + fit["margin"] and fit["vacuous"]
    saved = json.loads((tmp_path / "w.json").read_text())
    assert saved["weights"]["plain"] == pytest.approx(result["cartesian"]["weights"])
    assert "(vacuous)" in (tmp_path / "r.html").read_text()


def test_the_smallest_experiment_prints_tables(folders, capsys):
    denoise(*folders, denoisers="wiener,identity", files=3, workers=1)
    out, err = capsys.readouterr()
    assert "cartesian (CEMD)" in out and "PSP needs more files" in out
    assert "took 3 of the 6 files" in err


def test_unusable_and_repeated_files_are_skipped_with_a_reason(folders):
    speech, warnings = folders[0], []
    shutil.copy(speech / "0.wav", speech / "copy.wav")
    (speech / "broken.flac").write_text("not audio")
    write_pcm(speech / "silent.wav", np.zeros((1, 48_000)))
    write_pcm(speech / "short.wav", voice(0.5)[None])
    assert len(Collector(0, (0, 10), warnings.append).draw(speech, 40)) == 6
    for reason in ("same audio", "broken.flac", "is silent", "under a second"):
        assert sum(reason in warning for warning in warnings) == 1


@pytest.mark.parametrize(("left", "message"), [(0, "holds no audio files"), (2, "at least 3")])
def test_too_few_files(folders, left, message):
    for path in sorted(folders[1].iterdir())[left:]:
        path.unlink()
    with pytest.raises(InputError, match=message):
        run(*folders)


def test_one_folder_inside_the_other_is_refused(folders):
    with pytest.raises(InputError, match="overlap"):
        run(folders[0], folders[0].parent)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"denoisers": ["wavenet", "wiener"]}, "no denoiser 'wavenet'"),
        ({"denoisers": ["wiener"]}, "at least two"),
        ({"samples": ["grid"]}, "--samples"),
        ({"snr": (10, 0)}, "--snr"),
        ({"delta": float("nan")}, "--delta"),
    ],
)
def test_bad_settings_are_named(change, message):
    with pytest.raises(InputError, match=message):
        replace(SETUP, **change)


def test_saving_over_audio_is_refused(cli, folders):
    done = cli("denoise", *folders, "--save", folders[0] / "0.wav", status=2)
    assert ".json" in done.stderr


def test_a_skipped_file_is_named_and_the_exit_status_says_so(cli, folders):
    (folders[0] / "broken.wav").write_text("no audio")
    flags = "--denoisers=wiener,identity", "--samples=iid,cartesian", "--workers=1"
    done = cli("denoise", *folders, *flags, status=1)
    assert "broken.wav" in done.stderr
    assert "learned on the cartesian sample" in " ".join(done.stdout.split())
