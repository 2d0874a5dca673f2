import sys

import pytest
from PIL import Image

from spatial_evals import Evaluation, SpatialEvalsError
from spatial_evals.files.video import sample_frames
from support.grounding import SCENES, frame_number, write_video, write_video_qa

av = pytest.importorskip("av")


@pytest.fixture
def data(tmp_path):
    return write_video_qa(tmp_path)


def pictures(data, **options):
    evaluation = Evaluation("vsibench", data_dir=data, **options)
    images = evaluation.prompt(evaluation.items[0]).images
    return [Image.open(image.path()).convert("RGB") for image in images]


@pytest.mark.parametrize("codec", ["mpeg4", "libx264"])
@pytest.mark.parametrize(
    ("total", "count", "numbers"),
    [(31, 4, [0, 10, 20, 30]), (31, 1, [15]), (20, 20, list(range(20))), (3, 5, [0, 0, 1, 1, 2])],
)
def test_frames_are_evenly_spaced(codec, total, count, numbers, tmp_path):
    if codec not in av.codecs_available:
        pytest.skip(f"this build of PyAV lacks {codec}")
    frames = sample_frames(write_video(tmp_path / "video.mp4", total, codec), count, 32)
    assert [frame_number(frame) for frame in frames] == numbers
    assert frames[0].size == (32, 24)


def test_the_grid_runs_row_by_row(data):
    (grid,) = pictures(data, frames=4)
    cells = [grid.crop((x, y, x + 64, y + 48)) for y in (0, 48) for x in (0, 64)]
    assert list(map(frame_number, cells)) == [0, 10, 20, 30]


def test_a_replaced_video_is_sampled_again(data):
    options = {"frames": 3, "frame_layout": "separate"}
    assert list(map(frame_number, pictures(data, **options))) == [0, 15, 30]
    write_video(data / f"vsibench/scannet/{SCENES[0]}.mp4", frames=5)
    assert list(map(frame_number, pictures(data, **options))) == [0, 2, 4]


def test_the_signature_names_the_frames(data):
    assert "context:frames(frame_layout=tiled,frames=16)" in Evaluation("vsibench", data_dir=data).signature


@pytest.mark.parametrize("kept", [0, 0.5])
def test_a_damaged_video_stops_the_run_before_it_starts(kept, data):
    video = data / f"vsibench/scannet/{SCENES[1]}.mp4"
    video.write_bytes(video.read_bytes()[: int(kept * video.stat().st_size)])
    evaluation = Evaluation("vsibench", data_dir=data)
    with pytest.raises(SpatialEvalsError, match=video.name):
        evaluation.prepare(evaluation.items)


def test_check_names_a_missing_video(data, run):
    (data / f"vsibench/scannet/{SCENES[1]}.mp4").unlink()
    outcome = run("check", "vsibench", "--data-dir", data)
    assert outcome.status == 2 and f"{SCENES[1]}.mp4" in outcome.stderr


def test_the_decoder_is_an_extra(data, monkeypatch):
    monkeypatch.setitem(sys.modules, "av", None)
    with pytest.raises(SpatialEvalsError, match=r"pip install .*\[video\]"):
        Evaluation("vsibench", data_dir=data).check()


def test_check_finds_a_damaged_video(tmp_path, run):
    (write_video_qa(tmp_path) / "vsibench/scannet/scene0002_00.mp4").write_text("<html>Sign in</html>")
    outcome = run("check", "vsibench", "--data-dir", tmp_path)
    assert outcome.status == 2 and "scene0002_00.mp4" in outcome.stderr
