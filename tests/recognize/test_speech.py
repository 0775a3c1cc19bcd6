"""Speech, with the real Whisper: from a virtual microphone, and from files."""

import os
import re
from pathlib import Path

import numpy as np
import pytest

from oriel import Eyes, OrielError, Recorder
from oriel.ingest.importer import import_video
from oriel.looks.actions import play_look
from oriel.recognize.speech import load_transcriber
from tests.support.clips import counting, ffmpeg
from tests.support.helpers import mounted, numbered, oriel, writers
from tests.support.rigs import eventually, need
from tests.support.sound import pactl, play, spoken, virtual_microphone
from tests.support.writing import quotations, traces

HUB = {name: value for name, value in os.environ.items() if name.startswith("HF_")}
SUBTITLES = """1
00:00:00,400 --> 00:00:01,000
<i>Who goes</i>
there?

2
00:00:01,200 --> 00:00:01,900
note: 친구, a "friend"
"""


@pytest.fixture(autouse=True)
def _smallest_model(home):
    home.mkdir()
    (home / "oriel.toml").write_text('speech_model = "openai/whisper-tiny"\nspeech_language = "en"\nread_seconds = 600')


@pytest.fixture
def voice(tmp_path):
    need("espeak-ng")
    return lambda words: spoken(words, tmp_path / f"{words}.wav")


@pytest.fixture
def room(monkeypatch):
    need("pulseaudio"), need("parec")
    with virtual_microphone() as env:
        monkeypatch.setenv("PULSE_SERVER", env["PULSE_SERVER"])
        yield env


def is_listening(room):
    return "s16le 1ch 16000Hz" in pactl(room, "list", "short", "source-outputs").stdout


def plain(*texts):
    return " ".join(re.findall(r"\w+", " ".join(texts).lower()))


def said(answer):
    lines = re.findall(r'^([\d.]+) (?:\w+ )?said "(.*)"', answer.text, re.MULTILINE)
    return [(float(at), plain(text)) for at, text in lines]


def test_a_microphone_s_words_arrive_once_and_only_as_words(home, eyes, room, voice):
    heard = []

    def has_heard(word):
        heard.append(eyes.play_look().meta["words"])
        return word in plain(*heard)

    with Recorder("mic", home=home) as recorder:
        recorder.push("screen", numbered(1))
        eventually(lambda: all(writer.frames for writer in writers(home)))
        play(room, voice("Please open the window."))
        eventually(lambda: has_heard("window"))
        again = eyes.play_look()
        assert again.jpeg
        assert again.meta["words"] == ""

        oriel("pause")
        eventually(lambda: not is_listening(room))
        play(room, voice("My secret number."))
        assert "paused" in eyes.play_look().text
        oriel("resume")
        eventually(lambda: is_listening(room))
        play(room, voice("Thank you very much."))
        eventually(lambda: has_heard("much"))
    assert not is_listening(room)
    assert [plain(words) for words in heard if words] == ["please open the window", "thank you very much"]
    notes = eyes.watch()
    (first_at, first), (second_at, second) = said(notes)
    assert (first, second) == ("please open the window", "thank you very much")
    gap = re.search(r"([\d.]+) mic gap to ([\d.]+)", notes.text)
    assert first_at < float(gap[1]) < float(gap[2]) <= second_at
    assert traces(home, "secret") == []
    footage = [path for path in home.glob("footage/*/*") if path.suffix != ".nut"]
    assert {path.suffix for path in footage} == {".said"}
    assert sum(path.stat().st_size for path in footage) < 2000

    (home / "index.db").unlink()
    assert said(eyes.watch()) == said(notes)
    oriel("forget", "--session", 1, "--from", first_at, "--to", first_at + 0.5, "--yes")
    assert said(eyes.watch()) == [(second_at, second)]
    assert traces(home, "pleas") == []


