"""twins: its options, reading and metrics. test_twins_properties.py checks the pairs themselves."""

import json

import pytest

from spatial_evals import Evaluation, SpatialEvalsError, evaluate, score
from spatial_evals.plugins.baselines.geometry import GeometryBaseline
from spatial_evals.tasks.generated.twins.answers import answer_in
from support.blocks import write_blocks
from support.hosts import run_inspect, run_lm_eval
from support.lines import write_lines
from support.twin_models import reader

SIDES, NUMBERS = ("back", "front", "left", "right"), tuple(map(str, range(21)))
TABLES, THINGS = ("brown table", "white table"), ("blue sofa", "trash can", "tv stand")


@pytest.mark.parametrize(
    ("text", "possible", "answer"),
    [
        ("Behind me.", SIDES, "back"),
        ("It is right behind you", SIDES, "back"),
        ("in front of me", SIDES, "front"),
        ("To my LEFT", SIDES, "left"),
        ("front-left", SIDES, None),
        ("left or right", SIDES, None),
        ("It is not on my left", SIDES, None),
        ("front, back, left, right", SIDES, None),
        ("Three", NUMBERS, "3"),
        ("None.", NUMBERS, "0"),
        ("There are 12 balls on my left", NUMBERS, "12"),
        ("2 or 3", NUMBERS, None),
        ("3 of the 45", NUMBERS, None),
        ("the brown one", TABLES, "brown table"),
        ("White", TABLES, "white table"),
        ("table", TABLES, None),
        ("It is under the white table.", TABLES, "white table"),
        ("couch", THINGS, "blue sofa"),
        ("the garbage bin", THINGS, "trash can"),
        ("The trash can is nearer to me than the blue sofa", THINGS, "trash can"),
        ("The trash can is farther than the blue sofa", THINGS, None),
        ("blue sofa, trash can", THINGS, None),
        ("Yes, I can see it.", ("yes", "no"), "yes"),
        ("No, it is hidden", ("yes", "no"), "no"),
        ("yes or no", ("yes", "no"), None),
        ("No idea", ("yes", "no"), None),
    ],
)
def test_an_answer_is_read_or_left(text, possible, answer):
    assert answer_in(text, possible, "Which is closer to me?") == answer


def test_a_name_within_a_longer_one_is_not_an_answer():
    assert answer_in("The table lamp is on the stove.", ("table", "stove"), "", ["table lamp"]) == "stove"
    assert answer_in("The table lamp is on the table.", ("table", "stove"), "", ["table lamp"]) == "table"
    assert answer_in("I would say box B", ("box A", "box B"), "") == "box B"


def test_a_sentence_may_leave_out_a_colour_that_tells_nothing():
    hung, labels = ("orange clock", "yellow picture"), ("clock", "picture")
    assert answer_in("The clock is lower.", hung, "", labels) == "orange clock"
    assert answer_in("The clock, then the yellow picture", hung, "", labels) is None
    assert answer_in("It is under the table", TABLES, "", ["table"]) is None


@pytest.mark.parametrize(
    "labels", [("Chair.001", "Lamp.002", "Desk (big)"), ("कुर्सी", "मेज़", "किताब"), ("kid's bike", "A/C", "TV")]
)
def test_labels_are_taken_as_people_write_them(labels, tmp_path):
    places = ([0, 0, 0.25], [2, 0.5, 0.25], [-1, 2, 0.25])
    things = [{"label": a, "center": b, "size": [0.5] * 3} for a, b in zip(labels, places, strict=True)]
    (tmp_path / "room.json").write_text(json.dumps(things))
    options = {"scenes_dir": tmp_path, "pairs": 12, "skills": "height"}
    items = Evaluation("twins", **options).items
    assert {item.references[0] for item in items} == set(labels)
    assert evaluate("twins", reader, **options)["lift"] == 100
    assert score("twins", {item.id: f"The {item.references[0]}." for item in items}, **options)["lift"] == 100


