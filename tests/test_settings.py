"""`oriel.toml`, as people save and mistype it."""

import pytest

from oriel import OrielError
from oriel.settings import load_settings

CLEAN = 'model = "claude"\nfootage_limit = "2GB"\nhistory = "10m"\n[exclude]\ntitles = ["My Bank"]\n'


def loaded(folder, content):
    (folder / "oriel.toml").write_bytes(content if isinstance(content, bytes) else content.encode())
    return load_settings(folder)


@pytest.mark.parametrize(
    "content",
    [
        "\N{BYTE ORDER MARK}" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace('"claude"', '" Claude"').replace("2GB", "2000 mb").replace('"10m"', "600"),
        CLEAN.replace('["My Bank"]', '"my\N{NO-BREAK SPACE}bank "'),
    ],
)
def test_harmless_differences_give_the_same_settings(tmp_path, content):
    assert loaded(tmp_path, content) == loaded(tmp_path, CLEAN)


@pytest.mark.parametrize("written", ['"My Bank, Signal"', '["My Bank,Signal,"]', """"'My Bank'; 'Signal'\""""])
def test_a_list_written_as_one_string_excludes_each_part(tmp_path, written):
    exclude = loaded(tmp_path, f"[exclude]\ntitles = {written}\nprograms = {written}").exclude
    assert exclude.titles == exclude.programs == ["my bank", "signal"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (CLEAN.encode("utf-16"), "not UTF-8"),
        ("model = \N{LEFT DOUBLE QUOTATION MARK}claude", "line 1.*left double quotation mark"),
        ("fps =\N{NO-BREAK SPACE}5", "no-break space"),
        (f"```toml\n{CLEAN}```", "backticks"),
        ('modle = "claude"', "Did you mean mode or model"),
        ("footage_limit = 10", "footage_limit.*10"),
        ('history = "a while"', "history.*a while"),
        (CLEAN + "fps = 5", "wrong table"),
        pytest.param("fps = " + "[" * 5000, "nested", id="brackets"),
        pytest.param("fps" + ".a" * 2000 + " = 1", "nested", id="dots"),
        pytest.param("fps = " + "9" * 5000, "digits", id="decimal"),
        pytest.param("fps = 0x" + "f" * 5000, "digits", id="hexadecimal"),
        (r'tokenizer = "D:\tools\new.json"', "tokenizer.*control character.*single quotes"),
        (r'tokenizer = "D:\tools\x.json"', "line 1.*single quotes"),
        (r'allow = ["C:\Users\me"]', "line 1.*single quotes"),
        ('allow = ["~no-such-user/videos"]', "folder that exists"),
        ('decks = "rtsp://me:hunter2@host/a"', "decks is refused"),
    ],
)
def test_mistakes_are_named(tmp_path, content, cause):
    with pytest.raises(OrielError, match=cause) as refusal:
        loaded(tmp_path, content)
    assert "hunter2" not in str(refusal.value)
