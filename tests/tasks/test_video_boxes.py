"""VSI-Bench from its boxes, and the generated benchmarks in those scenes."""

import json
import math
import re
import shutil
from itertools import combinations

import numpy as np
import pytest

import spatial_evals
from spatial_evals import Evaluation
from spatial_evals.errors import ControlError, MissingDataError, OptionError
from spatial_evals.records import Reply, Scene, SceneObject
from spatial_evals.scene.render.pictures import ScenePictures
from spatial_evals.scene.render.schematic import as_box
from spatial_evals.scene.render.style import Style
from support import puzzles, twins_solver
from support.hosts import assert_same_scores, run_inspect, run_lm_eval
from support.vsi import DATASETS, ROOM_SIZE, gap, read_boxes, solve, write_vsi

GROUPS = ("counting", "size_estimation", "rel_direction", "abs_distance", "rel_distance")
slow = pytest.mark.slow


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """With an object table that knows another room by the name of the ScanNet one."""
    root = write_vsi(tmp_path_factory.mktemp("vsi"))
    piano = [{"label": "piano", "center": [0, 0, 0], "size": [1, 1, 1]}]
    (root / "scenes").mkdir()
    (root / "scenes" / "scannet_objects.json").write_text(
        json.dumps({"scene0001_00": piano, "scene0002_00": piano})
    )
    return root


@pytest.fixture
def without_boxes(data, tmp_path):
    return shutil.copytree(data, tmp_path / "data", ignore=shutil.ignore_patterns("meta_info"))


@pytest.fixture(params=["invented", "real"])
def any_data(request, data):
    return data if request.param == "invented" else request.getfixturevalue("reference_data") / "released"


def answered(evaluation, model):
    return evaluation.report(
        [Reply(item.id, model(evaluation.prompt(item).text)) for item in evaluation.items]
    )


def solve_any(prompt):
    try:
        return twins_solver.solve(twins_solver.parse(prompt)) if "The viewer" in prompt else solve(prompt)
    except (KeyError, AttributeError, ValueError):  # there is no scene, or another
        return "A"


@slow
def test_the_prompts_text_alone_answers_the_questions(any_data):
    report = answered(Evaluation("vsibench", context="graph", data_dir=any_data), solve)
    assert all(report[f"object_{group}_acc"] >= 95 for group in GROUPS)
    assert all(part["box_types_acc"].value >= 95 for part in report.breakdown["dataset"].values())
    assert (report.counts["items"], report.counts["left_out"]) in [(24, 9), (4030, 1100)]


@pytest.mark.parametrize("control", ["mirrored", "turned"])
def test_the_answers_hold_in_a_mirrored_or_turned_room(data, control):
    report = answered(Evaluation("vsibench", context="graph", control=control, data_dir=data), solve)
    assert report["box_types_acc"] == 100 and report.counts["items"] == (3 if control == "mirrored" else 24)


@pytest.mark.parametrize("context", ["graph", "bev", "multiview", "points"])
def test_boxes_are_privileged_have_no_overall_score_and_tell_of_no_video_or_room_size(data, context):
    evaluation = Evaluation("vsibench", context=context, data_dir=data)
    evaluation.check()
    evaluation.benchmark.prepare(evaluation.items)  # there are no videos to be had
    assert not any(re.search(f"video|{ROOM_SIZE}|piano", evaluation.prompt(i).text) for i in evaluation.items)
    report = answered(evaluation, lambda prompt: "3")
    assert "privileged=yes" in report.signature and evaluation.recipe().privileged
    assert "overall_acc" not in json.dumps(report.to_dict()) and evaluation.headline == "box_types_acc"


@pytest.mark.parametrize(("control", "is_resized"), [("scrambled", False), ("noisy", True)])
def test_moved_objects_keep_their_turns(data, control, is_resized):
    evaluation = Evaluation("vsibench", context="graph", control=control, data_dir=data)
    true = {thing.id: thing for thing in evaluation.scenes.get("40000001").objects}
    for thing in evaluation.control.changed("40000001").objects:
        assert np.abs(thing.own_box.axes) == pytest.approx(np.abs(true[thing.id].own_box.axes))
        assert (thing.lengths != true[thing.id].lengths) == is_resized
        assert thing.size == pytest.approx(thing.lengths @ np.abs(thing.own_box.axes), abs=1e-5)


