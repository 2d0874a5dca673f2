import numpy as np
import pytest

from spatial_evals.records import Geometry
from spatial_evals.scene.formats.scene_json import read_scene, read_table
from spatial_evals.scene.frames.folders import FrameFolder
from spatial_evals.scene.frames.marks import Sight, View
from spatial_evals.scene.frames.recording import Lens
from spatial_evals.scene.render.boxes import Box, box_mesh
from support.frames import FOCAL, HEIGHT, WIDTH, camera, film
from support.scans import ROOM, scene_of

LENS = Lens(FOCAL / WIDTH, FOCAL / HEIGHT, 0.5, 0.5)
BEHIND_WALL = ("safe", (3.6, -1.3, 1.2), (0.5, 0.5, 0.5), (1, 2, 3))
BEHIND_DESK = ("bag", (3.0, 0, 0.2), (0.1, 0.3, 0.3), (4, 5, 6))


def sightings(test, pose, boxes):
    view, sight = View(pose, LENS), Sight(scene_of(*boxes).objects)
    if test == "boxes":
        return sight.by_boxes(view)
    mesh = box_mesh([Box(center, size) for _, center, size, _ in boxes])
    return sight.by_depth(view, view.depth_of(mesh) if test == "mesh" else film(pose, boxes).depth / 1000)


@pytest.mark.parametrize("test", ["depth", "mesh", "boxes"])
def test_hidden_objects_get_no_mark(test):
    boxes = (*ROOM, BEHIND_WALL, BEHIND_DESK)
    assert {boxes[seen.id][0] for seen in sightings(test, camera(0, -0.9, 10), boxes)} == {
        "desk",
        "lamp",
        "chair",
    }


@pytest.mark.slow
@pytest.mark.parametrize("test", ["depth", "mesh", "boxes"])
def test_from_anywhere_a_mark_lies_on_its_own_object(test):
    dice, marked = np.random.default_rng(0), set()
    for _ in range(12):
        pose = camera(dice.uniform(-1.5, 1), dice.uniform(-0.8, 0.8), dice.uniform(0, 360))
        photo = film(pose).color
        for seen in sightings(test, pose, ROOM):
            assert photo.getpixel((int(seen.x * WIDTH), int(seen.y * HEIGHT))) == ROOM[seen.id][3]
            marked.add(seen.id)
    assert marked == set(range(6, 13))


def test_only_depth_knows_of_what_has_no_box():
    pose, screen = camera(0, 0, 0), ("screen", (1, 0, 1), (0.1, 3, 2), (9, 9, 9))
    assert (
        Sight(scene_of(*ROOM).objects).by_depth(View(pose, LENS), film(pose, (*ROOM, screen)).depth / 1000)
        == []
    )


def test_a_desk_top_within_a_chairs_box_does_not_mark_the_chair():
    desk, chair = ("desk", (2, 0, 0.375), (1, 2, 0.75), (9, 9, 9)), ("chair", (2.7, 0, 0.45), (0.8, 0.6, 0.9))
    pose = camera(0.6, 0, 0, height=1.6, pitch_deg=30)
    seen = Sight(scene_of(desk, chair).objects).by_depth(View(pose, LENS), film(pose, [desk]).depth / 1000)
    assert [sighting.id for sighting in seen] == [0]


@pytest.mark.slow
def test_real_frames(reference_data):
    table = reference_data / "scenes/scannet_objects.json.gz"
    scene = read_scene("scene0000_00", read_table(table)["scene0000_00"], table)
    folder = FrameFolder.find(reference_data / "frames/posed_images/scene0000_00")
    alignment, centers = np.reshape(scene.alignment, (4, 4)), {item.id: item.center for item in scene.objects}
    _, at_desk, at_couch = (View(alignment @ folder.pose(position), folder.lens()) for position in range(3))
    for view, key, pixel in (
        (at_desk, 14, (299, 642)),
        (at_desk, 7, (584, 364)),
        (at_couch, 66, (1207, 452)),
    ):
        (x, y, z, _), (fx, fy, cx, cy) = np.linalg.solve(view.pose, [*centers[key], 1]), view.lens
        assert z > 0 and (1296 * (fx * x / z + cx), 968 * (fy * y / z + cy)) == pytest.approx(pixel, abs=1)

    raw = np.fromfile(reference_data / "frames/scene0000_00/points.bin", "<f4").reshape(-1, 6)[:, :3]
    cloud, sight = Geometry(raw @ alignment[:3, :3].T + alignment[:3, 3]), Sight(scene.objects)
    for look in (sight.by_boxes, lambda view: sight.by_depth(view, view.depth_of(cloud))):
        by_desk, by_couch = ({seen.id: seen for seen in look(view)} for view in (at_desk, at_couch))
        assert (by_desk[14].x * 1296, by_desk[14].y * 968) == pytest.approx((299, 642), abs=50)
        assert 7 in by_desk and 32 in by_couch
        assert 66 not in by_couch  # the guitar case is behind the table and the couch
