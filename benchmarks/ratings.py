"""The cost of a verdict on a million ratings, beside merely parsing the file with `csv`.

python -m benchmarks.ratings
"""

import csv
import tempfile
import time
from collections import deque
from pathlib import Path

import numpy as np

from benchmarks.timing import codecrace
from sims.panel.population import Design, Model
from strategies import Problem
from strategies.cartesian import Cartesian
from strategies.ratings import Rating
from stream.cli.output import print_table

DESIGNS = {
    "complete, 200 × 1,000": Design(200, 1000),
    "sparse, 5,000 × 20,000": Design(5000, 20_000, density=0.002),
    "own files, 25,000 × 8": Design(25_000, 200_000, block=(1, 8)),
}
# Near ties, so that the command has to forecast as well.
MODEL = Model((0.5, 0.6, 0.7, 0.7, 0.7))


def write_test(path: Path, design: Design) -> None:
    grid = MODEL.draw(design, np.random.default_rng(0))
    names = np.array(MODEL.codecs)[grid.codec]
    with path.open("w") as file:
        file.write("listener,item,codec,score\n")
        for row in zip(grid.listener, grid.item, names, 100 * grid.score, strict=True):
            file.write("listener-{},clip-{},{},{:.4f}\n".format(*row))


def parse_seconds(path: Path) -> float:
    began = time.process_time()
    with path.open(newline="") as file:
        deque((float(row["score"]) for row in csv.DictReader(file)), maxlen=0)
    return time.process_time() - began


def restart_seconds(path: Path) -> float:
    """Telling every rating to the daemon's strategy, and asking once."""
    began = time.process_time()
    strategy = Cartesian(Problem.parse(MODEL.codecs, "-rating"))
    with path.open(newline="") as file:
        rows = csv.reader(file)
        next(rows)
        for listener, item, codec, score in rows:
            strategy.tell(Rating(listener, item, codec, float(score) / 100))
    strategy.verdict()
    return time.process_time() - began


def main() -> None:
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "ratings.csv")
        for name, design in DESIGNS.items():
            write_test(path, design)
            peer = parse_seconds(path)
            whole = codecrace("ratings", path, "--epsilon=0", f"--report={folder}/report.html")
            restart = restart_seconds(path)
            costs = (f"{each:.1f} s ({each / peer:.1f}×)" for each in (whole.cpu, restart))
            rows.append([name, f"{peer:.1f} s", *costs, f"{whole.megabytes:.0f} MB"])
    print_table(["grid", "csv", "ratings", "restart", "peak of ratings"], rows)


if __name__ == "__main__":
    main()
