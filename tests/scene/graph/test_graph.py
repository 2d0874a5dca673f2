import json
from dataclasses import replace

import pytest

from spatial_evals.records import Pose
from spatial_evals.scene.graph.nodes import build_graph
from spatial_evals.scene.graph.text import GraphText
from support.scans import ROOM, scene_of

SCENE = scene_of(*ROOM)


def document(text):
    return json.loads(text[text.index('{"objects"') :])


def test_a_line_gives_id_label_color_centre_size_and_relations():
    lines = GraphText(build_graph(SCENE)).text().splitlines()
    assert "#7 lamp: yellow, at (2.70, 0.50, 0.95), size 0.20 x 0.20 x 0.40; on #6 desk" in lines
    assert [line.split()[1] for line in lines[-6:]] == ["ceiling:", "floor:", *["wall:"] * 4]
    assert len(lines) == 1 + len(ROOM)


@pytest.mark.parametrize(("facing", "stated"), [(0, 0), (359.7, 0), (-90, 270), (134.6, 135)])
def test_a_front_is_stated_and_explained_only_where_it_is_known(facing, stated):
    objects = tuple(replace(box, facing_deg=facing) if box.id == 8 else box for box in SCENE.objects)
    graph = build_graph(replace(SCENE, objects=objects))
    legend, _, lines = GraphText(graph).text().partition("\n")
    assert f"size 0.50 x 0.50 x 0.90; facing {stated} degrees; next to #6 desk" in lines
    assert lines.count("facing") == 1 and "90 faces +y" in legend
    records = document(GraphText(graph, "json").text())["objects"]
    assert {record["id"]: record["facing_deg"] for record in records if "facing_deg" in record} == {8: stated}
    assert not any("facing" in GraphText(build_graph(SCENE), form).text() for form in ("text", "json"))


def test_an_object_that_is_listed_twice_appears_once_with_both_listings_captions():
    graph = build_graph(scene_of(*ROOM, *ROOM))
    assert graph.nodes == build_graph(SCENE).nodes
    text = GraphText(graph.with_captions({7: ["tall"], 7 + len(ROOM): ['a "bright"\none']})).text()
    assert 'on #6 desk; described as "tall", "a \\"bright\\" one"' in text


def test_a_budget_names_what_it_leaves_out_and_no_relation_points_there():
    graph = build_graph(SCENE, max_objects=3)
    assert [node.label for node in graph.nodes] == ["cabinet", "couch", "desk"]
    assert not any(node.relations for node in graph.nodes)
    assert "lamp (1), picture (1), plant (1), wall (4)." in GraphText(graph).text()
    assert sum(document(GraphText(graph, "json").text())["omitted_for_space"].values()) == len(ROOM) - 3


def test_the_viewer_follows_an_unchanged_scene():
    written = GraphText(build_graph(SCENE))
    text = written.text(Pose(0, 0, 90), "relative")
    assert text.startswith(written.text(Pose(0, 0, 90)))
    assert text.startswith(written.text())
    assert "is at (0.00, 0.00) with heading 90 degrees" in text
    assert "#6 desk: right, 3 o'clock, 2.60 m (0.00 ahead, 2.60 right)" in text
    assert "#7 lamp: right, 3 o'clock, 2.75 m (0.50 ahead, 2.70 right)" in text
    assert written.text(Pose(0, 0, 90), "none") == written.text()


@pytest.mark.parametrize("viewer", ["none", "pose", "relative"])
def test_json_is_one_document(viewer):
    found = document(GraphText(build_graph(SCENE), "json").text(Pose(1, 0, 180), viewer))
    lamp = next(record for record in found["objects"] if record["id"] == 7)
    assert (lamp["center"], lamp["relations"]) == ([2.7, 0.5, 0.95], {"on": [6]})
    assert ("viewer" in found, "from_viewer" in found) == (viewer != "none", viewer == "relative")
    if viewer == "relative":
        seen = next(record for record in found["from_viewer"] if record["id"] == 7)
        assert (seen["direction"], seen["ahead"], seen["left"]) == ("behind", -1.7, -0.5)


@pytest.mark.parametrize("form", ["text", "json"])
def test_spans_follow_a_given_order(form):
    order = list(range(len(ROOM)))[::-1]
    written = GraphText(build_graph(SCENE).in_order(order), form)
    text = written.text(Pose(0, 0, 0), "relative")
    assert sorted(written.spans, key=written.spans.get) == order
    for key, (start, end) in written.spans.items():
        assert text[start:end].startswith(f"#{key} {ROOM[key][0]}:" if form == "text" else f'{{"id": {key},')
        assert "\n" not in text[start:end]
        assert text[end] in ",\n"
    with pytest.raises(ValueError, match="each of the graph's objects once"):
        build_graph(SCENE).in_order([1, 2])