def test_replies_to_the_other_types_are_left_out_too(data, tmp_path):
    items = Evaluation("vsibench", data_dir=data).items
    (tmp_path / "all.json").write_text(json.dumps({item.id: item.references[0] for item in items}))
    report = spatial_evals.score("vsibench", tmp_path / "all.json", context="graph", data_dir=data)
    assert (report["box_types_acc"], report.counts["items"], report.counts["left_out"]) == (100, 24, 9)


@pytest.mark.parametrize("partial", [False, True])
def test_bare_replies_to_the_box_types_have_no_overall_score(data, partial):
    items = Evaluation("vsibench", context="graph", data_dir=data).items
    report = spatial_evals.score(
        "vsibench", {item.id: item.references[0] for item in items}, partial=partial, data_dir=data
    )
    assert (report["overall_acc"], report["box_types_acc"]) == (None, 100)
    assert "overall_acc" not in json.dumps(report.to_dict()["breakdown"])


@slow
def test_nor_has_a_blind_run_of_them_or_a_whole_run_that_is_cut_to_them(data, run, tmp_path):
    ids = [item.id for item in Evaluation("vsibench", context="graph", data_dir=data).items]
    for name, options in (("part", {"subset": ids}), ("whole", {})):
        report = answered(Evaluation("vsibench", context="blind", data_dir=data, **options), lambda _: "A")
        assert (report["overall_acc"] is None) == (name == "part")
        report.save(tmp_path / f"{name}.json")
    found = run("compare", tmp_path / "part.json", tmp_path / "whole.json", "--intersect", "--json").json
    assert found["metrics"]["overall_acc"]["b"] is None


def test_no_two_labels_of_a_scene_are_drawn_in_like_colours(data):
    things = tuple(SceneObject(at, f"thing {at}", (at, 0, 0), (1, 1, 1)) for at in range(19))  # VSI's most
    drawn = ScenePictures(Scene("a", things), "boxes:", lambda: None, Style(label_colors=True)).scene
    assert min(math.dist(*pair) for pair in combinations((as_box(o).color for o in drawn.objects), 2)) > 40
    evaluation = Evaluation("vsibench", context="bev", data_dir=data)
    text = evaluation.prompt(evaluation.items[0]).text
    assert "share a color" in text and "average color" not in text


def test_a_selection_that_boxes_cannot_answer_is_refused(data):
    with pytest.raises(OptionError, match=r"cannot answer.*room_size_estimation"):
        Evaluation("vsibench", context="graph", subset="8", data_dir=data).check()


def test_each_point_lies_on_a_true_box_of_the_label_that_its_colour_names(data):
    cloud, graph = (Evaluation("vsibench", context=name, data_dir=data) for name in ("points", "graph"))
    item = cloud.items[0]
    boxes = read_boxes(graph.prompt(item).text)
    key = {rgb: label for label, rgb in re.findall(r"[:,] ([a-z ]+) \((.+?)\)", cloud.prompt(item).text)}
    for point in cloud.context.points(item.question)[:60]:
        label = key[", ".join(f"{level:.2f}" for level in point[3:])]
        assert min(gap(box, (point[:3], np.zeros((3, 3)))) for box in boxes[label]) < 0.03


def test_without_the_boxes_blind_runs_and_the_object_table_never_stands_in(without_boxes, run):
    blind = Evaluation("vsibench", context="blind", data_dir=without_boxes)
    assert answered(blind, lambda prompt: "A").counts["items"] == 33 and "privileged" not in blind.signature
    outcome = run("check", "vsibench", "--context", "graph", "--data-dir", without_boxes)
    assert outcome.status == 2 and "fetch vsibench --split test --context graph" in outcome.stderr
    for source in ("vsi", "vsibench"):
        with pytest.raises(MissingDataError, match="meta_info"):
            Evaluation("twins", source=source, scene_ids="scene0001_00", data_dir=without_boxes).check()


def test_scannets_own_scenes_proposals_and_frames_are_not_taken(data):
    with pytest.raises(MissingDataError, match="No source has scene scene0002_00"):
        Evaluation("twins", source="vsibench", scene_ids="scene0002_00", data_dir=data).check()
    with pytest.raises(OptionError, match="no ready-made proposals"):
        Evaluation("vsibench", context="graph", objects="predicted", data_dir=data)
    with pytest.raises(ControlError, match="have no frames"):
        Evaluation("probes", source="vsi", context="frames", data_dir=data).check()


