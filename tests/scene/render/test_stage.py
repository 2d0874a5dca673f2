import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spatial_evals.records import Geometry, Pose, Scene
from spatial_evals.scene.render.boxes import Box, box_mesh
from spatial_evals.scene.render.pictures import ScenePictures, facing_view
from spatial_evals.scene.render.stage import Stage
from spatial_evals.scene.render.style import Style
from spatial_evals.scene.render.views import BIRD, SIDES
from support.pictures import BLUE, GREEN, RED, pixels, where
from support.scans import ALIGNMENT, scene_of

NO_BOXES = Scene("mesh", ())
KINDS = ("mesh", "points", "boxes")
PLAIN = Style(labels=False)
SIZE = (96, 96)


def as_cloud(mesh, count=40_000):
    random, corners = np.random.default_rng(0), mesh.vertices[mesh.faces]
    areas = np.linalg.norm(np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]), axis=1)
    faces = random.choice(len(areas), count, p=areas / areas.sum())
    points = (random.dirichlet((1, 1, 1), count)[..., None] * corners[faces]).sum(axis=1)
    return Geometry(points, mesh.colors[mesh.faces[faces, 0]])


def stage_of(kind, boxes):
    if kind == "boxes":
        return Stage(scene_of(*(("thing", box.center, box.size, box.color) for box in boxes)), None, PLAIN)
    mesh = box_mesh(boxes)
    return Stage(NO_BOXES, mesh if kind == "mesh" else as_cloud(mesh, 3000), PLAIN)


def cube(x, y, color):
    return Box((x, y, 0.4), (0.8, 0.8, 0.8), color)


@pytest.mark.parametrize("aligned", [False, True])
def test_the_papers_cameras_give_its_check_pixels(aligned):
    """r = 2.507846. The cameras ignore a scan's alignment: they belong to the file as it is stored."""
    extents, middle = np.array([7.0, 5.4, 6 * 2.507846 - 12.4]), np.array([4, 3, 1])
    matrix = ALIGNMENT if aligned else np.eye(4)

    def in_scene(points):
        return points @ matrix[:3, :3].T + matrix[:3, 3]

    mesh, style = box_mesh([Box(middle, extents)]), Style(preset="paper")
    stage = Stage(
        Scene("scan", (), tuple(matrix.ravel())), Geometry(in_scene(mesh.vertices), None, mesh.faces), style
    )
    expected = {
        BIRD: [(1096.71, 540.00), (960.00, 403.29), (960.00, 540.00)],
        "00": [(1084.71, 468.00), (835.29, 468.00), (960.00, 382.65)],
    }
    for view, check in expected.items():
        found = stage.camera(view, style.pixels).project(in_scene(middle + np.eye(3)))
        np.testing.assert_allclose(found, check, atol=0.01)


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
@settings(max_examples=20)
@given(st.floats(-5, 5), st.floats(-5, 5), st.floats(0, 360), st.floats(15, 35))
def test_what_is_on_the_viewers_left_is_on_the_left_in_ego(kind, x, y, heading, bearing):
    def at(degrees, color):
        return cube(x + 3 * math.cos(math.radians(degrees)), y + 3 * math.sin(math.radians(degrees)), color)

    boxes = [at(heading + bearing, GREEN), at(heading - bearing, BLUE), at(heading + 180, RED)]
    image = stage_of(kind, boxes).ego(Pose(x, y, heading), SIZE)
    assert where(image, GREEN)[0] < 48 < where(image, BLUE)[0]
    assert where(image, RED) is None


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
@settings(max_examples=15)
@given(st.sampled_from([BIRD, *SIDES]), st.floats(0, math.tau))
def test_no_view_is_mirrored(kind, view, turn):
    angles = turn + np.arange(3) * math.tau / 3  # anticlockwise from above
    boxes = [
        cube(2 * math.cos(a), 2 * math.sin(a), color)
        for a, color in zip(angles, (RED, GREEN, BLUE), strict=True)
    ]
    image = stage_of(kind, boxes).overview(view, SIZE).image
    first, second, third = (np.array(where(image, color)) for color in (RED, GREEN, BLUE))
    assert np.linalg.det([second - first, third - first]) < 0  # anticlockwise, as y runs down


@pytest.mark.parametrize("view", [BIRD, *SIDES])
def test_the_scene_fills_the_frame_without_being_cropped(view):
    mesh = box_mesh([Box((100, -50, 3), (7, 2, 1))])
    drawn = (pixels(Stage(NO_BOXES, mesh, PLAIN).overview(view, (300, 300)).image) < 250).any(axis=2)
    assert not drawn[[0, -1]].any() and not drawn[:, [0, -1]].any()
    assert max(drawn.any(axis=0).sum(), drawn.any(axis=1).sum()) > 270


def closed_room(kind):
    """A blue shell, askew, around a low red box."""
    shell = [Box((0, 0, 1.3), (5, 4, 2.6), BLUE)]
    if kind == "thick walls":
        shell = [Box((0, 0, z), (5.2, 4.2, 0.2), BLUE) for z in (-0.1, 2.7)]
        shell += [Box((x, 0, 1.3), (0.2, 4.2, 2.6), BLUE) for x in (-2.5, 2.5)]
        shell += [Box((0, y, 1.3), (5.2, 0.2, 2.6), BLUE) for y in (-2, 2)]
    mesh = box_mesh([*shell, Box((1.4, 1, 0.25), (0.8, 0.8, 0.5), RED)])
    if kind == "inward faces":
        mesh.faces[:12] = mesh.faces[:12, ::-1]
    mesh.vertices[:] = mesh.vertices @ ALIGNMENT[:3, :3]
    return as_cloud(mesh) if kind == "cloud" else mesh


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["inward faces", "outward faces", "thick walls", "cloud"])
def test_the_cutaway_opens_a_closed_room(kind):
    room = closed_room(kind)
    opened, shut = (Stage(NO_BOXES, room, Style(cutaway=cutaway)) for cutaway in (True, False))
    for view in (BIRD, *SIDES):
        image = opened.overview(view, SIZE).image
        assert where(image, RED) and where(image, BLUE), view
    assert kind == "cloud" or where(shut.overview(BIRD, SIZE).image, RED) is None


