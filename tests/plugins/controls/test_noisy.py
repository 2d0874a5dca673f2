from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spatial_evals import Evaluation, Reply, SpatialEvalsError, evaluate
from spatial_evals.plugins.baselines.geometry import GeometryBaseline
from spatial_evals.scene.labels import is_structure
from spatial_evals.scene.rooms import generate_room
from support.grounding import write_grounding
from support.scan2cap import write_scan2cap


def seen(scene, noise, seed=0):
    control = Evaluation("rooms", control="noisy", noise=noise, seed=seed).control
    return {thing.id: thing for thing in control.scene(scene).objects}


@given(st.integers(0, 50), st.floats(0, 1), st.floats(0, 1))
def test_faults_are_within_the_stated_limits_and_only_grow(index, noise, share):
    scene = generate_room(0, index).scene()
    more, less = seen(scene, noise), seen(scene, noise * share)
    assert more.keys() <= less.keys()
    for true in scene.objects:
        if is_structure(true.label):
            assert more[true.id] == true
        elif thing := more.get(true.id):
            assert less[true.id].label in (true.label, thing.label)
            for axis, length in enumerate(true.size):
                assert abs(thing.center[axis] - true.center[axis]) <= noise * min(0.25, 0.3 * length) + 1e-9
                assert abs(thing.size[axis] - length) <= noise * 0.3 * length + 1e-9


def test_the_stated_shares():
    scenes = [generate_room(0, index).scene() for index in range(60)]
    pairs = [
        (true, shown.get(true.id))
        for scene in scenes
        for shown in [seen(scene, 1)]
        for true in scene.objects
        if not is_structure(true.label)
    ]
    kept = [(true, thing) for true, thing in pairs if thing]
    assert len(kept) / len(pairs) == pytest.approx(0.55, abs=0.05)
    assert sum(true.label != thing.label for true, thing in kept) / len(kept) == pytest.approx(0.5, abs=0.06)


@pytest.mark.slow
@pytest.mark.parametrize("context", ["graph", "bev", "ego", "points"])
def test_no_noise_changes_nothing(context):
    options = {"pairs": 2, "context": context} | ({} if context == "graph" else {"geometry": "boxes"})
    asked = [], []
    for requests, control in zip(asked, ({}, {"control": "noisy", "noise": 0}), strict=True):
        evaluate("twins", lambda request, kept=requests: kept.append(request) or "left", **options, **control)
    for true, same in zip(*asked, strict=True):
        assert true.prompt.text == same.prompt.text
        assert [a.path().read_bytes() for a in true.prompt.images] == [
            a.path().read_bytes() for a in same.prompt.images
        ]
        assert true.points is None or (true.points == same.points).all()


@pytest.mark.slow
def test_the_lift_of_a_model_that_reads_boxes_falls_steadily():
    solver = GeometryBaseline()
    lifts = [
        evaluate(
            "twins", lambda request: solver(request.prompt.text), pairs=64, control="noisy", noise=noise
        )["lift"]
        for noise in (0, 0.2, 0.5, 1)
    ]
    assert lifts[0] == 100
    assert all(higher > lower for higher, lower in pairwise(lifts))


def test_twins_still_differ_in_one_object_at_most():
    evaluation = Evaluation("twins", pairs=8, control="noisy", noise=0.7)
    scenes = [set(evaluation.control.changed(item.scene_id).objects) for item in evaluation.items]
    for one, other in zip(scenes[::2], scenes[1::2], strict=True):
        assert len({thing.id for thing in one ^ other}) <= 1


def overlap(one, other):
    shared = 1.0
    for axis in range(3):
        reach = (one.size[axis] + other.size[axis]) / 2 - abs(one.center[axis] - other.center[axis])
        shared *= max(min(reach, one.size[axis], other.size[axis]), 0)
    volumes = sum(thing.size[0] * thing.size[1] * thing.size[2] for thing in (one, other))
    return shared / (volumes - shared)


def test_an_id_stands_for_the_faulty_box_and_the_target_stays(tmp_path):
    write_grounding(tmp_path)
    found = set()
    for seed in range(4):
        evaluation = Evaluation("scanrefer", data_dir=tmp_path, control="noisy", noise=0.8, seed=seed)
        report = evaluation.report(Reply(item.id, str(item.hints.target_ids[0])) for item in evaluation.items)
        for item, scored in zip(evaluation.items, report.items, strict=True):
            (key,) = item.hints.target_ids
            true = evaluation.scenes.get(item.scene_id).objects[key]
            shown = {thing.id: thing for thing in evaluation.control.changed(item.scene_id).objects}
            expected = overlap(true, shown[key]) if key in shown else 0
            assert scored.statistics["iou"] == pytest.approx(expected)
            assert evaluation.benchmark.right_replies(item) == [str(key)] * (expected >= 0.5)
            found.add(key in shown)
    assert found == {True, False}


def test_the_id_of_a_dropped_object_is_wrong_in_nr3d(tmp_path):
    write_grounding(tmp_path)
    found = set()
    for seed in range(4):
        evaluation = Evaluation("nr3d", data_dir=tmp_path, control="noisy", noise=1, seed=seed)
        report = evaluation.report(Reply(item.id, str(item.truth.id)) for item in evaluation.items)
        for item, scored in zip(evaluation.items, report.items, strict=True):
            is_shown = f"#{item.truth.id} " in evaluation.prompt(item).text
            assert scored.statistics["all"] == len(evaluation.benchmark.right_replies(item)) == is_shown
            found.add(is_shown)
    assert found == {True, False}


@pytest.mark.slow
def test_a_caption_of_a_dropped_object_is_a_miss(tmp_path):
    write_scan2cap(tmp_path)
    found = set()
    for seed in (0, 1):
        evaluation = Evaluation("scan2cap", data_dir=tmp_path, control="noisy", noise=1, seed=seed)
        report = evaluation.report(Reply(item.id, item.references[0]) for item in evaluation.items)
        for item, scored in zip(evaluation.items, report.items, strict=True):
            key = item.truth.object_id
            (true,) = (thing for thing in evaluation.scenes.get(item.scene_id).objects if thing.id == key)
            shown = {thing.id: thing for thing in evaluation.control.changed(item.scene_id).objects}
            is_hit = key in shown and overlap(true, shown[key]) >= 0.25
            assert scored.statistics["missed_0.25"] != is_hit
            found.add(is_hit)
    assert found == {True, False}


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"noise": 0.5}, "Add control=noisy"),
        ({"control": "noisy", "noise": 1.5}, "noise"),
        ({"control": "noisy", "noise": float("nan")}, "noise"),
        ({"control": "noisy", "context": "bev"}, "geometry=boxes"),
        ({"control": "noisy", "context": "points"}, "geometry=boxes"),
    ],
)
def test_refusals_come_before_any_call(options, words):
    with pytest.raises(SpatialEvalsError, match=words):
        evaluate("twins", pytest.fail, pairs=1, **options)
