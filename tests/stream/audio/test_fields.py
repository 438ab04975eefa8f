"""Every mapped field, written and read back by mediafile, for each pair of formats."""

import datetime
import re
import shutil
import struct

import mutagen
import pytest
from mediafile import MediaFile
from mutagen import id3
from mutagen.mp4 import MP4FreeForm

from stream.audio.source import probe
from stream.audio.tags import read_tags
from stream.audio.tags.dates import iso_date
from stream.audio.tags.table import FIELDS, FREE
from stream.model.audio import AudioError
from tests.stream.audio.files import AAC, MP3, OPUS, PNG, add_picture, convert, write

SUFFIXES = ["m4a", "flac", "wav", "aiff", "wv", "ogg", "opus", "mp3", "wma", "dsf"]
TEXTS = """title artist album albumartist grouping lyrics comments copyright label asin barcode isrc
    disctitle encoder script country albumstatus media albumdisambig artist_sort albumartist_sort
    composer_sort artist_credit albumartist_credit mb_trackid mb_releasetrackid mb_workid mb_albumid
    mb_releasegroupid acoustid_id acoustid_fingerprint initial_key subtitle"""
LISTS = """artists albumartists genres lyricists composers arrangers remixers albumtypes catalognums
    languages artists_credit artists_sort albumartists_credit albumartists_sort mb_artistids
    mb_albumartistids"""
VALUES = {
    **{name: f"{name} é" for name in TEXTS.split()},
    **{name: [f"{name} 1", f"{name} 2"] for name in LISTS.split()},
    "track": 3,
    "tracktotal": 12,
    "disc": 1,
    "disctotal": 2,
    "bpm": 120,
    "comp": True,
    "date": datetime.date(2001, 5, 3),
    "original_date": datetime.date(1971, 3, 2),
    "url": "https://example.org/a",
    "art": PNG,
}


