"""Against torchmetrics-ext 0.4.2, lmms-eval at 75571cfe and VoteNet's evaluator."""

import json

import pytest

import spatial_evals
from spatial_evals.scorers.boxes.geometry import matched_ious
from support.lines import read_lines, write_lines


@pytest.fixture(scope="module")
def data(reference_data):
    return reference_data / "grounding"


@pytest.fixture(scope="module")
def expected(data):
    return json.loads((data / "expected.json").read_text())


@pytest.fixture(scope="module")
def edges(data):
    return json.loads((data / "edge_cases.json").read_text())


def assert_matches(report, reference, scale=100):
    for name, value in reference.items():
        assert report[name] == (None if value is None else pytest.approx(scale * value, abs=2e-5)), name


@pytest.mark.slow
@pytest.mark.parametrize(("part", "count"), [("full", None), ("first_3", 3), ("first_50", 50)])
@pytest.mark.parametrize("name", ["scanrefer", "nr3d", "multi3drefer", "vigil3d", "vsibench", "revsi"])
def test_aggregates_and_items(name, part, count, data, expected, tmp_path):
    is_qa, rows = "vsi" in name, read_lines(data / name / "predictions.jsonl")[:count]
    protocol = "torchmetrics_ext" if is_qa else None
    path = write_lines(tmp_path / "predictions.jsonl", rows)
    report = spatial_evals.score(name, path, data_dir=data, partial=True, protocol=protocol)
    assert report.metrics.keys() - {"box_types_acc"} == expected[name][part].keys()
    assert_matches(report, expected[name][part], 1 if is_qa else 100)

    ours = {item.id: item.statistics for item in report.items}
    names = {
        "score_25": "all_0.25",
        "score_50": "all_0.5",
        "iou": "iou",
        "score": "score" if is_qa else "all",
    }
    for row in rows:
        for field in names.keys() & row.keys():
            assert ours[str(row.get("id", row.get("row")))][names[field]] == pytest.approx(
                row[field], abs=1e-5
            )


@pytest.mark.parametrize("name", ["vsibench", "revsi"])
def test_lmms_eval(name, data, expected):
    path = data / name / "predictions.jsonl"
    report = spatial_evals.score(name, path, data_dir=data, protocol="lmms_eval")
    for key, value in expected[name]["full_lmms_eval"].items():
        group = key.removesuffix("_MRA:.5:.95:.05").removesuffix("_accuracy").removesuffix("_acc")
        assert report[f"{group}_acc"] / 100 == pytest.approx(value, abs=1e-6)
    scores = {item.id: item.statistics["score"] for item in report.items}
    assert scores == pytest.approx({str(row["id"]): row["score_lmms_eval"] for row in read_lines(path)})


def test_detection(data, expected):
    report = spatial_evals.score("scannet_detection", data / "detection/scenes.jsonl", data_dir=data)
    assert_matches(report, expected["detection"]["full"])
    assert_matches(report, expected["detection"]["full_votenet"])


def test_detection_edge_cases(edges, tmp_path):
    for case in edges["detection"]:
        scenes = [{"scene_id": f"s{i}"} | scene for i, scene in enumerate(case["scenes"])]
        path = write_lines(tmp_path / "scenes.jsonl", scenes)
        reference = "votenet" if "without targets" in case["case"] else "torchmetrics_ext"
        assert_matches(spatial_evals.score("scannet_detection", path, ground_truth=path), case[reference])


def test_single_box_edge_cases(edges):
    for case in edges["single_box"]:
        (overlap,), _ = matched_ious([[case["target"]]], [[case["prediction"]]])
        assert overlap == pytest.approx(case["float64"]["iou"], abs=1e-8), case["case"]


def test_box_set_edge_cases(edges):
    for case in edges["box_sets"]:
        overlaps, _ = matched_ious([case["targets"]], [case["predictions"]])
        if size := len(case["targets"]) + len(case["predictions"]):
            assert 2 * (overlaps >= 0.25).sum() / size == pytest.approx(case["score_25"])
            # Upstream's epsilon turns an IoU of exactly a half into a miss.
            at_half = 1 if case["case"].startswith("exactly half") else case["score_50"]
            assert 2 * (overlaps >= 0.5).sum() / size == pytest.approx(at_half)


@pytest.mark.parametrize(
    ("protocol", "field"), [("torchmetrics_ext", "score"), ("lmms_eval", "score_lmms_eval")]
)
def test_numeric_edge_cases(protocol, field, edges, tmp_path):
    cases = edges["numeric_answers"]
    common = {"dataset": "d", "scene_name": "s", "question_type": "object_counting", "question": "?"}
    write_lines(tmp_path / "vsibench/test.jsonl", [common | case | {"id": i} for i, case in enumerate(cases)])
    replies = {i: case["prediction"] for i, case in enumerate(cases)}
    report = spatial_evals.score("vsibench", replies, data_dir=tmp_path, protocol=protocol)
    wanted = [0 if isinstance(case[field], dict) else case[field] for case in cases]  # upstream raises on 0
    assert [item.statistics["score"] for item in report.items] == pytest.approx(wanted)
