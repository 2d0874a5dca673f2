"""Controls through whole evaluations."""

import json
import math
import re
from dataclasses import replace

import numpy as np
import pytest

from spatial_evals import Context, Control, Evaluation, Presentation, evaluate, score
from spatial_evals.errors import ControlError, MissingDataError, OptionError
from spatial_evals.extend import extensions
from spatial_evals.scene.handedness import mirror_item
from spatial_evals.scene.poses import offset_from
from support import grounding, scans
from support.hosts import run_inspect, run_lm_eval
from support.lines import write_lines
from support.pictures import where

CONTROLS = ["swapped", "scrambled", "mirrored", "turned"]
COUCH = (40, 90, 210)
CATALOGUE = """
benchmarks:
  sides:
    splits: {test: {files: [questions.jsonl]}}
    protocols: [sqa3d_strict]
    scene_sources: [scannet, table]
    contexts: [graph, blind, swapped, bev, ego, points, listing]
"""


class Listing(Context):
    """As a third party would write it, with no thought of controls."""

    def present(self, question, hints):
        centers = [thing.center for thing in self.scenes.get(question.scene_id).objects]
        return Presentation(json.dumps([question.scene_id, question.pose.x, centers]))


class Lifted(Control):
    def scene(self, scene):
        raised = (replace(thing, center=(*thing.center[:2], thing.center[2] + 1)) for thing in scene.objects)
        return replace(scene, objects=tuple(raised))


@pytest.fixture
def data(tmp_path, monkeypatch):
    """The benchmark ``sides``: per scene, the couch to the left and to the right, and two other questions."""
    asked = [
        ("Is the couch to my left or right?", "left", 0),
        ("Is the couch to my left or right?", "right", 180),
        ("What is on my left?", "couch", 0),
        ("What is north of the plant?", "couch", 0),
    ]
    rows = [
        {"id": f"{letter}{number}", "scene_id": scene_id, "question": text, "answer": answer}
        | {"pose": [0.3, 0, heading]}
        for letter, scene_id in zip("ab", scans.SCENE_IDS, strict=True)
        for number, (text, answer, heading) in enumerate(asked)
    ]
    write_lines(tmp_path / "questions.jsonl", rows)
    (tmp_path / "mine.yaml").write_text(CATALOGUE)
    monkeypatch.setenv("SPATIAL_EVALS_CATALOGUE", str(tmp_path / "mine.yaml"))
    monkeypatch.setenv("SPATIAL_EVALS_DATA", str(scans.write_data_folder(tmp_path / "data")))
    monkeypatch.setitem(extensions._components("contexts"), "listing", ("test", Listing))
    monkeypatch.setitem(extensions._components("controls"), "lifted", ("test", Lifted))
    return tmp_path / "data"


def side(pose, point):
    return "left" if offset_from(pose, point)[1] > 0 else "right"


def from_points(request):
    is_couch = np.abs(request.points[:, 3:] * 255 - COUCH).max(axis=1) < 1
    return side(request.question.pose, request.points[is_couch, :3].mean(axis=0))


def from_pixels(request):
    (x, y), pose = where(request.prompt.images[0], COUCH), request.question.pose
    return side(replace(pose, x=0, y=0), (x - 48, 48 - y))


def from_graph(text):
    return re.search(r"couch: .* m \(.* (left|right)\)", text)[1]


def prompts(benchmark="sides", **options):
    evaluation = Evaluation(benchmark, **options)
    evaluation.check()
    return {item.id: evaluation.prompt(item) for item in evaluation.items}


@pytest.mark.slow
@pytest.mark.parametrize("control", ["mirrored", "turned"])
@pytest.mark.parametrize(
    ("model", "options"),
    [
        (from_points, {"context": "points", "n_points": 500}),
        (from_pixels, {"context": "bev", "size": 96}),
        (lambda request: from_graph(request.prompt.text), {"viewer": "relative"}),
    ],
)
def test_a_model_that_reads_the_scene_shown_is_right_in_it(data, control, model, options):
    for scene_id in scans.SCENE_IDS:
        scans.write_scan(data, scene_id)
    for asked in ("none", control):  # the true run first, so that its pictures are in the cache
        assert evaluate("sides", model, control=asked, subset="a0,a1,b0,b1", **options)["em"] == 100


def test_under_the_mirror_the_true_answers_are_wrong_and_other_items_are_counted(data):
    answers = {item.id: item.references[0] for item in Evaluation("sides").items}
    report = score("sides", answers, control="mirrored")
    assert (report["em"], report.counts["items"], report.counts["left_out"]) == (0, 4, 4)
    assert "|control:mirrored|" in report.signature
    assert "left_out" not in score("sides", answers).counts
    assert score("sides", answers, control="turned").counts["left_out"] == 2  # north


@pytest.mark.slow
def test_both_hosts_send_and_score_the_mirrored_scene(data, chat_server):
    chat_server.reply = lambda request: from_graph(request.text)
    options = {"control": "mirrored", "viewer": "relative"}
    runs = [host("sides", chat_server, **options) for host in (run_lm_eval, run_inspect)]
    for run in runs:
        assert (run.metrics["em"], run.metrics["items"], run.metrics["left_out"]) == (100, 4, 4)
        assert run.signature == Evaluation("sides", **options).signature


