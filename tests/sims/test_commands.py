"""`replay` and `compare`, as a user runs them."""

import os

import pytest

from tests.sims.traces import write_trace


@pytest.fixture
def trace(tmp_path):
    return write_trace(tmp_path / "trace.csv")


def test_replay_prints_a_verdict_and_warns_of_clips_left_out(cli, trace):
    trace.write_text(trace.read_text() + "late.flac@0,opus:32k,-1,32\n")
    done = cli("replay", trace)
    assert "Certified: opus:64k" in done.stdout
    assert "the best codec is opus:64k" in done.stdout
    assert "left out 1 of 121 clips" in done.stderr


def test_replay_passes_on_the_problem_and_the_options_of_psp(cli, trace):
    flags = "--strategy psp --bound hoeffding --first-batch 50 --resample --runs 2 --seed 7"
    problem = "--minimize peaq --epsilon 0.3 --delta 0.01 --codecs opus:32k,opus:64k --workers 1"
    runs = cli("replay", trace, *flags.split(), *problem.split(), "--json").json["runs"]
    assert [(run["seed"], run["status"], run["wrong"]) for run in runs] == [
        (7, "certified", False),
        (8, "certified", False),
    ]
    run = runs[0]
    assert (run["bound"], run["rounds"][0]["clips"], run["pool"]) == ("hoeffding", 50, None)
    assert (run["epsilon"], run["delta"], run["constraints"]) == (0.3, 0.01, [])
    assert len(run["codecs"]) == 2


def test_replay_of_arrivals_tabulates_lifetimes(cli, trace):
    lines = cli("replay", trace, "--arrivals", "--runs=2", "--workers=1").stdout.splitlines()
    assert {"regret", "switches", "violations"} < set(lines[0].split())
    assert lines[2].split()[:4] == ["0", "certified", "opus:64k", "0"]


def test_compare_gives_the_same_result_on_any_number_of_workers(cli, trace):
    one, two = (cli("compare", trace, "--runs=2", f"--workers={n}", "--json").json for n in (1, 2))
    assert one == two
    assert list(one["strategies"])[:6] == ["race", "psp", "ucb1", "lucb", "thompson", "uniform"]
    assert "cartesian" not in one["strategies"]
    race = one["strategies"]["race"]
    assert (one["best"], race["certified"], race["wrong"]) == ("opus:64k", 1, 0)
    assert race["median_measurements"] < one["strategies"]["uniform"]["median_measurements"]


def test_compare_on_a_workload_writes_a_report(cli, tmp_path):
    flags = ["--strategy=race", "--strategy=ucb1", "--runs=2", "--workers=1"]
    done = cli("compare", "synthetic:infeasible", *flags, "--report", tmp_path / "r.html")
    assert "No codec is feasible" in done.stdout
    assert "psp" not in done.stdout
    assert "compared on synthetic:infeasible" in (tmp_path / "r.html").read_text()


def test_compare_includes_plug_ins(cli, trace, tmp_path, pytestconfig):
    info = tmp_path / "plug-0.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: plug\nVersion: 0\n")
    (info / "entry_points.txt").write_text("[codecrace.strategies]\nrota = tests.sims.traces:Rota")
    env = os.environ | {"PYTHONPATH": f"{tmp_path}{os.pathsep}{pytestconfig.rootpath}"}
    rota = cli("compare", trace, "--runs=1", "--json", env=env).json["strategies"]["rota"]
    assert (rota["guarantee"], rota["played"]["switches"]) == ("none", 119)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("replay synthetic:easy", "synthetic:near-ties"),
        ("replay trace.csv --strategy cartesian", "codecrace ratings"),
        ("replay trace.csv --strategy psp --bound best --runs 2 --workers 2", "no bound 'best'"),
        ("compare trace.csv --report trace.csv", "ends in .html"),
        ("compare trace.csv --report absent/r.html", "absent is not a folder"),
    ],
)
def test_mistakes(cli, trace, arguments, message):
    before = trace.read_text()
    assert message in cli(*arguments.split(), status=2, cwd=trace.parent).stderr
    assert trace.read_text() == before
