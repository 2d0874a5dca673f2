import json
import math
import re
from dataclasses import replace

import pytest

from spatial_evals.errors import InputError, MissingDataError, OptionError
from spatial_evals.evaluation import Evaluation
from spatial_evals.records import Hints
from support import scans

NUMBER = r"(-?[\d.]+)"


@pytest.fixture
def data(tmp_path):
    return scans.write_data_folder(tmp_path)


def prompts(data, benchmark="sqa3d", **options):
    evaluation = Evaluation(benchmark, data_dir=data, **options)
    evaluation.check()
    return {item.id: evaluation.prompt(item).text for item in evaluation.items}


def first_prompt(data, benchmark="sqa3d", **options):
    return next(iter(prompts(data, benchmark, **options).values()))


def context_field(data, benchmark="sqa3d", **options):
    return Evaluation(benchmark, data_dir=data, **options).signature_fields()["context"]


def offset_in(prompt, object_id, viewer):
    """How far ahead and to the left an object is, from the prompt's own words."""
    if viewer == "relative":
        found = re.search(rf"#{object_id} .* m \({NUMBER} (ahead|back), {NUMBER} (left|right)\)", prompt)
        return float(found[1]) * (1 if found[2] == "ahead" else -1), float(found[3]) * (
            1 if found[4] == "left" else -1
        )
    x, y, heading = map(
        float, re.search(rf"is at \({NUMBER}, {NUMBER}\) with heading {NUMBER}", prompt).groups()
    )
    center = map(float, re.search(rf"^#{object_id} .*?at \({NUMBER}, {NUMBER},", prompt, re.M).groups())
    offset = (complex(*center) - complex(x, y)) / math.e ** (1j * math.radians(heading))
    return offset.real, offset.imag


@pytest.mark.parametrize("viewer", ["pose", "relative"])
def test_the_prompt_places_the_viewer(data, viewer):
    facing_the_couch = prompts(data, viewer=viewer)["220602000001"]
    assert offset_in(facing_the_couch, 6, viewer) == pytest.approx((-0.1, -2.4))


@pytest.mark.slow
@pytest.mark.parametrize("viewer", ["pose", "relative"])
def test_sqa3ds_statements_hold_in_the_prompts(reference_data, viewer):
    evaluation, held = Evaluation("sqa3d", data_dir=reference_data, viewer=viewer), []
    for line in (reference_data / "sqa3d" / "test_direction_checks.jsonl").read_text().splitlines():
        check = json.loads(line)
        prompt = evaluation.prompt(evaluation.items_by_id[str(check["question_id"])]).text
        ahead, left = offset_in(prompt, check["object_id"], viewer)
        held.append({"left": left, "right": -left, "behind": -ahead}.get(check["stated"], ahead) > 0)
    assert len(held) == 342
    assert sum(held) / len(held) >= 0.96


@pytest.mark.parametrize("options", [{}, {"max_objects": 2}, {"context": "swapped"}])
def test_answers_and_object_ids_change_no_prompt(data, options):
    before, path = prompts(data, "scanqa", **options), data / "scanqa" / "ScanQA_v1.0_val.json"
    changed = {"answers": ["plant"], "object_ids": [11], "object_names": ["plant"]}
    path.write_text(json.dumps([row | changed for row in json.loads(path.read_text())]))
    assert prompts(data, "scanqa", **options) == before


@pytest.mark.parametrize(
    ("benchmark", "options", "field"),
    [
        ("sqa3d", {}, "graph(viewer=pose)"),
        ("sqa3d", {"relations": False, "viewer": "none"}, "graph(relations=no,viewer=none)"),
        ("sqa3d", {"relations": "next to,on"}, "graph(relations=on+next_to,viewer=pose)"),
        ("scanqa", {"viewer": "relative", "relations": True}, "graph"),
        ("scanqa", {"item_captions": True}, "graph(item_captions=yes,privileged=yes)"),
        ("scanqa", {"context": "swapped", "seed": 3}, "graph"),
    ],
)
def test_the_signature_names_the_options_and_survives_a_log(data, benchmark, options, field):
    assert context_field(data, benchmark, **options) == field
    logged = Evaluation(benchmark, data_dir=data, **options).options
    assert Evaluation(benchmark, **logged).signature_fields()["context"] == field


def test_relations_can_be_chosen(data):
    prompt = first_prompt(data, relations="on")
    assert "; on #6 desk" in prompt
    assert "next to" not in prompt
    with pytest.raises(OptionError, match="all, none, or some of on, inside"):
        first_prompt(data, relations="behind")