def test_speech_that_is_under_way_is_not_called_silence(eyes, recorder, monkeypatch):
    recorder.push("screen", numbered(1))
    assert "the user said nothing" in eyes.play_look().text
    monkeypatch.setattr(play_look, "_await_words", lambda *_: [play_look.STILL_HEARING])
    assert "said nothing" not in eyes.play_look().text


def test_words_that_end_a_recording_are_kept(home, eyes, room, voice):
    with Recorder("mic:virtual", home=home):
        eventually(lambda: all(writer.frames for writer in writers(home)))
        play(room, voice("Thank you very much."))
        with pytest.raises(OrielError, match="only sound"):
            eyes.look()
    assert [text for _, text in said(eyes.watch())] == ["thank you very much"]


def test_a_microphone_that_is_not_there_is_refused_with_those_that_are(room):
    done = oriel("record", "mic:studio", env=HUB, check=False)
    assert done.returncode
    assert "'studio'" in done.stderr
    assert "virtual_mic" in done.stderr


def test_a_sound_file_is_transcribed_on_its_own_clock_and_its_sound_then_goes(home, eyes, voice, tmp_path):
    parts = [word for words in ("Please open the window.", "Thank you very much.") for word in ("-i", voice(words))]
    ffmpeg(*parts, "-filter_complex [0]adelay=3000[a];[1]adelay=20000[b];[a][b]amix=normalize=0", tmp_path / "a.flac")
    oriel("import", tmp_path / "a.flac")
    with Eyes(home, read_seconds=0) as hurried:
        assert "not searched: session 1 speech 0.000 to 21." in hurried.watch(query="window").text
    with mounted(home, env=HUB) as mount:
        lines = said(mount.call("watch"))
    assert [text for _, text in lines] == ["please open the window", "thank you very much"]
    assert [at for at, _ in lines] == pytest.approx([3, 20], abs=0.6)
    assert not [*home.rglob("*.pcm")]
    (home / "index.db").unlink()
    assert said(eyes.watch()) == lines
    oriel("forget", "--session", 1, "--from", 3, "--to", 5, "--yes")
    assert said(eyes.watch()) == lines[1:]
    assert traces(home, "pleas") == []


def test_sound_that_is_forgotten_before_it_is_heard_is_never_transcribed(home, eyes, voice, tmp_path):
    parts = [word for words in ("Please open the window.", "Thank you very much.") for word in ("-i", voice(words))]
    ffmpeg(*parts, "-filter_complex [1]adelay=4000[b];[0][b]amix=normalize=0", tmp_path / "a.flac")
    import_video(tmp_path / "a.flac")
    oriel("forget", "--session", 1, "--from", 0, "--to", 3, "--yes")
    assert not any(next(home.rglob("*.pcm")).read_bytes()[:96_000])
    assert [text for _, text in said(eyes.watch())] == ["thank you very much"]


def test_subtitles_become_timed_lines_from_the_first_picture_on(eyes, tmp_path):
    (tmp_path / "a.srt").write_text(SUBTITLES, encoding="utf-8")
    video = counting(tmp_path / "a.mp4")
    ffmpeg("-i", video, "-i", tmp_path / "a.srt", "-c copy -output_ts_offset 10", tmp_path / "a.mkv")
    import_video(tmp_path / "a.mkv")
    assert quotations(eyes.watch(query="친구")) == ['note: 친구, a "friend"']
    with Eyes(read_seconds=0) as hurried:
        lines = [line for line in hurried.watch().text.splitlines() if " subtitle " in line]
    assert lines == ['0.400 subtitle "Who goes there?"', r'1.200 subtitle "note: 친구, a \"friend\""']


def test_speech_is_told_once_from_any_track_or_channel(home, eyes, voice, tmp_path):
    """The first track's channels cancel, the second repeats it late, and the third has noise beside a quiet voice."""
    parts = [word for words in ("Please open the window.", "Thank you very much.") for word in ("-i", voice(words))]
    graph = (
        "[0]asplit[a][b];[a]pan=stereo|c0=c0|c1=-1*c0[one];[b]adelay=100,lowpass=3000[two];"
        "[1]adelay=2500,volume=0.05[c];anoisesrc=d=5:r=22050:seed=1[d];[d][c]join[three]"
    )
    ffmpeg(*parts, "-filter_complex", graph, "-map [one] -map [two] -map [three] -c:a flac", tmp_path / "a.mka")
    import_video(tmp_path / "a.mka")
    assert [text for _, text in said(eyes.watch())] == ["please open the window", "thank you very much"]
    assert not [*home.rglob("*.pcm")]


