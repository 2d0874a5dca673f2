import math
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spatial_evals.errors import MissingDataError
from spatial_evals.plugins.sources.rooms import GeneratedRooms
from spatial_evals.scene.graph.nodes import color_name
from spatial_evals.scene.rooms import COLOURS, KINDS, generate_room
from spatial_evals.scene.rooms.mesh import furniture_mesh, shell_mesh
from spatial_evals.scene.rooms.shapes import ON_WALLS, SHAPES

rooms = st.builds(generate_room, st.integers(0, 10**12), st.integers(0, 10**6))
SOURCE = GeneratedRooms(None, None, None)
TINY = 1e-6


def bounds(piece):
    return np.subtract(piece.center, np.divide(piece.size, 2)), np.add(piece.center, np.divide(piece.size, 2))


def normals(mesh):
    a, b, c = mesh.vertices[mesh.faces].transpose(1, 0, 2)
    return np.cross(b - a, c - a), (a + b + c) / 3


@given(rooms)
def test_pieces_are_inside_the_room_and_apart(room):
    boxes = [bounds(piece) for piece in room.pieces]
    corner = np.multiply(room.size, (0.5, 0.5, 1))
    for low, high in boxes:
        assert (low >= corner * (-1, -1, 0) - TINY).all() and (high <= corner + TINY).all()
    for (low, high), (other_low, other_high) in combinations(boxes, 2):
        assert (np.minimum(high, other_high) - np.maximum(low, other_low)).min() < TINY


@given(rooms)
def test_nothing_floats(room):
    for piece in room.pieces:
        low, high = bounds(piece)
        on_wall = (np.abs([low, high])[:, :2] > np.divide(room.size[:2], 2) - TINY).any()
        on_top = any(
            abs(top[2] - low[2]) < TINY
            and (bottom[:2] <= low[:2] + TINY).all()
            and (top[:2] >= high[:2] - TINY).all()
            for bottom, top in map(bounds, room.pieces)
        )
        assert on_wall if piece.label in ON_WALLS else low[2] < TINY or on_top, piece


@given(rooms)
def test_no_piece_has_its_front_against_a_wall(room):
    assert {"door", "window"} <= {piece.label for piece in room.pieces} <= set(SHAPES)
    for piece in room.pieces:
        if piece.facing_deg is not None:
            angle, ahead = math.radians(piece.facing_deg), piece.dimensions[1] / 2 + 0.45
            assert abs(piece.center[0] + ahead * math.cos(angle)) < room.size[0] / 2
            assert abs(piece.center[1] + ahead * math.sin(angle)) < room.size[1] / 2


def test_kinds_take_turns_and_seeds_differ():
    assert [generate_room(5, index).kind for index in range(20)] == [*KINDS, *KINDS]
    assert len({generate_room(seed, index).pieces for seed in (1, 11) for index in (1, 11)}) == 4


@pytest.mark.parametrize("name", COLOURS)
def test_the_graph_gives_each_colour_its_name(name):
    assert color_name(COLOURS[name]) == name


@pytest.mark.parametrize("label", [*SHAPES, "harpsichord"])
def test_a_shape_fills_its_turned_box_and_faces_outwards(label):
    mesh = furniture_mesh(label, (1, 2, 3), (2, 4, 6), yaw=90, rgb=(200, 0, 0))
    assert mesh.vertices.min(axis=0) == pytest.approx((-1, 1, 0))
    assert mesh.vertices.max(axis=0) == pytest.approx((3, 3, 6))
    assert (mesh.colors == (200, 0, 0)).all(axis=1).any()
    directions, middles = normals(mesh)
    if label in ON_WALLS:
        assert (directions[:, 0] < 0).all()
    else:
        assert (directions * middles).sum() > 0  # six times the enclosed volume


@pytest.mark.parametrize(("yaw", "behind"), [(0, (0, -1)), (90, (1, 0)), (180, (0, 1)), (270, (-1, 0))])
def test_a_chair_has_its_back_behind_it(yaw, behind):
    points = furniture_mesh("office_chair", (0, 0, 0), (1, 1, 1), yaw).vertices
    assert (points[points[:, 2] > 0.4][:, :2] @ behind > 0.3).all()


def test_walls_floor_and_ceiling_face_into_the_room():
    directions, middles = normals(shell_mesh((4, 5, 3)))
    assert ((directions * ((0, 0, 1.5) - middles)).sum(axis=1) > 0).all()
    assert np.linalg.norm(directions, axis=1).sum() / 2 == pytest.approx(2 * (4 * 5 + 4 * 3 + 5 * 3))


def test_the_source_needs_only_an_id():
    scene, mesh = SOURCE.load("room-7-123456"), SOURCE.geometry("room-7-123456")
    floor = next(box for box in scene.objects if box.label == "floor")
    assert np.ptp(mesh.vertices, axis=0)[:2] == pytest.approx(floor.size[:2])
    assert len(mesh.colors) == len(mesh.vertices) > mesh.faces.max()
    assert SOURCE.geometry_key("room-7-1").startswith("mesh:")
    assert SOURCE.geometry_key("room-7-1") != SOURCE.geometry_key("room-8-1")


@pytest.mark.parametrize(
    "name", ["scene0011_00", "room-1", "room-01-2", "room-1-2\n", "room-1-" + "9" * 5000]
)
def test_other_ids_are_not_rooms(name):
    assert not SOURCE.has(name)
    with pytest.raises(MissingDataError, match="room-SEED-INDEX"):
        SOURCE.load(name)