def test_captions_are_signed_by_content(data):
    one, other = data / "one.json", data / "other.json"
    one.write_text('{"scene9000_00": {"7": "a reading lamp", "8": ["a seat"]}}')
    other.write_text('{"scene9000_00": {"8": ["a seat"], "7": ["a reading lamp"]}}')
    assert 'on #6 desk; described as "a reading lamp"' in first_prompt(data, captions=one)
    assert context_field(data, captions=one) == context_field(data, captions=other) != context_field(data)
    other.write_text('{"scene9000_00": {"lamp": "a reading lamp"}}')
    with pytest.raises(InputError, match="'lamp' must be an object's id"):
        first_prompt(data, captions=other)


@pytest.mark.parametrize("asked", [False, True])
def test_an_items_own_captions_appear_only_when_asked_for_and_only_for_it(data, asked):
    evaluation = Evaluation("scanqa", data_dir=data, item_captions=asked)
    first, second = evaluation.items[:2]
    assert ("glows" in evaluation.prompt(replace(first, hints=Hints(captions={7: "glows"}))).text) == asked
    assert "glows" not in evaluation.prompt(second).text


@pytest.mark.parametrize(
    ("pose_error", "viewer", "note"),
    [(0, "pose", "8 of 8 statements"), (180, "none", "0 of 8 statements"), (None, "none", "have no poses")],
)
def test_unconfirmed_poses_are_used_only_if_the_situations_bear_them_out(
    data, caplog, pose_error, viewer, note
):
    scans.write_real3dqa(data, pose_error=pose_error)
    assert ("The viewer" in first_prompt(data, "real3dqa_rotation", shard="0/2")) == (viewer == "pose")
    assert ("viewer=none" in caplog.text) == (viewer == "none")
    assert context_field(data, "real3dqa_rotation") == f"graph(viewer={viewer})"
    assert note in " ".join(Evaluation("real3dqa_rotation", data_dir=data).scenes.notes())


def test_a_missing_alignment_that_misplaces_the_viewer_is_reported(data, caplog):
    turned = [(label, (-x, -y, z), size, rgb) for label, (x, y, z), size, rgb in scans.ROOM]
    entry = {"objects": scans.table_entry(turned)["objects"]}
    scans.write_table(data, entries=dict.fromkeys(scans.SCENE_IDS, entry))
    first_prompt(data)
    assert "no axis_alignment" in caplog.text


def scene_part(prompt):
    return prompt.partition("\n\nThe viewer")[0]


def test_swapped_shows_another_rooms_graph_whatever_part_is_run(tmp_path):
    ids = ["scene9000_00", "scene9000_01", *(f"scene900{number}_00" for number in range(1, 6))]
    data = scans.write_data_folder(tmp_path, ids)
    own, swapped = prompts(data), prompts(data, context="swapped")
    for key, prompt in swapped.items():
        assert scene_part(prompt) != scene_part(own[key])
        assert scene_part(prompt) in map(scene_part, own.values())
        assert prompt.removeprefix(scene_part(prompt)) == own[key].removeprefix(scene_part(own[key]))
    for part in ({"shard": "1/3"}, {"subset": "220602000009"}):
        assert prompts(data, context="swapped", **part).items() <= swapped.items()
    assert prompts(data, context="swapped", seed=1) != swapped


def test_a_swapped_viewer_stands_within_the_other_room(data):
    moved = [(label, (x + 50, y, z), size, rgb) for label, (x, y, z), size, rgb in scans.ROOM]
    entries = dict(zip(scans.SCENE_IDS, [scans.table_entry(), scans.table_entry(moved)], strict=True))
    scans.write_table(data, entries=entries)
    assert "is at (50.20, 0.10)" in first_prompt(data, context="swapped")


def test_swapped_needs_two_rooms(tmp_path):
    with pytest.raises(OptionError, match="just one room"):
        prompts(scans.write_data_folder(tmp_path, ["scene9000_00", "scene9000_01"]), context="swapped")


def test_swapped_works_on_generated_rooms():
    swapped, own = Evaluation("rooms", context="swapped"), Evaluation("rooms")
    for item in own.items[::100]:
        assert scene_part(swapped.prompt(item).text) != scene_part(own.prompt(item).text)


def test_swapped_takes_partners_only_from_scenes_that_are_here(tmp_path):
    scans.write_table(tmp_path)
    scans.write_scanqa(tmp_path, [*scans.SCENE_IDS, "scene9002_00"])
    evaluation = Evaluation("scanqa", context="swapped", data_dir=tmp_path)
    evaluation.check([item for item in evaluation.items if item.scene_id in scans.SCENE_IDS])
    with pytest.raises(MissingDataError, match="scene9002_00"):
        evaluation.prompt(evaluation.items[-1])
