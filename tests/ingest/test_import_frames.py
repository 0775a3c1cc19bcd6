"""An imported file gives the right frame at every time, whatever its container, codec and timestamps."""

import os
import random
from pathlib import Path

import av
import pytest

from oriel import OrielError, import_video
from oriel.picture.hdr import HDR_TRANSFERS
from tests.support.clips import H264, copied, counting, differences_from_ffmpeg, ffmpeg, spoil
from tests.support.helpers import number_in, pixels

X264 = "-c:v libx264 -preset veryfast -pix_fmt yuv420p -x264-params"
X265 = "-c:v libx265 -preset ultrafast -pix_fmt yuv420p -x265-params log-level=none:keyint=12:bframes=4:b-adapt=0"
KINDS = {
    "plain.mp4": H264,
    "plain.mkv": H264,
    "broadcast.ts": H264,
    "flash.flv": H264,
    "stamped-in-decoding-order.avi": H264,
    "bare.h264": H264,
    "late.mp4": f"{H264} -output_ts_offset 10",
    "fragmented.mp4": f"{H264} -movflags frag_keyframe+empty_moov",
    "open-gop.mp4": f"{X264} keyint=12:open-gop=1:bframes=3:b-adapt=0:scenecut=0",
    "intra-refresh.mp4": f"{X264} keyint=10:intra-refresh=1:bframes=0:scenecut=0",
    "open-gop-hevc.mkv": f"{X265}:open-gop=1:temporal-layers=1",
    "no-duration.webm": "-c:v libvpx -deadline realtime -g 12 -live 1",
    "vp9.webm": "-c:v libvpx-vp9 -deadline realtime -cpu-used 8 -g 12 -pix_fmt yuv420p",
    "dvd.mpg": "-c:v mpeg2video -bf 2 -g 12 -q:v 4",
    "divx.avi": "-c:v mpeg4 -bf 2 -g 12 -q:v 4",
    "windows.wmv": "-c:v wmv2 -g 12 -q:v 4",
    "camera.avi": "-c:v mjpeg",
    "palette.avi": "-c:v rawvideo -pix_fmt pal8",
    "palette.mov": "-c:v smc -pix_fmt pal8",
    "tagged.avi": "-c:v utvideo",
    "animation.mov": "-c:v qtrle -g 12",
    "pictures.mov": "-c:v png",
    "editing.mov": "-c:v prores",
    "archive.mkv": "-c:v ffv1 -g 12",
    "painted-over.gif": "",
    "painted-over.apng": "",
}
MEDIA = sorted(Path(folder).glob("*.*")) if (folder := os.environ.get("ORIEL_TEST_MEDIA")) else []


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    return counting(tmp_path_factory.mktemp("clips") / "base.mp4")


def shown(eyes, session, times):
    return [number_in(eyes.frame(session=session, at=at)) for at in times]


def seconds(eyes, session):
    return next(entry["seconds"] for entry in eyes.sessions().meta["sessions"] if entry["id"] == session)


def restamped(source, path, stamp_of):
    """A copy in which packet n has the stamp `stamp_of(n)`, in milliseconds."""
    data = bytearray(ffmpeg("-i", source, "-c:v libvpx -deadline realtime -g 12 -f ivf -"))
    data[16:24] = (1000).to_bytes(4, "little") + (1).to_bytes(4, "little")
    offset, number = 32, 0
    while offset < len(data):
        data[offset + 4 : offset + 12] = stamp_of(number).to_bytes(8, "little")
        offset, number = offset + 12 + int.from_bytes(data[offset : offset + 4], "little"), number + 1
    path.write_bytes(data)
    return path


@pytest.mark.parametrize("name", KINDS)
def test_every_frame_is_found_in_any_order(tmp_path, eyes, name):
    session = import_video(counting(tmp_path / name, options=KINDS[name]))
    numbers = [*random.Random(name).sample(range(50), 50), *range(20, 30)]
    answers = [eyes.frame(session=session, at=number / 25 + 0.02) for number in numbers]
    assert [number_in(answer) for answer in answers] == numbers
    assert [answer.meta["at"] for answer in answers] == [number / 25 for number in numbers]
    assert not eyes.frame(at=1).meta["notes"]
    assert seconds(eyes, session) == 2


@pytest.mark.parametrize("name", ["broadcast.ts", "open-gop.mp4", "intra-refresh.mp4", "open-gop-hevc.mkv", "a.gif"])
def test_frames_equal_a_straight_decode(tmp_path, home, name):
    ffmpeg("-f lavfi -i testsrc2=s=320x180:d=2", KINDS.get(name, ""), path := tmp_path / name)
    assert max(differences_from_ffmpeg(home, import_video(path), path, count=25)) < 0.6


def test_a_trimmed_clip_starts_at_its_first_shown_frame(tmp_path, eyes, base):
    session = import_video(copied(base, tmp_path / "cut.mp4", before="-ss 0.6"))
    assert shown(eyes, session, [0, 0.04, "end"]) == [15, 16, 49]
    assert seconds(eyes, session) == 1.4


def test_a_capture_that_starts_between_keyframes_starts_at_the_next(tmp_path, eyes, base):
    session = import_video(copied(base, tmp_path / "joined.ts", "-ss 0.2 -copyinkf"))
    assert shown(eyes, session, [0, 0.04, "end"]) == [12, 13, 49]


