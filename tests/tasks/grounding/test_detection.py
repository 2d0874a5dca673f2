import json
import math

import pytest

import spatial_evals
from spatial_evals import SpatialEvalsError
from support.grounding import cube
from support.lines import write_lines
from support.scans import ROOM, SCENE_IDS, write_scan

NYU40 = {"floor": 2, "ceiling": 22, "wall": 1, "desk": 14, "lamp": 35, "chair": 5, "couch": 6}
NYU40 |= {"picture": 11, "plant": 40, "cabinet": 3, "box": 29}
HIT = {"label": 0, "box": cube(0), "score": 0.5}


@pytest.fixture
def data(tmp_path):
    scenes = [{"scene_id": "a", "targets": [{"label": 0, "box": cube(0)}]}, {"scene_id": "b", "targets": []}]
    write_lines(tmp_path / "detection/scenes.jsonl", scenes)
    return tmp_path


@pytest.fixture
def scans(tmp_path):
    for scene_id in SCENE_IDS:
        write_scan(tmp_path, scene_id)
    lines = [
        "id\traw_category\tnyu40id",
        *(f"{i}\t{name}\t{nyu}" for i, (name, nyu) in enumerate(NYU40.items())),
    ]
    (tmp_path / "scannet/scannetv2-labels.combined.tsv").write_text("\n".join(lines))
    return tmp_path


def found(name, label):
    _, center, size, _ = next(thing for thing in ROOM if thing[0] == name)
    corners = [
        [middle + sign * side / 2 for middle, side in zip(center, size, strict=True)] for sign in (-1, 1)
    ]
    return {"label": label, "box": corners, "score": 0.9}


@pytest.mark.parametrize(
    "layout",
    [
        lambda scene, score: {"scene_id": scene, "predictions": [HIT | {"score": score}]},
        lambda scene, score: {"id": scene, "prediction": [HIT | {"score": score, "label": "Cabinet"}]},
        lambda scene, score: {"scene_id": scene, "boxes": [cube(0)], "labels": ["0"], "scores": [score]},
        lambda scene, score: {
            "scene_id": scene,
            "predictions": [{"label": "0.0", "score": str(score), "box": [["0"] * 3, ["1.0"] * 3]}],
        },
    ],
)
def test_layouts_of_a_file_give_one_score(layout, data, run):
    path = write_lines(data / "found.jsonl", [layout("b", 0.9), layout("a", 0.5)])
    result = run("score", "scannet_detection", path, "--data-dir", data, "--json").json
    assert result["metrics"]["mean_ap_macro_avg_0.5"]["value"] == 50


def test_a_damaged_line_can_be_skipped(data, run):
    path = write_lines(data / "found.jsonl", [{"scene_id": "a", "predictions": [HIT]}])
    path.write_text(path.read_text() + '{"scene_id": "b", "predi')
    command = ("score", "scannet_detection", path, "--data-dir", data, "--json")
    assert "line 2" in run(*command).stderr
    assert run(*command, "--skip-damaged").json["metrics"]["mean_ap_0_0.5"]["value"] == 100


def test_a_table_may_hold_the_lists(data):
    (path := data / "found.csv").write_text(f"scene_id;boxes;labels;scores\na;{[cube(0)]};[0];[0.5]\n")
    assert spatial_evals.score("scannet_detection", path, data_dir=data)["mean_ap_0_0.5"] == 100


def test_the_targets_of_a_scene_without_a_prediction_are_missed(data):
    report = spatial_evals.score("scannet_detection", {"b": []}, data_dir=data)
    assert (report["mean_ap_0_0.25"], report.counts["missing"]) == (0, 1)


def test_an_iou_at_the_threshold_is_a_miss(data):
    report = spatial_evals.score("scannet_detection", {"a": [HIT | {"box": cube(0, 0.5)}]}, data_dir=data)
    assert (report["mean_ap_0_0.25"], report["mean_ap_0_0.5"]) == (100, 0)


def test_other_classes_are_ignored_and_counted(data):
    detections = {"a": [HIT, HIT | {"label": 7, "score": 0.9}]}
    report = spatial_evals.score("scannet_detection", detections, data_dir=data, classes="0,1")
    assert (report["mean_ap_macro_avg_0.5"], report.counts["ignored_detections"]) == (100, 1)
    assert len(report.metrics) == 6 and "classes:2-" in report.signature


def test_a_misspelt_class_is_refused(data):
    with pytest.raises(SpatialEvalsError, match="No target is of the class chiar"):
        spatial_evals.score("scannet_detection", {"a": [HIT]}, data_dir=data, classes="cabinet,chiar")


def test_a_file_in_another_vocabulary_is_refused(data):
    write_lines(data / "found.jsonl", [{"scene_id": "a", "predictions": [HIT | {"label": "class_0"}]}])
    with pytest.raises(SpatialEvalsError, match="only labels that are no class: class_0"):
        spatial_evals.score("scannet_detection", data / "found.jsonl", data_dir=data)


