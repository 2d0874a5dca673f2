"""Where moves lead. Expected places come from the rooms' own measures."""

import math
from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spatial_evals.records import Eye, Geometry, Scene
from spatial_evals.scene.render.pictures import ScenePictures
from spatial_evals.scene.render.style import Style
from spatial_evals.scene.rooms import generate_room
from spatial_evals.scene.rooms.mesh import room_mesh
from spatial_evals.scene.walking.camera import WalkingCamera, moved
from spatial_evals.scene.walking.eyes import Eyes
from support.scans import ROOM, scene_of

STANDING = Eye(0, 0, 0, -20, 1.6)
MOVES = st.one_of(
    st.tuples(st.sampled_from(["turn", "tilt"]), st.floats(-400, 400)),
    st.tuples(st.sampled_from(["walk", "walk", "rise"]), st.floats(-12, 12)),
)


def eyes_in(scene, geometry=None):
    key = "boxes:" if geometry is None else f"mesh:{id(geometry)}"
    return Eyes(ScenePictures(scene, key, lambda: geometry, Style(size=64)), 0.0, None, True)


def after(eyes, start, *moves):
    for move in moves:
        words, start = moved(eyes.space, start, *move)
    return words, start


@cache
def generated(index, known):
    room = generate_room(0, index)
    scene = Scene("bare", ()) if known == "mesh" else room.scene()
    eyes = eyes_in(scene, None if known == "boxes" else room_mesh(room))
    return room, eyes, eyes.space().free_place(STANDING)


@pytest.mark.slow
@given(
    st.integers(0, 5), st.sampled_from(["boxes", "mesh", "both"]), st.lists(MOVES, min_size=4, max_size=12)
)
def test_no_move_leaves_the_room_or_enters_furniture(index, known, moves):
    room, eyes, eye = generated(index, known)
    for move in moves:
        before, eye = eye, moved(eyes.space, eye, *move).eye
        x, y = np.linspace(before[:2], eye[:2], 200).T
        assert (abs(x) < room.size[0] / 2 - 0.1).all()
        assert (abs(y) < room.size[1] / 2 - 0.1).all()
        assert 0.29 < eye.height < min(2.01, room.size[2] - 0.1)
        assert abs(eye.tilt) <= 60 + 1e-9
        for piece in room.pieces:
            low, high = np.add(piece.center, np.multiply([[-0.5], [0.5]], piece.size))
            if known == "mesh":  # the corners of a round thing's box are free
                low[:2], high[:2] = np.add(piece.center[:2], np.multiply([[-0.2], [0.2]], piece.size[:2]))
            if high[2] > 0.2 and low[2] < eye.height:
                assert not ((low[0] < x) & (x < high[0]) & (low[1] < y) & (y < high[1])).any(), piece


@pytest.mark.parametrize(
    ("moves", "place", "said"),
    [
        ([("walk", 1)], (1, 0), "You walked 1 m forwards."),
        ([("turn", 90), ("walk", 0.5)], (0, 0.5), "You walked 0.5 m forwards."),
        ([("turn", -90), ("walk", -0.5)], (0, 0.5), "You walked 0.5 m backwards."),
        ([("walk", 5)], (1.55 - 0.15, 0), "stopped short: a wall, furniture"),  # the chair
        ([("turn", 90), ("walk", -0.8), ("turn", 90), ("walk", 9)], (-2.85, -0.8), "You walked 2.85 m"),
    ],
)
def test_positive_turns_are_to_the_left_and_walks_stop_short(moves, place, said):
    words, eye = after(eyes_in(scene_of(*ROOM)), STANDING, *moves)
    assert eye[:2] == pytest.approx(place, abs=0.011)
    assert said in words


def test_a_sitting_viewer_gets_up_but_neither_sinks_into_the_seat_nor_comes_back():
    eyes, seated = eyes_in(scene_of(*ROOM)), STANDING._replace(x=1.95)
    assert after(eyes, seated, ("walk", 1))[1].x < 2.2  # the desk
    assert after(eyes, seated, ("rise", -1.2))[1].height > 0.9
    assert after(eyes, seated, ("walk", -2))[1].x == pytest.approx(-0.05)
    assert after(eyes, seated, ("walk", -2), ("walk", 2))[1].x < 1.55


