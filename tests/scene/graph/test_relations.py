import json
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spatial_evals.scene.formats.scene_json import TABLE_NAME, read_scene, read_table
from spatial_evals.scene.graph.nodes import build_graph
from spatial_evals.scene.graph.relations import find_relations
from support.scans import ROOM, scene_of

FLOOR = ("floor", (0, 0, 0), (8, 8, 0))


def standing(label, bottom, size, x=0.0):
    return label, (x, 0, bottom + size[2] / 2), size


def test_the_room_has_just_the_relations_that_its_plan_shows():
    found = {key: related for key, related in find_relations(scene_of(*ROOM).objects).items() if related}
    assert found == {
        6: {"next_to": (8,), "against": (3,)},
        7: {"on": (6,)},
        8: {"next_to": (6,)},
        9: {"against": (5,)},
        10: {"above": (9,), "against": (5,)},
        12: {"against": (2,)},
    }


DESK = standing("desk", 0, (1.6, 0.8, 0.75))


@pytest.mark.parametrize(
    ("subject", "other", "kind"),
    [
        (standing("cup", 0.75, (0.1, 0.1, 0.1)), DESK, "on"),
        (standing("lamp", 1.4, (0.3, 0.3, 0.2)), DESK, "above"),
        (standing("trash can", 0, (0.3, 0.3, 0.4)), DESK, "under"),
        (standing("chair", 0, (0.5, 0.5, 0.9), x=1.2), DESK, "next_to"),
        (standing("chair", 0, (0.5, 0.5, 0.9), x=2), DESK, None),
        (standing("chair", 0.45, (0.5, 0.5, 0.45)), DESK, "next_to"),
        (standing("stool", 0, (0.4, 0.4, 0.5)), standing("counter", 0.8, (4, 5, 0.2)), None),
        (standing("pillow", 0.5, (0.5, 0.3, 0.2)), standing("bed", 0, (2, 1.6, 1.1)), "on"),
        (standing("laptop", 0.75, (0.3, 0.3, 0.2)), standing("desk", 0, (1.6, 0.8, 1.6)), "on"),
        (standing("books", 1, (0.4, 0.2, 0.25)), standing("bookshelf", 0, (1, 0.3, 2)), "on"),
        (standing("towel", 1, (0.3, 0.3, 0.1)), standing("cabinet", 0, (1, 0.6, 2)), "inside"),
        (standing("cup", 0.82, (0.1, 0.1, 0.1)), standing("bathroom cabinet", 0, (2, 0.6, 1.05)), "on"),
        (standing("soap", 0.8, (0.1, 0.1, 0.03)), standing("vanity", 0.5, (1.6, 0.6, 0.62)), "on"),
        (standing("hat", 0.6, (0.3, 0.2, 0.1)), standing("dresser", 0, (1.5, 0.6, 0.85)), "on"),
        (standing("sink", 0.7, (0.5, 0.4, 0.25)), standing("bathroom cabinet", 0, (2, 0.6, 1.05)), "inside"),
        (standing("pot", 0.45, (0.2, 0.2, 0.2)), standing("cabinet", 0, (1, 0.6, 0.9)), "inside"),
        (standing("cup", 1.9, (0.1, 0.1, 0.1)), standing("cabinet", 1.5, (1, 0.3, 0.7)), "inside"),
        (standing("ball", 0.02, (0.2, 0.2, 0.2)), standing("box", 0, (0.5, 0.5, 0.5)), "inside"),
        (standing("cabinet", 1.85, (0.8, 0.4, 0.5)), standing("refrigerator", 0, (0.8, 0.7, 1.8)), "above"),
        (standing("towel rack", 1.5, (0.6, 0.1, 0.1)), standing("towel", 0.9, (0.6, 0.1, 0.6)), "above"),
        (standing("coffee table", 0, (0.6, 0.6, 0.4)), standing("couch", 0, (3, 3, 0.9)), None),
        (standing("picture", 1.5, (0.4, 0.03, 0.4)), standing("picture", 1, (0.5, 0.03, 0.45)), "above"),
    ],
)
def test_pairs(subject, other, kind):
    assert find_relations(scene_of(subject, other, FLOOR).objects)[0] == ({kind: (1,)} if kind else {})


