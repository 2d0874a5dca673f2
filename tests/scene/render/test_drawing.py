import tracemalloc
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from spatial_evals.records import Geometry
from spatial_evals.scene.render import Box, Camera, draw, draw_boxes, draw_wireframes
from spatial_evals.scene.render.boxes import box_mesh
from spatial_evals.scene.render.labels import Label, draw_labels, merge_crowded
from spatial_evals.scene.render.objects import draw_object
from support.pictures import BLUE, GREEN, RED, pixels, where

DOWN = Camera.look_at((0, 0, 2), (0, 0, 0), (40, 40), fov_deg=90, up=(0, 1, 0))  # 10 pixels a metre at z = 0
SQUARE = np.array([(-1.0, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0)])
HALVES = np.array([(0, 1, 2), (0, 2, 3)])


def cast_rays(mesh, camera, cull, cut):
    """Depth, face and colour at each pixel's middle, by solving for each ray and triangle."""
    rows, columns = np.mgrid[: camera.size[1], : camera.size[0]] + 0.5
    (x, y), focal = camera.principal, camera.focal
    rays = np.stack([(columns - x) / focal, (rows - y) / focal, np.ones(rows.shape)], axis=-1) @ camera.axes
    depth, ids, colors = np.full(rows.shape, np.inf), np.full(rows.shape, -1), np.full(rays.shape, 255.0)
    for index, face in enumerate(mesh.faces):
        a, b, c = mesh.vertices[face]
        if cull and np.cross(b - a, c - a) @ (camera.position - a) < 0:
            continue
        system = np.stack(np.broadcast_arrays(-rays, b - a, c - a), axis=-1)
        t, u, v = np.moveaxis(np.linalg.inv(system) @ (camera.position - a), -1, 0)
        kept = (camera.position + t[..., None] * rays) @ cut[:3] + cut[3] >= 0
        hit = (u >= 0) & (v >= 0) & (u + v <= 1) & (t >= camera.near) & (t < depth) & kept
        depth[hit], ids[hit] = t[hit], index
        colors[hit] = (np.stack([1 - u - v, u, v], axis=-1) @ mesh.colors[face])[hit]
    return depth, ids, colors


@pytest.mark.slow
@given(st.integers(0, 10**6), st.booleans())
def test_triangles_around_the_camera_match_a_ray_caster(seed, cull):
    random = np.random.default_rng(seed)
    colors = random.integers(0, 256, (36, 3), np.uint8)
    mesh = Geometry(random.normal(size=(36, 3)), colors, np.arange(36).reshape(-1, 3))
    camera = Camera.look_at(random.normal(size=3), (0, 0, 0), (32, 24), fov_deg=100, near=0.3)
    cut = np.append(random.normal(size=3), 1)
    frame = draw(mesh, camera, cull=cull, cuts=[cut], lit=False, antialias=False)
    depth, ids, expected = cast_rays(mesh, camera, cull, cut)
    assert (frame.ids == ids).all()
    np.testing.assert_allclose(frame.depth, depth, rtol=1e-4)
    assert np.abs(pixels(frame.image) - expected).max() < 0.6


def test_edges_that_run_through_samples_leave_no_cracks():
    x, y = np.mgrid[-10:11, -10:11].reshape(2, -1) / 10 + 0.05
    corners = (21 * np.arange(20)[:, None] + np.arange(20)).reshape(-1, 1, 1)
    mesh = Geometry(np.c_[x, y, 0 * x], None, (corners + np.array([(0, 21, 22), (0, 22, 1)])).reshape(-1, 3))
    assert (draw(mesh, DOWN, antialias=False).ids[10:29, 11:30] >= 0).all()


def test_a_half_covered_pixel_is_half_as_dark():
    mesh = Geometry(SQUARE * 1.05, np.zeros((4, 3), np.uint8), HALVES)
    assert pixels(draw(mesh, DOWN, lit=False).image)[20, 8:11, 0].tolist() == [255, 128, 0]


def test_a_flat_floor_is_evenly_lit_and_the_foot_of_a_box_is_darker():
    camera = Camera.look_at((0, 0, 8), (0, 0, 0), (200, 200), up=(0, 1, 0))
    grey = pixels(draw(box_mesh([Box((0, 0, -1), (99, 99, 2)), Box((0, 0, 0.5), (1, 1, 1))]), camera).image)
    assert len(np.unique(grey[:60])) == 1
    assert grey[100, 114, 0] < grey[0, 0, 0] - 8


