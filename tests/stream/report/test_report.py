import re
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from strategies import InputError
from stream.report import (
    Axis,
    Cloud,
    Figure,
    Line,
    Marker,
    Page,
    Rule,
    Whisker,
    escape,
    forest,
    heat_grid,
    lines,
    scatter,
)
from stream.report.axes import Ruler

UNIT = Axis(low=0, high=1)
NAN = float("nan")


def page_of(text):
    axis = Axis(text, rules=(Rule(1.5, text),))
    charts = [
        lines([Line(text, [1, 2], [1, 2], [0, 1], [2, 3], [Marker(2, 2, text)])], axis, axis),
        scatter([Cloud(text, [1, 2], [1, 2])], axis, axis),
        forest({text: [Whisker(text, 1, 2, 3)]}, axis),
        heat_grid([[1, NAN]], [text], [text, text], axis),
    ]
    page = Page(text, text)
    page.heading(text)
    page.paragraph(text)
    page.key_figures({text: text})
    page.table([text] * 3, [[text, 1, None]])
    page.figures(*(Figure(chart, text, text) for chart in charts))
    return page


def find(chart, style):
    elements = ElementTree.fromstring(chart).iter()
    return [each for each in elements if style in each.get("class", "").split()]


def test_a_browser_shows_text_as_text_fits_a_phone_and_fetches_nothing(tmp_path, program):
    from playwright.sync_api import sync_playwright

    path = tmp_path / "report.html"
    page_of("</title></svg>\"'><b>&amp;\udcff" + "x" * 80).write(path)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program("chromium"))
        tab = browser.new_page(viewport={"width": 360, "height": 700})
        requests = []
        tab.on("request", lambda request: requests.append(request.url))
        tab.goto(path.as_uri())
        assert tab.locator("h1").inner_text().startswith("</title></svg>\"'><b>&amp;\ufffdx")
        assert tab.locator("b, script").count() == 0
        assert tab.locator("figure").count() == 4
        assert tab.evaluate("document.documentElement.scrollWidth") == 360
    assert requests == [path.as_uri()]


@pytest.mark.parametrize(
    ("value", "text"),
    [(np.int64(1234), "1,234"), (999.7, "1,000"), (-0.0, "0"), (None, "–"), (True, "True")],
)
def test_values_are_formatted(value, text):
    assert escape(value) == text


@pytest.mark.parametrize("name", ["folder", "absent/report.html"])
def test_a_failed_write_names_the_file_and_leaves_nothing(tmp_path, name):
    (tmp_path / "folder").mkdir()
    with pytest.raises(InputError, match=name):
        Page("title").write(tmp_path / name)
    assert [path.name for path in tmp_path.rglob("*")] == ["folder"]


@pytest.mark.parametrize(
    ("axis", "data", "labels"),
    [
        (UNIT, [], "0 0.2 0.4 0.6 0.8 1"),
        (Axis(whole=True), [1, 3], "1 2 3"),
        (Axis(), [-0.3, 0.1], "−0.3 −0.2 −0.1 0 0.1"),
        (Axis(log=True), [0, 100, 4e6], "100 1k 10k 100k 1M"),
        (Axis(log=True), [0.01, 0.2], "0.01 0.02 0.05 0.1 0.2"),
    ],
)
def test_ticks_are_round(axis, data, labels):
    assert [label for _, label in Ruler(axis, [data]).ticks()] == labels.split()


@given(st.lists(st.floats(width=32), max_size=4), st.booleans())
def test_any_data_gets_distinct_ticks_in_view(data, log):
    ticks = Ruler(Axis(log=log), [data]).ticks()
    assert 2 <= len({label for _, label in ticks}) == len(ticks) <= 8
    assert all(-1e-6 <= place <= 1 + 1e-6 for place, _ in ticks)


def test_a_line_lies_where_its_values_say_and_breaks_at_a_gap():
    line = Line("a", [0, 0.25, 0.5, 0.75, 1], [0, 0.5, NAN, 1, 1], markers=[Marker(1, 0.75, "m")])
    chart = lines([line], UNIT, UNIT)
    assert find(chart, "line")[0].get("d") == "M0,1000 250,500M750,0 1000,0"
    assert len(find(chart, "dot")) == 4
    assert find(chart, "pin")[0].attrib == {"class": "pin", "x": "100.00%", "y": "25.00%"}


def test_a_scatter_keeps_every_point_and_marks_the_mean():
    points = np.random.default_rng(0).integers(1001, size=(300, 2))
    chart = scatter([Cloud("a", points[:, 0] / 1000, 1 - points[:, 1] / 1000)], UNIT, UNIT)
    steps = (re.findall(r"m(\S+) (\S+?)h0", path.get("d")) for path in find(chart, "cloud"))
    drawn = np.vstack([np.array(each, dtype=int).cumsum(axis=0) for each in steps])
    assert sorted(drawn.tolist()) == sorted(points.tolist())
    assert find(chart, "mean")[0].get("cx") == f"{points[:, 0].mean() / 10:.2f}%"


def test_a_large_scatter_stays_small():
    clouds = [Cloud("a", *np.random.default_rng(seed).normal(size=(2, 7200))) for seed in range(9)]
    assert len(scatter(clouds, Axis(), Axis())) < 700_000


def test_an_interval_that_runs_off_the_axis_has_no_cap_there():
    bars = find(forest({"a": [Whisker("", 0.25, 0.5, 7)]}, UNIT), "bar")
    ends = [(bar.get("x1"), bar.get("x2")) for bar in bars]
    assert ends == [("25.00%", "100.00%"), ("25.00%", "25.00%")]


def test_a_heat_grid_shades_by_value_and_leaves_missing_cells_bare():
    chart = heat_grid([[0, 1], [NAN, 0.55]], ["a", "b"], ["x", "y"], UNIT)
    shaded = {p.get("class"): p.get("d") for p in ElementTree.fromstring(chart).iter("path")}
    assert shaded == {"h0": "M0 0h1v1h-1z", "h9": "M1 0h1v1h-1z", "h5": "M1 1h1v1h-1z"}
    assert "b, x: missing" in chart


def test_charts_of_nothing_are_still_charts():
    charts = [
        lines([Line("a", [], [], [], [])], Axis(), Axis(log=True)),
        scatter([Cloud("a", [NAN], [1])], Axis(), Axis()),
        forest({"a": [Whisker("", NAN, NAN, NAN)]}, Axis()),
        heat_grid([[NAN]], ["a"], ["b"], Axis()),
    ]
    assert not any("nan" in chart for chart in charts)
