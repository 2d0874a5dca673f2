"""Invented files in other tools' layouts. In each, one of two answers is right."""

import re
import shlex
from pathlib import Path

import pytest

from spatial_evals import Evaluation, SpatialEvalsError, score
from support.predictions import save

CASES = Path(__file__).parent / "cases"
DATA = CASES / "data"
FIRST, SECOND = "scene9100_00_1_0", "scene9100_00_2_0"


def scored(name, file, **flags):
    return score(name, CASES / file if isinstance(file, str) else file, data_dir=DATA, **flags)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "file", "flags", "metric"),
    [
        ("sqa3d", "reworded_situation.json", {"protocol": "chatscene"}, "em"),
        ("scanqa", "row_number_qid.json", {}, "em"),
        ("scanqa", "id_plus_question.json", {}, "em"),
        ("vsibench", "samples_vsibench.jsonl", {}, "overall_acc"),
        (
            "vsibench",
            "samples_vsibench.jsonl",
            {"id_field": "doc.id", "prediction_field": "resps[0][0]"},
            "overall_acc",
        ),
        ("vsibench", "vsibench.json", {}, "overall_acc"),
        ("vsibench", "vsibench.json", {"prediction_field": "vsibench_score.prediction"}, "overall_acc"),
        ("vsibench", "results_with_summary.json", {"id_field": "problem_id"}, "overall_acc"),
        ("vsibench", "results_with_summary.json", {}, "overall_acc"),
        ("scanqa", "batch_output.jsonl", {"id_field": "custom_id"}, "em"),
        (
            "scanqa",
            "batch_output.jsonl",
            {"prediction_field": "response.body.choices.0.message.content"},
            "em",
        ),
        (
            "scanrefer",
            "by_query.json",
            {"prediction_field": "pred_bbox", "box_format": "center-size"},
            "all_0.5",
        ),
        ("scanrefer", "by_query.json", {"answer": "ids"}, "all_0.5"),
        ("scanrefer", "by_query.json", {}, "all_0.5"),
        ("nr3d", "by_query.json", {"prediction_field": "predicted_id"}, "all"),
        ("nr3d", "by_query.json", {}, "all"),
        ("scanrefer", "eight_corners.json", {}, "all_0.5"),
        ("scanrefer", "centre_size.jsonl", {"box_format": "center-size"}, "all_0.5"),
        ("sqa3d", "mixed_splits.jsonl", {"subset": "700001,700002", "skip_unknown": True}, "em"),
        ("vsibench", "replies.xlsx", {"id_field": "index"}, "overall_acc"),
    ],
)
def test_each_file_gets_its_score(name, file, flags, metric):
    report = scored(name, file, **flags)
    assert (report[metric], report.counts["predicted"], report.counts["unparsed"]) == (50, 2, 0)


def test_a_reworded_situation_keeps_its_question():
    report = scored("sqa3d", "reworded_situation.json", protocol="chatscene")
    assert {kind: part["em"].value for kind, part in report.breakdown["type"].items()} == {
        "what": 100,
        "is": 0,
    }
    assert not any("joined" in warning or "layout" in warning for warning in report.warnings)


def test_records_of_other_splits_are_counted():
    report = scored("sqa3d", "mixed_splits.jsonl", skip_unknown=True)
    assert report.counts["unknown"] == 1 and "Left out 1 of 3" in report.warnings[0]


def test_a_subset_is_its_tables_id_column():
    evaluation = Evaluation("sqa3d", context="blind", subset=CASES / "subset.csv", data_dir=DATA)
    assert [item.id for item in evaluation.items] == ["700001", "700002"]