def test_the_nearer_point_hides_the_farther():
    cloud = Geometry(np.array([(0, 0, 0.5), (0, 0, 0), (1, 1, 0.0)]), np.array([RED, GREEN, BLUE], np.uint8))
    image = draw(cloud, DOWN.enlarged(5), point_radius=0.05).image
    assert where(image, GREEN) is None
    assert where(image, RED) == pytest.approx((100, 100), abs=0.6)
    assert where(image, BLUE) == pytest.approx((150, 50), abs=0.6)


def test_nothing_shows_through_a_randomly_sampled_surface():
    points = np.random.default_rng(0).uniform(-1, 1, (3000, 3)) * (1, 1, 0)
    assert (draw(Geometry(points), DOWN.enlarged(10)).ids[110:290, 110:290] >= 0).all()


@pytest.mark.slow
def test_memory_does_not_grow_with_overdraw():
    mesh = Geometry(SQUARE * 5, None, np.tile(HALVES, (300, 1)))  # 30 million samples in all
    tracemalloc.start()
    draw(mesh, DOWN.enlarged(4))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6


def test_a_blender_camera_looks_along_its_minus_z():
    quarter_turn_about_x = [(1, 0, 0), (0, 0, -1), (0, 1, 0)]
    camera = Camera.from_pose((0, 0, 1), quarter_turn_about_x, 600, (1280, 720))
    assert camera.project([(1, 2, 1.5)]).tolist() == [[940, 210]]
    assert np.isnan(camera.project([(0, -2, 1)])).all()


def test_boxes_turn_anticlockwise_and_give_their_ids():
    boxes = [Box((0, 0, 0), (2, 0.3, 0.1), RED, yaw_deg=45), Box((1, -1, 0), (0.5, 0.5, 0.1), BLUE)]
    frame = draw_boxes(boxes, DOWN)
    assert [frame.ids[15, 24], frame.ids[15, 15], frame.ids[30, 30]] == [0, -1, 1]


@pytest.mark.parametrize("opacity", [0, 1])
def test_hidden_edges_show_only_when_asked(opacity):
    frame = draw(Geometry(SQUARE * 5, None, HALVES), DOWN.enlarged(5))
    draw_wireframes(frame, [Box((0, 0, -1), (1, 1, 1), GREEN)], opacity)
    image = pixels(frame.image).astype(int)
    assert (image[..., 1] - image[..., 0] > 100).any() == bool(opacity)


@pytest.mark.slow
@given(st.lists(st.tuples(st.integers(0, 299), st.integers(0, 299)), max_size=10))
def test_labels_stay_in_the_picture_and_off_each_other(spots):
    boxes = draw_labels(Image.new("RGB", (300, 300)), [Label("chair", x, y) for x, y in spots])
    assert len(boxes) == len(spots)
    assert all(0 <= value < 300 for box in boxes for value in box)
    for a, b in combinations(boxes, 2):
        assert a[2] < b[0] or b[2] < a[0] or a[3] < b[1] or b[3] < a[1]


def test_only_a_crowd_of_labels_is_merged():
    books = [Label("book", 100 + index / 10, 100) for index in range(40)]
    assert len(merge_crowded(books[:5], (512, 512))) == 5
    assert [label.text for label in merge_crowded([*books, Label("cup", 100, 100)], (512, 512))] == [
        "book x40",
        "cup",
    ]


@pytest.mark.slow
def test_an_object_is_upright_and_mirrored_only_by_the_paper_preset():
    arms = np.concatenate([np.linspace(0.1, 1, 200)[:, None] * axis for axis in np.eye(3)])
    cloud = Geometry(arms, np.array([RED, GREEN, BLUE], np.uint8).repeat(200, axis=0))
    for paper in (False, True):
        x, y, z = (where(draw_object(cloud, 200, paper), color) for color in (RED, GREEN, BLUE))
        assert z[1] < x[1]
        assert (x[0] < y[0]) != paper  # from the +x +y diagonal, +x points to the left


@pytest.mark.slow
def test_the_paper_preset_matches_the_outline_of_a_stored_picture(reference_data):
    folder = reference_data / "objects" / "3dmmvet"
    table = np.load(folder / "points" / "000.npy")
    ours = pixels(draw_object(Geometry(table[:, :3], (table[:, 3:] * 255).astype(np.uint8)), paper=True))
    drawn, stored = (
        image[..., 0].astype(int) - image[..., 2] > 15
        for image in (ours, pixels(folder / "images" / "000.png"))
    )
    assert (drawn & stored).sum() / (drawn | stored).sum() > 0.8
