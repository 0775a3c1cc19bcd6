"""A world's look in `oriel view`, in real Chromium."""

import re

from playwright.sync_api import expect

from oriel.world import Block
from tests.support.viewer import MARKUP, visit
from tests.support.worlds import FEET, ORE, PALETTE, TORCH, room


def brightness(cell):
    colour = cell.evaluate("(cell) => getComputedStyle(cell).backgroundColor")
    return sum(map(float, re.findall(r"[0-9.]+", colour)))


def test_a_panorama_has_a_cell_for_each_ray_and_a_switch_to_its_text(page, site, home, recorder, eyes):
    blocks, palette = room(), [*PALETTE[:ORE], Block(MARKUP), *PALETTE[ORE + 1 :]]
    blocks[14, 2, 10], blocks[20, 2, 10] = TORCH, ORE
    recorder.push_world("world", blocks, palette, FEET)
    whole, crop = eyes.panorama(), eyes.crop(box="native:-2,17,3,20")
    visit(page, site, f"looks/{whole.look_id}")
    cells, readout = page.locator(".cells i"), page.locator(".panorama output")
    expect(cells).to_have_count(48 * 37)
    cells.nth(18 * 48 + 12).hover()
    token, words = readout.inner_text().split(" · ")
    assert words == f"torch at 4 m, then {MARKUP} at 10 m"
    assert token in whole.text
    assert eyes.resolve(whole.look_id, token).position == (20, 2, 10)
    page.locator(".cells").press("ArrowLeft")
    expect(readout).to_contain_text("1811 · ")
    assert brightness(cells.nth(35 * 48)) > brightness(cells.nth(18 * 48)) > brightness(cells.nth(18 * 48 + 6))

    expect(page.locator(".look pre")).to_be_hidden()
    page.get_by_role("button", name="Text").click()
    assert page.locator(".look pre").inner_text() == whole.text
    expect(cells.first).to_be_hidden()

    visit(page, site, f"looks/{crop.look_id}")
    expect(cells).to_have_count(5 * 3)
    cells.nth(5 + 3).hover()
    expect(readout).to_have_text("st10s1801 · stone at 10 m")

    coarse = eyes.look()
    assert coarse.meta["world"]["spacing"][1] > 1
    visit(page, site, f"looks/{coarse.look_id}")
    told = re.search("^rare: (.*)", coarse.text, re.MULTILINE)[1].split("; ")
    expect(page.locator(".rare li")).to_have_count(len(told))
    pin = page.locator(".pinned .pin").last
    pin.hover()
    expect(readout).to_contain_text("torch at 4 m, block 14,2,10")
    grid, place = page.locator(".cells").bounding_box(), pin.bounding_box()
    assert 0.2 < (place["x"] - grid["x"]) / grid["width"] < 0.35  # East,
    assert 0.4 < (place["y"] - grid["y"]) / grid["height"] < 0.6  # on the horizon.
