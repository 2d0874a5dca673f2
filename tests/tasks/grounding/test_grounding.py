import json
import math

import numpy as np
import pytest

import spatial_evals
from spatial_evals import Evaluation, SpatialEvalsError
from spatial_evals.records import Reply
from support.grounding import SCENES, UNLABELLED_SCENE, cube, write_grounding
from support.hosts import assert_same_scores, run_inspect, run_lm_eval
from support.lines import read_lines, write_lines

MALFORMED = {
    "NaN": [[0, 0, math.nan], [1, 1, 1]],
    "swapped corners": [[1, 1, 1], [0, 0, 0]],
    "flat": [[0, 0, 0], [1, 1, 0]],
    "two corners": [0, 0, 0, 1, 1, 1],
}


@pytest.fixture
def data(tmp_path):
    return write_grounding(tmp_path / "data")


def sought(request):
    return [int(word) for word in request.text.partition("Description: seek")[2].split("\n")[0].split()]


def mistakes_the_table(request):
    """Right, except that it takes the lamp for the table."""
    ids = [3 if object_id == 2 else object_id for object_id in sought(request)]
    return f"Answer: {ids}"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "scores"),
    [
        ("scanrefer", {"unique_0.5": 0, "multiple_0.5": 100, "all_0.25": 50}),
        ("nr3d", {"easy": 100, "hard": 0, "view_dep": 100, "view_indep": 50}),
        ("multi3drefer", {"zt_w_d": 100, "st_wo_d_0.5": 0, "mt_0.5": 100, "all_0.5": 200 / 3}),
        ("vigil3d", {"zt": 100, "st_0.25": 0, "mt_0.25": 100, "items": 9}),
    ],
)
def test_both_hosts_agree(name, scores, data, chat_server):
    chat_server.reply = mistakes_the_table
    first = run_lm_eval(name, chat_server, data_dir=str(data))
    prompts = sorted(request.text for request in chat_server.requests)
    chat_server.requests.clear()
    second = run_inspect(name, chat_server, data_dir=str(data))

    assert {key: first.metrics[key] for key in scores} == pytest.approx(scores)
    assert_same_scores(first, second, [metric.name for metric in Evaluation(name).metrics])
    assert prompts == sorted(request.text for request in chat_server.requests)
    assert "lamp" in prompts[0]
    assert first.signature == second.signature and "candidates:ground-truth" in first.signature
    again = spatial_evals.score(name, second.raw.location)
    assert (again.signature, again.counts["missing"]) == (second.signature, 0)


@pytest.mark.slow
def test_a_model_may_answer_with_boxes(data, chat_server):
    chat_server.reply = lambda request: json.dumps([cube(i, width=0.3) for i in sought(request)])
    run = run_inspect("multi3drefer", chat_server, data_dir=str(data), context="blind", answer="boxes")
    assert (run.metrics["mt_0.25"], run.metrics["mt_0.5"]) == (100, 0)
    assert "xmin" in chat_server.requests[0].text and "candidates" not in run.signature


@pytest.mark.slow
@pytest.mark.parametrize("context", ["bev", "multiview"])
def test_pictures_mark_the_ids(context, data):
    evaluation = Evaluation("scanrefer", data_dir=data, context=context)
    assert evaluation.context.options.marks not in (False, "none")
    assert evaluation.prompt(evaluation.items[0]).images[0].path().is_file()


def right(request):
    return str(sought(request.prompt))


def keep_scenes(data, scenes):
    table = data / "scenes/scannet_objects.json"
    entry = read_lines(table)[0][SCENES[0]]
    write_lines(table, [dict.fromkeys(scenes, entry)])


@pytest.mark.parametrize("name", ["scanrefer", "nr3d", "multi3drefer", "vigil3d"])
@pytest.mark.parametrize("options", [{}, {"control": "scrambled"}, {"sample": 5}])
def test_an_absent_scene_stops_a_run_unless_the_user_chose(name, options, data):
    keep_scenes(data, SCENES[:1])
    with pytest.raises(SpatialEvalsError, match=f"(?s){SCENES[1]}.*subset=present"):
        spatial_evals.evaluate(name, pytest.fail, data_dir=data, **options)
    report = spatial_evals.evaluate(name, right, data_dir=data, subset="present", **options)
    assert {item.scene_id for item in report.items} == {SCENES[0]} and "subset" in report.signature_fields
    assert report["all" if name == "nr3d" else "all_0.5"] == 100


