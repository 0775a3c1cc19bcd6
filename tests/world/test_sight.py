"""What a world deck sees: just what a plain ray-marcher does, and nothing that is hidden."""

import re

import numpy as np
import pytest

from oriel import Eyes, OrielError, Recorder
from oriel.world import AIR, Block, Target
from tests.support.clock import ManualClock
from tests.support.worlds import (
    EMPTY,
    FEET,
    GLASS,
    LAVA,
    ORE,
    PALETTE,
    STONE,
    TORCH,
    UNKNOWN,
    WATER,
    body,
    random_world,
    read_cells,
    reference,
    room,
    tokens,
)  # fmt: skip

ORIGIN = (-29_999_040, -20, 1000)
POSES = [
    pytest.param((35.5, 19, 35.5), 1.5, id="middle of a block, so through corners"),
    pytest.param((35, 19, 35), 1, id="on a corner, so along edges"),
    pytest.param((35, 19.25, 35.5), 1.62, id="on a face"),
    pytest.param((34.999, 18.381, 35.001), 1.62, id="just off a corner"),
    pytest.param((33.217, 20.5, 36.804), 1.62, id="anywhere"),
    pytest.param((0.25, 0, 69.75), 0.4, id="in the array's corner"),
]


def line(answer, label):
    return next(line for line in answer.text.splitlines() if line.startswith(label))


@pytest.mark.parametrize(("place", "eye_height"), POSES)
def test_every_cell_agrees_with_a_plain_ray_marcher(recorder, eyes, place, eye_height):
    seed = int(sum(place) * 1000)
    blocks, feet = random_world(seed), np.add(place, ORIGIN)
    blocks[int(place[0]), int(place[1] + eye_height), int(place[2])] = np.bincount(blocks.ravel()).argmax()
    recorder.push_world("world", blocks, PALETTE, feet, origin=ORIGIN, eye_height=eye_height)
    with Eyes(model="openai") as exactly_priced:  # So that even these worlds fit whole.
        whole = exactly_priced.panorama()
    expected, printed = reference(blocks, feet, ORIGIN, eye_height), read_cells(whole)
    assert len(printed) == 1682
    for cell, layers in expected.items():
        assert [(name, face) for name, _, face in printed[cell]] == [(name, face) for name, _, face, _ in layers]
        assert all(abs(a[1] - b[1]) < 0.5001 for a, b in zip(printed[cell], layers, strict=True) if b[1] is not None)
    for cell, token in [*tokens(whole).items()][::25]:
        name, _, face, position = expected[cell][-1]
        if name not in ("far", "unloaded"):
            target = eyes.resolve(whole.look_id, token)
            assert (target.name, target.position, target.face[0]) == (name, position, face)


def reachable(blocks, start):
    """The blocks that touch the see-through space around `start`. No straight line can get to any other."""
    clear = np.array([kind.see_through for kind in PALETTE])[blocks]
    reached = np.zeros(blocks.shape, bool)
    reached[start] = True
    for _ in range(blocks.size):  # Each round but the last reaches another block.
        spread = np.pad(reached & clear, 1)
        grown = reached | sum(np.roll(spread, by, axis) for by in (-1, 1) for axis in range(3))[
            1:-1, 1:-1, 1:-1
        ].astype(bool)
        if (grown == reached).all():
            break
        reached = grown
    return reached


def answers(home, worlds):
    """What every tool says of these worlds, pushed a second apart into a store of their own."""
    clock = ManualClock()
    with Recorder(home=home, clock=clock) as recorder, Eyes(home, clock=clock) as eyes:
        told = []
        for at, blocks in enumerate(worlds):
            recorder.push_world("world", blocks, PALETTE, (15.3, 8, 15.6), at=at)
            told += [eyes.panorama(), eyes.crop(box="left"), eyes.frame(budget=800)]
        return [body(answer) for answer in told]


@pytest.mark.parametrize("seed", range(4))
def test_changing_hidden_blocks_changes_no_answer(tmp_path, seed):
    random = np.random.default_rng(seed)
    blocks = random.choice([EMPTY, STONE, GLASS, TORCH], (31, 17, 31), p=[0.2, 0.74, 0.03, 0.03]).astype(np.uint8)
    blocks[9:22, 8:11, 13:19] = blocks[13:19, 7:10, 5:20] = EMPTY
    hidden = ~reachable(blocks, (15, 9, 15))
    assert hidden.mean() > 0.5
    others = [np.where(hidden, random.integers(0, len(PALETTE), blocks.shape), blocks) for _ in range(2)]
    assert answers(tmp_path / "a", [blocks, blocks]) == answers(tmp_path / "b", others)