@pytest.mark.slow
def test_on_rooms_turning_changes_no_answer_and_the_mirror_exchanges_left_and_right():
    geometry = extensions.baseline("geometry", {})
    true, turned, mirrored = (Evaluation("rooms", control=name) for name in ("none", "turned", "mirrored"))
    assert len(turned.items) == len(true.items)
    for item in turned.items[:84]:
        assert turned.prompt(item) != true.prompt(item)
        assert geometry(turned.prompt(item).text) == geometry(true.prompt(item).text)
    assert mirrored.items == list(filter(None, map(mirror_item, true.items)))
    for item in mirrored.items[:20]:
        assert {*item.references, *true.items_by_id[item.id].references} == {"left", "right"}
        assert (geometry(mirrored.prompt(item).text),) == item.references


@pytest.mark.parametrize("control", CONTROLS)
def test_a_scene_depends_on_no_question_answer_or_selection(data, control):
    def shown(**options):
        evaluation = Evaluation("sides", control=control, **options)
        question = evaluation.shown.show(evaluation.items_by_id["a0"].question)
        return question.pose, evaluation.shown.get(question.scene_id)

    before, path = shown(), data.parent / "questions.jsonl"
    rows = [json.loads(line) for line in path.read_text().splitlines()]
    write_lines(
        path, [row | {"question": "Where?", "answer": "right", "object_ids": [7]} for row in rows[::4]]
    )
    assert shown() == shown(subset="a0") == before


@pytest.mark.slow
@pytest.mark.parametrize("control", CONTROLS)
def test_no_request_or_export_names_the_true_scan(data, tmp_path, run, control):
    seen, output = [], tmp_path / "out.jsonl"
    for scene_id in scans.SCENE_IDS:
        scans.write_scan(data, scene_id)
    evaluate("sides", lambda r: seen.append(r) or "", context="points", n_points=9, control=control, limit=1)
    run("export", "sides", "--context", "points", "--control", control, "--limit", 1, "-o", output)
    (request,), record = seen, json.loads(output.read_text())
    assert "scene9000" not in repr(
        [request, request.scene, record, prompts(context="listing", control=control)["a0"]]
    )
    assert record["scene_id"] == request.scene.id == request.question.scene_id
    pose = request.question.pose
    assert record["pose"] == {"x": pose.x, "y": pose.y, "heading_deg": pose.heading_deg}


def test_details_files_and_groups_that_name_the_scene_are_withheld(tmp_path, run):
    evaluation = Evaluation("rooms", control="turned")
    question = evaluation.items[0].question
    named = replace(question, details={"form": "a word", "file": f"{question.scene_id}.ply"}, assets={"a": 0})
    shown = evaluation.shown.show(named)
    assert (shown.details, shown.assets) == ({"form": "a word"}, {})
    assert evaluation.shown.show(shown) is shown
    run("export", "rooms", "--control", "turned", "--limit", 1, "-o", tmp_path / "out.jsonl")
    assert question.scene_id not in json.loads((tmp_path / "out.jsonl").read_text())["group"]


def test_the_context_swapped_is_graph_with_that_control(data, run):
    assert prompts(context="swapped") == prompts(control="swapped") != prompts()
    assert "control:swapped" in Evaluation("sides", context="swapped").signature
    assert run("show", "sides", "a0", "--context", "swapped", "--json").json["scene_id"] == "scene9001_00"


def test_a_third_partys_context_and_control_work_with_ours(data):
    true, mirrored, lifted = (
        json.loads(re.search(r"^\[.*", prompts(context="listing", control=name)["a0"].text, re.M)[0])
        for name in ("none", "mirrored", "lifted")
    )
    assert mirrored[1:] == [-0.3, [[-x, y, z] for x, y, z in true[2]]]
    assert lifted[1:] == [0.3, [[x, y, z + 1] for x, y, z in true[2]]]
    for scene_id in scans.SCENE_IDS:
        scans.write_scan(data, scene_id)
    with pytest.raises(ControlError, match="changes boxes only"):
        evaluate("sides", repr, context="points", control="lifted")


@pytest.mark.slow
@pytest.mark.parametrize("control", ["scrambled", "mirrored", "turned"])
@pytest.mark.parametrize("benchmark", ["scanrefer", "multi3drefer"])
def test_true_boxes_move_with_their_objects(tmp_path, benchmark, control):
    grounding.write_grounding(tmp_path)

    def boxes(request):
        sought = [request.scene.objects[int(word)] for word in request.question.text.split()[1:]]
        found = [[np.add(t.center, np.multiply(t.size, half)) for half in (-0.5, 0.5)] for t in sought]
        return found[0] if benchmark == "scanrefer" else found

    options = {"data_dir": tmp_path, "control": control}
    assert evaluate(benchmark, boxes, answer="boxes", **options)["all_0.5"] == 100
    assert evaluate(benchmark, lambda request: request.question.text[5:] or "[]", **options)["all_0.5"] == 100
    true = evaluate(benchmark, boxes, answer="boxes", data_dir=tmp_path)
    assert (
        score(benchmark, {item.id: item.prediction.reply for item in true.items}, **options)["all_0.5"] < 70
    )


