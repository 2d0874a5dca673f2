"""What each control does to a scene, its viewer and its mesh."""

import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spatial_evals.plugins.controls.scrambled import new_places
from spatial_evals.records import Geometry, Pose, Scene, SceneObject
from spatial_evals.scene.graph.relations import find_relations
from spatial_evals.scene.labels import is_structure
from spatial_evals.scene.motion import Motion, with_moved_objects
from spatial_evals.scene.poses import offset_from, place
from spatial_evals.scene.render.boxes import Box, box_mesh
from spatial_evals.scene.rooms import generate_room
from spatial_evals.scene.rooms.dice import Dice
from spatial_evals.scene.rooms.mesh import furniture_mesh, joined, room_mesh, shell_mesh
from support import scans

MIRROR, TURN = Motion(mirror=True), Motion(quarter_turns=1)
places, headings = st.floats(-9, 9), st.integers(0, 719).map(lambda halves: halves / 2)
vectors = st.tuples(places, places, places)
things = st.builds(
    SceneObject,
    st.just(0),
    st.sampled_from(["chair", "lamp", "wall", "floor"]),
    vectors,
    st.tuples(*[st.floats(0, 4)] * 3),
    st.just((1, 2, 3)),
    st.none() | headings,
)
scenes = st.lists(things, min_size=1, max_size=5).map(
    lambda found: Scene(
        "s",
        tuple(replace(thing, id=number) for number, thing in enumerate(found)),
        tuple(scans.ALIGNMENT.ravel()),
        (1.0, 2.0, 1.0),
    )
)
poses = st.builds(Pose, places, places, headings)


def scrambled(scene, seed=0):
    motions = new_places(scene.objects, Dice(seed))
    return [
        motion.object(thing) if motion else thing
        for thing, motion in zip(scene.objects, motions, strict=True)
    ]


def shared_length(one, other, axis):
    return (one.size[axis] + other.size[axis]) / 2 - abs(one.center[axis] - other.center[axis])


@settings(max_examples=25)
@given(scenes, poses, st.sampled_from([[MIRROR] * 2, [TURN] * 4]))
def test_mirroring_twice_and_four_quarter_turns_give_the_scene_back(scene, pose, motions):
    mesh = box_mesh([Box(thing.center, thing.size) for thing in scene.objects])
    moved = scene, pose, mesh
    for motion in motions:
        moved = motion.scene(moved[0]), motion.pose(moved[1]), motion.geometry(moved[2])
    assert moved[:2] == (scene, pose)
    assert np.array_equal(moved[2].vertices, mesh.vertices) and np.array_equal(moved[2].faces, mesh.faces)


@given(things, poses, st.sampled_from([MIRROR, TURN, Motion(quarter_turns=2), Motion(quarter_turns=3)]))
def test_only_the_mirror_changes_what_a_viewer_sees_and_only_its_side(thing, pose, motion):
    def seen(thing, pose):
        front = (
            math.radians((thing.facing_deg or 0) - pose.heading_deg) if thing.facing_deg is not None else 0
        )
        return [*offset_from(pose, thing.center), math.cos(front), math.sin(front)]

    hand = -1 if motion.mirror else 1
    expected = np.multiply(seen(thing, pose), [1, hand, 1, hand])
    assert seen(motion.object(thing), motion.pose(pose)) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("motion", [MIRROR, TURN])
def test_boxes_meshes_and_the_raw_frame_move_together(motion):
    thing = SceneObject(0, "desk", (1.0, 2.0, 0.5), (2.0, 1.0, 1.0))
    mesh, moved = motion.geometry(box_mesh([Box(thing.center, thing.size)])), motion.object(thing)
    low, high = motion.box(((0, 1.5, 0), (2, 2.5, 1)))
    assert (tuple(mesh.vertices.min(axis=0)), tuple(mesh.vertices.max(axis=0))) == (low, high)
    assert (moved.center, moved.size) == (tuple(np.add(low, high) / 2), tuple(np.subtract(high, low)))
    a, b, c = mesh.vertices[mesh.faces.T]
    assert ((np.cross(b - a, c - a) * (a - moved.center)).sum(axis=1) > 0).all()  # faces still point outwards

    scene, raw = Scene("s", (thing,), tuple(scans.ALIGNMENT.ravel()), (1, 2, 1)), Pose(0.5, -1, 20, "scan")
    found = place(replace(motion.pose(raw), frame="scan"), motion.scene(scene))
    wanted = motion.pose(place(raw, scene))
    assert (found.x, found.y, found.heading_deg) == pytest.approx((wanted.x, wanted.y, wanted.heading_deg))


