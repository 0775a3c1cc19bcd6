"""A file's other tracks: subtitles in it and beside it, and what has to be left out."""

import re

import pytest

from oriel import Eyes
from oriel.ingest.importer import import_video
from oriel.looks.paths import Grants
from tests.support.clips import counting, ffmpeg
from tests.support.helpers import oriel
from tests.support.writing import traces

ASS = r"""[Script Info]
ScriptType: v4.00+

[Events]
Format: Layer, Start, End, Style, Name, MarginL, MarginR, MarginV, Effect, Text
Dialogue: 0,0:00:00.30,0:00:00.50,Default,,0,0,0,,{\i1}Wait,\Nplease{\i0}
Dialogue: 1,0:00:00.30,0:00:00.50,Default,,0,0,0,,{\bord3}Wait,\Nplease
Dialogue: 0,0:00:00.30,0:00:00.50,Default,,0,0,0,,{\p1}m 0 0 l 9 9{\p0}
"""
AUTOMATIC = """WEBVTT
Kind: captions

00:00:00.100 --> 00:00:00.990 align:start position:0%
\x20
first<00:00:00.500><c> we</c><00:00:00.700><c> look</c>

00:00:00.990 --> 00:00:01.000 align:start position:0%
first we look
\x20

00:00:01.000 --> 00:00:01.990 align:start position:0%
first we look
then<00:00:01.500><c> we</c><00:00:01.700><c> leap</c>
"""


def srt(*cues, gap=0):
    """One cue a second."""
    return "".join(
        f"{n + 1}\n00:00:{n:02},{gap:03} --> 00:00:{n + 1:02},000\n{text}\n\n" for n, text in enumerate(cues)
    )


def subtitles(answer):
    lines = (line for line in answer.text.splitlines() if " subtitle " in line and line[0].isdigit())
    return [(float(line.split()[0]), text) for line in lines for text in re.findall('"(.*?)"', line)]


@pytest.fixture
def eyes(home, video):
    with Eyes(read_seconds=0, allow=[video.parent]) as eyes:
        yield eyes


@pytest.fixture
def video(tmp_path):
    (tmp_path / "open").mkdir()
    return counting(tmp_path / "open/talk.mp4", 3, rate=1)


def test_every_answer_says_what_was_left_out(home, eyes, video):
    ffmpeg("-i", video, "-map 0 -map 0 -c copy", both := video.with_name("both.mkv"))
    both.with_suffix(".sup").write_bytes(b"PG\0\0")
    import_video(both)
    (home / "index.db").unlink()
    first = eyes.frame()
    answers = [first, eyes.replay(), eyes.crop(ref=first.look_id, box="left"), eyes.sessions(), eyes.watch()]
    for answer in [*answers, eyes.watch(query="word", session=1)]:
        assert "left out: a further video track, a subtitle file beside it (unreadable)" in answer.text
    assert "left out: part of the file of session 1" in eyes.watch(query="word").text
    oriel("forget", "--session", 1, "--yes")
    assert not [*home.glob("footage/1*")]


def test_every_subtitle_track_is_told_in_its_own_encoding_and_no_line_twice(eyes, video, tmp_path):
    tracks = [("Un café pour la table douze", "cp1252"), ("Откройте синюю папку", "cp1251")]
    for number, (text, encoding) in enumerate(tracks):
        (tmp_path / f"{number}.srt").write_bytes(srt("OK", text).encode(encoding))
    inputs = "-i", video, "-i", tmp_path / "0.srt", "-i", tmp_path / "1.srt"
    ffmpeg(*inputs, "-map 0 -map 1 -map 2 -c copy", tmp_path / "a.mkv")
    import_video(tmp_path / "a.mkv")
    assert subtitles(eyes.watch()) == [(0, "OK"), *((1, text) for text, _ in tracks)]


