import numpy as np
import pytest
from pytest import approx

from sims.panel.population import Design, Model, Resampled
from sims.panel.runs import COMPARED, compare_methods, judge, replay_ratings
from strategies import InputError, Problem, load_strategy
from strategies.ratings import Grid
from stream.ratings.reading import ListeningTest, Scale

FINITE = {name: m for name, m in COMPARED.items() if m.guarantee == "finite-sample"}


def compare(population, design, runs, methods=COMPARED, **settings):
    problem = Problem.parse(population.codecs, "-rating", **settings)
    return compare_methods(problem, population, design, runs, methods=methods)


class Split:
    """The hardest case: a listener loves one codec and hates the other, on every item."""

    codecs = ("a", "b")
    truth = np.array([0.505, 0.495])

    def draw(self, design, rng):
        listener, item = design.cells(rng, 2)
        likes = (rng.random(design.listeners) < self.truth[0])[listener]
        scores = np.stack([likes, ~likes], axis=1).ravel().astype(float)
        return Grid(listener.repeat(2), item.repeat(2), np.tile([0, 1], len(item)), scores)


@pytest.mark.parametrize("ruined", [0, 0.05])
@pytest.mark.parametrize(
    "design",
    [Design(40, 50), Design(100, 150, density=0.05), Design(120, 120, block=(4, 4))],
    ids=["complete", "sparse", "blocks"],
)
def test_finite_sample_methods_cover(design, ruined):
    records = compare(Model((0.7, 0.72), ruined), design, 20, FINITE, epsilon=0)
    assert records.keys() >= {"bet", "gcemd", "mcdiarmid"}
    assert ("cemd" in records) == (design.size == design.listeners * design.items)
    for name, record in records.items():
        assert record.coverage >= 0.95 and record.wrong <= 0.05, name


@pytest.mark.parametrize("design", [Design(4, 30), Design(4, 16, block=(1, 4))])
def test_the_bet_is_valid_and_not_slack_where_it_can_fail(design):
    """Four listeners all agree by chance in one test of eight, and the bet is then misled."""
    methods = {name: COMPARED[name] for name in ("bet", "naive")}
    records = compare(Split(), design, 100, methods, epsilon=0, delta=0.5)
    assert 0.5 <= records["bet"].coverage < 1 and 0 < records["bet"].wrong <= 0.5
    assert records["naive"].coverage < records["bet"].coverage


def test_the_default_is_six_times_tighter_than_cemd():
    records = compare(Model(), Design(50, 200), 3)
    assert records["bet"].half_width <= records["cemd"].half_width / 6
    assert records["naive"].coverage == 0


@pytest.mark.slow
@pytest.mark.parametrize(("name", "side"), [("cartesian", 60), ("psp-cemd", 600)])
def test_a_strategy_holds_over_all_its_looks(name, side):
    problem = Problem.parse(Split.codecs, "-rating", epsilon=0, delta=0.3)
    rng, failures = np.random.default_rng(0), 0
    for _ in range(20):
        grid = Split().draw(Design(side, side, block=(1, 1)), rng)
        looks = [judge(v, Split.truth) for v in replay_ratings(load_strategy(name)(problem), grid)]
        assert looks[-1].half_width < 0.5
        failures += any(look.wrong or not look.coverage for look in looks)
    assert failures <= 0.3 * 20


def test_the_model_has_the_means_that_it_states():
    model = Model((0.05, 0.5, 0.95), ruined=0.2)
    grid = model.draw(Design(40_000, 40_000, block=(1, 1)), np.random.default_rng(0))
    assert [grid.of(k).score.mean() for k in range(3)] == approx(model.truth, abs=0.005)


def test_resampling_keeps_a_tests_scores_and_gaps():
    real = Grid(*np.array([[0, 0, 1], [0, 1, 1], [0, 0, 0]]), np.array([0.1, 0.2, 0.9]))
    population = Resampled(ListeningTest(real, ("a",), ("x", "y"), Scale()))
    grid = population.draw(Design(400, 400), np.random.default_rng(0))
    assert set(grid.score) == {0.1, 0.2, 0.9}
    assert len(grid) / 400**2 == approx(0.75, abs=0.05)
    assert population.truth == approx([0.4])
    assert grid.score.mean() == approx(0.4, abs=0.05)


def test_impossible_designs_are_refused():
    with pytest.raises(InputError, match="larger than the grid"):
        Design(5, 5, block=(6, 1))
    with pytest.raises(InputError, match="either"):
        Design(5, 5, 0.5, (1, 1))
    with pytest.raises(InputError, match="nothing is rated"):
        Design(5, 5, 0)
    with pytest.raises(InputError, match="up to 5,000,000 ratings"):
        Model().draw(Design(10**6, 10**6), np.random.default_rng(0))


def test_the_command_compares_and_replays(cli, tmp_path):
    flags = ("--listeners", 10, "--items", 40, "--block", "1x4", "--runs", 2, "--seed", 3)
    methods = cli("panel", *flags, "--json").json["methods"]
    assert methods["two-way"]["guarantee"] == "asymptotic"
    expected = compare_methods(
        Problem.parse(Model().codecs, "-rating"), Model(), Design(10, 40, block=(1, 4)), 2, seed=3
    )
    assert {name: each["half_width"] for name, each in methods.items()} == {
        name: record.half_width for name, record in expected.items()
    }

    path = tmp_path / "ratings.csv"
    rows = (f"l{n},i{n},a,20\nl{n},i{n},b,90\n" for n in range(30))
    path.write_text("listener,item,codec,score\n" + "".join(rows))
    lines = cli("panel", path, "--strategy", "cartesian").stdout.splitlines()
    assert lines[2].split()[-1] == "racing"
    assert lines[-1].split()[-4:] == ["b", "0.000", "1", "certified"]
    assert "does not take ratings" in cli("panel", "--strategy", "race", status=2).stderr
