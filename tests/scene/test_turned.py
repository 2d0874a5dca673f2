"""Expected values come from the boxes' corners, which SciPy turns."""

import json
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

from spatial_evals.errors import InputError
from spatial_evals.records import SceneObject
from spatial_evals.scene.formats.scene_json import read_scene, scene_document
from spatial_evals.scene.graph.nodes import build_graph
from spatial_evals.scene.graph.text import GraphText
from spatial_evals.scene.motion import Motion
from spatial_evals.scene.render.boxes import box_mesh
from spatial_evals.scene.render.schematic import as_box
from spatial_evals.scene.turned import nearest_on_floor
from spatial_evals.scene.units import scene_in_metres
from support.vsi import corners, gap, read_boxes

CENTER, LENGTHS = np.array([1.0, -2.0, 0.5]), np.array([2.0, 0.5, 1.2])
turns = st.builds(Rotation.from_rotvec, st.tuples(*[st.sampled_from([0, np.pi / 2]) | st.floats(-3, 3)] * 3))
quick = settings(max_examples=25, derandomize=True, deadline=None)


def scene_of(*records):
    return read_scene("den", [{"label": "sofa", **record} for record in records], Path())


def turned(turn):
    record = {"center": CENTER.tolist(), "size": LENGTHS.tolist(), "R": turn.as_matrix().tolist()}
    return scene_of(record), (CENTER, turn.as_matrix().T * LENGTHS[:, None])


def assert_same(points, others, within=1e-3):
    assert cdist(points, others).min(axis=1).max() < within > cdist(points, others).min(axis=0).max()


@quick
@given(turns)
def test_the_graph_the_picture_and_a_stored_table_all_hold_the_true_box(turn):
    scene, box = turned(turn)
    ((stated,),) = read_boxes(GraphText(build_graph(scene)).text()).values()
    assert_same(corners(*stated), corners(*box), 0.03)
    record = json.loads(GraphText(build_graph(scene), "json").text().partition("\n")[2])["objects"][0]
    assert sorted(record["size"]) == sorted(LENGTHS)

    mesh = box_mesh([as_box(scene.objects[0])])
    assert_same(mesh.vertices, corners(*box))
    assert np.linalg.det(mesh.vertices[mesh.faces]).sum() / 6 == pytest.approx(
        1.2, abs=1e-3
    )  # faces outwards

    (again,) = read_scene("den", json.loads(json.dumps(scene_document(scene))), Path()).objects
    assert_same(as_box(again).corners, corners(*box))


@quick
@given(turns, st.booleans(), st.integers(0, 3))
def test_a_motion_carries_the_turn(turn, mirror, quarters):
    scene, box = turned(turn)
    moved = Motion(mirror, quarters, (3, 4)).object(scene.objects[0])
    spin = Rotation.from_euler("z", 90 * quarters, degrees=True)
    expected = spin.apply(corners(*box) * (-1 if mirror else 1, 1, 1)) + np.array([3, 4, 0])
    assert_same(as_box(moved).corners, expected)
    assert moved.size == pytest.approx(np.ptp(expected, axis=0), abs=1e-3)


@quick
@given(turns, st.sampled_from(list(product((-3, 4), (-5, -2, 1)))))
def test_the_nearest_point_is_on_the_true_outline(turn, place):
    scene, box = turned(turn * Rotation.from_rotvec((0.01, 0.02, 0.3)))
    pole = np.array([*place, 0]), np.diag([0, 0, 20])
    if scene.objects[0].own_box:
        assert np.hypot(*nearest_on_floor(scene.objects[0], *place)) == pytest.approx(
            gap(box, pole), abs=1e-3
        )


def test_a_box_along_the_axes_has_no_turn_and_keeps_the_text_that_names_it():
    (thing,) = scene_of({"center": [0, 0, 0], "size": [2, 1, 3], "yaw_deg": 90}).objects
    assert thing == SceneObject(0, "sofa", (0, 0, 0), (1, 2, 3))
    fields = "id=0, label='sofa', center=(0.0, 0.0, 0.0), size=(1.0, 2.0, 3.0), rgb=None, facing_deg=None"
    assert repr(thing) == f"SceneObject({fields})"


def test_opposite_turns_are_two_boxes_though_one_box_holds_both():
    records = [{"center": [0, 0, 0], "size": [2, 1, 1], "yaw_deg": yaw} for yaw in (30, -30)]
    assert len({repr(scene_of(record).objects) for record in records}) == 2
    assert len(build_graph(scene_of(*records)).nodes) == 2
    matrix = Rotation.from_euler("z", 30, degrees=True).as_matrix()
    with pytest.raises(InputError, match="is not read"):  # by rows or by columns
        scene_of({"center": [0, 0, 0], "size": [2, 1, 1], "basis": matrix.ravel().tolist()})


def test_units_scale_the_true_lengths():
    scene = scene_of({"center": [0, 0, 0], "size": [200, 100, 50], "yaw_deg": 30})
    assert scene_in_metres(scene, "cm", Path(), "").objects[0].lengths == (2, 1, 0.5)


@pytest.mark.parametrize(("yaw", "relations"), [(1, {"on": (0,)}), (45, {})])
def test_nothing_is_on_the_empty_corner_of_the_box_around_a_table(yaw, relations):
    table = {"label": "table", "center": [0, 0, 0.4], "size": [3, 0.8, 0.8], "yaw_deg": yaw}
    cup = {"label": "cup", "center": [1.1, -0.2, 0.85], "size": [0.1, 0.1, 0.1]}
    assert build_graph(scene_of(table, cup)).nodes[0].relations == relations
