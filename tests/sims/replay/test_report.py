import re

import pytest

from sims.comparison import compare
from sims.experiment import measuring_strategies
from sims.replay.report import build_report
from sims.replay.studies import cost_by_epsilon, history
from sims.trace import Question
from strategies.psp import PSP
from strategies.race import Race
from tests.sims.traces import Rota, experiment

CLEAR = {"peaq": [[0.0, 0.9]] * 700, "size": [0.5, 0.25]}


def page(setting, names=()):
    return build_report(compare(setting, measuring_strategies(names), range(2))).html()


def test_a_history_has_each_round_of_psp_and_ends_on_its_verdict():
    verdicts = history(experiment(Question("peaq", epsilon=0), **CLEAR), PSP, 0)
    assert [verdict.clips for verdict in verdicts] == [100, 300][: len(verdicts)]
    assert (verdicts[-1].status, verdicts[-1].codecs[1].alive) == ("certified", False)


def test_cost_rises_as_epsilon_falls_and_a_run_without_an_answer_has_none():
    tied = experiment(peaq=[[0.5, 0.5]] * 700)
    costs = cost_by_epsilon(tied, Race, range(1))
    assert list(costs) == [0.4, 0.2, 0.1, 0.05, 0.025]
    assert list(costs.values()) == sorted(costs.values())
    assert costs[0.025][0] > 8 * costs[0.4][0]
    assert cost_by_epsilon(tied, Rota, range(1)) == {}


@pytest.mark.parametrize(
    "setting",
    [
        experiment(codecs=("only",), peaq=[[0.5]]),
        experiment(Question("peaq", epsilon=0), peaq=[[0.5, 0.5]] * 3),
        experiment(Question("size", ["peaq <= 0.1"]), peaq=[[0.8, 0.9]] * 20, size=[0, 0]),
        experiment(**CLEAR, max_measurements=1),
        experiment(peaq=[[0.1, 0.9]] * 20, arrivals=True),
        experiment(codecs=tuple("abcdefghijklmnop"), peaq=[[0.5] * 16] * 4),
    ],
    ids=["one codec", "no epsilon", "infeasible", "no budget", "arrivals", "many codecs"],
)
def test_a_degenerate_comparison_still_makes_a_page(setting):
    html = page(setting)
    assert "Cost against ε" in html
    assert "nan" not in html.split("</style>")[1]


def test_the_key_figures_are_the_cheapest_and_a_weak_guarantee_is_marked():
    html = page(experiment(**CLEAR), ["t-race", "psp", "ucb1", "race", "top-two", "lucb+betting"])
    assert set(re.findall(r"Measurements, ([^<]+)", html)) == {"race", "top-two", "lucb+betting"}
    assert "t-race (guarantee: asymptotic)" in html


def test_the_page_in_a_browser(program, tmp_path):
    playwright = pytest.importorskip("playwright.sync_api")
    name = "<img src=x onerror=alert(1)>"
    path = tmp_path / "report.html"
    path.write_text(page(experiment(codecs=(name, "b"), **CLEAR), ["race", "psp", "ucb1"]))
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=program("chromium"))
        tab, requests = browser.new_page(viewport={"width": 400, "height": 800}), []
        tab.on("request", lambda request: requests.append(request.url))
        tab.goto(path.as_uri())
        assert requests == [path.as_uri()]
        assert tab.locator("dd").first.inner_text() == name
        assert tab.locator("h3").all_inner_texts() == [
            "How soon each answers",
            "Cost against ε",
            "Jobs get the leader",
            "Jobs get what is played",
            "race: peaq",
            "psp: peaq",
            "ucb1: peaq",
            "peaq against size, for every clip",
        ]
        assert tab.locator("figure", has_text="psp: peaq").locator(".cross").count() == 1
        assert tab.evaluate("document.documentElement.scrollWidth <= innerWidth")
        browser.close()