@pytest.mark.parametrize(
    ("name", "content", "protocol"),
    [
        ("scanqa", [{"question_id": "val-scene9100-0", "answer_top10": ["green"]}], "scanqa"),
        ("scanqa", [{"sample_id": "scanqa_val-scene9100-0_0", "pred_response": "green"}], "video3d"),
        ("sqa3d", "reworded_situation.json", "chatscene"),
        ("vsibench", "vsibench.json", "lmms_eval"),
    ],
)
def test_a_tools_layout_brings_word_of_its_protocol(name, content, protocol):
    assert any(f"use --protocol {protocol}." in warning for warning in scored(name, content).warnings)
    assert not any("layout of" in warning for warning in scored(name, content, protocol=protocol).warnings)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "file", "flags", "advice"),
    [
        ("scanrefer", "centre_size.jsonl", ["--box-format", "corners"], ["--box-format center-size"]),
        ("scanrefer", "by_query.json", ["--prediction-field", "predicted_id"], ["--answer ids"]),
        (
            "scanrefer",
            [{"id": FIRST, "prediction": [0, 0, 0, 1, 1, 1]}],
            [],
            ["--box-format corners", "--box-format center-size"],
        ),
        ("scanrefer", [{"id": FIRST, "prediction": [[1, 1, 1], [0, 0, 0]]}], [], []),
        ("scanrefer", [{"id": FIRST, "prediction": [0, 0, 0, 1, 1, 1, 0.3]}], [], []),
        ("scanrefer", [{"scene_id": "scene9100_00", "query": "a harp", "prediction": 1}], [], []),
        ("scanrefer", [{"id": FIRST, "mine": [[0, 0, 0], [1, 1, 1]]}], [], ["--prediction-field mine"]),
        ("sqa3d", [{"uid": 700001, "mine": "bed"}], [], ["--id-field uid --prediction-field mine"]),
        ("sqa3d", "mixed_splits.jsonl", [], ["--skip-unknown"]),
        ("sqa3d", [{"id": 1, "pred": "sofa"}], [], []),
        (
            "sqa3d",
            [{"id": 700001, "gt": "sofa", "out": {"final": "bed"}}],
            [],
            ["--prediction-field out.final"],
        ),
        ("vsibench", "replies.xlsx", [], ["--id-field index"]),
        ("vsibench", "samples_vsibench.jsonl", ["--id-field", "doc_id"], []),
    ],
)
def test_an_error_advises_only_flags_that_work(name, file, flags, advice, run, tmp_path):
    path = CASES / file if isinstance(file, str) else save(tmp_path / "p.json", file)
    command = ("score", name, path, "--data-dir", DATA, *flags)
    outcome = run(*command)
    advised = re.findall(r"(?<!no )--[a-z].*?(?= or |\.\s)", outcome.stderr)
    assert (outcome.status, advised) == (2, advice)
    for words in advised:
        assert run(*command, *shlex.split(words)).status == 0


@pytest.mark.parametrize(
    ("box", "box_format"),
    [
        ([0, 0, 0, 1, 1, 1], "corners"),
        ([[0.5, 0.5, 0.5], [1, 1, 1]], "center-size"),
        ("[0.5 0.5 0.5 1.  1.  1. ]", "center-size"),
        ({"center": [0.5, 0.5, 0.5], "size": [1, 1, 1]}, None),
        ({"min": [0, 0, 0], "max": [1, 1, 1]}, "center-size"),
        ([[x, y, z] for x in (0, 1) for y in (1, 0) for z in (0, 1)], "center-size"),
    ],
)
def test_each_layout_of_a_box_gives_the_unit_cube(box, box_format):
    report = scored("scanrefer", [{"id": FIRST, "prediction": box}], box_format=box_format, partial=True)
    assert report.items[0].prediction.answer == ((0, 0, 0), (1, 1, 1))


def test_a_box_of_no_size_is_a_miss():
    report = scored("scanrefer", {FIRST: [0.5, 0.5, 0.5, 1, 1, 1], SECOND: [0] * 6}, box_format="center-size")
    assert (report["all_0.5"], report.counts["unparsed"]) == (50, 1)


def test_keys_may_be_the_parts_of_an_id():
    nested = {"scene9100_00": {"1": {"0": {"pred_bbox": [[0, 0, 0], [1, 1, 1]]}}}}
    assert scored("scanrefer", nested)["all_0.5"] == 50


def test_row_numbers_that_happen_to_be_ids_yield_to_the_text():
    texts = ["the stool under the window", "the stool beside the piano"]
    records = [
        {"id": n, "scan_id": "scene9100_00", "utterance": t, "pred": 2 - n} for n, t in enumerate(texts)
    ]
    report = scored("nr3d", records)
    assert report["all"] == 100 and "joined on scene and text" in report.warnings[0]
    with pytest.raises(SpatialEvalsError, match="the question is not the one"):
        scored("nr3d", records, id_field="id")


def test_a_box_format_is_refused_where_there_are_no_boxes():
    with pytest.raises(SpatialEvalsError, match="Leave out --box-format"):
        scored("nr3d", "by_query.json", box_format="corners")


def test_a_prediction_has_no_say_in_the_join():
    records = [
        {"scene_id": "scene9100_00", "query": "The stool under the window.", "object_id": 1, "ann_id": 0}
    ]
    report = scored(
        "scanrefer", records, prediction_field="object_id", answer="ids", skip_unknown=True, partial=True
    )
    assert ([item.id for item in report.items], report["all_0.5"]) == ([SECOND], 0)


def test_true_boxes_under_a_vague_name_get_a_warning():
    assert (
        "repeat the data set"
        in scored("scanrefer", [{"id": FIRST, "bbox": [[0, 0, 0], [1, 1, 1]]}]).warnings[0]
    )


def test_an_outer_and_an_inner_id_that_both_fit_are_not_guessed_between():
    with pytest.raises(SpatialEvalsError, match=r"--id-field id or --id-field doc\.id"):
        scored("vsibench", [{"id": 0, "doc": {"id": 5}, "filtered_resps": ["A"]}])


def test_a_description_may_be_called_text():
    assert (
        scored("nr3d", [{"scan_id": "scene9100_00", "text": "the stool beside the piano", "pred_id": 1}])[
            "all"
        ]
        == 50
    )
