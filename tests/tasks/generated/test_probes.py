import json
import math
from collections import Counter

import pytest

from spatial_evals import Evaluation
from spatial_evals.errors import InputError, MissingDataError, OptionError
from spatial_evals.plugins.baselines.geometry import GeometryBaseline
from spatial_evals.records import Reply, Scene, SceneObject
from spatial_evals.scene.graph.nodes import distinct_objects
from spatial_evals.tasks.generated.probes import DEFAULT_SCANS
from spatial_evals.tasks.generated.scan_site import ScanSite
from support.puzzles import groups, solve


def box(label, x, y, size=(1.0, 0.6, 0.8), bottom=0):
    return {"label": label, "center": [x, y, bottom + size[2] / 2], "size": size}


def wall(x0, y0, x1, y1):
    return box("wall", (x0 + x1) / 2, (y0 + y1) / 2, (abs(x1 - x0) + 0.1, abs(y1 - y0) + 0.1, 2.5))


FLOOR = box("floor", 0, 0, (8, 8, 0.1), -0.1)
SHELL = [FLOOR, wall(-4, -4, 4, -4), wall(4, -4, 4, 4), wall(4, 4, -4, 4), wall(-4, 4, -4, -4)]
FURNITURE = [box("desk", 3, 0), box("couch", -3, 0), box("plant", 0, 3), box("stove", 0, -3)]
CHAIRS = [box("chair", x, y, (0.5, 0.5, 0.9)) for x, y in ((2, 2), (3, 2), (2, -2))]
SCENES = {"den": SHELL + FURNITURE + CHAIRS, "loft": SHELL + FURNITURE[1:]}


def site(*boxes):
    objects = (SceneObject(at, b["label"], tuple(b["center"]), b["size"]) for at, b in enumerate(boxes))
    return ScanSite(Scene("den", tuple(objects)))


def accuracy(run, model):
    replies = [Reply(item.id, model(run.prompt(item).full_text)) for item in run.items]
    return run.report(replies).metrics["accuracy"].value


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    path = tmp_path_factory.mktemp("probes") / "table.json"
    path.write_text(json.dumps(SCENES))
    return path


@pytest.fixture(scope="module", params=["own", "scannet"])
def where(request, table):
    if request.param == "own":
        return {"scenes_dir": table}
    return {"data_dir": request.getfixturevalue("reference_data")}


@pytest.mark.slow
def test_every_answer_follows_from_the_boxes_and_the_viewer_stands_clear(where):
    run = Evaluation("probes", **where)
    assert len({item.tags["type"] for item in run.items}) >= 5
    for item in run.items:
        boxes, pose = distinct_objects(run.scenes.get(item.scene_id).objects)[0], item.question.pose
        assert item.references == (solve(item, boxes),), item
        targets = [b for b in boxes if b.id in item.hints.target_ids]
        assert all(b.label in item.question.text for b in targets) and item.scene_id not in item.id
        gaps = {
            b: math.hypot(
                *(max(abs(b.center[i] - at) - b.size[i] / 2, 0) for i, at in enumerate((pose.x, pose.y)))
            )
            for b in boxes
        }
        assert min(gap for b, gap in gaps.items() if b.label == "floor") == 0
        assert all(gap > 0.299 for b, gap in gaps.items() if b.label in ("wall", "chair", "bed", "table"))


@pytest.mark.slow
def test_no_text_model_can_beat_chance_and_geometry_solves_the_graph(where):
    blind = Evaluation("probes", context="blind", **where)
    for group in groups(blind):
        assert len({(item.group, blind.prompt(item)) for item in group}) == 1
        assert len({item.references for item in group}) == 4
    assert accuracy(blind, GeometryBaseline()) <= 25
    assert accuracy(Evaluation("probes", **where), GeometryBaseline()) >= 95


def test_the_default_scenes_give_1000_well_spread_questions(reference_data):
    run = Evaluation("probes", context="blind", data_dir=reference_data)
    uses = Counter(item.scene_id for item in run.items)
    assert len(run.items) == 1000 and len(uses) > 90 and max(uses.values()) <= 50
    # A change here needs a new benchmark version: published scores would no longer be comparable.
    assert (run.entry.version, run.benchmark.data_hash()) == (1, "8dc0cd1a")


@pytest.mark.slow
def test_the_default_scenes_are_those_of_scanqa_val_and_sqa3d(reference_data):
    splits = [("scanqa", "val"), ("sqa3d", "val"), ("sqa3d", "test")]
    runs = [Evaluation(name, split=split, data_dir=reference_data) for name, split in splits]
    assert set(DEFAULT_SCANS) == {item.scene_id for run in runs for item in run.items}


@pytest.mark.parametrize(
    ("others", "named"),
    [
        ([box("lamp", -2, 0), box("tv stand", 0, 2)], True),
        ([box("couch", 2, 0)], True),  # the same box, listed twice
        ([box("couch", -2, 0)], False),
        ([box("Sofa_2", -2, 0)], False),
        ([box("sofa chair", -2, 0)], False),
        ([box("small couches", -2, 0, (0.1, 0.1, 0.1))], False),
        ([box("object", -2, 0, (0.6, 1.1, 0.8))], False),
        ([box("object", -2, 0, (0.2, 0.2, 0.2))], True),
    ],
)
def test_a_thing_is_named_only_if_nothing_else_could_be_taken_for_it(others, named):
    assert ("couch" in site(*SHELL, box("couch", 2, 0), *others).names) == named