def dsf(path, bits=28_224 * 8):
    """DSD silence, in a last block that is partly padding."""
    data = b"\x69" * (2 * 4096 * -(-bits // (8 * 4096)))
    form = struct.pack("<4sQ6IQ2I", b"fmt ", 52, 1, 0, 2, 2, 2_822_400, 1, bits, 4096, 0)
    body = form + struct.pack("<4sQ", b"data", 12 + len(data)) + data
    path.write_bytes(struct.pack("<4s3Q", b"DSD ", 28, 28 + len(body), 0) + body)
    return path


def dff(path):
    def chunk(name, body):
        return name + struct.pack(">Q", len(body)) + body

    sound = chunk(b"FS  ", struct.pack(">I", 2_822_400)) + chunk(b"CHNL", b"\0\2SLFTSRGT")
    parts = chunk(b"FVER", b"\1\5\0\0") + chunk(
        b"PROP", b"SND " + sound + chunk(b"CMPR", b"DSD \0\0")
    )
    path.write_bytes(chunk(b"FRM8", b"DSD " + parts + chunk(b"DSD ", b"\x69" * 2 * 28_224)))
    return path


@pytest.fixture(scope="module")
def blank(tools, tmp_path_factory):
    source = write(tmp_path_factory.mktemp("blank") / "in.wav", 0.2)
    paths = [source.with_name(f"x.{suffix}") for suffix in SUFFIXES]
    tools.ffmpeg("-i", source, "-c:a", "alac", *paths[:-1])
    dsf(paths[-1])
    return lambda suffix, folder: folder / shutil.copy(source.with_name(f"x.{suffix}"), folder)


def read(path):
    found = MediaFile(path)
    return {name: getattr(found, name) for name in VALUES}


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_every_field_that_mediafile_knows_passes(blank, tmp_path, suffix, codec):
    tags = MediaFile(source := blank(suffix, tmp_path))
    tags.update(VALUES)
    tags.save()
    expected, (output, written) = read(source), convert(source, codec)
    assert sum(expected[name] == value for name, value in VALUES.items()) >= len(VALUES) - 1
    found = read(output)
    if codec == AAC and expected["subtitle"]:  # mediafile has no subtitle in MP4.
        found["subtitle"] = mutagen.File(output)[FREE + "SUBTITLE"][0].decode()
    assert found == expected
    assert not [note for note in written.notes if "not carried" in note and "kinds" not in note]


def test_every_row_of_the_table_comes_back_from_every_output(tmp_path, codec):
    fields = {
        name: [str(n)] for n, name in enumerate(FIELDS, 1) if not re.search("GAIN|SETT", name)
    }
    fields |= {"GENRE": ["Rock"], "COMPILATION": ["1"], "ITUNESGAPLESS": ["0"], "PODCAST": ["1"]}
    fields |= {name: ["2001-05"] for name in FIELDS if name.endswith("DATE")}
    fields |= {"LICENSE": ["https://a.org/b"], "PERFORMER": ["A (oboe)", "B"], "LYRICS": ["a", "b"]}
    output, written = convert(write(tmp_path / "x.flac", **fields), codec)
    assert read_tags(output).fields == fields
    assert written.notes == ()


def test_id3_has_what_picard_looks_for(tmp_path):
    fields = {"performer": "A (oboe)", "producer": "P", "djmixer": "D", "license": "http://a.org/"}
    fields |= {"movement": "2", "movementtotal": "4", "tracknumber": ["3", "03/12"]}
    fields |= {f"musicbrainz_{name}": "7" for name in ("originalalbumid", "composerid", "trmid")}
    frames = id3.ID3(convert(write(tmp_path / "x.flac", **fields), MP3)[0])
    assert frames["TMCL"].people == [["oboe", "A"]]
    assert frames["TIPL"].people == [["producer", "P"], ["DJ-mix", "D"]]
    assert [str(frames[name]) for name in ("MVIN", "TRCK")] == ["2/4", "3/12"]
    assert frames.getall("WCOP") == ["http://a.org/"]
    ids = {f"MusicBrainz {name} Id" for name in ("Original Album", "Composer", "TRM")}
    assert {frame.desc for frame in frames.getall("TXXX")} == ids


def test_itunes_grouping_and_old_credits_are_read(blank, tmp_path):
    frames = id3.ID3(source := blank("mp3", tmp_path))
    people = id3.IPLS(1, [["producer", "P"], ["oboe", "A"]])
    for frame in (id3.GRP1(1, "G"), id3.TIT1(1, "W"), people):
        frames.add(frame)
    frames.save(v2_version=3)
    expected = {"grouping": ["G"], "work": ["W"], "producer": ["P"], "performer": ["A (oboe)"]}
    assert dict(mutagen.File(convert(source, OPUS)[0])) == expected


def test_other_taggers_spellings_reach_each_formats_own_fields(tmp_path, codec):
    fields = {"description": "note", "publisher": "L", "initialkey": "Am", "unsynced lyrics": "la"}
    fields |= {"bpm": "127.5", "date": "2001-05-03T07:00:00Z", "replaygain_track_peak": "1"}
    output = convert(write(tmp_path / "x.flac", **fields), codec)[0]
    found = MediaFile(output)
    assert (found.comments, found.label, found.initial_key, found.lyrics) == (
        "note",
        "L",
        "Am",
        "la",
    )
    assert (found.bpm, str(found.date), found.rg_track_peak) == (127, "2001-05-03", None)
    assert read_tags(output).fields["BPM"] == ["127.5"]


def test_itunes_own_fields_keep_their_names(blank, tmp_path):
    check = " 000003E8" * 10
    atoms = {"rtng": [1], "shwm": [1], FREE + "iTunNORM": [MP4FreeForm(check.encode())]}
    (tags := mutagen.File(source := blank("m4a", tmp_path))).update(atoms)
    tags.save()
    found = mutagen.File(convert(source, AAC)[0])
    assert {name: found[name] for name in atoms} == atoms
    assert id3.ID3(convert(source, MP3)[0])["COMM:iTunNORM:eng"] == check


@pytest.mark.parametrize(
    "text",
    [
        "2001-05-03T07:00:00Z",
        "2001-05-03 07:00",
        "2001/05/03",
        "2001.5.3",
        "20010503",
        "03.05.2001",
        "3. 5. 2001",
        "May 3, 2001",
        "3rd MAY 2001",
        "03-May-2001",
        " 2001-05-03 ",
    ],
)
def test_every_usual_spelling_of_a_date(text):
    assert iso_date(text)[0] == "2001-05-03"


def test_a_date_says_no_more_than_is_sure():
    texts = (
        "05/03/2001",
        "13/05/2001",
        "5/13/2001",
        "2001-00-00",
        "2001-02-31",
        "1974-1976",
        "0000",
    )
    expected = ["2001", "2001-05-13", "2001-05-13", "2001", "2001-02", "1974", "0000"]
    assert [iso_date(text)[0] for text in texts] == expected


def test_mp4_gets_any_cover_as_jpeg(tools, tmp_path):
    add_picture(
        source := write(tmp_path / "x.flac"), tools.picture(tmp_path / "x.webp"), 3, "image/webp"
    )
    assert MediaFile(convert(source, AAC)[0]).images[0].mime_type == "image/jpeg"


@pytest.mark.parametrize("name", ["x.flac", "x.wv", "x.tta", "x.caf", "x.mp4", "x.ogg", "x.wav"])
def test_id3_tags_around_any_stream_are_read_and_do_no_harm(tools, tmp_path, name):
    alac = ("-c:a", "alac") * name.endswith(("caf", "mp4"))
    source = tools.recode(write(tmp_path / "in.wav"), name, *alac)
    plain = tools.decode(convert(source, OPUS)[0], 2)
    frames = id3.ID3()
    frames.add(id3.APIC(3, "image/png", 3, "", PNG))
    frames.add(id3.TIT2(3, "T"))
    frames.save(source, v1=2)
    output = convert(source, OPUS)[0]
    assert (MediaFile(output).title, MediaFile(output).art) == ("T", PNG)
    assert (tools.decode(output, 2) == plain).all()
    assert probe(output).seconds == pytest.approx(0.5, abs=0.005 if name == "x.ogg" else 0)


@pytest.mark.parametrize("make", [dsf, dff])
def test_dsd_is_a_lossless_source(tmp_path, make):
    source = make(tmp_path / "x")
    assert not probe(source).lossy
    assert probe(convert(source, MP3)[0]).seconds == pytest.approx(0.08)


def test_a_video_gives_its_sound_and_is_not_for_copying(tools, tmp_path):
    film = ("-f", "lavfi", "-i", "color=s=16x16:d=0.5", "-c:v", "mpeg4")
    source = tools.recode(write(tmp_path / "in.wav"), "x.mp4", *film)
    assert not probe(source).lossy
    assert "not carried over: video" in convert(source, OPUS)[1].notes


def test_a_few_missing_samples_are_counted(tmp_path):
    source = write(tmp_path / "x.wav")
    source.write_bytes(source.read_bytes()[:-20])
    with pytest.raises(AudioError, match="22045 of its 22050 samples"):
        convert(source, OPUS)