BED = standing("bed", 0, (2, 1.6, 0.6), x=1.1)
TOILET = standing("toilet", 0, (0.6, 0.4, 0.7), x=-0.4)


@pytest.mark.parametrize("turned", [False, True])
@pytest.mark.parametrize(
    ("subject", "wall", "kind"),
    [
        (TOILET, ((0, 0, 1.25), (0.1, 4, 2.5)), None),
        (TOILET, ((0, 0, 1.25), (0, 4, 2.5)), None),
        (TOILET, ((0, 0, 1.7), (0.1, 4, 1.6)), None),  # its foot was hidden
        (TOILET, ((0, 0, 2.3), (0.1, 4, 0.4)), "next_to"),  # a lintel
        (TOILET, ((0, 1.5, 1.25), (0.1, 2, 2.5)), "next_to"),  # it ends before them
        (standing("door", 0, (0.05, 0.9, 2), x=-0.1), ((0, 0, 1.25), (0.1, 4, 2.5)), "next_to"),
        (standing("picture", 1.2, (0.02, 0.5, 0.5), x=0.06), ((0, 0, 1.25), (0.1, 4, 2.5)), "above"),
        (standing("picture", 1.2, (0.02, 0.5, 0.5), x=0.03), ((0.07, 0, 1.25), (0.04, 4, 2.5)), None),
    ],
)
def test_no_relation_crosses_a_wall(subject, wall, kind, turned):
    boxes = [subject, BED, ("wall", *wall), FLOOR]
    if turned:
        boxes = [(label, (y, x, z), (size[1], size[0], size[2])) for label, (x, y, z), size in boxes]
    found = find_relations(scene_of(*boxes).objects)
    assert [name for name, others in found[0].items() if 1 in others] == [kind] * bool(kind)
    assert kind or 0 not in found[1].get("next_to", ())


def test_nothing_is_against_a_slanted_walls_fat_box():
    assert find_relations(scene_of(DESK, ("wall", (0, 0, 1), (3, 3, 2)), FLOOR).objects)[0] == {}


_lengths = st.integers(0, 16).map(lambda eighths: eighths / 8)
_triples = st.tuples(_lengths, _lengths, _lengths)
_labels = st.sampled_from(["desk", "box", "cup", "wall", "bed", "shelf", "picture"])


@pytest.mark.slow
@given(st.lists(st.tuples(_labels, _triples, _triples), max_size=10))
def test_relations_are_sparse_and_survive_mirroring_and_reordering(boxes):
    objects = scene_of(*boxes).objects
    found = find_relations(objects)
    mirrored = [replace(box, center=(-box.center[0], *box.center[1:])) for box in reversed(objects)]
    assert find_relations(mirrored) == found
    for key, related in found.items():
        others = [other for ids in related.values() for other in ids]
        assert key not in others
        assert len(others) <= 5


@pytest.mark.slow
def test_most_of_sr3ds_support_relations_are_stated(reference_data):
    path = reference_data / TABLE_NAME
    table, stated = read_table(path), []
    for row in map(json.loads, (reference_data / "scenes" / "sr3d_relations.jsonl").read_text().splitlines()):
        if row["relation"] in ("supported-by", "supporting"):
            pair = (row["target_id"], row["anchor_ids"][0])
            upper, lower = pair if row["relation"] == "supported-by" else pair[::-1]
            graph = build_graph(read_scene(row["scene_id"], table[row["scene_id"]], path))
            stated.append(any(n.id == upper and lower in n.relations.get("on", ()) for n in graph.nodes))
    assert len(stated) == 49
    assert sum(stated) / len(stated) >= 0.85
