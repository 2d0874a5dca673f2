import gzip
import json
import re
from dataclasses import replace

import numpy as np
import pytest

from spatial_evals import Evaluation, evaluate, score
from spatial_evals.errors import InputError, MissingDataError, OptionError
from spatial_evals.plugins.hosts.summary import main_metrics
from spatial_evals.records import Reply
from spatial_evals.results import save_result
from support.grounding import SCENES, cube, write_grounding
from support.hosts import assert_same_scores, run_inspect, run_lm_eval
from support.lines import write_lines
from support.proposals import write_own, write_ready_made

# Proposal 0 is the true table (2), and proposal 2 overlaps the first chair (0) by 0.4.
BOXES = [
    {"label": "table", "box": cube(2)},
    {"label": "box", "box": cube(7)},
    {"label": "chair", "box": cube(0, 0.4)},
]
SCORES = {
    "unique_0.5": 100,
    "multiple_0.25": 100,
    "multiple_0.5": 0,
    "reachable_0.25": 100,
    "reachable_0.5": 50,
}


@pytest.fixture
def data(tmp_path):
    write_ready_made(tmp_path / "data", BOXES, SCENES)
    return write_grounding(tmp_path / "data")


def by_label(prompt):
    return re.search(rf"#(\d+) {'table' if 'seek 2' in prompt else 'chair'}:", prompt)[1]


def asked(data, name="scanrefer", **options):
    return evaluate(name, lambda request: by_label(request.prompt.text), data_dir=data, **options)


def scores_of(report):
    return {name: report[name] for name in SCORES}


@pytest.mark.slow
def test_both_hosts_score_the_chosen_proposal_against_the_true_box(data, chat_server):
    chat_server.reply = lambda request: by_label(request.text)
    first, second = (
        run("scanrefer", chat_server, data_dir=str(data), objects="predicted")
        for run in (run_lm_eval, run_inspect)
    )
    assert scores_of(first.metrics) == SCORES
    assert_same_scores(first, second, list(SCORES))
    assert first.signature == second.signature and "candidates:predicted-" in first.signature
    assert scores_of(score("scanrefer", second.raw.location)) == SCORES
    write_ready_made(data, BOXES[::-1], SCENES)
    with pytest.raises(InputError, match="its ids would name other boxes"):
        score("scanrefer", second.raw.location)


@pytest.mark.parametrize("control", ["none", "mirrored", "turned", "scrambled"])
def test_an_own_tables_ids_name_its_own_boxes(data, control):
    report = asked(data, object_table=write_own(data / "own.json", BOXES, SCENES), control=control)
    assert scores_of(report) == SCORES
    assert "candidates:user-" in report.signature and "ground-truth" not in report.signature


def test_a_result_is_scored_again_only_with_its_own_table(data):
    own, result = write_own(data / "own.json", BOXES, SCENES), data / "result.json"
    save_result(report := asked(data, object_table=own), result)
    moved = own.rename(data / "moved.json")
    with pytest.raises(InputError, match="--object-table"):
        score("scanrefer", result)
    with pytest.raises(OptionError, match="scoring cannot change"):
        score("scanrefer", result, objects="predicted")
    again = score("scanrefer", result, object_table=moved)
    assert (scores_of(again), again.signature) == (SCORES, report.signature)


def test_a_run_that_took_detections_for_true_objects_is_corrected(data):
    own, result = write_own(data / "own.json", BOXES, SCENES), data / "result.json"
    report = asked(data, object_table=own)
    table = report.signature_fields["objects"].replace("user-", "table-")
    write_own(own, [box | {"median_rgba": [9, 9, 9]} for box in BOXES], SCENES)  # which was not read then
    old = {**report.signature_fields, "objects": table, "candidates": "ground-truth"}
    save_result(replace(report, signature_fields=old), result)
    again = score("scanrefer", result)
    assert scores_of(again) == SCORES and "candidates:user-" in again.signature
    own.unlink()
    assert "wrong if it held detections" in " ".join(score("scanrefer", result).warnings)


def test_a_set_is_reachable_only_if_each_target_is(data):
    report = asked(data, "multi3drefer", objects="predicted")  # the second chair has no proposal
    assert (report["reachable_0.25"], report.metrics["reachable_0.25"].n) == (50, 6)


