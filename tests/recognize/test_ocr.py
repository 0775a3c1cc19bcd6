"""Reading single lines: code symbols, marks on what may be wrong, and other scripts."""

import os
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

from oriel.base.errors import SetupError
from oriel.base.text import UNREAD_WRITING
from oriel.recognize.finder import find_lines
from oriel.recognize.ocr import Ocr
from oriel.recognize.phrases import Phrases
from oriel.recognize.scripts import SCRIPTS, OtherScripts
from tests.support.hub import model_files, serving

MONO, SANS = "DejaVuSansMono.ttf", "DejaVuSans.ttf"
LIGHT, DARK = ("white", "black"), ("#1e1e1e", "#d4d4d4")
RUSSIAN, ARABIC = "Ошибка файла", "مرحبا بكم"


def line(text, face=MONO, size=14, colours=DARK):
    font = ImageFont.truetype(face, size)
    picture = Image.new("RGB", (round(font.getlength(text)) + 12, size + 10), colours[0])
    ImageDraw.Draw(picture).text((6, 3), text, font=font, fill=colours[1])
    return np.array(picture)


@pytest.fixture(scope="module")
def ocr():
    """With no other script's model to be had."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(OtherScripts, "_fetched", lambda *_: None)
        yield Ocr(None, 2)


@pytest.mark.parametrize(("face", "size", "colours"), [(MONO, 14, DARK), (MONO, 20, LIGHT), (SANS, 16, LIGHT)])
def test_code_is_read_with_its_symbols(ocr, face, size, colours):
    lines = ["if (ready || late) go();", "run `make all` first", "cat log | sort | uniq", "a.__dict__ and null|blob"]
    assert [one.text for one in ocr.read_lines([line(text, face, size, colours) for text in lines])] == lines


@pytest.mark.parametrize("face", [MONO, SANS])
def test_a_line_with_letters_that_the_network_lacks_is_not_given_as_sure(ocr, face):
    lines = ["Không thể mở tệp này", "Mật khẩu mới", "Καλημέρα", "saved as файл today", "x ≠ y and z ≤ 3"]
    for text, reading in zip(lines, ocr.read_lines([line(text, face, 16) for text in lines]), strict=True):
        assert reading.doubtful or reading.text == text


def test_plain_lines_are_sure_whatever_lies_beside_them(ocr):
    text = "Save the changes before closing?"
    plain = line(text, SANS)
    underlined, iconed = plain.copy(), np.hstack([line("   ", SANS), plain])
    underlined[18, 6:-6] = 212
    iconed[5:18, 3:16], iconed[7:16, 5:14] = 212, 30
    framed = np.hstack([line(" ", SANS), plain])
    framed[:, 12] = 212
    far = np.hstack([line("Name", SANS), line(" " * 200, SANS), line("Size", SANS)])
    readings = ocr.read_lines([plain, plain[..., 0], underlined, framed, iconed, far])
    assert [reading[:2] for reading in readings[:4]] == [(text, False)] * 4
    assert (readings[4].text.endswith(text), readings[5].text) == (True, "Name Size")


@pytest.mark.parametrize("shape", [(1, 1), (1, 300), (300, 1), (3, 3), (20, 9000)])
def test_a_picture_with_no_writing_gives_no_sure_text(ocr, shape):
    blank, dotted = np.zeros(shape, np.uint8), np.zeros(shape, np.uint8)
    dotted[0, 0] = 255
    assert all(one.doubtful or len(one.text) < 2 for one in ocr.read_lines([blank, dotted]))


def test_words_that_no_model_at_hand_can_read_leave_a_sign(ocr):
    [reading] = ocr.read_lines([line("Error 48213: невозможно открыть файл", SANS, 16)])
    assert reading[:2] == (f"Error 48213: {UNREAD_WRITING}", True)


def test_each_script_gets_its_own_model_which_is_fetched_once_or_else_the_answer_says_what_to_set(tmp_path):
    picture = Image.new("RGB", (200, 120), "white")
    picture.paste("#1e1e1e", (0, 60, 200, 120))
    picture.paste(Image.fromarray(line(RUSSIAN, SANS, 16, LIGHT)), (10, 15))
    picture.paste(Image.fromarray(line(ARABIC, SANS, 18)), (10, 75))
    picture.save(tmp_path / "two.png")
    files = [model_files(RUSSIAN), model_files("?"), model_files("?"), model_files(ARABIC[::-1], on_dark=True)]
    models = {}
    script = "import sys; from oriel.cli import main; main(['import', sys.argv[1]]); main(['frame', '--mode', 'text'])"
    with serving(models) as (address, fetched):

        def read(home):
            env = {"HF_ENDPOINT": address, "HF_HUB_CACHE": str(tmp_path / "hub"), "HF_HUB_OFFLINE": "0"}
            env = os.environ | env | {"ORIEL_HOME": str(tmp_path / home), "PYTHONIOENCODING": "utf-8"}
            command = [sys.executable, "-c", script, tmp_path / "two.png"]
            return subprocess.run(command, env=env, capture_output=True, encoding="utf-8", timeout=60, check=True)

        assert "text_model" in read("refused").stdout
        models.update({one.model: its for one, its in zip(SCRIPTS, files, strict=False)})
        first, again = read("first"), read("again")
    assert "Downloading the Cyrillic text model" in first.stderr
    assert (RUSSIAN in again.stdout, ARABIC in again.stdout, "text_model" in again.stdout) == (True, True, False)
    assert ("Downloading" in again.stderr, len(fetched)) == (False, 2 * len(files))


def test_text_model_may_be_one_of_paddles_own(tmp_path):
    files = model_files(RUSSIAN)
    (model := tmp_path / "inference.onnx").write_bytes(files["inference.onnx"])
    with pytest.raises(SetupError, match=r"inference\.yml"):
        Ocr(model, 1)
    model.with_suffix(".yml").write_bytes(files["inference.yml"])
    assert Ocr(model, 1).read_lines([line(RUSSIAN, SANS, 16, LIGHT)])[0].text == RUSSIAN


def test_a_phrase_is_folded_as_a_query_is_and_may_wrap():
    phrases = Phrases(["Große Łódź", "ёлка", "can't go on"])
    assert all(map(phrases.found_in, ["GROSSE LODZ", "ЕЛКА", "it can\u2019t go on"]))
    assert [*map(phrases.may_end_in, ["lodz is", "on.", "dz", "to go on"])] == [True, True, True, False]
    assert (phrases.may_be_in("goonnow"), phrases.may_be_in("togoon")) == (True, False)


@pytest.mark.parametrize("text", ["ans = x || y", "env | sort", "| name | size |"])
def test_a_bar_among_short_letters_stays_in_its_line(text):
    grey = line(text, size=22)[..., 0].copy()
    (box,), inked = find_lines(grey), np.flatnonzero(grey.max(axis=0) > 128)
    assert box.x0 <= inked[0] < inked[-1] < box.x1


def test_a_ligature_is_not_given_as_a_sure_single_sign(ocr):
    left, sign, right = line("if count", SANS, 22), line("=", SANS, 22)[:, 6:-6], line("limit then", SANS, 22)
    plain, joined = ocr.read_lines([np.hstack([left, one, right]) for one in (sign, sign.repeat(2, axis=1))])
    assert not plain.doubtful
    assert joined.doubtful or "==" in joined.text
