import json
from dataclasses import replace

import numpy as np
import pytest

from spatial_evals import Evaluation, evaluate
from spatial_evals.errors import InputError, MissingDataError, OptionError
from spatial_evals.records import Pose
from spatial_evals.runs.request import request_for
from spatial_evals.scene.render import stage
from support import scans
from support.frames import camera, film, write_folder
from support.hosts import run_inspect, run_lm_eval
from support.proposals import KEPT, proposals, write_own, write_ready_made
from support.scans import ROOM, SCENE_IDS

FIRST, SECOND = SCENE_IDS


@pytest.fixture
def data(tmp_path):
    write_ready_made(tmp_path)
    return scans.write_data_folder(tmp_path)


def sqa3d(data, **options):
    return Evaluation("sqa3d", data_dir=data, **options)


def shown(evaluation):
    evaluation.check()
    return [(thing.id, thing.label) for thing in request_for(evaluation, evaluation.items[0]).scene.objects]


def poses(evaluation):
    evaluation.check()
    return [request_for(evaluation, item).question.pose for item in evaluation.items]


def test_proposals_lose_their_duplicates_and_keep_their_ids(data):
    assert shown(sqa3d(data, objects="predicted")) == KEPT
    assert shown(sqa3d(data, objects="predicted", min_score=0.8)) == KEPT[:2]
    with pytest.raises(OptionError, match="goes with objects=predicted"):
        sqa3d(data, min_score=0.5)


def test_each_signature_says_whose_the_objects_are(data):
    own = write_own(data / "own.json")
    choices = [{"objects": True}, {"objects": "predicted"}, {"object_table": own}]
    choices.append(choices[1] | choices[2] | {"min_score": 0.5})
    true, predicted, user, both = (sqa3d(data, **given).signature_fields()["objects"] for given in choices)
    assert true.endswith("(true)") and predicted.startswith("predicted-") and user.startswith("user-")
    assert both.startswith("predicted-user-") and "min_score=0.5" in both
    assert "objects:predicted" in sqa3d(data, context="external", objects="predicted").signature
    assert "objects:user|" in sqa3d(data, context="external", object_table=own).signature


def test_an_own_table_wins_over_a_scan_and_is_never_filled_up(data):
    for key in SCENE_IDS:
        scans.write_scan(data, key)
    evaluation = sqa3d(data, object_table=write_own(data / "own.json"))
    assert [label for _, label in shown(evaluation)] == ["sofa", "table", "bed", "chair"]
    with pytest.raises(MissingDataError, match=f"(?s){SECOND}.*no other source stands in"):
        sqa3d(data, object_table=write_own(data / "own.json", scene_ids=[FIRST])).check()
    with pytest.raises(InputError, match="absent"):
        sqa3d(data, object_table=data / "absent.json").check()


@pytest.mark.slow
@pytest.mark.parametrize("control", ["none", "swapped", "scrambled", "turned"])
@pytest.mark.parametrize("has_scan", [False, True])
def test_the_viewer_stands_where_the_true_run_has_them(data, control, has_scan):
    if has_scan:
        scans.write_scan(data)
    expected = poses(sqa3d(data, control=control))
    for options in ({"objects": "predicted"}, {"object_table": write_own(data / "own.json")}):
        evaluation = sqa3d(data, control=control, **options)
        assert poses(evaluation) == expected
        assert shown(evaluation)[:2] == KEPT[:2]


def test_detections_alone_place_no_viewer(data):
    (data / "scenes" / "scannet_objects.json.gz").unlink()
    with pytest.raises(MissingDataError, match="placed by the true scene"):
        sqa3d(data, objects="predicted").check()
    assert shown(Evaluation("scanqa", data_dir=data, objects="predicted")) == KEPT