def test_a_viewer_gets_up_from_a_seat_that_only_the_mesh_has():
    room = next(
        r for r in (generate_room(0, at) for at in range(40)) if "sofa" in {p.label for p in r.pieces}
    )
    sofa = next(piece for piece in room.pieces if piece.label == "sofa")
    seated = STANDING._replace(x=sofa.center[0], y=sofa.center[1], heading=sofa.facing_deg)
    eyes, far = eyes_in(Scene("bare", ()), room_mesh(room)), sofa.dimensions[1] / 2 + 0.1
    assert math.dist(after(eyes, seated, ("walk", far))[1][:2], seated[:2]) == pytest.approx(far)


def test_a_viewer_who_stands_close_to_a_table_that_only_a_cloud_has_stays_out_of_it():
    x, y = np.mgrid[0:5:0.05, 0:5:0.05].reshape(2, -1)
    eyes = eyes_in(Scene("cloud", ()), Geometry(np.column_stack([x, y, 0.7 * ((x > 1.99) & (x < 3))])))
    beside = STANDING._replace(x=1.9, y=2)
    assert after(eyes, beside, ("walk", 2))[1].x == pytest.approx(1.9)
    assert after(eyes, beside, ("walk", -1))[1].x == pytest.approx(0.9)


def test_the_way_out_of_a_thick_wall_box_is_inwards():
    eyes = eyes_in(scene_of(*ROOM, ("wall", (-1.5, -1.7, 1.25), (2, 0.6, 2.5))))
    within = STANDING._replace(x=-1.5, y=-1.75, heading=90)
    assert after(eyes, within, ("walk", 1))[1].y == pytest.approx(-0.75)
    assert after(eyes, within, ("walk", -1))[1].y == -1.75


def test_a_room_without_walls_ends_with_its_floor_and_has_no_view_from_above():
    eyes = eyes_in(scene_of(ROOM[0], ROOM[6]))
    assert after(eyes, STANDING, ("walk", -50))[1].x == pytest.approx(-2.85, abs=0.011)
    assert after(eyes, STANDING, ("rise", 9), ("rise", 9), ("tilt", -90))[1][3:] == pytest.approx((-60, 2))


def test_an_l_shaped_cloud_ends_where_its_floor_does():
    x, y = np.mgrid[0:6:0.05, 0:6:0.05].reshape(2, -1)
    floor = np.column_stack([x, y, 0 * x])[(x < 2) | (y < 2)]
    eyes = eyes_in(Scene("cloud", ()), Geometry(floor))
    assert 1.8 < after(eyes, STANDING._replace(x=1, y=4), ("walk", 3))[1].x < 2.4
    assert min(eyes.space().free_place(STANDING)[:2]) < 2.4


def test_the_free_place_of_an_l_shaped_room_is_on_the_inside():
    walls = [((0, 4), (0.1, 8)), ((4, 0), (8, 0.1)), ((2, 5), (0.1, 6)), ((5, 2), (6, 0.1))]
    boxes = [("wall", (*place, 1.2), (*size, 2.4)) for place, size in walls]
    boxes += [("box", (*place, 0.3), (0.5,) * 3) for place in [(1, 7), (7, 1), (0.4, 0.4)]]
    assert max(eyes_in(scene_of(*boxes)).space().free_place(STANDING)[:2]) < 2


def test_a_low_ceiling_stops_the_eye():
    eyes = eyes_in(scene_of(ROOM[0], ("ceiling", (0, 0, 1.9), (6, 4, 0))))
    assert after(eyes, STANDING, ("rise", 1))[1].height == pytest.approx(1.75, abs=0.011)


@pytest.mark.parametrize("amount", [math.nan, math.inf, -1e9, 10**400, "90", None, True, [90], 1j])
def test_a_bad_argument_costs_a_step_and_moves_nothing(amount):
    camera = WalkingCamera(eyes_in(scene_of(*ROOM)), STANDING, 3)
    assert camera.turn(np.float32(30)).tobytes() == camera.walk(amount).tobytes()
    assert camera.message.startswith("You did not move: walk takes a number of metres")
    assert (camera.steps_left, camera.record.pictures) == (1, 2)
