"""Six numbers and Chat-Scene's tokens mean the same, however they come in."""

import json

import pytest

from spatial_evals import Accumulator, SpatialEvalsError, evaluate, score
from support.grounding import SCENES, cube, write_grounding
from support.proposals import write_own, write_ready_made

# The table is cube 2. As corners, its centre and size below are a sound box too, elsewhere.
SIX = {"corners": [4, 0, 0, 5, 1, 1.0], "center-size": [4.5, 0.5, 0.5, 1, 1, 1]}
TABLE = {"scanrefer": f"{SCENES[0]}_2_0", "multi3drefer": f"{SCENES[0]}_1"}
FORMS = {
    "list": lambda six: six,
    "rows": lambda six: [six[:3], six[3:]],
    "text": json.dumps,
    "bare text": lambda six: " ".join(map(str, six)),
    "rows as text": lambda six: json.dumps([six[:3], six[3:]]),
}


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return write_grounding(tmp_path_factory.mktemp("data"))


def from_values(name, content, **options):
    return score(name, {TABLE[name]: content}, partial=True, **options)


def accumulated(name, content, **options):
    accumulator = Accumulator(name, **options)
    accumulator.update({TABLE[name]: content})
    return accumulator.report()


def asked(name, content, **options):
    return evaluate(name, lambda request: content, subset=[TABLE[name]], progress=False, **options)


@pytest.mark.parametrize("way", [from_values, accumulated, asked])
@pytest.mark.parametrize("name", TABLE)
@pytest.mark.parametrize("box_format", SIX)
@pytest.mark.parametrize("extract", ["answer", "none"])
def test_a_named_format_holds_everywhere_and_in_the_result(way, name, box_format, extract, data, tmp_path):
    for form, write in FORMS.items():
        content = write(SIX[box_format])
        content = [content] if form == "rows" and name == "multi3drefer" else content
        report = way(name, content, data_dir=data, answer="boxes", extract=extract, box_format=box_format)
        assert report["all_0.5"] == 100, form
    report.save(tmp_path / "result.json")
    again = score(name, tmp_path / "result.json")
    assert (again["all_0.5"], again.signature) == (100, report.signature)


@pytest.mark.parametrize("way", [from_values, accumulated])
@pytest.mark.parametrize("name", TABLE)
@pytest.mark.parametrize("form", ["list", "text", "bare text"])
@pytest.mark.parametrize("extract", ["answer", "none"])
def test_without_a_prompt_or_a_format_they_are_refused(way, name, form, extract, data):
    with pytest.raises(SpatialEvalsError, match=r"six numbers.*box.format"):
        way(name, FORMS[form]([0.1, 0.2, 0.3, 1, 1, 1]), data_dir=data, extract=extract)


@pytest.mark.parametrize("name", TABLE)
@pytest.mark.parametrize("form", ["list", "text"])
def test_the_prompt_for_boxes_asks_for_corners(name, form, data):
    report = asked(name, FORMS[form](SIX["corners"]), data_dir=data, answer="boxes")
    assert report["all_0.5"] == 100 and "box_format:corners" in report.signature


@pytest.mark.parametrize("options", [{}, {"answer": "boxes", "instruction": "Give its centre and size."}])
def test_other_prompts_give_them_no_order(options, data, tmp_path):
    with pytest.raises(SpatialEvalsError, match="box_format"):
        asked("scanrefer", SIX["corners"], data_dir=data, **options)
    report = asked("scanrefer", str(SIX["center-size"]), data_dir=data, **options)
    assert report.counts["unparsed"] == 1 and "box_format" in " ".join(report.warnings)
    report.save(tmp_path / "result.json")
    told = score("scanrefer", tmp_path / "result.json", box_format="center-size")
    assert told["all_0.5"] == 100 and "box_format:center-size" in told.signature


def test_a_young_models_values_need_their_format_too(data):
    with pytest.raises(SpatialEvalsError, match="box_format"):
        accumulated("scanrefer", SIX["corners"], data_dir=data, malformed="wrong")


def test_named_corners_are_corners_under_any_format(data):
    reply = "Answer: min: [4, 0, 0], max: [5, 1, 1]"
    assert asked("scanrefer", reply, data_dir=data, box_format="center-size")["all_0.5"] == 100


def test_detections_follow_the_same_rule(tmp_path):
    truth = tmp_path / "truth.json"
    truth.write_text(json.dumps([{"scene_id": "a", "targets": [{"label": 2, "box": cube(2)}]}]))
    found = {"boxes": [SIX["center-size"]], "labels": [2], "scores": [1]}
    for content in (found, json.dumps(found)):
        with pytest.raises(SpatialEvalsError, match="box_format"):
            Accumulator("scannet_detection", ground_truth=truth).update({"a": content})
        with pytest.raises(SpatialEvalsError, match="--box-format center-size"):
            score("scannet_detection", {"a": content}, ground_truth=truth)
        accumulator = Accumulator("scannet_detection", ground_truth=truth, box_format="center-size")
        accumulator.update({"a": content})
        accumulator.report().save(tmp_path / "result.json")
        assert score("scannet_detection", tmp_path / "result.json")["mean_ap_2_0.5"] == 100


@pytest.mark.parametrize("way", [from_values, accumulated])
@pytest.mark.parametrize("options", [{}, {"answer": "ids"}, {"answer": "ids", "extract": "answer"}])
@pytest.mark.parametrize("content", ["<OBJ002>.", ["<OBJ002>"]])
def test_proposal_tokens_are_refused_with_true_objects(way, options, content, data):
    with pytest.raises(SpatialEvalsError, match=r"Chat-Scene.*proposals.*object_table"):
        way("multi3drefer", content, data_dir=data, **options)


def test_proposal_tokens_are_read_with_their_proposals(data, tmp_path):
    boxes = [{"label": "table", "box": cube(2)}]
    options = {"data_dir": data, "answer": "ids", "extract": "answer"}
    own = write_own(tmp_path / "own.json", boxes, SCENES)
    assert from_values("scanrefer", "<OBJ000>.", object_table=own, **options)["all_0.5"] == 100
    write_ready_made(data, boxes, SCENES)
    with pytest.raises(SpatialEvalsError, match="object_table"):  # the ready-made ones end at 49
        from_values("scanrefer", "<OBJ073>.", objects="predicted", **options)
    with pytest.raises(SpatialEvalsError, match="nr3d cannot be scored on proposals"):
        score("nr3d", {"2": "<OBJ002>"}, data_dir=data, extract="answer")


def test_a_models_token_is_no_true_id_unless_it_was_asked_for(data):
    for content in ("<OBJ002>", ["<OBJ002>"]):
        with pytest.raises(SpatialEvalsError, match=r"has no score: 1 of 1 .*Chat-Scene.*object_table"):
            asked("scanrefer", content, data_dir=data)
    report = asked("scanrefer", "<OBJ002>", data_dir=data, keep_going=True)
    assert (report["all_0.5"], report.counts["unparsed"]) == (0, 1) and "Chat-Scene" in report.warnings[0]
    assert (
        asked("scanrefer", "<OBJ002>", data_dir=data, instruction="Reply as in <OBJ007>.")["all_0.5"] == 100
    )
