"""Expected values come from the authors' scorer (IDEAL3D/IDEAL-Bench, commit e19efd67)."""

import json
import shutil

import pytest

from spatial_evals.scorers.layout.records import Placed, Truth, camera_turn
from spatial_evals.scorers.layout.reply import find_document, normalised, valid_layout
from spatial_evals.scoring import score
from spatial_evals.tasks.ideal.data.annotations import read_annotations
from spatial_evals.tasks.ideal.perceptual.blender_script import new_pose
from spatial_evals.tasks.ideal.perceptual.judging import _PAPERS_MODELS, shuffled
from spatial_evals.tasks.ideal.perceptual.rendering import plan_move
from support.layouts import document, perfect_answer, thing

RATES = {
    "nor": "d2_nor",
    "ibr": "d2_ibr",
    "pa": "d3_pa",
    "ra": "d3_ra",
    "ba": "d3_ba",
    "rr": "d4_rr",
    "nhr": "d4_nhr",
    "gcr": "d5_gcr_pool",
    "gsr": "d5_gsr_pool",
    "box_iou": "d3_iou_mean",
}
ERRORS = {"position_error": "d3_pe_mean", "rotation_error": "d3_re_mean"}


def close(expected):
    return None if expected is None else pytest.approx(expected, abs=2e-6)


@pytest.fixture(scope="module")
def vectors(reference_data):
    return reference_data / "ideal-bench"


@pytest.fixture(scope="module")
def cases(vectors, tmp_path_factory):
    """Each case as a scene of its own, with its prediction saved beside it as the authors do."""
    root = tmp_path_factory.mktemp("cases")
    by_id = {
        case["case_id"]: case for case in map(json.loads, (vectors / "cases.jsonl").read_text().splitlines())
    }
    for name, case in by_id.items():
        place = f"{case['expected']['room_type']}/{name}"
        shutil.copytree(vectors / "scenes" / case["scene"], root / "IDEAL-Scenes" / place)
        (root / "saved" / place).mkdir(parents=True)
        (root / "saved" / place / "model.json").write_text(json.dumps(case["prediction"]))
    return root, by_id


def assert_corpus(metrics, expected):
    for name, key in (RATES | {"psr": "d1_psr", "rta": "d1_rta", "overall": "overall"} | ERRORS).items():
        value = metrics[name].value if name in metrics else None
        assert (value if value is None or name in ERRORS else value / 100) == close(expected[key]), name
    assert (metrics["psr"].n, metrics["rta"].n) == (expected["n_total"], expected["n_parsed"])


@pytest.mark.slow
@pytest.mark.parametrize("form", ["text", "extracted", "folder"])
def test_every_case_and_aggregate(vectors, cases, form):
    root, by_id = cases
    replies = root / "saved" if form == "folder" else {name: case["response"] for name, case in by_id.items()}
    options = {"data_dir": root, "diagnostics": True, "extract": "answer" if form == "extracted" else "none"}
    report = score("ideal_bench", replies, **options)

    assert len(report.items) == 42
    for item in report.items:
        row, expected = item.statistics, by_id[item.id]["expected"]
        assert (row["psr"], row.get("rta", 0)) == (expected["parse_success"], expected["rta_match"]), item.id
        for name, key in (RATES | ERRORS | {"scene_overall": "d_overall"}).items():
            assert row.get(name) == close(expected[key]), (item.id, name)
        for name in ("gcr", "gsr"):
            assert row.get(f"{name}_desk", row.get(f"{name}_block")) == close(expected[f"d5_{name}"]), item.id
            assert row.get(f"{name}_chair") == close(expected[f"d5_{name}2"]), item.id

    aggregate = json.loads((vectors / "aggregate.json").read_text())
    assert_corpus(report.metrics, aggregate["all"])
    for room_type, expected in aggregate["per_room_type"].items():
        assert_corpus(report.breakdown["room_type"][room_type], expected)
    for expected in aggregate["subsets"].values():
        assert_corpus(score("ideal_bench", replies, subset=expected["case_ids"], **options).metrics, expected)


def test_parsing(vectors):
    bed = (Placed("bed", (0, 0, 0.5), (1, 2, 1), 0),)
    for case in map(json.loads, (vectors / "parsing.jsonl").read_text().splitlines()):
        truth = Truth("bedroom", (4, 4, 3), bed, bed, case["delta_deg"])
        layout = valid_layout(normalised(find_document(case["response"])), truth)
        assert (layout is not None) == bool(case["parse_success"]), case["name"]
        if layout:
            assert list(layout.objects) == [
                (o["category"], tuple(o["position"]), tuple(o["dimensions"]), o.get("rotation_yaw"), o["id"])
                for o in case["world_objects"]
            ], case["name"]


def test_geometry(vectors):
    geometry = json.loads((vectors / "geometry.json").read_text())
    for case in geometry["camera_delta"]:
        assert camera_turn(case["rz"]) % 360 == case["delta_deg"] % 360, case
    for case in geometry["pose_write_back"]:
        true, predicted = (
            Placed(case["category"], one["position"], one.get("dimensions"), one["rotation_yaw"])
            for one in (case["gt"], case["prediction_world"])
        )
        pose = new_pose(plan_move(true, predicted), case["blend"]["location"], case["blend"]["dimensions"])
        assert pose == {key: close(value) for key, value in case["expected"].items()}, case["category"]
    for case in geometry["judge_shuffle"]:
        assert shuffled(_PAPERS_MODELS, case["scene_id"], case["base_seed"]) == case["order"]


def empty_answer(folder):
    return document([], folder.parent.name)


def points_answer(folder):
    scene = read_annotations(folder)
    places = [(-1, 0, 1), (0, 0, 1), (1, 0, 1)] if scene.truth.is_grid else [(0, 0, 1)]
    objects = [thing(category, place, (0, 0, 0), None) for category in scene.categories for place in places]
    return document(objects, folder.parent.name)


def on_real_scenes(vectors, answer):
    replies = {folder.name: answer(folder) for folder in (vectors / "scenes").glob("*/*_s[0-9]*")}
    assert len(replies) == 6
    return score("ideal_bench", replies, partial=True, data_dir=vectors / "scenes")


@pytest.mark.parametrize(("answer", "official"), [(empty_answer, 50.0), (points_answer, 70.0)])
def test_answers_made_without_the_picture_fail_the_guard(vectors, answer, official):
    report = on_real_scenes(vectors, answer)
    assert report["overall"] == pytest.approx(official, abs=0.05)
    assert report["overall_guarded"] == pytest.approx(100 * 2 / 11)


def test_a_perfect_answer_passes_the_guard(vectors):
    report = on_real_scenes(vectors, perfect_answer)
    assert report["overall_guarded"] == pytest.approx(report["overall"])
    assert report["overall"] > 95
