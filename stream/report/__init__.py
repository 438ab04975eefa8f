"""Self-contained HTML reports: one file, no script, no outside request.

    page = Page("Regret", subtitle="20 runs on music.csv")
    page.key_figures({"Best codec": "mp3:v1", "Measurements": 488})
    page.heading("Cost")
    page.paragraph("Lower is better.")
    page.table(["strategy", "measurements"], [["race", 488], ["psp", 408_700]])
    chart = lines([Line("race", [0.02, 0.1], [1163, 488])], Axis("ε"), Axis("cost", log=True))
    page.figures(Figure(chart, "Cost against ε", "The median of 21 seeds."))
    page.write(Path("report.html"))

Every string is escaped, unless it is `Html`. Charts are inline SVG that stretches to the
page while its text keeps its size. They take sequences or arrays, and leave out values that
cannot be drawn: NaN, and zero or less on a log axis. A series is coloured by its place in the
list, or by its `colour`, an index into the stylesheet's 14 colours.
"""

from stream.report.axes import Axis, Rule
from stream.report.markup import Html, escape, number
from stream.report.page import Figure, Page, players, stylesheet, table
from stream.report.plane import Cloud, Line, Marker, lines, scatter
from stream.report.rows import Whisker, forest, heat_grid

__all__ = [
    "Axis",
    "Cloud",
    "Figure",
    "Html",
    "Line",
    "Marker",
    "Page",
    "Rule",
    "Whisker",
    "escape",
    "forest",
    "heat_grid",
    "lines",
    "number",
    "players",
    "scatter",
    "stylesheet",
    "table",
]