def test_subtitles_beside_a_video_are_its_own_and_follow_their_files(home, eyes, video):
    video.with_name("talk.ASS").write_text(ASS)
    video.with_name("talk.en-US.vtt").write_text(AUTOMATIC)
    video.with_name("talk_ja.srt").write_bytes(srt("青いフォルダを開いてください").encode("shift_jis"))
    video.with_name("talk.mp4.srt").write_text(srt("Mistaken"), "utf-16")
    sami = "<SAMI><SYNC Start=2000><P>파란 폴더를 여세요<SYNC Start=2500><P>&nbsp;</SAMI>"
    video.with_name("talk.smi").write_bytes(sami.encode("cp949"))
    for other in ("talks.srt", "talk.2.srt", "talk.2.mkv", "talk-final.srt"):
        video.with_name(other).write_text(srt("Another's"))
    first = eyes.watch(session=str(video))
    rest = [(0, "青いフォルダを開いてください"), (0.1, "first we look"), (0.3, "Wait, please"), (1, "then we leap")]
    rest.append((2, "파란 폴더를 여세요"))
    assert subtitles(first) == [(0, "Mistaken"), *rest]
    video.with_name("talk.mp4.srt").write_text(srt("Right"))
    assert subtitles(eyes.watch(session=str(video), since=first.look_id)) == [(0, "Right")]
    (home / "index.db").unlink()
    assert sorted(subtitles(eyes.watch(session=1))) == [(0, "Right"), *rest]
    oriel("forget", "--session", 1, "--from", 1, "--to", 2, "--yes")
    assert traces(home, "leap") == []


def test_a_path_opens_no_subtitles_that_are_not_allowed(home, eyes, video, tmp_path):
    (tmp_path / "private.srt").write_text(srt("Hidden"))
    video.with_suffix(".srt").symlink_to(tmp_path / "private.srt")
    approved = counting(tmp_path / "private.mp4", 2)
    for path in (video, approved):
        answer = eyes.ask("watch", {"session": str(path)}, grants=Grants(files=[approved]))
        assert "left out: a subtitle file beside it (not allowed)" in answer.text
    assert traces(home, "Hidden") == []
    answer = eyes.watch(session=import_video(video))
    assert subtitles(answer) == [(0, "Hidden")]
    assert "left out" not in answer.text


@pytest.mark.parametrize(
    ("cues", "gap", "told"),
    [
        (["a b", "a b\nc d", "a b\nc d\ne f", "c d\ne f\ng"], 0, ["a b", "c d", "e f", "g"]),
        (["so", "so we", "so we go\nand", "so we go\nand stop", "and stop\nhere"], 0, ["so we go", "and stop", "here"]),
        (["one two three four", "two three four five"], 0, ["one two three four five"]),
        (["No", "Nobody", "Go.", "Go. Now", "is it", "it is"], 0, ["No", "Nobody", "Go.", "Go. Now", "is it", "it is"]),
        (["Help!", "Help!"], 500, ["Help!", "Help!"]),
    ],
)
def test_captions_that_roll_or_grow_are_told_once(eyes, video, cues, gap, told):
    video.with_suffix(".srt").write_text(srt(*cues, gap=gap))
    assert [text for _, text in subtitles(eyes.watch(session=import_video(video)))] == told


@pytest.mark.parametrize(
    ("name", "content", "told"),
    [
        ("talk - English (SDH).srt", b"00:00:01 --> 00:00:02\nNo number\n", "No number"),
        ("talk.srt", srt("", "Déjà vu").encode("cp1252"), "Déjà vu"),
        ("talk.srt", srt("", r"{\an8}<i>A</i> List<String> in C:\new").encode(), r"A List<String> in C:\\new"),
        ("talk.vtt", b"WEBVTT\n\n00:01.000 --> 00:02.000\n<v Ann Lee>a &lt; b</v>\n", "Ann Lee: a < b"),
        ("talk.sub", b"{1}{2}By frame\n{2}{2}\n{2}{2}\n", "By frame"),
    ],
)
def test_subtitle_files_are_read_as_people_have_them(eyes, video, name, content, told):
    video.with_name(name).write_bytes(content)
    assert subtitles(eyes.watch(session=import_video(video))) == [(1, told)]


def test_subtitles_are_found_where_zoom_a_mac_and_a_download_put_them(eyes, video):
    video = video.rename(video.with_name("cafe\u0301_640x360.mp4"))
    names = ["café.transcript.vtt", "Subs/English.srt", f"Subs/{video.stem}/2.srt", "Subs/other/2.srt", "café.json3"]
    for number, name in enumerate(names):
        (video.parent / name).parent.mkdir(exist_ok=True)
        (video.parent / name).write_text("{}" if name.endswith("json3") else srt(f"File {number}"))
    answer = eyes.watch(session=str(video))
    assert sorted(subtitles(answer)) == [(0, "File 0"), (0, "File 1"), (0, "File 2")]
    assert "left out: a subtitle file beside it" in answer.text
    assert subtitles(eyes.watch(session=str(counting(video.with_name("another.mp4"), 2)))) == []