@pytest.mark.parametrize(
    "thing",
    [
        *(
            box(label, 2, 0)
            for label in ("object", "board", "shoes", "kitchen counter", "stack of chairs", "7")
        ),
        box("cup", 2, 0, (0.1, 0.1, 0.1)),
        box("table", 2, 0, (1, 4, 0.8)),
        box("couch", 2, 0, (0.3, 0.5, 0.4)),
        box("lamp", 2, 0, bottom=2.1),
    ],
    ids=lambda thing: thing["label"],
)
def test_vague_tiny_huge_cut_off_and_overhead_things_are_not_named(thing):
    assert not site(*SHELL, thing).names


def test_a_colour_in_the_label_or_a_shared_place_settles_a_likeness():
    things = [box("red block", 2, 0), box("blue block", -2, 0), box("door", 0, 3), box("doorframe", 0, 3.1)]
    assert set(site(*SHELL, *things).names) == {"red block", "blue block", "door"}


def test_things_are_counted_only_if_none_is_in_doubt():
    assert list(site(*SHELL, *CHAIRS).repeated) == ["chair"]
    assert not site(*SHELL, *CHAIRS, box("stool", -2, 0)).repeated
    assert not site(*SHELL, *CHAIRS, box("chair", 2.1, 2)).repeated
    assert not site(*SHELL, *(chair | {"label": "cabinet"} for chair in CHAIRS)).repeated


def test_the_outside_corner_of_an_l_shaped_room_is_not_free():
    corners = [(-4, -4), (4, -4), (4, 0), (0, 0), (0, 4), (-4, 4)]
    room = site(FLOOR, *(wall(*corners[at - 1], *corner) for at, corner in enumerate(corners)))
    assert [room.is_free(x, y, 0.3) for x, y in ((-2, 2), (2, -2), (2, 2), (5, -2))] == [
        True,
        True,
        False,
        False,
    ]


def test_without_a_shell_the_viewer_stands_among_the_things():
    room = site(
        *(box("crate", x, y) for x in (-3, 3) for y in (-3, 3) if (x, y) != (3, 3)), box("desk", 1, 1)
    )
    assert room.is_free(0, 0, 0.3) and not room.is_free(2.5, 2.5, 0.3)


def test_a_rug_or_a_ceiling_lamp_is_not_in_the_way_but_a_thin_wall_stops_a_walk():
    room = site(*SHELL, box("rug", 0, 0, (2, 2, 0.1)), box("lamp", 0, 0, bottom=2), wall(0.5, -1, 0.5, 1))
    assert room.is_free(0, 0, 0.3) and room.can_walk((0, 0), (-1, 0))
    assert room.is_free(1, 0, 0.3) and not room.can_walk((0, 0), (1, 0))


@pytest.mark.slow
def test_a_folder_and_a_table_give_the_same_questions_and_another_seed_or_split_gives_others(table, tmp_path):
    (tmp_path / "loft").mkdir()
    (tmp_path / "loft" / "objects.json").write_text(json.dumps(SCENES["loft"]))
    (tmp_path / "den.json").write_text(json.dumps(SCENES["den"]))
    for stray in ("README.md", "._den.json"):
        (tmp_path / stray).write_text("Not a scene.")
    run = Evaluation("probes", scenes_dir=tmp_path)
    assert run.items == Evaluation("probes", object_table=table).items and "own_scenes:2" in run.signature
    for change in ({"seed": 1}, {"split": "val"}):
        assert run.items_by_id.keys().isdisjoint(Evaluation("probes", scenes_dir=table, **change).items_by_id)


def test_it_says_what_it_lacks(table, tmp_path):
    with pytest.raises(MissingDataError, match="fetch probes scenes"):
        Evaluation("probes", context="blind").check()
    with pytest.raises(OptionError, match="one place"):
        Evaluation("probes", scenes_dir=table, object_table=table).check()
    for folder, cause in ((tmp_path, "no scene"), (tmp_path / "absent", "Check the path")):
        with pytest.raises(InputError, match=cause):
            Evaluation("probes", scenes_dir=folder).check()
    (tmp_path / "bare.json").write_text(json.dumps(SHELL))
    with pytest.raises(InputError, match="can ask nothing about bare"):
        Evaluation("probes", scenes_dir=tmp_path).check()


@pytest.mark.slow
def test_fetch_gets_the_scenes_before_it_makes_the_questions(run, monkeypatch, tmp_path):
    def build_table(data, scene_ids):
        path = data.root / "scenes" / "scannet_objects.json"
        path.parent.mkdir()
        path.write_text(json.dumps({name: [] for name in scene_ids} | {scene_ids[0]: SCENES["loft"]}))
        return path

    monkeypatch.setattr("spatial_evals.scene.scannet.table_builder.build_table", build_table)
    done = run("fetch", "probes", "scenes", "--accept-scannet-terms", "--data-dir", tmp_path, "--json").json
    assert done["scenes"].startswith("137 scenes") and "items of probes test are ready" in done["probes"]


@pytest.mark.slow
@pytest.mark.parametrize("control", ["swapped", "scrambled", "turned"])
def test_a_control_changes_what_is_shown_but_no_question(table, control):
    true, changed = (Evaluation("probes", scenes_dir=table, control=name) for name in ("none", control))
    assert [(item.question, item.references) for item in changed.items] == [
        (item.question, item.references) for item in true.items
    ]
    assert changed.prompt(changed.items[0]) != true.prompt(true.items[0])