@slow
def test_one_name_gives_two_pictures(data, run, tmp_path):
    names = ("scene0001_00", "vsi/scene0001_00")
    for name in names:
        assert run("render", name, "--size", 64, "--data-dir", data, "-o", tmp_path).status == 0
    assert len({path.read_bytes() for path in tmp_path.glob("*.png")}) == 2


def test_a_damaged_file_is_named(data, tmp_path, run):
    root = shutil.copytree(data, tmp_path / "data")
    (root / "vsibench/meta_info/scannet_meta_info_val.json").write_text('{"scene0001_00": {"room_size": 3}}')
    outcome = run("show", "vsibench", "--context", "graph", "--subset", 11, "--data-dir", root)
    assert outcome.status == 2 and "scannet_meta_info_val.json" in outcome.stderr


@slow
def test_boxes_and_video_are_compared_by_type_on_the_items_that_both_have(data, run, tmp_path):
    answered(Evaluation("vsibench", context="graph", data_dir=data), solve).save(tmp_path / "graph.json")
    frames = Evaluation("vsibench", data_dir=data)
    frames.report([Reply(item.id, "A") for item in frames.items]).save(tmp_path / "frames.json")
    found = run("compare", tmp_path / "frames.json", tmp_path / "graph.json", "--intersect", "--json").json
    assert "overall_acc" not in json.dumps(found) and found["obstacles"] == ["privileged input"]
    # "A" is right on one of the three direction types, and on nothing else of the five groups.
    assert found["metrics"]["box_types_acc"]["a"] == pytest.approx(100 / 15)
    parts = {kind: part["box_types_acc"]["value"] for kind, part in found["breakdown"]["type"].items()}
    assert len(parts) == 7 and parts.pop("object_rel_direction_medium") == 0 and set(parts.values()) == {-100}


@slow
def test_both_hosts_agree(data, chat_server):
    chat_server.reply = lambda request: solve(request.text)
    first = run_lm_eval("vsibench_graph", chat_server, data_dir=str(data))
    second = run_inspect("vsibench", chat_server, context="graph", data_dir=str(data))
    assert_same_scores(first, second, ["box_types_acc"])
    for host in (first, second):
        assert (host.metrics["box_types_acc"], host.metrics["left_out"]) == (100, 9)
        assert not any("overall" in name for name in host.metrics)


@slow
def test_twins_are_true(any_data):
    report = answered(Evaluation("twins", source="vsi", pairs=40, data_dir=any_data), solve_any)
    assert report["accuracy"] == 100 and report.breakdown["dataset"].keys() == set(DATASETS.values())


@slow
def test_probes_are_true_by_the_centre_and_by_the_nearest_point_of_a_turned_box(any_data):
    evaluation = Evaluation("probes", source="vsi", data_dir=any_data)
    assert {item.tags["dataset"] for item in evaluation.items} == set(DATASETS.values())
    for item in evaluation.items:
        assert item.references == (puzzles.solve(item, evaluation.scenes.get(item.scene_id).objects),)
    for item in (item for item in evaluation.items[::16] if item.tags["type"] in ("direction", "turning")):
        label = re.search(r"the (.+?) (?:from|be\?)", item.question.text)[1]
        (box,), pose = read_boxes(evaluation.prompt(item).text)[label], item.question.pose

        def distance(degrees, box=box, pose=pose):
            way = np.array([math.cos(math.radians(degrees)), math.sin(math.radians(degrees)), 0])
            return gap(box, ((pose.x, pose.y, 0) + way / 100, np.diag([0, 0, 20])))

        # A step towards the nearest point gains most, and must be to the side that the centre is on.
        gains = [distance(pose.heading_deg + turn) for turn in range(0, 360, 90)]
        off = box[0][:2] - (pose.x, pose.y)
        assert (
            np.argmin(gains) == round((math.degrees(math.atan2(off[1], off[0])) - pose.heading_deg) / 90) % 4
        )


@slow
@pytest.mark.parametrize(
    ("name", "options"), [("vsibench", {"context": "graph"}), ("probes", {"source": "vsi"})]
)
def test_the_audit_tells_a_reader_of_places_from_a_reader_of_words(
    data, tmp_path, monkeypatch, name, options
):
    monkeypatch.chdir(tmp_path)

    def audit(model):
        return spatial_evals.audit(name, model, data_dir=data, pairs=30, limit=24, **options)

    found = audit(lambda request: solve_any(request.prompt.text))
    assert found.uses_geometry and found.datasets.keys() == set(DATASETS.values())
    assert not audit(lambda request: "left").uses_geometry