@pytest.mark.parametrize("seed", range(4))
def test_the_open_line_does_not_tell_what_lies_past_a_crest(tmp_path, seed):
    """The far side is open to the same sky, and could be walked to, but no line of sight gets there."""
    blocks = np.zeros((31, 20, 31), np.uint8)
    blocks[:, :8] = STONE
    for step in range(3):
        blocks[19 + step : 22, 8 + step] = STONE
    level, rough = blocks.copy(), blocks.copy()
    level[22:, :11] = STONE
    rough[22:, :11] = np.random.default_rng(seed).integers(0, len(PALETTE), rough[22:, :11].shape)
    told = answers(tmp_path / "a", [level])
    assert re.search(r"; E \dm to 2[01],1\d,15 unseen", told[0])
    assert told == answers(tmp_path / "b", [rough])


def test_no_ray_slips_between_blocks_that_touch_only_at_an_edge(recorder, eyes):
    x, y, z = np.ogrid[-10:11, -10:11, -10:11]
    steps = abs(x) + abs(y) + abs(z)
    recorder.push_world(
        "world", np.select([steps < 4, steps == 4], [EMPTY, STONE], ORE), PALETTE, (10.5, 9, 10.5), eye_height=1.5
    )
    assert {layer[0] for layers in read_cells(eyes.panorama()).values() for layer in layers} == {"stone"}


def test_unloaded_space_is_unknown_and_not_sky(recorder, eyes):
    blocks = np.zeros((70, 70, 70), np.uint8)
    blocks[:, :30], blocks[45:] = STONE, UNKNOWN
    recorder.push_world("world", blocks[:, :, :50], PALETTE, (35.2, 30, 35.2))
    cells = read_cells(whole := eyes.panorama())
    assert [cells[18, column] for column in (0, 12, 24)] == [
        [("far", None, None)],
        [("unloaded", 10, "w")],
        [("unloaded", 15, "n")],
    ]
    assert "E 9m to 44,30,35 unseen" in line(whole, "open")
    for cell, what in (("1800", "nothing within 32m"), ("1812", "unloaded")):
        with pytest.raises(OrielError, match=what):
            eyes.resolve(whole.look_id, cell)


def test_the_open_line_climbs_steps_and_says_why_it_ends(recorder, eyes):
    blocks = np.pad(room(), ((0, 0), (2, 0), (0, 0)), constant_values=STONE)
    blocks[13:20, 3, 10] = STONE
    blocks[10, :3, 6] = EMPTY
    blocks[10, 2, 14] = LAVA
    blocks[7, 4, 10] = GLASS
    blocks[11, 3:5, 12] = STONE  # The walk to the south-east would have to cut its corner.
    recorder.push_world("world", blocks, PALETTE, (10.5, 3, 10.5))
    walks = line(eyes.look(), "open").partition(": ")[2].split("; ")
    assert walks[::2] == [
        "N 3m to 10,3,7 drop",
        "E 9m to 19,4,10 blocked",
        "S 3m to 10,3,13 blocked",
        "W 2m to 8,3,10 blocked",
    ]
    assert walks[3] == "SE 1m to 11,3,11 blocked"
    recorder.push_world("world", room(), PALETTE, (1.4, 1, 2.7))
    assert line(eyes.look(), "open").count("blocked") == 8


def test_under_water_the_surface_is_told_and_the_water_is_told_once(recorder, eyes):
    blocks = room()
    blocks[1:-1, 1:5, 1:-1] = WATER
    blocks[14, 2, 10] = GLASS
    recorder.push_world("world", blocks, PALETTE, FEET)
    whole = eyes.panorama()
    assert 'eyes in "water"' in line(whole, "feet")
    assert read_cells(whole)[18, 12] == [("glass", 4, "w"), ("stone", 10, "w")]
    assert [read_cells(whole)[row, 0] for row in (0, 36)] == [[("air", 4, "b"), ("stone", 5, "b")], [("stone", 0, "t")]]


def test_eyes_inside_a_block_see_only_that_block(recorder, eyes):
    recorder.push_world("world", np.ones((3, 3, 3), int), PALETTE, (1.5, 0, 1.5))
    look = eyes.look()
    assert set(map(tuple, read_cells(look).values())) == {(("stone", 2, "i"),)}
    assert eyes.resolve(look.look_id, "1812") == Target("stone", (1, 1, 1), "inside")