def test_a_limit_needs_only_its_own_scenes(data):
    keep_scenes(data, SCENES[:1])
    assert spatial_evals.evaluate("scanrefer", right, data_dir=data, limit=2)["all_0.5"] == 100


def test_a_control_scores_no_fewer_items_where_scenes_are_absent(data):
    spatial_evals.evaluate("scanrefer", right, data_dir=data, control="scrambled").save(data / "result.json")
    keep_scenes(data, SCENES[:1])
    with pytest.raises(SpatialEvalsError, match=SCENES[1]):
        spatial_evals.score("scanrefer", data / "result.json")


def test_scannetpp_is_left_out_counted_and_signed(data):
    (report := spatial_evals.evaluate("vigil3d", right, data_dir=data)).save(data / "result.json")
    replies = {item.id: item.prediction.reply for item in report.items}
    exported = spatial_evals.score("vigil3d", replies, data_dir=data, context="graph", extract="answer")
    for one in (report, spatial_evals.score("vigil3d", data / "result.json"), exported):
        assert (one["all_0.5"], one.counts["items"], one.counts["left_out"]) == (100, 9, 3)
        assert one.signature == report.signature and "subset:9-" in one.signature
    keep_scenes(data, [*SCENES, UNLABELLED_SCENE])
    assert len(Evaluation("vigil3d", data_dir=data).items) == 12


def test_without_scenes_shown_scannetpp_counts(data):
    assert len(Evaluation("vigil3d", data_dir=data, context="blind").items) == 12
    report = spatial_evals.score("vigil3d", {f"{UNLABELLED_SCENE}_1": [cube(2)]}, data_dir=data)
    assert (report.counts["items"], report["st_0.5"]) == (12, 25)


def test_without_any_scene_a_run_says_how_to_get_them(tmp_path):
    with pytest.raises(SpatialEvalsError, match="No source has 3 scenes"):
        Evaluation("vigil3d", data_dir=write_grounding(tmp_path, table=False)).check()


@pytest.mark.parametrize("reply", ["", "I cannot tell.", "[", "[[]]", "null", "{}", None])
@pytest.mark.parametrize("extract", ["answer", "none"])
def test_a_lost_reply_earns_nothing_where_there_is_no_target(reply, extract, data):
    evaluation = Evaluation("multi3drefer", data_dir=data, extract=extract)
    report = evaluation.report([Reply(f"{SCENES[0]}_0", reply), Reply(f"{SCENES[1]}_0", "[]")])
    assert report["zt_w_d"] == pytest.approx(100 / 3)


def test_an_unknown_or_repeated_id_counts_against_the_answer(data):
    replies = [Reply(f"{SCENES[0]}_1", "[2, 99]"), Reply(f"{SCENES[1]}_1", "[2, 2]")]
    report = Evaluation("multi3drefer", data_dir=data).report(replies, partial=True)
    assert report["st_wo_d_0.5"] == pytest.approx(200 / 3)


@pytest.mark.parametrize("fault", MALFORMED)
@pytest.mark.parametrize("name", ["scanrefer", "multi3drefer"])
def test_a_malformed_box_is_wrong_from_a_model_and_an_error_from_a_file(name, fault, data, run, tmp_path):
    evaluation = Evaluation(name, data_dir=data)
    item_id, box = evaluation.items[0].id, MALFORMED[fault]
    value = box if name == "scanrefer" else [cube(0), box]
    report = evaluation.report(
        [Reply(item_id, json.dumps(value)), Reply(evaluation.items[1].id, str(box))], True
    )
    if fault != "two corners":  # a model's six numbers are in the order that it was asked for
        assert (report.counts["unparsed"], report["all_0.25"]) == (2, 0)

    path = write_lines(tmp_path / "boxes.jsonl", [{"id": item_id, "prediction": value}])
    outcome = run("score", name, path, "--data-dir", data)
    assert outcome.status == 2 and fault in outcome.stderr and item_id in outcome.stderr
    assert "boxes.jsonl" in outcome.stderr


