import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from spatial_evals import SpatialEvalsError
from spatial_evals.scene.frames.folders import FrameFolder
from spatial_evals.scene.frames.recording import Lens
from spatial_evals.scene.frames.selection import evenly
from support.frames import LAYOUTS, camera, film, numbered, write_folder

SCANNET = np.array([[1170.0, 0, 648], [0, 1170, 484], [0, 0, 1]])


@pytest.mark.slow
@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_gives_its_cameras_and_depth(layout, tmp_path):
    shots = [*numbered(10), film(camera(1, 0, 40))]
    folder = FrameFolder.find(write_folder(tmp_path, shots, layout, every=2))
    assert folder.numbers == [0, 2, 4, 6, 8, 10]
    assert folder.pose(5) == pytest.approx(shots[10].pose, abs=1e-6)
    assert folder.lens() == pytest.approx((90 / 128, 90 / 96, 0.5, 0.5))
    assert folder.has_depth == (layout != "mmdetection3d")
    if folder.has_depth:
        assert folder.depth(5) == pytest.approx(shots[10].depth / 1000)


@pytest.mark.parametrize("size", [(1296, 968), (640, 480), (320, 240)])
def test_intrinsics_hold_for_pictures_that_were_shrunk_after(size):
    assert Lens.of(SCANNET, size, "here") == pytest.approx((1170 / 1296, 1170 / 968, 0.5, 0.5))


def test_intrinsics_of_cropped_pictures_are_refused():
    with pytest.raises(SpatialEvalsError, match="do not fit pictures of 384 x 384"):
        Lens.of(SCANNET, (384, 384), "here")


@pytest.mark.parametrize("word", ["-inf", "-1.#INF", "nan"])
def test_lost_tracking_in_text(word, tmp_path):
    (write_folder(tmp_path, numbered(1)) / "pose/0.txt").write_text(f"{word} " * 16)
    assert FrameFolder.find(tmp_path).pose(0) is None


def test_a_pose_as_a_spreadsheet_saves_it(tmp_path):
    text = "\ufeff1,0,0,2.5\r\n0,1,0,0\r\n0,0,1,0\r\n0,0,0,1\r\n\r\n"
    (write_folder(tmp_path, numbered(1)) / "pose/0.txt").write_text(text, "utf-8")
    assert FrameFolder.find(tmp_path).pose(0)[0, 3] == 2.5
    (tmp_path / "pose/0.txt").write_text(text.replace(",", " ").replace(".", ","), "utf-8")
    with pytest.raises(SpatialEvalsError, match=r"0\.txt must hold 16 numbers"):
        FrameFolder.find(tmp_path).pose(0)


def test_a_frame_that_is_there_twice_is_refused(tmp_path):
    Image.new("RGB", (8, 8)).save(write_folder(tmp_path, numbered(2)) / "color/001.JPG")
    with pytest.raises(SpatialEvalsError, match=r"twice, as color/001\.JPG and color/1\.jpg"):
        FrameFolder.find(tmp_path).check()


def test_depth_is_never_taken_for_colour(tmp_path):
    (write_folder(tmp_path, numbered(1), "embodiedscan") / "00000.jpg").unlink()
    with pytest.raises(SpatialEvalsError, match="depth, not colour"):
        FrameFolder.find(tmp_path).photo(0, 64)


def test_an_interrupted_extraction_is_refused(tmp_path):
    write_folder(tmp_path, numbered(5))
    for number in (2, 3, 4):
        (tmp_path / f"color/{number}.jpg").unlink()
    with pytest.raises(SpatialEvalsError, match="photographs up to frame 1, but poses up to 4"):
        FrameFolder.find(tmp_path).check()


@given(st.integers(32, 6000), st.sampled_from([8, 32]))
def test_sampling_is_the_papers_linspace(total, count):
    assert list(evenly(total, count)) == np.linspace(0, total - 1, count, dtype=int).tolist()
