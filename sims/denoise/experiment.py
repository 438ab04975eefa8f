"""The whole experiment: split the files, denoise each pair once, and fit every sample."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from sims.denoise.denoisers import require
from sims.denoise.fitting import Fit, average, fit
from sims.denoise.pairs import LOSSES, Collector, Recording, ear_gain, pair_grams
from sims.denoise.pruning import Selection, choose_one
from sims.denoise.samples import SAMPLES
from strategies import InputError
from strategies.bounds.cartesian import Ints
from strategies.criteria import Floats
from stream.workers.processes import map_in_processes

_FEWEST_FILES = 3
_MOST_PAIRS = 500_000
_TEST_PARTNERS = 10
_MOST_DECIBELS = 100

_Grams = Mapping[tuple[int, int], Floats]


@dataclass(frozen=True)
class Setup:
    """What is asked for. `files` is the most to take from each folder."""

    denoisers: Sequence[str]
    samples: Sequence[str]
    snr: tuple[float, float]
    files: int
    runs: int
    seed: int
    epsilon: float
    delta: float

    def __post_init__(self) -> None:
        require(self.denoisers)
        if len(self.denoisers) < 2:
            raise InputError("A mix needs at least two denoisers. Add one to --denoisers.")
        if not self.samples or not set(self.samples) <= set(SAMPLES):
            raise InputError(f"--samples takes one or more of {', '.join(SAMPLES)}.")
        if not -_MOST_DECIBELS <= self.snr[0] <= self.snr[1] <= _MOST_DECIBELS:
            raise InputError(f"--snr must run from low to high, within ±{_MOST_DECIBELS} dB.")
        if not (0 < self.delta < 1 and 0 < self.epsilon < 1):
            raise InputError("--epsilon and --delta must each lie between 0 and 1.")


@dataclass(frozen=True)
class Findings:
    """The results for one loss. `runs` has a fit for each split; PSP runs on the first."""

    runs: dict[str, list[Fit]]
    psp: Selection | None

    @property
    def fits(self) -> dict[str, Fit]:
        return {sample: average(fits) for sample, fits in self.runs.items()}

    @property
    def main_sample(self) -> str:
        """The sample with the most pairs. Its fit is "the mix", which `--save` writes."""
        return max(self.runs, key=lambda sample: self.fits[sample].pairs)

    @property
    def main(self) -> Fit:
        return self.fits[self.main_sample]

    def as_dict(self) -> dict[str, Any]:
        fits = {
            sample: mean.as_dict() | {"runs": [each.as_dict() for each in self.runs[sample]]}
            for sample, mean in self.fits.items()
        }
        return fits | {"psp": self.psp and asdict(self.psp)}


@dataclass(frozen=True)
class Outcome:
    """The findings for each loss, with the numbers of files used and of pairs denoised."""

    setup: Setup
    clean: int
    noise: int
    pairs: int
    findings: dict[str, Findings]
    skipped: int = 0

    def as_dict(self) -> dict[str, Any]:
        counts = {
            "clean": self.clean,
            "noise": self.noise,
            "pairs": self.pairs,
            "skipped": self.skipped,
        }
        return self.findings["plain"].as_dict() | {
            "perceptual": self.findings["perceptual"].as_dict(),
            "setup": asdict(self.setup) | counts,
        }


@dataclass(frozen=True)
class Split:
    """Cells of (clean file, noise file): those of each training sample, and those to test on."""

    train: dict[str, Ints]
    test: Ints


def splits(clean: int, noise: int, setup: Setup) -> Iterator[Split]:
    """For each run, hold out a third of each kind of file, and pair up the rest."""
    held_clean, held_noise = clean // 3, noise // 3
    counts = clean - held_clean, noise - held_noise
    if any(SAMPLES[sample].dense for sample in setup.samples):
        _check_size(counts[0] * counts[1])
    test = _band(held_clean, held_noise) + counts
    for run in range(setup.runs):
        rng = np.random.default_rng([setup.seed, run])
        orders = rng.permutation(clean), rng.permutation(noise)
        train = {name: SAMPLES[name].cells(*counts, rng) for name in setup.samples}
        yield Split({name: _files(at, orders) for name, at in train.items()}, _files(test, orders))


def _band(clean: int, noise: int) -> Ints:
    """A complete grid if it is small, or else a band of it that takes in every file."""
    if clean < noise:
        return _band(noise, clean)[:, ::-1]
    rows, steps = np.indices((clean, min(noise, _TEST_PARTNERS))).reshape(2, -1)
    return np.column_stack([rows, (rows + steps) % noise])


def _files(cells: Ints, orders: tuple[Ints, Ints]) -> Ints:
    return np.stack([order[cells[..., kind]] for kind, order in enumerate(orders)], axis=-1)


def _check_size(pairs: int) -> None:
    if pairs > _MOST_PAIRS:
        raise InputError(
            f"That would denoise over {_MOST_PAIRS:,} pairs. Lower --files or --runs, "
            "or keep to --samples iid,block, whose pairs grow no faster than the files."
        )


def run_experiment(
    clean_dir: Path,
    noise_dir: Path,
    setup: Setup,
    workers: int | None,
    show: Callable[[str, int, int], None],
    warn: Callable[[str], None],
) -> Outcome:
    collector = Collector(setup.seed, setup.snr, warn)
    clean, noise = _collect(clean_dir, noise_dir, setup, collector)
    counts = len(clean), len(noise)
    wanted: set[tuple[int, int]] = set()
    for split in splits(*counts, setup):
        for cells in (split.test, *split.train.values()):
            wanted.update(_keys(cells))
        _check_size(len(wanted))
    keys = sorted(wanted)
    show("pairs", 0, len(keys))
    measure = partial(pair_grams, setup.denoisers, ear_gain())
    results = map_in_processes(measure, ((clean[i], noise[j]) for i, j in keys), workers)
    grams = {}
    for key, result in zip(keys, results, strict=True):
        grams[key] = result
        show("pairs", len(grams), len(keys))
    findings = {
        loss: _analyse({key: both[at] for key, both in grams.items()}, *counts, setup)
        for at, loss in enumerate(LOSSES)
    }
    return Outcome(setup, *counts, len(keys), findings, collector.skipped)


def _collect(
    clean_dir: Path, noise_dir: Path, setup: Setup, collector: Collector
) -> Iterator[list[Recording]]:
    outer, inner = sorted([clean_dir.resolve(), noise_dir.resolve()])
    if inner.is_relative_to(outer):
        raise InputError(f"{clean_dir} and {noise_dir} overlap. Keep speech and noise apart.")
    for folder in (clean_dir, noise_dir):
        drawn = collector.draw(folder, setup.files)
        if len(drawn) < _FEWEST_FILES:
            raise InputError(
                f"Too few usable files in {folder}: {len(drawn)}. "
                f"It takes at least {_FEWEST_FILES}, two to train on and one to test on."
            )
        yield drawn


def _keys(cells: Ints) -> list[tuple[int, int]]:
    return [(clean, noise) for clean, noise in cells.reshape(-1, 2).tolist()]


def _analyse(grams: _Grams, clean: int, noise: int, setup: Setup) -> Findings:
    def at(cells: Ints) -> Floats:
        found = np.array([grams[key] for key in _keys(cells)])
        return found.reshape(*cells.shape[:-1], *found.shape[1:])

    names, rng = setup.denoisers, np.random.default_rng(setup.seed)
    runs: dict[str, list[Fit]] = {sample: [] for sample in setup.samples}
    psp = None
    for split in splits(clean, noise, setup):
        test = at(split.test).mean(axis=0)
        for name, cells in split.train.items():
            runs[name].append(fit(names, SAMPLES[name], cells, at(cells), test, setup.delta, rng))
        if psp is None and "cartesian" in split.train:
            errors = at(split.train["cartesian"]).diagonal(axis1=2, axis2=3)
            psp = choose_one(names, errors, setup.epsilon, setup.delta)
    return Findings(runs, psp)
