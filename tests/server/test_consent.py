"""What a stdio client changes: the files that it may name, and the price profile."""

import shutil

import mcp_types as types
import pytest

from oriel import OrielError
from tests.support.clips import counting
from tests.support.helpers import mounted, number_in, numbered


@pytest.mark.parametrize("era", ["auto", "legacy"])
def test_roots_are_open_and_the_user_is_asked_about_any_other_file(tmp_path, home, era):
    (project := tmp_path / "my project").mkdir()
    outside = counting(tmp_path / "bug.mp4", first=100)
    counting(project / "clip.mp4")
    shutil.copy(outside, tmp_path / "other.mp4")
    (project / "link.mp4").symlink_to(outside)
    roots, replies, asked = [project], ["decline", "cancel", "accept", "decline", "decline"], []

    async def list_roots(context):
        return types.ListRootsResult(roots=[types.Root(uri=root.as_uri()) for root in roots])

    async def elicit(context, params):
        asked.append(params.message)
        return types.ElicitResult(action=replies.pop(0))

    def refused(path, why):
        with pytest.raises(OrielError, match=f"{why}.*`oriel import "):
            mount.call("frame", session=str(path))

    with mounted(home, era=era, list_roots_callback=list_roots, elicitation_callback=elicit) as mount:
        assert number_in(mount.call("frame", session=str(project / "clip.mp4"), at=1)) == 25
        assert mount.call("replay", Session="clip.mp4").meta["tiles"]
        refused(project / "link.mp4", "a link leads out")
        assert not asked
        refused(outside, "declined")
        refused(outside, "not under")
        assert number_in(mount.call("frame", session="../bug.mp4", at=0)) == 100
        assert number_in(mount.call("crop", session=outside.as_uri(), at=1)) == 125
        assert [str(outside) in question for question in asked] == [True] * 3
        refused(tmp_path / "other.mp4", "declined")
        roots.clear()
        refused(project / "clip.mp4", "declined")


@pytest.mark.parametrize(
    ("name", "words", "env", "model"),
    [
        ("claude-code", [], {}, "claude"),
        ("claude-code", ["--model", "any"], {}, "any"),
        ("claude-code", [], {"ANTHROPIC_BASE_URL": "http://gateway.invalid"}, "any"),
    ],
)
def test_a_client_of_one_vendor_has_its_prices_unless_a_profile_is_set(home, recorder, name, words, env, model):
    recorder.push("screen", numbered(5))
    with mounted(home, *words, name=name, env=env) as mount:
        answer = mount.call("look", budget=400)
    assert answer.meta["cost"]["model"] == model
    assert bool(answer.jpeg) == (model == "claude")
    assert "--model" not in answer.text