def test_the_metrics_by_hand():
    options = {"pairs": 8, "skills": "height", "level": "1,2"}
    items = Evaluation("twins", **options).items
    pairs = sorted(zip(items[::2], items[1::2], strict=True), key=lambda pair: pair[0].tags["level"])
    # For each pair, whose reference each twin gets as its reply. Level 1 sums to 2.5 of 4, and level 2 to 1.
    plans = [(0, 1), (0, 1), (0, None), (0, 0), (0, 1), (0, 1), (1, 0), (1, 1)]
    replies = {
        item.id: "lamp" if at is None else pair[at].references[0]
        for pair, plan in zip(pairs, plans, strict=True)
        for item, at in zip(pair, plan, strict=True)
    }
    report = score("twins", replies, **options)
    assert [report[name] for name in ("lift", "both", "accuracy", "level_height")] == [43.75, 50, 68.75, 1]
    assert [report.breakdown["level"][level]["lift"].value for level in "12"] == [62.5, 25]
    del replies[items[0].id]
    partial = score("twins", replies, partial=True, **options)
    assert (partial.metrics["lift"].n, partial.counts["incomplete_pairs"]) == (7, 1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"skills": "colour"}, "choose from direction"),
        ({"level": 5}, "choose from 1, 2, 3, 4"),
        ({"pairs": 10**6}, "200000"),
        ({"source": "room"}, "Did you mean 'rooms'"),
        ({"source": "scannet"}, "fetch twins scenes"),
        ({"source": "scannet", "split": "train"}, "Only generated rooms"),
        ({"source": "scannet", "skills": "sight"}, "needs generated rooms"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(SpatialEvalsError, match=message):
        Evaluation("twins", **options).check()


def test_fewer_pairs_than_skills_are_no_fault_of_the_scenes():
    assert len(Evaluation("twins", skills="direction,height,count", pairs=2).items) == 4


def test_own_scenes_are_never_passed_over_and_intervals_resample_them(tmp_path):
    write_blocks(tmp_path, scenes=1)
    with pytest.raises(SpatialEvalsError, match="takes no other scenes"):
        Evaluation("twins", source="rooms", scenes_dir=tmp_path / "scenes").check()
    report = evaluate("twins", lambda request: "left", scenes_dir=tmp_path / "scenes", pairs=8)
    assert {item.scene_id for item in report.items} == {"room0"} and report.metrics["lift"].low is None
    assert "source:own" in report.signature
    (tmp_path / "scenes/room0.json").write_text(
        json.dumps([{"label": "wall", "center": [0] * 3, "size": [1] * 3}])
    )
    with pytest.raises(SpatialEvalsError, match="No twins can be made of room0"):
        Evaluation("twins", scenes_dir=tmp_path / "scenes").check()


@pytest.mark.slow
@pytest.mark.parametrize("options", [{}, {"format": "json"}, {"control": "turned"}, {"cot": True}])
def test_the_baseline_answers_every_skill(options):
    baseline = GeometryBaseline()
    report = evaluate("twins", lambda request: baseline(request.prompt.full_text), pairs=64, **options)
    assert {skill["lift"].value for skill in report.breakdown["skill"].values()} == {100}
    assert len(report.breakdown["skill"]) == 8


@pytest.mark.slow
@pytest.mark.parametrize("context", ["blind", "swapped", "bev", "multiview", "ego", "points"])
def test_every_context_is_exported_and_scored(context, run, tmp_path):
    flags = ["--size", 64] * (context in ("bev", "multiview", "ego")) + ["--n-points", 50] * (
        context == "points"
    )
    run("export", "twins", "--pairs", 4, "--context", context, *flags, "-o", path := tmp_path / "twins.jsonl")
    rows = list(map(json.loads, path.read_text().splitlines()))
    answers = [item.references[0] for item in Evaluation("twins", pairs=4).items]
    write_lines(path, [row | {"prediction": answer} for row, answer in zip(rows, answers, strict=True)])
    assert run("score", "twins", path, "--json").json["metrics"]["lift"]["value"] == 100


@pytest.mark.slow
@pytest.mark.parametrize("host", [run_inspect, run_lm_eval])
def test_both_hosts(host, chat_server):
    twins = Evaluation("twins", pairs=8)
    answers = {twins.prompt(item).text: item.references[0] for item in twins.items}
    chat_server.reply = lambda request: answers[request.text]
    result = host("twins", chat_server, pairs=8)
    assert [result.metrics[name] for name in ("lift", "both", "lift_skill_sight")] == [100] * 3


@pytest.mark.slow
@pytest.mark.parametrize("control", ["none", "turned"])
def test_max_objects_never_drops_what_a_question_needs(control):
    report = evaluate("twins", reader, pairs=32, max_objects=2, control=control)
    assert report["lift"] == 100
    twins = Evaluation("twins", pairs=1, skills="direction", level=1, max_objects=2)
    assert twins.prompt(twins.items[0]).text.count(", size 0") <= 2


@pytest.mark.slow
@pytest.mark.parametrize("control", ["swapped", "scrambled", "turned"])
def test_a_control_takes_the_twins_own_mesh(control):
    def heights(**options):
        clouds = []
        options |= {"pairs": 2, "skills": "height", "context": "points", "n_points": 300}
        evaluate("twins", lambda request: clouds.append(request.points) or "left", **options)
        return [cloud[:, 2] for cloud in clouds]

    shown = heights(control=control)
    assert [len(cloud) for cloud in shown] == [300] * 4
    if control == "turned":
        assert [cloud.max() for cloud in shown] == pytest.approx([z.max() for z in heights()], abs=0.1)


@pytest.mark.slow
def test_twins_are_made_of_predicted_objects_and_say_so(reference_data):
    options = {"source": "scanqa", "objects": "predicted", "data_dir": reference_data}
    report = evaluate("twins", reader, pairs=5, scene_ids="scene0011_00,scene0050_00", **options)
    assert report["lift"] == 100 and report.signature_fields["objects"].startswith("predicted-")


def test_a_template_is_not_told_that_it_lacks_details(tmp_path, capsys, caplog):
    (path := tmp_path / "prompt.txt").write_text("{{ scene }}\n{{ question }}\n{{ instruction }}")
    report = evaluate("twins", reader, pairs=1, prompt_file=path)
    assert "details" not in " ".join([*report.warnings, capsys.readouterr().err, caplog.text])
