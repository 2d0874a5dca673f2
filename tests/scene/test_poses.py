import pytest
from hypothesis import given
from hypothesis import strategies as st

from spatial_evals.evaluation import Evaluation
from spatial_evals.records import Pose, Question, Scene
from spatial_evals.scene.poses import place, scan_pose
from spatial_evals.scene.statements import Agreement, measure_agreement
from support.scans import ALIGNMENT, ROOM, scene_of, stored_pose, to_raw

SCENE = scene_of(*ROOM)


@given(st.floats(-2.99, 2.99), st.floats(-1.99, 1.99), st.integers(1, 359), st.booleans())
def test_a_stored_pose_returns_to_its_place(x, y, heading, with_mesh):
    stored = stored_pose(x, y, heading)
    position, rotation = stored["position"], stored["rotation"]
    center = tuple(to_raw((0, 0, 1.25))) if with_mesh else None
    scene = Scene("room", SCENE.objects, tuple(ALIGNMENT.ravel()), center)
    pose = place(scan_pose(position["x"], position["y"], rotation["_z"], rotation["_w"]), scene)
    assert (pose.x, pose.y, pose.heading_deg) == pytest.approx((x, y, heading), abs=1e-6)


@pytest.mark.parametrize(
    ("scene", "frame", "expected"),
    [
        (SCENE, "scan", (-2.7, 1)),
        (SCENE, "scene", (-3.2, 1)),
        (Scene("room", SCENE.objects, scan_center=(0, 0, 1)), "scan", (-3.2, 1)),
        (scene_of(("desk", (0, 0, 0.4), (1, 1, 0.8))), "scan", (-3.2, 1)),
    ],
    ids=["estimated", "given", "exact", "no room"],
)
def test_only_an_estimated_viewer_is_brought_indoors(scene, frame, expected):
    pose = place(Pose(-3.2, 1, 40, frame), scene)
    assert (pose.x, pose.y, pose.heading_deg) == pytest.approx((*expected, 40))


@pytest.mark.slow
@pytest.mark.parametrize("split", ["test", "val"])
def test_no_viewer_of_sqa3d_is_outside_its_room(reference_data, split):
    scenes = Evaluation("sqa3d", data_dir=reference_data, split=split).scenes
    for question in {(q.scene_id, q.pose): q for q in scenes.questions}.values():
        pose, boxes = scenes.pose(question), scenes.get(question.scene_id).objects
        for axis, value in enumerate((pose.x, pose.y)):
            assert any(box.center[axis] - box.size[axis] / 2 <= value for box in boxes)
            assert any(box.center[axis] + box.size[axis] / 2 >= value for box in boxes)


@pytest.mark.parametrize(
    ("situation", "holding", "total"),
    [
        ("There is a couch on my left.", 1, 1),
        ("The couch is to my\u00a0right.", 0, 1),
        ("I am facing the desk with a cabinet behind me and a plant on my right side.", 3, 3),
        ("On my left is a couch, and in front of me there is a plant.", 1, 2),
        ("I am facing the desk lamp.", 0, 0),
        ("A wall is on my left and a sink on my right.", 0, 0),
    ],
)
def test_statements_from_the_origin_facing_the_desk(situation, holding, total):
    question = Question("1", "room", "?", situation, Pose(0, 0, 0))
    assert measure_agreement([(question, SCENE), (question, SCENE)]) == Agreement(holding, total)


def test_85_percent_is_enough_and_no_evidence_is_not():
    assert [Agreement(*counts).is_enough for counts in [(17, 20), (84, 100), (0, 0)]] == [True, False, False]