@pytest.mark.parametrize("lacking", ["wall", "floor"])
def test_only_a_whole_room_places_the_viewer(data, lacking):
    expected, entry = poses(sqa3d(data))[:2], scans.table_entry()
    (data / "scenes" / "scannet_objects.json.gz").unlink()
    assert poses(sqa3d(data, object_table=write_own(data / "own.json", **entry)))[:2] == expected
    entry["objects"] = [thing for thing in entry["objects"] if thing["label"] != lacking]
    own = write_own(data / "own.json", **entry)
    for context in ("graph", "bev", "ego"):
        with pytest.raises(MissingDataError, match=r"walls and the floor.*viewer=none"):
            sqa3d(data, object_table=own, context=context).check()
    assert set(poses(sqa3d(data, object_table=own, viewer="none"))) == {None}
    assert all(poses(sqa3d(data, object_table=write_own(own, **entry, scan_center=[0, 0, 0]))))


@pytest.mark.parametrize(("units", "per_metre"), [("cm", 100), ("mm", 1000)])
def test_another_unit_is_refused_until_it_is_named(data, units, per_metre):
    in_metres = sqa3d(data, object_table=write_own(data / "m.json"))
    scaled = [
        thing
        | {name: np.multiply(thing[name], per_metre).round().tolist() for name in ("center_position", "size")}
        for thing in proposals()
    ]
    own = write_own(data / "own.json", scaled)
    with pytest.raises(InputError, match="object_units"):
        sqa3d(data, object_table=own).check()
    told = sqa3d(data, object_table=own, object_units=units)
    assert (
        told.prompt(told.items[0]) == in_metres.prompt(told.items[0]) and f"units={units}" in told.signature
    )
    with pytest.raises(InputError, match=f"read in {units}"):
        sqa3d(data, object_table=data / "m.json", object_units=units).check()


@pytest.mark.parametrize("last", ["chair", "ceiling"])
def test_furniture_alone_places_no_viewer_from_the_true_tables_place_either(data, last):
    chairs = [proposals(False)[0] | {"id": number} for number in range(10)]
    chairs[-1]["label"] = last
    write_own(data / "scenes" / "scannet_objects.json.gz", chairs)
    with pytest.raises(MissingDataError, match="no walls or floor"):
        sqa3d(data).check()


def test_a_mesh_without_annotations_places_the_viewer(data):
    for key in SCENE_IDS:
        (scans.write_scan(data, key) / f"{key}.aggregation.json").unlink()
    pose = poses(sqa3d(data, objects="predicted"))[1]
    assert (pose.x, pose.y, pose.heading_deg) == pytest.approx((0.2, 0.1, 90), abs=1e-4)


@pytest.mark.parametrize("has_scan", [False, True])
def test_a_table_in_the_raw_frame_gets_viewer_and_mesh_in_that_frame(data, has_scan):
    own = write_own(data / "own.json", axis_alignment=np.eye(4).tolist())
    if has_scan:
        scans.write_scan(data)
    evaluation = sqa3d(data, object_table=own)
    pose = poses(evaluation)[1]
    expected = (*scans.to_raw((0.2, 0.1, 0))[:2], 90 - scans.TURN_DEG)
    assert (pose.x, pose.y, pose.heading_deg) == pytest.approx(expected, abs=1e-4)
    if has_scan:
        vertices = evaluation.scenes.source(FIRST).geometry(FIRST).vertices
        assert np.abs(vertices - scans.to_raw((3, 2, 2.5))).sum(axis=1).min() < 1e-4


def test_boxes_beyond_the_room_are_a_slip_or_another_frame(data, caplog):
    far = [thing | {"center_position": [26, 0, 0.4]} for thing in proposals()]
    sqa3d(data, object_table=write_own(data / "own.json", far)).check()
    assert "lie outside the true room" in caplog.text
    many = [far[0] | {"id": number} for number in range(10)]
    with pytest.raises(InputError, match="give each scene's axis_alignment"):
        sqa3d(data, object_table=write_own(data / "own.json", many)).check()


