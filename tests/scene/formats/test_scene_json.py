"""Scenes as other tools describe them. Every box here is the same stool, turned or not."""

import math
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from spatial_evals.errors import InputError
from spatial_evals.scene.formats.scene_json import read_scene, read_scores, read_table
from spatial_evals.scene.graph.nodes import color_name
from spatial_evals.scene.labels import is_structure

CENTER, SIZE, OWN_SIZE = [1, 2, 0.25], [0.6, 0.4, 0.5], [0.4, 0.6, 0.5]
HALF = math.sqrt(0.5)
BOX, TURNED = {"center": CENTER, "size": SIZE}, {"label": "stool", "center": CENTER, "size": OWN_SIZE}
OBB = {"centroid": CENTER, "axesLengths": [0.4, 0.5, 0.6], "normalizedAxes": [0, 1, 0, 0, 0, 1, 1, 0, 0]}


def objects(document):
    return read_scene("den", document, Path("den.json")).objects


def replica(center, sizes, rotation, translation=(0, 0, 0)):
    pose = {"rotation": list(rotation), "translation": list(translation)}
    box = {"abb": {"center": list(center), "sizes": list(sizes)}, "orientation": pose}
    return {"classes": [], "objects": [{"id": 4, "class_name": "stool", "oriented_bbox": box}]}


@pytest.mark.parametrize(
    "scene",
    [
        replica([2, -1, 0.25], OWN_SIZE, [0, 0, HALF, HALF]),
        replica([2, 0, 0], OWN_SIZE, [0, 0, HALF, HALF], [1, 0, 0.25]),
        {"room_size": 12.0, "object_counts": {"stool": 1}, "object_bbox": {"stool": [OBB]}},
        {"objects": {"stool": BOX}},
        {"4": BOX | {"label": "stool"}},
        {"data": [{"uid": "x1", "label": "stool", "segments": {"obb": TURNED, "obbAligned": OBB}}]},
        [{"label": "stool", "bbox": {"center": CENTER, "size": OWN_SIZE}, "yaw_deg": 90}],
        [{"label": "stool", "aabb": BOX, "yaw_deg": 90}],
        [TURNED | {"yaw_deg": -270}],
        [TURNED | {"Rotation Z (rad)": 1.5708, "roll": 0, "pitch": 0}],
        [TURNED | {"rotation": {"w": HALF, "x": 0, "y": 0, "z": HALF}}],
        [TURNED | {"R": [0, -1, 0, 1, 0, 0, 0, 0, 1]}],
        [BOX | {"label": "stool", "orientation": "north", "r": 200, "num_triangles": 90, "camera_pose": [1]}],
        [BOX | {"label": "stool", "quat": [1, 0, 0, 0], "transform": np.eye(4).tolist(), "rotatable": True}],
    ],
)
def test_each_layout_gives_the_stool(scene):
    (stool,) = objects(scene)
    assert stool.label == "stool"
    assert stool.center + stool.size == pytest.approx(CENTER + SIZE, abs=1e-4)


@given(st.lists(st.floats(-3, 3), min_size=3, max_size=3))
def test_a_turned_box_is_read_as_the_box_around_its_corners_or_refused(vector):
    turn = Rotation.from_rotvec(vector)
    corners = turn.apply(np.array(list(product((-0.5, 0.5), repeat=3))) * OWN_SIZE)
    expected = pytest.approx(np.ptp(corners, axis=0), abs=1e-3)
    matrix, xyzw = turn.as_matrix(), turn.as_quat().tolist()
    wxyz = xyzw[3:] + xyzw[:3]
    clear = [("quat_xyzw", xyzw), ("quaternion_wxyz", wxyz), ("q", dict(zip("xyzw", xyzw, strict=True)))]
    for name, value in [*clear, ("R", matrix.tolist()), ("normalizedAxes", matrix.T.ravel().tolist())]:
        assert objects([TURNED | {name: value}])[0].size == expected
    (stool,) = objects(replica(turn.inv().apply(CENTER).tolist(), OWN_SIZE, xyzw))
    assert (stool.center, stool.size) == (pytest.approx(CENTER, abs=1e-5), expected)
    unclear = [xyzw, wxyz, matrix.ravel().tolist(), matrix.T.ravel().tolist(), vector]
    for value in unclear:
        try:
            assert objects([TURNED | {"rotation": value}])[0].size == expected
        except InputError as error:
            assert "unclear" in str(error)


