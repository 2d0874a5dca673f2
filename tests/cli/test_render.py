import numpy as np
import pytest
from PIL import Image

from support import scans
from support.pictures import pixels, where


@pytest.mark.slow
def test_a_scene_id_gives_one_picture_for_each_view(run, tmp_path):
    scans.write_table(tmp_path)
    views = ["bev", "multiview", "ego", "his"]
    flags = [word for view in views for word in ("--view", view)]
    flags += ["--pose", "-1,0.5,90", "--target", 7, "--size", 96, "--marks", "--json"]
    result = run("render", "scene9000_00", "--data-dir", tmp_path, "-o", tmp_path / "out", *flags).json
    assert result["drawn"] == "boxes"
    assert result["images"] == {view: str(tmp_path / "out" / f"scene9000_00_{view}.png") for view in views}
    assert {Image.open(path).size for path in result["images"].values()} == {(96, 96)}


@pytest.mark.slow
def test_a_mesh_file_is_opened_up_and_drawn_the_same_each_time(run, tmp_path, monkeypatch):
    mesh = scans.write_scan(tmp_path) / "scene9000_00_vh_clean_2.ply"
    for name in ("first", "second"):
        monkeypatch.setenv("SPATIAL_EVALS_CACHE", str(tmp_path / f"{name}-cache"))
        assert (
            run(
                "render", mesh, "--view", "multiview", "--separate", "--size", 96, "-o", tmp_path / name
            ).status
            == 0
        )
    files = sorted((tmp_path / "first").iterdir())
    assert len(files) == 4
    for file in files:
        assert where(file, (40, 90, 210))  # the couch
        assert (pixels(file) == pixels(tmp_path / "second" / file.name)).all()


@pytest.mark.slow
@pytest.mark.parametrize(
    "points", [[(1, 2, 3)], [(0, 0, 0), (0, 0, 2)], [(0, 0, 0)] * 5, [(0, 0, 0), (1e-4, 1e-4, 0)]]
)
def test_clouds_without_extent_are_drawn(run, tmp_path, points):
    np.save(tmp_path / "dots.npy", np.array(points, float))
    result = run(
        "render", tmp_path / "dots.npy", "--view", "bev,00,object,ego", "--size", 200, "-o", tmp_path
    )
    assert result.status == 0
    assert pixels(tmp_path / "dots_bev.png").min() < 250


def test_a_blank_picture_gets_a_warning(run, tmp_path):
    (tmp_path / "wall.obj").write_text("v 0 0 0\nv 1 0 0\nv 0 0 1\nf 1 2 3\n")  # it faces -y
    result = run("render", tmp_path / "wall.obj", "--view", "00,01", "--size", 64, "-o", tmp_path)
    assert "wall_01.png is blank" in result.stderr and "wall_00" not in result.stderr


def test_a_generated_room_with_the_papers_cameras(run, tmp_path):
    assert (
        run("render", "room-0-1", "--preset", "paper", "--size", 160, "-o", tmp_path, "--json").json["drawn"]
        == "mesh"
    )
    assert Image.open(tmp_path / "room-0-1_bev.png").size == (160, 90)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["nowhere"], "No source has scene nowhere"),
        (["missing.ply"], "Cannot read missing.ply"),
        (["room-0-1", "--view", "top"], "Choose from: bev"),
        (["room-0-1", "--size", "0"], "size"),
        (["room-0-1", "--sise", "64"], "--size"),
        (["room-0-1", "--up", "y"], "--up is for files"),
        (["room-0-1", "--pose", "1,2"], "X,Y,DEGREES"),
        (["room-0-1", "--view", "his", "--target", "999"], "no object 999"),
    ],
)
def test_bad_input_is_named(run, tmp_path, arguments, message):
    result = run("render", *arguments, "-o", tmp_path)
    assert result.status == 2 and message in result.stderr
    assert not list(tmp_path.iterdir())