def test_ids_in_a_file_need_the_proposals_of_every_scene(data):
    ids = {f"{scene}_{target}_0": 2 - target for scene in SCENES for target in (0, 2)}
    options = {"data_dir": data, "answer": "ids", "objects": "predicted"}
    assert scores_of(score("scanrefer", ids, **options)) == SCORES
    write_ready_made(data, BOXES, SCENES[:2])
    with pytest.raises(MissingDataError, match=SCENES[2]):
        score("scanrefer", ids, **options)


def test_boxes_in_another_frame_are_not_scored(data):
    table = data / "scenes" / "scannet_objects.json"
    aligned = {"axis_alignment": np.diag([-1, -1, 1, 1]).tolist()}
    table.write_text(json.dumps({key: held | aligned for key, held in json.loads(table.read_text()).items()}))
    own = write_own(data / "own.json", BOXES, SCENES, axis_alignment=np.eye(4).tolist())
    with pytest.raises(OptionError, match="another axis_alignment"):
        evaluate("scanrefer", pytest.fail, data_dir=data, object_table=own)


def test_nr3d_takes_only_true_ids(data):
    with pytest.raises(OptionError, match="nr3d is scored by ScanNet's object ids"):
        Evaluation("nr3d", data_dir=data, objects="predicted")
    with pytest.raises(OptionError, match="Give them the true ids"):
        Evaluation("nr3d", data_dir=data, object_table=write_own(data / "own.json", BOXES, SCENES)).check()


@pytest.mark.slow
def test_the_ready_made_proposals_reach_the_known_share(reference_data, tmp_path):
    targets = json.loads(
        gzip.decompress((reference_data / "proposals/scanrefer_val_targets.json.gz").read_bytes())
    )
    rows = [
        {"scene_id": one["scene_id"], "object_id": one["object_id"], "ann_id": n, "eval_type": "unique"}
        for one in targets
        for n in range(one["descriptions"])
    ]
    for name in ("ScanRefer_filtered_val.json", "metadata_validation.jsonl"):
        write_lines(tmp_path / "scanrefer" / name, rows)
    boxes = {
        f"{one['scene_id']}_{one['object_id']}": one["center_position"] + np.outer([-0.5, 0.5], one["size"])
        for one in targets
    }
    (tmp_path / "boxes/scannetv2").mkdir(parents=True)
    np.savez(tmp_path / "boxes/scannetv2/obj_aabbs_validation.npz", **boxes)
    (tmp_path / "scenes").symlink_to(reference_data / "scenes")
    evaluation = Evaluation("scanrefer", data_dir=tmp_path, context="external", objects="predicted")
    report = evaluation.report(Reply(item.id, None) for item in evaluation.items)
    assert [round(report[f"reachable_{limit}"] * 95.08) for limit in (0.25, 0.5)] == [8604, 7805]


def test_a_summary_has_the_reach_beside_the_score(data):
    true, predicted = (Evaluation("scanrefer", data_dir=data, objects=kind) for kind in ("true", "predicted"))
    assert main_metrics(predicted) == [*main_metrics(true), "reachable_0.25", "reachable_0.5"]


@pytest.mark.parametrize("name", ["scanrefer", "multi3drefer"])
def test_a_table_that_overlaps_no_target_is_refused_before_any_call(data, monkeypatch, name):
    monkeypatch.setattr("spatial_evals.tasks.grounding.base._ENOUGH_TARGETS", 2)
    assert asked(data, name, object_table=write_own(data / "own.json", BOXES, SCENES))["reachable_0.25"]
    elsewhere = write_own(data / "raw.json", [{"label": "table", "box": cube(7)}], SCENES)
    with pytest.raises(InputError, match="aligned frame"):
        evaluate(name, lambda request: pytest.fail("asked"), data_dir=data, object_table=elsewhere)
    ids = {item.id: "0" for item in Evaluation(name, context="external", data_dir=data).items}
    with pytest.raises(InputError, match="aligned frame"):
        score(name, ids, data_dir=data, object_table=elsewhere, answer="ids")