def test_ids_in_a_file_need_the_option_that_shows_in_the_signature(data):
    ids = {f"{SCENES[0]}_0_0": 0}
    with pytest.raises(SpatialEvalsError, match="answer=ids"):
        spatial_evals.score("scanrefer", ids, data_dir=data)
    report = spatial_evals.score("scanrefer", ids, data_dir=data, answer="ids", partial=True)
    assert report["all_0.5"] == 100 and "candidates:ground-truth" in report.signature


def test_python_callers_may_give_arrays(data):
    boxes = {
        f"{SCENES[0]}_2": [np.array(cube(0)), np.float32(cube(1))],
        f"{SCENES[0]}_0": np.empty((0, 2, 3)),
    }
    assert spatial_evals.score("multi3drefer", boxes, data_dir=data, partial=True)["all_0.5"] == 100


@pytest.mark.parametrize(
    "text",
    [
        '{"row": 0, "prediction": 0}\n{"row": 1, "prediction": 1}\n',
        '{"id": "0", "prediction": "0"}\n{"id": 1, "prediction": 1.0}\n',
        f"\ufeffRow;stimulus_id;prediction\r\n0;{SCENES[0]}-chair-2-0-1;0\r\n1;;1\r\n",
    ],
)
def test_nr3d_scores_each_row_of_a_shared_stimulus(text, data, tmp_path):
    (path := tmp_path / "predictions").write_text(text, encoding="utf-8")
    report = spatial_evals.score("nr3d", path, data_dir=data, partial=True)
    assert (report["view_dep"], report["view_indep"], report["all"]) == (100, 0, 50)


@pytest.mark.parametrize(
    ("record", "message"),
    [
        ({"stimulus_id": f"{SCENES[0]}-chair-2-0-1"}, "Add the field row"),
        ({"row": 2, "stimulus_id": f"{SCENES[0]}-chair-2-0-1"}, "Rows count from 0"),
        ({"row": 99}, "no item 99"),
        ({"row": 0, "prediction": cube(0)}, "not an object id"),
    ],
)
def test_nr3d_refuses_records_that_name_no_row_or_object(record, message, data, tmp_path):
    path = write_lines(tmp_path / "predictions.jsonl", [{"prediction": 0} | record])
    with pytest.raises(SpatialEvalsError, match=message):
        spatial_evals.score("nr3d", path, data_dir=data)


def test_nr3d_can_skip_a_damaged_line(data, run):
    (path := data / "found.jsonl").write_text('{"row": 0, "prediction": 0}\n{"row": 1, "pred')
    outcome = run("score", "nr3d", path, "--data-dir", data, "--partial", "--skip-damaged", "--json")
    assert outcome.json["metrics"]["all"]["value"] == 100


def test_scanrefer_says_how_to_request_its_file(run, tmp_path):
    outcome = run("fetch", "scanrefer", "--data-dir", tmp_path)
    assert outcome.status == 2 and "github.com/daveredrum/ScanRefer" in outcome.stderr


def test_a_description_without_a_subset_label_does_not_vanish(data):
    labels = data / "scanrefer/metadata_validation.jsonl"
    write_lines(labels, read_lines(labels)[1:])
    with pytest.raises(SpatialEvalsError, match="no eval_type for scene0003_00_2_0"):
        Evaluation("scanrefer", data_dir=data).check()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"object_ids": [9]}, "no box for scene0001_00_9"),
        ({"eval_type": "x"}, "one of"),
        ({"object_ids": []}, "but"),
    ],
)
def test_faulty_ground_truth_names_its_line(change, message, data):
    table = data / "multi3drefer/validation.jsonl"
    rows = read_lines(table)
    write_lines(table, [rows[0], rows[1] | change])
    with pytest.raises(SpatialEvalsError, match=f"line 2: .*{message}"):
        Evaluation("multi3drefer", data_dir=data).check()


def test_descriptions_are_needed_to_ask_but_not_to_score(data):
    table = data / "multi3drefer/validation.jsonl"
    write_lines(table, [row | {"description": None} for row in read_lines(table)])
    assert (
        spatial_evals.score("multi3drefer", {f"{SCENES[0]}_0": []}, data_dir=data, partial=True)["zt_w_d"]
        == 100
    )
    with pytest.raises(SpatialEvalsError, match="no description column"):
        Evaluation("multi3drefer", data_dir=data).check()