@pytest.mark.parametrize("rate", ["30000/1001", "2000"])
def test_every_printed_time_selects_its_own_frame(tmp_path, eyes, rate):
    session = import_video(counting(tmp_path / "ntsc.mp4", rate=rate))
    at, seen = seconds(eyes, session), []
    while at >= 0:
        assert len(seen) < 50
        answer = eyes.frame(session=session, at=f"{at:.3f}")
        assert number_in(eyes.crop(session=session, at=answer.meta["at"])) == number_in(answer)
        seen.append(number_in(answer))
        at = round(answer.meta["at"] - 0.001, 3)
    assert seen == list(range(49, -1, -1))


def test_a_variable_rate_keeps_its_times(tmp_path, eyes):
    session = import_video(counting(tmp_path / "vfr.mkv", 10, f"-vf setpts=N*N/10/TB -vsync passthrough {H264}", 50))
    assert shown(eyes, session, [0.099, 0.1, 1.599, 1.6, 8.0, 8.1]) == [0, 1, 3, 4, 8, 9]


def test_one_stamp_throughout_means_25_frames_a_second(tmp_path, eyes, base):
    session = import_video(restamped(base, tmp_path / "same.ivf", lambda number: 7))
    assert shown(eyes, session, [0, 0.04, 1, 1.99]) == [0, 1, 25, 49]


def test_a_repeated_stamp_hides_no_frame_and_moves_no_other(tmp_path, eyes, base):
    session = import_video(restamped(base, tmp_path / "twice.ivf", lambda number: 100 * (number - (number == 10))))
    assert shown(eyes, session, [0.9, 0.901, 1.1, 4.9]) == [9, 10, 11, 49]


def test_joined_recordings_follow_each_other_through_a_change_of_size(tmp_path, eyes):
    parts = counting(tmp_path / "a.ts"), counting(tmp_path / "b.ts", size=(256, 144), first=50)
    (path := tmp_path / "joined.ts").write_bytes(b"".join(part.read_bytes() for part in parts))
    session = import_video(path)
    assert shown(eyes, session, [3, 1.96, 2, 0, 3.99]) == [75, 49, 50, 0, 99]
    assert [pixels(eyes.frame(at=at)).shape[:2] for at in (1, 3)] == [(96, 128), (144, 256)]
    assert eyes.replay().meta["tiles"]


def test_parameters_that_the_container_replaces_midway_are_followed(tmp_path, eyes):
    parts = counting(tmp_path / "a.flv"), counting(tmp_path / "b.flv", size=(256, 144), first=50)
    (path := tmp_path / "joined.flv").write_bytes(parts[0].read_bytes() + parts[1].read_bytes()[13:])
    with av.open(path) as container:
        assert any(packet.has_sidedata("new_extradata") for packet in container.demux())
    assert shown(eyes, import_video(path), [3.5, 0.5, 3]) == [87, 12, 75]


def test_the_largest_track_is_taken_and_cover_art_is_not(tmp_path, eyes, base):
    large = counting(tmp_path / "large.mp4", size=(256, 144), first=100)
    cover = counting(tmp_path / "cover.png", 1, "", size=(640, 360))
    tracks = "-map 0 -map 1 -map 2 -c copy -disposition:v:2 attached_pic"
    ffmpeg("-i", base, "-i", large, "-i", cover, tracks, path := tmp_path / "tracks.mp4")
    assert shown(eyes, import_video(path), [1]) == [125]


@pytest.mark.parametrize(("name", "options"), [("a.mp4", "-movflags faststart"), ("a.mkv", ""), ("a.avi", "")])
def test_a_truncated_file_gives_what_is_readable_and_says_so(tmp_path, eyes, name, options):
    path = counting(tmp_path / name, 100, f"{H264} {options}")
    with av.open(path) as container:
        cut = [packet.pos + packet.size // 2 for packet in container.demux() if packet.size][60]
    os.truncate(path, cut)
    session = import_video(path)
    assert shown(eyes, session, [1, "end"]) == [25, 59]
    for answer in (eyes.frame(at=0), eyes.crop(), eyes.replay()):
        assert "note: the file is truncated; it is readable up to 2.400" in answer.text


@pytest.mark.parametrize(("name", "options"), [("a.ts", H264), ("a.gif", ""), ("a.mkv", H264)])
def test_a_cut_that_no_timestamp_betrays_is_told(tmp_path, eyes, name, options):
    path = counting(tmp_path / name, options=options)
    os.truncate(path, path.stat().st_size - 150)
    assert shown(eyes, import_video(path), [1]) == [25]
    assert "the file is truncated" in eyes.frame().text


def test_damage_in_the_middle_is_told_and_spoils_only_its_own_stretch(tmp_path, eyes):
    path = spoil(counting(tmp_path / "damaged.mp4"), 13)
    assert shown(eyes, import_video(path), [0.2, 1, 1.96]) == [5, 25, 49]
    assert "note: the file is damaged" in eyes.frame(at=0).text


if MEDIA:

    @pytest.mark.parametrize("path", MEDIA, ids=lambda path: path.name)
    def test_real_files_equal_a_straight_decode(home, eyes, path):
        try:
            with av.open(path) as container:
                tracks = [track.codec_context.color_trc for track in container.streams.video]
                moving = sum(
                    av.stream.Disposition.attached_pic not in one.disposition for one in container.streams.video
                )
        except av.FFmpegError:
            tracks = []
        if not tracks:
            with pytest.raises(OrielError, match=r"only sound|no video|not a video"):
                eyes.frame(session=import_video(path))
            return
        hdr = tracks[0] in HDR_TRANSFERS  # There, ffmpeg clips the highlights that Oriel eases.
        assert max(differences_from_ffmpeg(home, import_video(path), path, hdr=hdr)) < (15 if hdr else 1)
        assert eyes.frame().meta["notes"] == (["left out: a further video track"] if moving > 1 else [])