def test_a_world_with_nothing_loaded_or_nothing_in_it_is_still_an_answer(recorder, eyes):
    recorder.push_world("void", np.zeros((70, 70, 70), int), [AIR], (35, 35, 35))
    recorder.push_world("unknown", np.full((3, 3, 3), UNKNOWN), PALETTE, (1, 0, 1))
    assert "legend: far=nothing within 32m\n" in eyes.look(deck="void").text
    assert "legend: ?=unloaded\n" in eyes.look(deck="unknown").text


def test_a_handle_gives_the_layer_that_it_names_until_that_block_changes(recorder, eyes):
    blocks = room()
    blocks[14, 2, 10], blocks[20, 2, 10] = TORCH, ORE
    recorder.push_world("world", blocks, PALETTE, FEET)
    look = eyes.look()
    torch, ore = Target("torch", (14, 2, 10), "west"), Target("iron_ore", (20, 2, 10), "west")
    assert tokens(look)[18, 12] == "to4w/io10w1812"
    assert re.fullmatch(r"rare: to4w\d+ at 14,2,10; io10w1812 at 20,2,10", line(look, "rare"))
    spellings = ["to4w1812", "to4w/io10w1812", " IO10w1812;", "1812", f"{look.look_id}c1812"]
    recorder.push_world("world", blocks, PALETTE, (3, 1, 17))
    assert [eyes.resolve(look.look_id, token) for token in spellings] == [torch, ore, ore, ore, ore]
    blocks[14, 2, 10] = LAVA
    recorder.push_world("world", blocks, PALETTE, FEET)
    with pytest.raises(OrielError, match=r'stale: 14,2,10 is no longer "torch"\. Look again'):
        eyes.resolve(look.look_id, "to4w1812")
    assert eyes.resolve(look.look_id, "io10w1812") == ore
    for token, why in (
        ("io9w1812", "that one reads"),
        ("1848", "no cell 1848"),
        ("ore", "not a cell"),
        ("99c1812", "not a cell"),
    ):
        with pytest.raises(OrielError, match=why):
            eyes.resolve(look.look_id, token)
    recorder.push_world("world", blocks, PALETTE, np.add(FEET, (100, 0, 0)), origin=(100, 0, 0))
    with pytest.raises(OrielError, match="unloaded or over 32m away"):
        eyes.resolve(look.look_id, "1812")
    recorder.close()
    with pytest.raises(OrielError, match="not being recorded"):
        eyes.resolve(look.look_id, "1812")


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        ({"blocks": np.zeros((4, 4), int)}, r"shape \(4, 4\).*3-D array"),
        ({"blocks": np.zeros((4, 4, 4))}, "float64.*integer palette indices"),
        ({"blocks": [[[0], [0, 0]]]}, "unequal length"),
        ({"blocks": room() * 8}, r"blocks\[0, 0, 0\] is 8.*0 to 7"),
        ({"blocks": room().astype(int) - 1}, r"blocks\[1, 1, 1\] is -1.*UNLOADED"),
        ({"palette": ["air", "stone"]}, r"palette\[0\].*Block"),
        ({"palette": [AIR, Block("")]}, r"palette\[1\].*1 to 200"),
        ({"palette": {0: AIR}}, "not a list"),
        ({"feet": (21, 1, 3)}, r"feet at \(21.0, 1.0, 3.0\) are outside.*x 0 to 21, y 0 to 7"),
        ({"feet": (3, 6, 3)}, "eyes at .* are outside"),
        ({"origin": (100, 0, 0)}, "x 100 to 121"),
        ({"origin": (0.5, 0, 0)}, "whole coordinates"),
        ({"feet": (1, float("nan"), 1)}, "not a position"),
        ({"feet": "here"}, "not a position"),
        ({"facing": float("inf")}, "not a bearing"),
        ({"facing": "north"}, "not a bearing"),
        ({"eye_height": 162}, "0 to 8"),
    ],
)
def test_a_wrong_push_is_refused_clearly_and_records_nothing(recorder, wrong, message):
    with pytest.raises(OrielError, match=message):
        recorder.push_world("world", **{"blocks": room(), "palette": PALETTE, "feet": FEET} | wrong)
    assert recorder.session is None