@settings(max_examples=25)
@given(scenes.filter(lambda scene: not all(is_structure(thing.label) for thing in scene.objects)))
def test_scrambling_keeps_every_label_colour_size_and_height_and_the_shell(scene):
    for old, new in zip(scene.objects, scrambled(scene), strict=True):
        assert replace(new, center=old.center, facing_deg=old.facing_deg) == old
        assert new.center[2] == old.center[2] and all(map(math.isfinite, new.center))
        assert new == old or not is_structure(old.label)


@pytest.mark.slow
@pytest.mark.parametrize("index", range(4))
def test_a_scrambled_room_is_plausible_and_its_mesh_is_that_of_the_moved_furniture(index):
    room = generate_room(0, index)
    scene = room.scene()
    after = scrambled(scene)[: len(room.pieces)]
    supports = [
        {key: found.get("on") for key, found in find_relations(objects).items() if found.get("on")}
        for objects in (scene.objects, scrambled(scene))
    ]
    assert supports[0] == supports[1]
    for old, new in zip(scene.objects, after, strict=False):
        assert all(abs(new.center[a]) + new.size[a] / 2 <= room.size[a] / 2 + 0.002 for a in (0, 1))
        for other in after[: new.id]:
            overlaps = all(shared_length(new, other, axis) > 0.03 for axis in range(3))
            assert not overlaps or all(shared_length(old, scene.objects[other.id], a) > 0 for a in range(3))
    assert np.median([math.dist(a.center, b.center) for a, b in zip(scene.objects, after, strict=False)]) > 1

    moves = [pair for pair in zip(scene.objects, new_places(scene.objects, Dice(0)), strict=True) if pair[1]]
    furniture = [
        furniture_mesh(one.label, thing.center, one.dimensions, (one.yaw or 0) + 90 * motion.quarter_turns)
        for one, thing, (_, motion) in zip(room.pieces, after, moves, strict=True)
    ]
    found, wanted = with_moved_objects(room_mesh(room), moves), joined([shell_mesh(room.size), *furniture])
    assert np.allclose(found.vertices[found.faces], wanted.vertices[wanted.faces])


def test_what_backs_onto_a_wall_faces_the_room_from_another_place():
    walls = scans.scene_of(*scans.ROOM[:6]).objects
    scene = Scene("s", (*walls, SceneObject(6, "desk", (2.6, 0, 0.4), (0.8, 1, 0.8), facing_deg=180)))
    desks = [scrambled(scene, seed)[6] for seed in range(8)]
    assert {(round(desk.center[0], 2), desk.facing_deg) for desk in desks} == {(2.6, 180), (-2.6, 0)}


def test_nothing_is_put_in_the_notch_of_an_l_shaped_room():
    corners = [(0, 0), (6, 0), (6, 3), (3, 3), (3, 6), (0, 6)]
    walls = [
        ("wall", ((x + u) / 2, (y + v) / 2, 1.25), (abs(x - u) or 0.1, abs(y - v) or 0.1, 2.5))
        for (x, y), (u, v) in zip(corners, corners[1:] + corners[:1], strict=True)
    ]
    stools = [("stool", (1 + x, 1.5, 0.25), (0.4, 0.4, 0.5)) for x in range(4)]
    scene = scans.scene_of(*walls, ("floor", (3, 3, 0), (6, 6, 0.1)), *stools)
    assert all(min(stool.center[:2]) < 3 for seed in range(5) for stool in scrambled(scene, seed)[7:])


@pytest.mark.parametrize("as_mesh", [False, True])
def test_in_a_scan_the_floor_stays_and_no_face_stretches(as_mesh):
    x, y = (grid.ravel() / 10 for grid in np.indices((41, 41)))
    on_block = (abs(x - 1) < 0.25) & (abs(y - 1) < 0.25)
    corners = np.flatnonzero((x < 3.95) & (y < 3.95))[:, None]
    faces = np.add(corners, [0, 41, 42, 0, 42, 1]).reshape(-1, 3) if as_mesh else None
    scan = Geometry(np.column_stack([x, y, 0.5 * on_block]), None, faces)
    block = SceneObject(0, "block", (1, 1, 0.25), (0.8, 0.8, 0.5))  # its box also holds a rim of floor
    moved = with_moved_objects(scan, [(block, Motion(shift=(2, 1)))])
    top = moved.vertices[moved.vertices[:, 2] > 0]
    assert len(top) == on_block.sum() and top.mean(axis=0) == pytest.approx((3, 2, 0.5))
    assert np.isclose(moved.vertices, (0.6, 0.6, 0)).all(axis=1).any()
    if as_mesh:
        assert np.allclose(np.ptp(moved.vertices[moved.faces], axis=1), np.ptp(scan.vertices[faces], axis=1))