def test_speech_that_changes_language_is_not_translated(tmp_path):
    need("espeak-ng")
    english = spoken("The payment button does not work on the checkout page.", tmp_path / "en.wav")
    german = spoken("Guten Morgen, wir sprechen heute über das Wetter in Deutschland.", tmp_path / "de.wav", "de")
    parts = "-i", english, "-i", german, "-i", english
    ffmpeg(*parts, "-filter_complex concat=n=3:v=0:a=1 -ar 16000 -f s16le", tmp_path / "raw")
    lines = load_transcriber("openai/whisper-tiny", None).transcribe(np.fromfile(tmp_path / "raw", "<i2"), 0)
    assert re.search("payment button .* sprechen heute über .* payment button", plain(*(line.text for line in lines)))


def test_sound_is_fetched_from_the_original_once_the_extra_is_there(eyes, voice, tmp_path, monkeypatch):
    ffmpeg("-i", counting(tmp_path / "v.mp4", 1), "-i", voice("Thank you very much."), "-c copy", tmp_path / "a.mkv")
    with monkeypatch.context() as patch:
        patch.setattr("oriel.ingest.tracks.can_transcribe", lambda: False)
        import_video(tmp_path / "a.mkv")
    assert "left out: sound (imported without the speech extra)" in eyes.frame().meta["notes"]
    (tmp_path / "a.mkv").rename(tmp_path / "b.mkv")
    assert "left out: sound (the file has moved" in eyes.watch(query="thank", session=1).text
    (tmp_path / "b.mkv").rename(tmp_path / "a.mkv")
    answer = eyes.watch()
    assert [text for _, text in said(answer)] == ["thank you very much"]
    assert answer.meta["notes"] == []


def test_sound_with_no_speech_in_it_needs_no_model(home, tmp_path):
    ffmpeg("-f lavfi -i sine=d=2", tmp_path / "tone.wav")
    import_video(tmp_path / "tone.wav")
    with Eyes(speech_model=str(tmp_path)) as eyes:
        assert eyes.watch().meta["notes"] == []
    assert not [*home.rglob("*.pcm")]


def test_a_folder_that_is_no_model_is_named_and_the_sound_is_kept(home, voice, tmp_path):
    sound = voice("Thank you very much.")
    ffmpeg("-i", counting(tmp_path / "a.mp4"), "-i", sound, "-c copy", tmp_path / "a.mkv")
    import_video(sound), import_video(tmp_path / "a.mkv")
    with Eyes(speech_model=str(tmp_path)) as eyes:
        with pytest.raises(OrielError, match="is not a Whisper model"):
            eyes.watch(session=1)
        assert "the speech model cannot be loaded" in eyes.watch(session=2).text
    assert len([*home.rglob("*.pcm")]) == 2


def test_words_too_long_for_a_play_look_are_an_error_and_never_cut(recorder):
    recorder.push("screen", numbered(1))
    assert 'the user says "go left"' in oriel("look", "--words", "go left").stdout
    done = oriel("look", "--words", "go left " * 300, check=False)
    assert done.returncode
    assert "the budget is 2100" in done.stderr


def test_a_real_voice_is_transcribed_rightly(eyes):
    if not (media := os.environ.get("ORIEL_TEST_MEDIA")):
        pytest.skip("needs ORIEL_TEST_MEDIA, a folder with format_audio_only_speech.mp3")
    import_video(Path(media, "format_audio_only_speech.mp3"))
    assert plain(*quotations(eyes.watch())) == (
        "and so my fellow americans ask not what your country can do for you ask what you can do for your country"
    )
