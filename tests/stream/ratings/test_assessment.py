import pytest

from strategies import InputError
from stream.ratings import wording
from stream.ratings.assessment import assess
from stream.ratings.reading import Scale, read_ratings
from stream.ratings.report import ratings_report

SCORES = {"opus:32k": 40, "opus:64k": 88, "opus:128k": 92}


def write(path, side, scores=SCORES):
    rows = (
        f"t,p{who}@example.org,clip{item},{codec},{score + (3 * who + item) % 5 - 2}\n"
        for who in range(side)
        for item in range(side)
        for codec, score in scores.items()
    )
    path.write_text("session_test_id,email,trial_id,rating_stimulus,rating_score\n" + "".join(rows))
    return path


def read(*arguments):
    return read_ratings(write(*arguments), listener_column="email")


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    return read(tmp_path_factory.mktemp("large") / "mushra.csv", 60)


@pytest.mark.parametrize(
    ("name", "scale", "exclude", "shape", "means"),
    [
        (
            "speech-codecs",
            None,
            ["Reference", "Anchor"],
            (19, 16),
            {"AudioDec": "66.7", "Proposed 5.51": "60.4"},
        ),
        ("mushra", Scale(1, 5), [], (17, 8), {"C3": "3.79", "C1": "3.72"}),
        ("vqeg-hd3", Scale(1, 5), [], (24, 8), {"hrc04": "4.37", "hrc00": "4.33"}),
        ("vcc2018", Scale(1, 5), [], (270, 560), {"N10": "4.07", "B01": "3.60"}),
    ],
)
def test_real_tests_give_their_means_and_no_outright_winner(
    shared, name, scale, exclude, shape, means
):
    found = assess(read_ratings(shared / "ratings" / f"{name}.csv", scale, exclude))
    headings, rows = wording.standings(found)
    assert {row[0]: row[headings.index("score")] for row in rows[:2]} == means
    assert (found.verdict.codec, found.test.grid.shape) == (next(iter(means)), shape)
    assert found.verdict.details["within"] > found.approximate.details["within"] >= 0


@pytest.mark.slow
@pytest.mark.parametrize(
    ("minimize", "require", "status", "codec"),
    [
        (None, [], "certified", "opus:128k"),
        (None, ["rating >= 0.7"], "certified", "opus:64k"),
        ("kbps - 100*rating", [], "certified", "opus:64k"),
        ("-rating", ["kbps <= 50"], "certified", "opus:32k"),
        (None, ["share(rating < 0.5) <= 0.3"], "certified", "opus:64k"),
        (None, ["rating >= 0.86"], "insufficient", "opus:64k"),
        (None, ["rating >= 0.7", "kbps <= 50"], "infeasible", None),
    ],
)
def test_ratings_are_traded_against_the_nominal_bitrate(large, minimize, require, status, codec):
    found = assess(large, "bet", minimize, require)
    assert (found.verdict.status, found.verdict.codec) == (status, codec)
    assert (found.needed is not None) == (status == "insufficient")
    assert (codec or "No codec meets") in ratings_report(found, "test").html().split("</h1>")[0]


def test_mistaken_problems_are_explained(large, tmp_path):
    with pytest.raises(InputError, match="80 of 100 is"):
        assess(large, require=["rating >= 80"])
    with pytest.raises(InputError, match="--epsilon 5 every codec would do"):
        assess(large, epsilon=5)
    with pytest.raises(InputError, match="use rating, kbps"):
        assess(large, minimize="peaq")
    with pytest.raises(InputError, match="bitrate of 'Lyra' is not known"):
        assess(read(tmp_path / "r.csv", 2, {"Lyra": 50}), minimize="kbps - rating")


def test_one_rating_gets_an_answer(tmp_path):
    found = assess(read(tmp_path / "r.csv", 1, {"Ref": 50, "b": 30}))
    assert (found.verdict.status, found.verdict.codec) == ("insufficient", "Ref")
    assert "leave it out with --exclude" in wording.cautions(found)[0]
    assert "run: codecrace ears" in wording.explanation(found)[-1]


def test_a_small_test_says_what_it_shows_and_keeps_the_questionnaire_out(cli, tmp_path):
    path = write(tmp_path / "mushra.csv", 12, {"<b>bad</b>": 10, "fair": 80, "good": 85})
    flags = ("ratings", path, "--listener-column", "email")
    told = cli(*flags, "--report", tmp_path / "r.html", status=3)
    for part in ("The leader is good", "within ε = 0.", "Ruled out: <b>bad</b>.", "more listeners"):
        assert part in told.stdout
    page = (tmp_path / "r.html").read_text()
    assert "&lt;b&gt;bad" in page and "<b>" not in page and page.count('class="heat"') == 3

    done = cli(*flags, "--json", status=3)
    result, best = done.json, done.json["codecs"][2]
    assert (result["listeners"], result["items"], result["effective_size"]) == (12, 12, 12)
    assert (result["status"], result["ruled_out"]) == ("insufficient", ["<b>bad</b>"])
    assert result["needed"]["listeners"] > 12
    assert result["approximate"] == {"guarantee": "asymptotic", "within": 0}
    assert best["objective"]["low"] < best["approximate"]["low"] < best["objective"]["mean"]
    assert "example.org" not in told.stdout + told.stderr + done.stdout + page

    rough = cli(*flags, "--json", "--method", "two-way").json
    assert (rough["status"], rough["guarantee"]) == ("certified", "asymptotic")


def test_the_report_never_replaces_the_ratings(cli, tmp_path):
    path = write(tmp_path / "mushra.csv", 2)
    before = path.read_bytes()
    done = cli("ratings", path, "--listener-column", "email", "--report", path, status=2)
    assert "ends in .html" in done.stderr and path.read_bytes() == before


def test_a_lone_listener_is_pointed_to_the_test_for_one(tmp_path):
    rows = (f"me,clip{n},{codec},{score}\n" for n in range(9) for codec, score in SCORES.items())
    (tmp_path / "mine.csv").write_text("listener,item,codec,score\n" + "".join(rows))
    told = " ".join(wording.explanation(assess(read_ratings(tmp_path / "mine.csv"))))
    assert "codecrace ears" in told and "more listeners" not in told