@pytest.mark.parametrize("metre", [100, 1000])
def test_a_room_in_other_units_looks_the_same(metre):
    def views(unit):
        room = closed_room("outward faces")
        stage = Stage(NO_BOXES, Geometry(room.vertices * unit, room.colors, room.faces), Style(cut_height=2))
        images = [stage.overview("00", SIZE).image, stage.ego(Pose(-unit, 0, 0), SIZE)]
        return np.array([pixels(image) for image in images], float)

    assert np.abs(views(metre) - views(1)).mean() < 0.5


def test_a_white_object_shows_against_the_background():
    image = Stage(NO_BOXES, box_mesh([cube(0, 0, (255, 255, 255))]), PLAIN).overview(BIRD, SIZE).image
    assert np.abs(pixels(image)[48, 48].astype(int) - pixels(image)[0, 0]).max() > 15


def test_a_solid_of_a_rooms_size_keeps_its_top():
    stage = Stage(
        NO_BOXES, box_mesh([Box((0, 0, 1), (3, 3, 2), BLUE), Box((0, 0, 2), (1, 1, 0.01), RED)]), PLAIN
    )
    assert where(stage.overview(BIRD, SIZE).image, RED)


def test_the_top_of_tall_furniture_is_not_a_ceiling():
    mesh = box_mesh([Box((0, 0, 0), (5, 5, 0.01)), Box((0, 0, 1.1), (2, 2, 2.2), BLUE)])
    assert pixels(Stage(NO_BOXES, mesh, PLAIN).overview(BIRD, SIZE).image)[48, 48, 0] == 0


def test_a_height_cut_shows_what_is_under_a_shelf():
    mesh = box_mesh([cube(0, 0, RED), Box((0, 0, 1.2), (3, 3, 0.1), BLUE)])
    whole, cut = (
        Stage(NO_BOXES, mesh, Style(cut_height=top)).overview(BIRD, SIZE).image for top in (None, 1)
    )
    assert where(whole, RED) is None
    assert where(cut, RED) and where(cut, BLUE) is None


def test_a_box_inside_another_is_still_named():
    scene = scene_of(
        ("bed", (0, 0, 0.5), (2, 2, 1)),
        ("pillow", (0.6, 0, 0.5), (0.4, 0.4, 0.2)),
        ("wall", (2, 0, 1), (0.1, 4, 2)),
    )
    for view in (BIRD, "00"):
        assert len(Stage(scene, None, Style()).overview(view, (256, 256)).tags) == 2


def test_a_mark_lies_on_its_object():
    boxes = [cube(-2, 0, GREEN), cube(2, 1, BLUE)]
    scene = scene_of(*(("thing", box.center, box.size) for box in boxes))
    view = Stage(scene, box_mesh(boxes), Style(marks=True)).overview("01", (400, 400))
    middles = sorted(((left + right) / 2, (top + bottom) / 2) for left, top, right, bottom in view.tags)
    np.testing.assert_allclose(middles, sorted(where(view.image, color) for color in (GREEN, BLUE)), atol=12)


@pytest.mark.slow
@pytest.mark.parametrize("heading", [0, 90, 200])
def test_the_arrow_starts_at_the_viewer_and_points_ahead(heading):
    floor = box_mesh([Box((0, 0, 0), (10, 10, 0.01)), Box((2, -1, 0), (0.2, 0.2, 0.02), BLUE)])
    pictures = ScenePictures.of_geometry("floor", floor, Style(size=400))
    viewer, arrow = (
        where(pictures.overview([BIRD]), BLUE),
        where(pictures.overview([BIRD], Pose(2, -1, heading)), (235, 20, 20)),
    )
    ahead = np.array([math.cos(math.radians(heading)), -math.sin(math.radians(heading))])
    offset = np.subtract(arrow, viewer)
    assert 5 < np.linalg.norm(offset) < 25 and offset @ ahead / np.linalg.norm(offset) > 0.98


def test_the_arrow_is_hollow_behind_furniture():
    room = box_mesh([Box((0, 0, 0), (8, 8, 0.01)), Box((-1, -1, 1.5), (2, 2, 3), BLUE)])
    pictures = ScenePictures.of_geometry("room", room, Style(size=400))
    behind, in_front = (
        (pixels(pictures.overview([side], Pose(0.6, 0.6, 135))) == (235, 20, 20)).all(axis=2).sum()
        for side in ("00", "11")
    )
    assert 0 < behind < 0.7 * in_front


@pytest.mark.parametrize(
    ("targets", "view"), [([0], "00"), ([1], "11"), ([2], "01"), ([0, 1], BIRD), ([], BIRD), ([9], BIRD)]
)
def test_the_chosen_side_is_opposite_the_targets(targets, view):
    scene = scene_of(*(("thing", (10 + x, y, 0), (1, 1, 1)) for x, y in [(2, 2), (-2, -2), (2, -2)]))
    assert facing_view(scene, targets, 0.4, paper=False) == view