def test_a_reply_may_be_fenced(data):
    reply = f"```json\n{json.dumps([HIT])}\n```"
    assert spatial_evals.score("scannet_detection", {"a": reply}, data_dir=data)["mean_ap_0_0.5"] == 100


def test_detections_without_scores_rank_as_listed(data, caplog):
    detections = {"a": [{"label": 0, "box": cube(1)}, {"label": 0, "box": cube(0)}]}
    assert spatial_evals.score("scannet_detection", detections, data_dir=data)["mean_ap_0_0.5"] == 50
    assert "no scores" in caplog.text


def test_scores_under_another_name_are_not_passed_over(data):
    with pytest.raises(SpatialEvalsError, match="confidence, which is not read"):
        spatial_evals.score(
            "scannet_detection", {"a": [{"label": 0, "box": cube(1), "confidence": 0.1}]}, data_dir=data
        )


def test_six_numbers_need_their_format(data, run):
    low, high = HIT["box"]
    path = write_lines(data / "six.jsonl", [{"scene_id": "a", "predictions": [HIT | {"box": [*low, *high]}]}])
    plain = write_lines(data / "plain.jsonl", [{"scene_id": "a", "predictions": [HIT]}])
    command = ("score", "scannet_detection", "--data-dir", data)
    assert "--box-format corners" in run(*command, path).stderr
    assert run(*command, path, "--box-format", "corners").stdout == run(*command, plain).stdout != ""


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"box": cube(0)[::-1]}, "swapped"),
        ({"box": cube(0, 0)}, "flat"),
        ({"box": cube(0, math.nan)}, "NaN"),
        ({"box": [0, 0, 0, 1, 1]}, "two corners"),
        ({"score": math.nan}, "score"),
        ({"score": None}, "score"),
        ({"label": [1]}, "label"),
    ],
)
def test_a_malformed_detection_is_an_error(change, message, data, run):
    path = write_lines(data / "found.jsonl", [{"scene_id": "a", "predictions": [HIT, HIT | change]}])
    outcome = run("score", "scannet_detection", path, "--data-dir", data)
    assert outcome.status == 2 and all(
        part in outcome.stderr for part in (message, "number 2", "found.jsonl")
    )


def test_a_malformed_target_is_an_error(data):
    write_lines(data / "truth.jsonl", [{"scene_id": "a", "targets": [HIT | {"box": cube(0)[::-1]}]}])
    with pytest.raises(SpatialEvalsError, match="target 1 has swapped corners"):
        spatial_evals.score("scannet_detection", {"a": []}, ground_truth=data / "truth.jsonl")


@pytest.mark.parametrize(
    ("labels", "sofa", "desk"), [(None, "sofa", "desk"), (None, 3, 10), ("nyu40", 6, 14)]
)
def test_scans_and_the_label_table_are_ground_truth(labels, sofa, desk, scans):
    detections = {
        SCENE_IDS[0]: [found("couch", sofa), found("desk", desk)],
        SCENE_IDS[1]: [found("desk", desk)],
    }
    report = spatial_evals.score("scannet_detection", detections, data_dir=scans, labels=labels)
    assert (report["mean_ap_sofa_0.5"], report["mean_ap_desk_0.5"], report["mean_ap_bed_0.5"]) == (
        50,
        100,
        None,
    )
    assert report["mean_ap_macro_avg_0.5"] == 30  # chair, picture and cabinet were not found


def test_a_list_chooses_the_scans(scans):
    (scans / "scannet/scannetv2_val.txt").write_text(SCENE_IDS[0] + "\r\n")
    report = spatial_evals.score(
        "scannet_detection", {SCENE_IDS[0]: [found("couch", "sofa")]}, data_dir=scans
    )
    assert (report.counts["items"], report["mean_ap_sofa_0.5"]) == (1, 100)


def test_a_test_scan_is_no_ground_truth(scans):
    (scans / "scannet/scans").rename(scans / "scannet/scans_test")
    next(scans.glob(f"scannet/*/*/{SCENE_IDS[0]}.aggregation.json")).unlink()
    (scans / "scannet/scannetv2_val.txt").write_text(SCENE_IDS[0])
    with pytest.raises(SpatialEvalsError, match="no objects for its test scans"):
        spatial_evals.score("scannet_detection", {SCENE_IDS[0]: [found("couch", "sofa")]}, data_dir=scans)


def test_nyu40_ids_are_not_taken_for_indices(scans):
    with pytest.raises(SpatialEvalsError, match="--labels nyu40"):
        spatial_evals.score("scannet_detection", {SCENE_IDS[0]: [found("desk", 39)]}, data_dir=scans)


def test_without_ground_truth_both_ways_are_named(run, tmp_path):
    outcome = run("check", "scannet_detection", "--data-dir", tmp_path)
    assert outcome.status == 2 and "--ground-truth" in outcome.stderr and "label table" in outcome.stderr