@pytest.mark.parametrize(
    "turn",
    [
        *[{name: 1.5708} for name in ("yaw", "theta", "rot", "rz", "rotation_yaw", "rot_angle", "boxAngle")],
        *[{"heading_deg": 90}, {"rotation_y_deg": 90}, {"yaw": "90°"}, {"euler": [0, 0, 1.57]}],
        *[{"qx": 0, "qy": 0, "qz": HALF, "qw": HALF}, {"yaw_deg": 90, "roll_deg": 20}],
        *[{"quat_xyzw": [0, 0, 1, 1.57]}, {"yaw_deg": 90, "yaw_rad": 0.5}, {"yaw_deg": 1e300}],
        {"matrix_world": [[0, -1, 0, 0], [1, 0, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]]},
    ],
)
def test_an_unclear_turn_is_never_passed_over(turn):
    with pytest.raises(InputError, match=r"object 1: .* is not read"):
        objects([TURNED | turn])


def test_two_corners_beside_a_turn_are_refused():
    with pytest.raises(InputError, match="may turn the two corners"):
        objects([{"label": "stool", "min": [0, 0, 0], "max": SIZE, "yaw_deg": 90}])


def test_objects_by_class_get_their_ids_whatever_the_order_of_the_classes():
    classes = {"stool": [OBB | {"score": 0.5}] * 2, "bed": [BOX | {"name": "bed_1", "score": 0.9}]}
    for held in (classes, dict(reversed(classes.items()))):
        assert [(one.id, one.label) for one in objects({"object_bbox": held})] == [
            *enumerate(["bed", "stool", "stool"])
        ]
        assert read_scores("den", {"object_bbox": held}, Path()) == {0: 0.9, 1: 0.5, 2: 0.5}


def test_a_description_stands_in_for_a_missing_label():
    box = {"bbox_center": CENTER, "bbox_extent": SIZE}
    stool, picture, named = objects(
        [
            box | {"id": 4, "description": "A low red stool."},
            box | {"id": 5, "caption": "A picture on the wall"},
            box | {"id": 6, "caption": "Low and red.", "object_tag": "stool"},
        ]
    )
    assert (stool.label, named.label) == ("A low red stool", "stool")
    assert stool.center + stool.size == (*CENTER, *SIZE)
    assert not is_structure(picture.label)


@pytest.mark.parametrize(
    ("colors", "names"),
    [
        ([[1.0, 0.0, 0.0]], ["red"]),
        ([[1, 1, 1], [0, 0, 0], [0.1, 0.2, 0.9, 1.0], "green"], ["white", "black", "blue", "green"]),
        ([[1, 1, 1, 255], [0, 0, 0, 1], [200, 30, 30, 0.5]], ["black", "black", "red"]),
        ([{"r": 0, "g": 0.6, "b": 0, "a": 1}, {"Blue": 1, "Green": 0, "Red": 0}], ["green", "blue"]),
        (["#f00", "rgb(0, 0, 255)", "light_brown"], ["red", "blue", "brown"]),
    ],
)
def test_colours_on_either_scale(colors, names):
    assert [color_name(one.rgb) for one in objects([TURNED | {"color": one} for one in colors])] == names


def test_a_nearly_black_object_of_a_scan_stays_black():
    for colors in ([[1, 1, 1]], [[1, 1, 1], [200, 30, 30]]):
        assert objects([TURNED | {"avg_rgba": color} for color in colors])[0].rgb == (1, 1, 1)


@pytest.mark.parametrize("colors", [[[1, 0, 0], [0, 200, 0]], [[0, 0, 300]], [[-0.1, 0, 1]]])
def test_colours_on_no_one_scale_are_refused(colors):
    with pytest.raises(InputError, match="from 0 to 255, or all from 0 to 1"):
        objects([TURNED | {"rgb": color} for color in colors])


@pytest.mark.slow
def test_vsi_benchs_turned_boxes_fill_their_own_bounds(reference_data):
    for name in ("arkitscenes", "scannetpp"):
        path = reference_data / "released" / "vsibench" / "meta_info" / f"{name}_meta_info_val.json"
        for scene in read_table(path).values():
            boxes = [box for _, held in sorted(scene["object_bbox"].items()) for box in held]
            expected = [np.subtract(box["max"], box["min"]) for box in boxes]
            assert np.allclose([one.size for one in objects(scene)], expected, atol=1e-3)
