"""The simulator's studies: its speed, each strategy's cost, and whether guarantees hold.

Run `python -m benchmarks.simulator [STUDY ...]`. All but `validity` read the thesis's music trace.
"""

import argparse
import csv
import math
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import cycle
from pathlib import Path

import numpy as np

from benchmarks.timing import codecrace
from sims.experiment import Experiment, measuring_strategies
from sims.lifetime import episodes
from sims.trace import Question, Trace, read_trace
from sims.validity import Tally, tally
from sims.workloads import WORKLOADS, hard_problems, workload
from strategies.psp import BOUNDS
from strategies.race import Race

LOSSES = (
    ("peaq + size", 0.1),
    ("peaq + size", 0.02),
    ("peaq", 0.1),
    ("size", 0.1),
    ("peaq + 2*size", 0.1),
)
RACE_SEEDS, OTHER_SEEDS, VALIDITY_SEEDS = range(101), range(5), range(1000)

Rows = Iterator[Sequence[str]]


def scaling(path: Path) -> Rows:
    """The whole command, start-up included, on the trace and on longer copies of it."""
    yield "clips", "runs", "CPU seconds", "peak MB"
    trace = read_trace(path)
    with tempfile.TemporaryDirectory() as folder:
        for copies, runs in ((1, 20), (1, 2), (10, 2)):
            longer = Path(folder, f"{copies}.csv")
            _write_copies(trace, copies, longer)
            cost = codecrace("compare", longer, f"--runs={runs}", "--workers=1")
            clips = copies * len(trace.clips)
            yield f"{clips:,}", str(runs), f"{cost.cpu:.1f}", f"{cost.megabytes:.0f}"


def yardsticks(path: Path) -> Rows:
    """Median measurements to a certificate, with clips drawn with replacement."""
    trace, kinds = read_trace(path), measuring_strategies()
    yield "loss", "ε", *kinds, "floor", "race / floor"
    for loss, epsilon in LOSSES:
        experiment = Experiment(
            trace, trace.problem(Question(loss, epsilon=epsilon)), resample=True
        )
        others = {name: kind for name, kind in kinds.items() if name != "race"}
        tallies = tally(experiment, {"race": kinds["race"]}, RACE_SEEDS)
        tallies |= tally(experiment, others, OTHER_SEEDS)
        least = floor(experiment)
        ratio = f"{tallies['race'].median_measurements / least:.2f}"
        yield f"`{loss}`", f"{epsilon:g}", *map(_cost, tallies.values()), f"{least:,.0f}", ratio


def bounds(path: Path) -> Rows:
    """PSP's median measurements under each of its bounds."""
    trace, psp = read_trace(path), measuring_strategies(["psp"])
    problem = trace.problem(Question("peaq + size"))
    yield "bound", "with replacement", "on the trace alone"
    for bound in BOUNDS:
        ways = (Experiment(trace, problem, way, options={"bound": bound}) for way in (True, False))
        yield f"`{bound}`", *(_cost(tally(way, psp, OTHER_SEEDS)["psp"]) for way in ways)


def validity(_: Path) -> Rows:
    """Wrong answers over all answers, in 1,000 runs. More than δ can explain is marked."""
    kinds = {n: kind for n, kind in measuring_strategies().items() if kind.guarantee != "none"}
    yield "workload", "constraint", *kinds
    for trace, problem in hard_problems():
        cells = [
            f"{each.wrong} / {each.answered:,}{' BROKEN' if each.breaks(problem.delta) else ''}"
            for each in tally(Experiment(trace, problem), kinds, VALIDITY_SEEDS).values()
        ]
        yield trace.name.partition(":")[2], "yes" if problem.constraints else "no", *cells


def lifetimes(_: Path) -> Rows:
    """The race over 1,000 daemons' lives. In one of four, clips leave and it restarts twice."""
    yield "workload", "lives with a false claim", "false claims", "median measurements"
    for trace in map(workload, WORKLOADS):
        calm = Experiment(trace, trace.problem(Question()), arrivals=True)
        ways = calm, calm, calm, replace(calm, removals=0.25, restarts=2)
        lives = [
            [(each.wrong, each.cost, not each.replayed) for each in episodes(way, Race, seed)]
            for seed, way in zip(VALIDITY_SEEDS, cycle(ways))
        ]
        wrong = [sum(wrong for wrong, _, new in life if new) for life in lives]
        races = sum(new for life in lives for *_, new in life)
        cost = np.median([sum(cost for _, cost, _ in life) for life in lives])
        cells = f"{np.count_nonzero(wrong)} of {len(lives):,}", f"{sum(wrong)} of {races:,}"
        yield trace.name.partition(":")[2], *cells, f"{cost:,.0f}"


def floor(experiment: Experiment) -> float:
    """The cost to a bettor who knows the best codec, and the best fixed stake against each rival.

    It needs ln(1/δ) of log-wealth against each, and measures the best for as long as any rival.
    """
    problem, best = experiment.problem, experiment.truth.best
    losses = problem.loss(experiment.values)
    least, most = problem.loss.span(problem.low, problem.high)
    stakes = np.linspace(0.01, 0.999, 100)[:, None]
    clips = []
    for rival in set(range(len(problem.codecs))) - {best}:
        margins = problem.epsilon - (losses[:, best] - losses[:, rival])
        worst = most[best] - least[rival] - problem.epsilon
        growth = np.log1p(stakes * margins / worst).mean(axis=1).max()
        clips.append(math.log(1 / problem.delta) / growth)
    return sum(clips) + max(clips)


def _cost(each: Tally) -> str:
    return f"{'' if 2 * each.answered > each.runs else '> '}{each.median_measurements:,.0f}"


def _write_copies(trace: Trace, copies: int, path: Path) -> None:
    values = np.stack(list(trace.columns.values()), axis=-1)
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["clip", "codec", *trace.columns])
        for clip in range(copies * len(values)):
            rows = zip(trace.codecs, values[clip % len(values)].tolist(), strict=True)
            writer.writerows([clip, codec, *row] for codec, row in rows)


def main() -> None:
    studies = {
        study.__name__: study for study in (scaling, yardsticks, bounds, validity, lifetimes)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", nargs="*", help=f"{', '.join(studies)}; by default, scaling")
    parser.add_argument("--trace", type=Path, default=Path("../shared/traces/music.csv"))
    arguments = parser.parse_args()
    if unknown := set(arguments.study) - set(studies):
        parser.error(f"there is no study {', '.join(unknown)}")
    for name in arguments.study or ["scaling"]:
        print(f"\n{name}: {studies[name].__doc__}\n")
        for number, row in enumerate(studies[name](arguments.trace)):
            print(f"| {' | '.join(row)} |", flush=True)
            if not number:
                print("|---" * len(row) + "|")


if __name__ == "__main__":
    main()
