"""The parsers of what models and users type: each gives the right value or an `OrielError`, never anything else."""

from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from oriel import OrielError
from oriel.base import clock
from oriel.base.geometry import Region, parse_region
from oriel.capture.spec import parse_deck
from oriel.looks.arguments import ACTIONS, Ref, When, parse_ref, parse_when

PIECES = [*"0123456789.:,%- +te[]=/@#\n٣²", "native:", "top", "left", "ago", "ms", "2027-01-02T", "Z", "1e999", "nan"]
NEAR_MISSES = st.lists(st.sampled_from([*PIECES, "rtsp://", "screen", "window:", "9" * 30]), max_size=12).map("".join)
JSON = st.one_of(st.none(), st.booleans(), st.integers(), st.floats(), st.text(), NEAR_MISSES)


@settings(max_examples=600)
@given(st.sampled_from(list(ACTIONS.values())), st.data())
def test_any_argument_is_accepted_or_refused_in_one_short_line(action, data):
    arguments = {data.draw(st.sampled_from(action.arguments.names())): data.draw(JSON | st.lists(JSON, max_size=5))}
    try:
        action.arguments.parse(arguments)
    except OrielError as error:
        assert str(error).isprintable()
        assert len(str(error)) < 400


@settings(max_examples=300)
@given(NEAR_MISSES | st.text())
def test_any_source_is_accepted_or_refused(text):
    with suppress(OrielError):
        assert parse_deck(text)[1].label


@given(st.integers(0, 10**13))
def test_a_printed_time_is_at_or_just_after_the_time(time_us):
    assert 0 <= parse_when(clock.stamp(time_us)).time_us - time_us < 1000


@given(st.integers(0, 99), st.integers(0, 59), st.integers(0, 59_999))
def test_colon_times(hours, minutes, ms):
    expected = ((hours * 60 + minutes) * 60_000 + ms) * 1000
    assert parse_when(f"{hours}:{minutes:02}:{ms / 1000:06.3f}") == When(expected, "start")
    assert parse_when(f"-{hours}h {minutes}m {ms}ms") == When(expected, "end")


@given(st.integers(1, 10**9), st.sampled_from(["", "t3", "l120"]))
def test_refs_are_accepted_as_printed(look_id, handle):
    assert parse_ref(f" {look_id}{handle.upper()}") == Ref(look_id, handle)


@given(*[st.integers(0, 4000)] * 2, *[st.integers(1, 4000)] * 2)
def test_a_box_means_the_same_however_it_is_written(x, y, width, height):
    edges = (x, y, x + width, y + height)
    for written in (edges, list(edges), str(list(edges)), " ".join(map(str, edges)), [str(edge) for edge in edges]):
        assert parse_region(written) == Region(edges, "picture")


@pytest.mark.parametrize("text", ["1:75", "1,5", "12:30 pm", "--5", "2027-13-01T00:00", "inf", "5 apples", "-"])
def test_doubtful_times_are_refused(text):
    with pytest.raises(OrielError, match="not a time"):
        parse_when(text)


@pytest.mark.parametrize(
    "text", ["1,2,3", "10%,5,20%,30", "left-right", "0,0,nan,5", "top top", "x=1,y=2,width=30,height=40"]
)
def test_doubtful_boxes_are_refused(text):
    with pytest.raises(OrielError, match="not a box"):
        parse_region(text)


@pytest.mark.parametrize(
    ("action", "odd", "plain"),
    [
        ("crop", {"box": {"x0": 1, "y0": 2, "x1": 30, "y1": 40}}, {"box": "1,2,30,40"}),
        ("crop", {"box": [0.5, 0, 1, 0.25]}, {"box": "50%,0%,100%,25%"}),
        ("crop", {"box": "TopLeft corner", "ref": "ref=4t1"}, {"box": "top-left", "ref": "4t1"}),
        ("frame", {"at": "start", "session": "latest", "mode": "Image"}, {"at": 0, "mode": "picture"}),
        ("look", {"since": "look_id: 42", "budget": "1,500"}, {"since": 42, "budget": 1500}),
    ],
)
def test_odd_but_unambiguous_arguments_are_accepted(action, odd, plain):
    parse = ACTIONS[action].arguments.parse
    assert dict(parse(odd)) == dict(parse(plain))


def test_plain_numbers_are_refused_as_the_box_of_a_first_look(eyes):
    with pytest.raises(OrielError, match="Write native:1,2,30,40"):
        eyes.look(box="1,2,30,40")
