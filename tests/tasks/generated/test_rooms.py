from collections import Counter

import pytest

from spatial_evals import Evaluation
from spatial_evals.errors import OptionError
from spatial_evals.records import Reply
from spatial_evals.scene.graph.nodes import color_name
from spatial_evals.signature import short_hash
from support.puzzles import SIDES, groups, solve


@pytest.fixture(scope="module", params=[0, 20251])
def rooms(request):
    return Evaluation("rooms", context="blind", seed=request.param)


@pytest.mark.slow
def test_every_answer_follows_from_the_boxes_by_a_clear_margin(rooms):
    for item in rooms.items:
        assert item.references == (solve(item, rooms.scenes.get(item.scene_id).objects),), item


def test_a_group_is_one_blind_prompt_with_four_headings_and_four_answers(rooms):
    assert len(rooms.items) == 1000 and len({item.group for item in rooms.items}) == 250
    for group in groups(rooms):
        poses = [item.question.pose for item in group]
        assert len({(item.group, rooms.prompt(item)) for item in group}) == 1
        assert len({(pose.x, pose.y) for pose in poses}) == 1
        assert {(pose.heading_deg - poses[0].heading_deg) % 360 for pose in poses} == {0, 90, 180, 270}
        assert len({item.references for item in group}) == 4


def test_target_ids_name_the_objects_that_the_answer_is_about(rooms):
    for item in rooms.items:
        targets = [rooms.scenes.get(item.scene_id).objects[number] for number in item.hints.target_ids]
        assert all(box.label.replace("shelf", "shel") in item.question.text for box in targets)
        if item.tags["type"] == "count":
            assert item.references == (str(len(targets)),)
        else:
            (box,) = targets
            assert item.references[0] in (box.label, color_name(box.rgb)) or ":" not in item.question.text


def test_types_are_even_and_all_come_early(rooms):
    assert sorted(Counter(item.tags["type"] for item in rooms.items).values()) == [140] * 2 + [144] * 5
    assert len({item.tags["type"] for item in rooms.items[:28]}) == 7


def test_the_place_in_a_group_tells_neither_heading_nor_answer(rooms):
    assert (
        len({tuple(item.question.pose.heading_deg // 90 for item in group) for group in groups(rooms)}) == 24
    )
    firsts = Counter(group[0].references[0] for group in groups(rooms) if group[0].references[0] in SIDES)
    assert len(firsts) == 4 and max(firsts.values()) < 0.45 * firsts.total()


def test_splits_and_seeds_share_no_room():
    options = [{}, {"split": "train"}, {"seed": 20251}]
    runs = [Evaluation("rooms", **given) for given in options]
    assert len({run.scenes.get(scene_id).objects for run in runs for scene_id in run.scenes.ids}) == 750
    assert "seed:20251" in runs[2].signature


def test_version_1_is_the_same_everywhere():
    """A change here needs a new benchmark version: published scores would no longer be comparable."""
    run = Evaluation("rooms")
    parts = (
        repr(
            (item.id, item.question.text, item.question.pose, item.references, run.scenes.get(item.scene_id))
        )
        for item in run.items
    )
    assert (run.entry.version, short_hash(parts)) == (1, "d3d4d1cd")


@pytest.mark.parametrize(
    ("reference", "reply", "right"),
    [
        ("front-left", "Front left.", True),
        ("back", "Answer: **behind**", True),
        ("gray", "Grey", True),
        ("4", "four", True),
        ("plant", "The plant", True),
        ("left", "front-left", False),
        ("left", "left or right", False),
        ("table", "coffee table", False),
        ("left", "", False),
    ],
)
def test_accuracy_is_exact_match_after_light_normalising(reference, reply, right):
    run = Evaluation("rooms", context="blind")
    item = next(item for item in run.items if item.references == (reference,))
    assert run.report([Reply(item.id, reply)], partial=True).metrics["accuracy"].value == 100 * right


def test_rotation_metrics_count_groups():
    run = Evaluation("rooms", context="blind")
    replies = [
        Reply(item.id, item.references[0] if at % 4 < 3 else "no") for at, item in enumerate(run.items)
    ]
    values = {name: metric.value for name, metric in run.report(replies).metrics.items()}
    assert values == pytest.approx({"accuracy": 75, "vrs": 75, "p1": 100, "p2": 100, "p3": 100, "p4": 0})


def test_an_endless_seed_is_refused():
    with pytest.raises(OptionError, match="40 digits"):
        Evaluation("rooms", seed=10**40).check()