def test_the_mirror_leaves_out_descriptions_with_side_words(tmp_path):
    grounding.write_grounding(tmp_path)
    path = tmp_path / "scanrefer/ScanRefer_filtered_val.json"
    path.write_text(path.read_text().replace("seek 0", "the chair left of the table"))
    evaluation = Evaluation("scanrefer", data_dir=tmp_path, control="mirrored")
    assert {item.question.text for item in evaluation.items} == {"seek 2"} and len(evaluation.left_out) == 3


@pytest.mark.slow
@pytest.mark.parametrize(
    ("benchmark", "control", "options", "reason"),
    [
        ("sqa3d", "turned", {"context": "blind"}, "shows no scene"),
        ("sqa3d", "mirrored", {"context": "swapped"}, "already has the control swapped"),
        ("sqa3d", "scrambled", {"context": "bev", "pictures": "."}, "room as it was"),
        ("sqa3d", "swapped", {"context": "ego", "pictures": "."}, "true room"),
        ("sqa3d", "scrambled", {"context": "bev", "graph": True, "captions": "c.json"}, "where things stood"),
        ("scanqa", "swapped", {"item_captions": True}, "describe the true room"),
        ("scanqa", "swapped", {"context": "his"}, "targets"),
        ("scanqa", "turned", {"context": "his", "view_file": "views.txt"}, "sides of the true room"),
        ("scanreqa_abs", "turned", {}, "hold coordinates"),
        ("vsibench", "scrambled", {}, "shows no scene"),
        ("ideal_bench", "mirrored", {}, "no 3D scenes"),
        ("scanqa", "mirrored", {}, "answer is left or right.*scanqa val has none"),
        ("sides", "mirrored", {"subset": "a2"}, "the selection has none"),
    ],
)
def test_an_impossible_pair_is_refused_with_the_reason(data, benchmark, control, options, reason):
    with pytest.raises(ControlError, match=reason):
        Evaluation(benchmark, control=control, **options).check()


def test_a_misspelt_control_and_a_left_out_item_get_advice(data, run):
    with pytest.raises(OptionError, match="Did you mean 'mirrored'"):
        Evaluation("sides", control="mirror")
    assert "such as a0" in run("show", "sides", "a2", "--control", "mirrored").stderr


def test_in_a_room_that_is_only_a_cloud_a_swapped_viewer_stands_inside_and_nothing_can_be_scrambled(data):
    catalogue, folder = data.parent / "mine.yaml", data.parent / "scenes"
    catalogue.write_text(CATALOGUE.replace("scannet, table", "folder"))
    folder.mkdir()
    for scene_id, start in zip(scans.SCENE_IDS, (0, 50), strict=True):
        np.save(folder / f"{scene_id}.npy", np.array([(start - 3.0, -2, 0), (start + 3, 2, 2)]))
    evaluation = Evaluation("sides", context="points", control="swapped")
    pose = evaluation.shown.pose(evaluation.items[0].question)
    assert math.dist((pose.x, pose.y), (50.3, 0)) < 1e-6
    with pytest.raises(ControlError, match="moves labelled boxes"):
        Evaluation("sides", context="points", control="scrambled").check()


@pytest.mark.slow
def test_sqa3d_has_about_as_many_mirror_items_as_answers_without_side_words(reference_data):
    evaluation = Evaluation("sqa3d", data_dir=reference_data, control="mirrored")
    assert 175 <= len(evaluation.items) <= 196
    assert len(Evaluation("sqa3d", data_dir=reference_data, control="turned").items) == 3519


def test_without_a_scene_its_scrambled_boxes_are_unknown_but_its_ids_are_not(tmp_path):
    grounding.write_grounding(tmp_path)
    assert len(Evaluation("vigil3d", data_dir=tmp_path, control="scrambled").items) == 9
    grounding.write_grounding(tmp_path := tmp_path / "bare", table=False)
    assert not Evaluation("nr3d", data_dir=tmp_path, control="scrambled").left_out
    with pytest.raises(MissingDataError, match="scene0001_00"):
        score("scanrefer", {"scene0001_00_0_0": grounding.cube(0)}, data_dir=tmp_path, control="scrambled")


def test_a_stored_result_is_scored_again_under_its_control(data, tmp_path, run):
    evaluate("sides", from_points, context="points", geometry="boxes", n_points=500, control="mirrored").save(
        tmp_path / "r.json"
    )
    again = run("score", "sides", tmp_path / "r.json", "--extract", "none", "--json").json
    assert again["metrics"]["em"]["value"] == 100 and "|control:mirrored|" in again["signature"]
    assert "cannot change" in run("score", "sides", tmp_path / "r.json", "--control", "none").stderr
