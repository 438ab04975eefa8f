import numpy as np
import pytest

from sims.trace import Question, read_trace
from strategies import InputError

CLEAN = """clip,codec,odg,kbps
x.flac@0,opus:64k,-1.0,70.5
x.flac@0,My Codec,-0.5,90
x.flac@10,My Codec,0.2,110
x.flac@10,opus:64k,-2.0,60
"""
THESIS = """SAMPLE_INDEX,FUNCTION_NAME,FUNCTION_INDEX,PEAQ_OBJECTIVE_DIFFERENCE,COMPRESSION_RATIO,X
0,Lame MP3 Compression V1,0,0.25,0.15,n/a
0,Lame Constant MP3 Compression Bitrate 128,1,0.5,0.09,7
1,Lame MP3 Compression V1,0,0.25,0.15,7
"""


@pytest.fixture
def read(tmp_path):
    def from_text(text, codecs=None):
        (tmp_path / "trace.csv").write_bytes(text.encode())
        return read_trace(tmp_path / "trace.csv", codecs)

    return from_text


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace("\n", ",checked\n").replace("checked", "remarks", 1),
        "\ufeffMy trace;;\r\n\r\n"
        + CLEAN.replace(",", ";").replace("0.5", "0,5").replace("\n", "\r\n;;;\r\n"),
        CLEAN.replace("clip,codec,odg", "Clip, CODEC ,ODG").replace(
            "0,opus:64k,-2", "0,Opus:64K,-2"
        ),
    ],
    ids=["clean", "remarks", "spreadsheet", "letter case"],
)
def test_a_trace_becomes_a_grid(read, text):
    trace = read(text)
    assert (trace.clips, trace.codecs) == (["x.flac@0", "x.flac@10"], ("opus:64k", "My Codec"))
    assert trace.columns["peaq"].tolist() == [[0.25, 0.125], [0.5, 0.0]]
    assert trace.columns["kbps"].tolist() == [[70.5, 90], [60, 110]]


def test_the_layout_of_the_thesis(read):
    trace = read(THESIS)
    assert (trace.codecs, trace.left_out) == (("mp3:v1", "mp3:128k"), 1)
    assert {name: grid.tolist() for name, grid in trace.columns.items()} == {
        "peaq": [[0.25, 0.5]],
        "size": [[0.15, 0.09]],
    }
    problem = trace.problem(Question())
    assert (problem.loss.text, problem.epsilon, problem.constraints) == ("peaq + size", 0.1, ())


def test_a_sample_index_saved_with_decimals_names_the_same_clip(read):
    saved = THESIS.replace("\n0,", "\n10.0,", 1).replace("\n0,", '\n"10,00",')
    assert read(saved).clips == ["10"]


def test_the_default_problem_takes_ceilings_from_names_or_else_from_the_trace(read):
    problem = read(CLEAN).problem(Question())
    assert (problem.loss.text, problem.constraints[0].text) == ("kbps", "odg >= -1")
    assert problem.high[:, 0].tolist() == [140, 110]


def test_an_unknown_column_is_a_criterion(read):
    trace = read("clip,codec,Hiss Level\n1,a,0.5\n")
    assert trace.problem(Question("hiss_level")).inputs == ("hiss_level",)
    with pytest.raises(InputError, match=r"no column for kbps or peaq.*hiss_level"):
        trace.problem(Question())


@pytest.mark.parametrize(
    ("codecs", "kept"),
    [
        ("my codec, OPUS:64", ("My Codec", "opus:64k")),
        ("music", ("opus:64k",)),
        ("music,opus:64k", ("opus:64k",)),
    ],
)
def test_choosing_codecs(read, codecs, kept):
    trace = read(CLEAN + "y@0,aac:128k,-1,128\n", codecs)
    assert (trace.codecs, len(trace.clips), trace.left_out) == (kept, 2, 1)
    assert trace.columns["kbps"][:, kept.index("opus:64k")].tolist() == [70.5, 60]


@pytest.mark.parametrize(
    ("text", "codecs", "message"),
    [
        (CLEAN + "x.flac@0,OPUS:64k,-1,70\n", None, "line 6: clip 'x.flac@0' and codec 'OPUS:64k'"),
        (CLEAN + "y,a,-4.5,70\n", None, "line 6: odg is -4.5, outside its range, -4 to 0.25"),
        (CLEAN + "y,a,1,70\n", None, "line 6: odg is 1,"),
        (CLEAN + "y,a,-1,\n", None, "line 6: kbps is empty"),
        (CLEAN + ",a,-1,3\n", None, "line 6: the clip is empty"),
        (THESIS.replace("0.09", "1.09"), None, "line 3: compression_ratio is 1.09"),
        ("clip,codec,hiss\n1,a,2\n", None, "line 2: hiss is 2, outside its range, 0 to 1"),
        ("clip,codec,size\n1,a,0\n2,b,0\n3,b,0\n", None, r"no clip .* --codecs .*b 2, a 1"),
        ("clip,codec,size\n", None, "no measurements"),
        ("clip,codec\n1,a\n", None, "no column of measurements"),
        ("clip,codec,size,Size\n1,a,0,1\n", None, "two columns named size"),
        (CLEAN, "mp3", "no codec 'mp3'; it has opus:64k, My Codec"),
        (CLEAN, " ", "no codec ''"),
        pytest.param(
            "clip,codec,size\n" + "".join(f"1,c{k},0\n" for k in range(300)),
            None,
            "line 258: a trace may have at most 256 codecs",
            id="codecs",
        ),
    ],
)
def test_refusals(read, text, codecs, message):
    with pytest.raises(InputError, match=message):
        read(text, codecs)


def test_best_quality_is_by_rank_or_else_by_the_data(read):
    assert read("clip,codec,peaq\n1,opus:32k,0\n1,opus:96k,1\n").best_quality == 1
    assert read("clip,codec,peaq\n1,a,1\n1,b,0\n").best_quality == 1
    assert read("clip,codec,size\n1,a,0\n1,b,1\n").best_quality == 1


def test_the_music_trace(shared):
    trace = read_trace(shared / "traces/music.csv")
    assert (len(trace.clips), trace.left_out) == (7277, 1)
    assert trace.codecs == tuple(f"mp3:v{quality}" for quality in range(1, 10))
    assert np.argmin((trace.columns["peaq"] + 2 * trace.columns["size"]).mean(axis=0)) == 1