def test_points_lie_on_the_mesh_or_if_asked_on_the_proposals(data):
    scans.write_scan(data)
    heights = {}

    def model(request):
        heights[request.scene.id] = request.points[:, 2].max()
        return "desk"

    options = {"data_dir": data, "context": "points", "objects": "predicted", "n_points": 500}
    evaluate("sqa3d", model, geometry="boxes", **options)
    evaluate("sqa3d", model, limit=1, **options)
    assert heights == pytest.approx({FIRST: 2.5, SECOND: 0.9}, abs=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize("context", [{"context": "bev", "size": 160}, {"context": "frames", "frames": 1}])
def test_marks_follow_the_objects_shown(data, context):
    write_folder(scans.write_scan(data), [film(camera(-0.5, 0.2, 0))])
    renumbered = [thing | {"id": thing["id"] + 40} for thing in proposals()]
    pictures = []
    for options in ({}, {"objects": "predicted"}, {"object_table": write_own(data / "own.json", renumbered)}):
        evaluation = sqa3d(data, marks=True, **context, **options)
        pictures.append(evaluation.prompt(evaluation.items[0]).images[0].path().read_bytes())
    assert len(set(pictures)) == 3


@pytest.mark.parametrize("options", [{"context": "his"}, {"item_captions": True}, {"captions": "a.json"}])
def test_options_that_need_true_ids_are_refused(data, options):
    with pytest.raises(OptionError, match=r"true ids, and predicted objects have ids of their own"):
        Evaluation("scanqa", data_dir=data, objects="predicted", **options)


def test_an_own_table_is_examined_for_true_ids(data):
    relabelled = [thing | {"label": "thing"} for thing in scans.table_entry()["objects"]]
    options = {"data_dir": data, "item_captions": True}
    Evaluation("scanqa", object_table=write_own(data / "a.json", relabelled), **options).check()
    with pytest.raises(OptionError, match="lie where the true objects of their ids do"):
        Evaluation("scanqa", object_table=write_own(data / "b.json", proposals(False)), **options).check()


def test_detections_cannot_pass_for_the_true_table(data):
    write_own(data / "scenes" / "scannet_objects.json.gz")
    with pytest.raises(InputError, match="a detector's scores"):
        sqa3d(data).check()


def test_probes_are_made_from_the_true_objects(data):
    truth = data / "truth.json"
    truth.write_text(json.dumps({FIRST: scans.table_entry(ROOM)}))
    true = Evaluation("probes", data_dir=data, scenes_dir=truth)
    for options in ({"objects": "predicted"}, {"object_table": write_own(data / "own.json")}):
        other = Evaluation("probes", data_dir=data, scenes_dir=truth, **options)
        assert other.items == true.items and shown(other)[:2] == KEPT[:2]


@pytest.mark.slow
def test_both_hosts_send_the_proposals(data, chat_server):
    options = {"data_dir": str(data), "objects": "predicted", "min_score": 0.5}
    signatures = {run("sqa3d", chat_server, **options).signature for run in (run_lm_eval, run_inspect)}
    assert signatures == {Evaluation("sqa3d", **options).signature}
    assert all("#0 sofa" in request.text and "chair" not in request.text for request in chat_server.requests)


@pytest.mark.slow
def test_all_of_sqa3d_has_proposals_and_its_true_poses(reference_data):
    true, predicted = (sqa3d(reference_data, objects=kind) for kind in ("true", "predicted"))
    predicted.check()
    assert len(predicted.items) == 3519
    assert all(predicted.scenes.pose(item.question) == true.scenes.pose(item.question) for item in true.items)


@pytest.mark.parametrize("benchmark", ["rooms", "sqa3d"])
def test_check_lists_the_scenes_without_proposals(data, run, benchmark):
    write_ready_made(data, scene_ids=[FIRST])
    outcome = run("check", benchmark, "--objects", "predicted", "--sample", 8, "--data-dir", data, "--json")
    missing = json.loads(outcome.stdout)["missing_scenes"]
    assert outcome.status and missing and FIRST not in missing and "Fetch the proposals" in outcome.stdout


@pytest.mark.parametrize("scored", [False, True])
def test_a_pose_in_the_true_frame_follows_a_table_into_its_own(data, scored):
    own = write_own(data / "own.json", proposals(scored), axis_alignment=np.eye(4).tolist())
    question = replace(sqa3d(data).items[0].question, pose=Pose(0.2, 0.1, 90))
    pose = sqa3d(data, object_table=own).scenes.pose(question)
    expected = (*scans.to_raw((0.2, 0.1, 0))[:2], 90 - scans.TURN_DEG)
    assert (pose.x, pose.y, pose.heading_deg) == pytest.approx(expected, abs=1e-4)


def test_probes_made_from_a_table_stay_in_its_frame(data):
    own = write_own(
        data / "own.json", scans.table_entry()["objects"], [FIRST], axis_alignment=np.eye(4).tolist()
    )
    evaluation = Evaluation("probes", data_dir=data, object_table=own, sample=4)
    assert poses(evaluation) == [item.question.pose for item in evaluation.items]


def test_a_pasted_table_may_keep_its_code_fence(data):
    own = write_own(data / "own.json")
    expected = sqa3d(data, object_table=own).signature
    own.write_text(f"```json\n{own.read_text()}\n```\n")
    assert sqa3d(data, object_table=own).signature == expected


def test_in_another_frame_too_the_boxes_shown_move_no_swapped_viewer(data):
    found = []
    for objects in (proposals(), proposals()[:1]):
        own = write_own(data / "own.json", objects, axis_alignment=np.eye(4).tolist())
        found.append(poses(sqa3d(data, control="swapped", object_table=own)))
    assert found[0] == found[1]


@pytest.mark.parametrize("control", ["none", "turned"])
def test_the_eye_is_over_the_true_floor(data, monkeypatch, control):
    heights, ego_camera = [], stage.ego_camera

    def noting(*given):
        heights.append((lens := ego_camera(*given)).position[2])
        return lens

    monkeypatch.setattr(stage, "ego_camera", noting)
    sunk = [proposals()[0] | {"center_position": [1, 1, -0.3]}]
    evaluation = sqa3d(
        data, context="ego", size=96, control=control, object_table=write_own(data / "a", sunk)
    )
    evaluation.prompt(evaluation.items[0]).images[0].path()
    assert heights == pytest.approx([1.6])


@pytest.mark.slow
def test_a_table_that_lacks_rooms_keeps_the_other_swaps_and_names_the_rest(tmp_path, caplog):
    true = Evaluation("rooms", control="swapped")
    partners = {item.scene_id: true.shown.show(item.question).scene_id for item in true.items}
    (orphan, lacking), *_ = partners.items()
    own = write_own(tmp_path / "own.json", scene_ids=partners.keys() - {lacking})
    other = Evaluation("rooms", control="swapped", object_table=own)
    other.check([item for item in other.items if item.scene_id != lacking])
    assert f"true scenes gives {orphan}. Those get other rooms" in caplog.text
    kept = [item.question for item in true.items if item.scene_id not in (orphan, lacking)]
    assert list(map(other.shown.show, kept)) == list(map(true.shown.show, kept))


def test_a_turn_that_is_none_is_passed_over(data):
    fields = {"centroid": {"x": 1, "y": 0.5, "z": 0.4}, "dims": [2, 1, 0.8], "rotation": [0, 0, 0, 1]}
    own = write_own(data / "own.json", [{"label": "desk"} | fields])
    (thing,) = sqa3d(data, object_table=own).scenes.get(FIRST).objects
    assert (thing.center, thing.size) == ((1, 0.5, 0.4), (2, 1, 0.8))


@pytest.mark.parametrize(
    ("fields", "message"), [({"Yaw": 1.57}, "Yaw is not read"), ({"label": 5}, "class's name")]
)
def test_what_a_table_leaves_unclear_is_refused(data, fields, message):
    own = write_own(
        data / "own.json", [{"label": "desk", "center": [1, 0.5, 0.4], "size": [2, 1, 0.8]} | fields]
    )
    with pytest.raises(InputError, match=message):
        sqa3d(data, object_table=own).check()
