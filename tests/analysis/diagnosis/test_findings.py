"""A planted fault is told first, and nothing is told that was not planted."""

import random

import pytest

from spatial_evals import score
from spatial_evals.analysis.diagnosis.diagnose import diagnose, differences
from spatial_evals.analysis.result import Result
from support.faulty_models import (
    Bench,
    bench,
    exchanged,
    half_scale,
    half_size,
    layout_model,
    one_too_high,
    write_own,
)

pytestmark = pytest.mark.slow
SIDES = ["front", "left", "back", "right"]


def sentences(result):
    return [finding.sentence for finding in diagnose(result).findings]


@pytest.fixture
def own(tmp_path, monkeypatch):
    def make(rows):
        monkeypatch.setenv("SPATIAL_EVALS_CATALOGUE", str(write_own(tmp_path, rows)))
        return Bench("own")

    return make


def asked(count, text, answers, scenes=40, **fields):
    dice = random.Random(text)
    return [(f"room{at % scenes}", text, dice.choice(answers), fields) for at in range(count)]


def turned(item, answer, dice):
    return SIDES[(SIDES.index(answer) + 1) % 4] if answer in SIDES else answer


def always_left(item, answer, dice):
    return "left" if answer in SIDES else answer


@pytest.mark.parametrize("rate", [1, 0.6])
@pytest.mark.parametrize(
    ("fault", "words"),
    [
        (exchanged, "It exchanges left and right"),
        (one_too_high, "Its counts are one too high"),
        ("blind_behind", "Where the target is behind the viewer"),
        (turned, "off by a quarter turn to the left"),
        (always_left, 'It favours the answer "left"'),
    ],
)
def test_a_planted_fault_is_the_one_finding(fault, words, rate):
    rooms = bench("rooms")
    fault = getattr(rooms, fault) if isinstance(fault, str) else fault
    (sentence,) = sentences(rooms.result(rooms.model(rate, rooms.any_option, fault)))
    assert words in sentence


@pytest.mark.parametrize("types", [{"direction", "route"}, {"distance"}])
def test_an_exchange_in_some_skills_is_no_coin_flip(own, types):
    sizes = {"direction": 200, "route": 200, "distance": 400}
    rows = [row for skill, count in sizes.items() for row in asked(count, skill, ["left", "right"])]
    questions = own(rows + asked(300, "Is there one?", ["yes", "no"]))

    def fault(item, answer, dice):
        return exchanged(item, answer, dice) if item.question.text in types else answer

    (sentence,) = sentences(questions.result(questions.model(1, None, fault)))
    assert sentence == (
        f"It exchanges left and right where the skill is {' or '.join(sorted(types))}: "
        "it is right 0 times and says the opposite 400 times."
    )


@pytest.mark.parametrize("count", [30, 200])
@pytest.mark.parametrize("reply", ["I don't know", "blick"])
def test_a_blind_spot_is_told_whatever_is_replied_there(own, count, reply):
    things = [f"thing{letter}" for letter in "abcdefghij"]
    questions = own(asked(count, "What is behind you?", things) + asked(800, "What is beside you?", things))
    result = questions.result(
        lambda item, dice: reply if "behind" in item.question.text else item.references[0]
    )
    (sentence,) = sentences(result)
    assert sentence.startswith('Where the question says "behind"') and f" of {count} " in sentence


def test_a_blind_spot_shows_in_a_short_run_of_many_types():
    twins = Bench("twins", 240)
    for seed in range(3):
        found = sentences(twins.result(twins.model(0.9, twins.any_option, twins.blind_behind), seed))
        assert "behind" in found[0]


def test_few_scenes_show_a_fault_but_not_a_scene_that_fails_whole(own):
    rows = asked(60, "How many?", ["1", "2", "3", "4"], scenes=2)
    rows += [("room2", "What colour?", "red")] * 60 + asked(
        90, "What is it?", ["cup", "pen", "hat"], scenes=3
    )
    questions = own(rows)
    found = diagnose(questions.result(questions.model(1, None, one_too_high)))
    assert [f.sentence for f in found.findings] == [
        "Its counts are one too high in 60 of 60 answers, and right in 0."
    ]
    assert "holds for these scenes" in found.notes[0]
    assert not sentences(
        questions.result(lambda i, dice: "blick" if i.scene_id == "room2" else i.references[0])
    )


def test_a_constant_answer_is_told_though_it_is_never_right():
    (sentence,) = sentences(bench("rooms").result(lambda item, dice: "yes"))
    assert 'favours the answer "yes": it gives it to 1,000 of 1,000' in sentence


def test_a_finding_names_the_items_that_it_is_about():
    rooms = bench("rooms")
    found = diagnose(rooms.result(rooms.model(1, None, exchanged)))
    sided = [i for i in rooms.items if "left" in i.references[0] or "right" in i.references[0]]
    assert set(found.findings[0].ids) == {item.id for item in sided}
    assert found.directions["left"] == {"right": tuple(i.id for i in sided if i.references == ("left",))}
    assert found.skills["diagonal"].score.value == 0 and found.skills["count"].score.value == 100


def test_under_a_mirror_the_mirrored_references_count():
    mirrored = Bench("rooms", 400, control="mirrored", context="graph")
    true = {item.id: item.references[0] for item in bench("rooms").items}
    assert sentences(mirrored.result(mirrored.model(1, None))) == []
    found = diagnose(mirrored.result(lambda item, dice: true[item.id]))
    assert "It exchanges left and right" in found.findings[0].sentence
    on_the_left = {
        item.id
        for item in mirrored.items
        if item.references == ("left",) and item.tags["type"] == "direction"
    }
    assert on_the_left and on_the_left <= set(found.slices["angle"]["left"].ids)


@pytest.mark.parametrize("guess", ["any_answer", "same_kind", "other_of_its_kind", "nonsense", "near_count"])
def test_random_errors_have_no_finding(guess):
    rooms = bench("rooms")
    for seed, rate in enumerate([0.2, 0.5, 0.8]):
        assert sentences(rooms.result(rooms.model(rate, getattr(rooms, guess)), seed)) == []


@pytest.mark.parametrize(
    ("count", "elsewhere", "is_told"), [(600, 0.8, True), (60, 0.8, False), (600, 0.5, False)]
)
def test_a_coin_flip_needs_many_items_and_a_model_that_does_better_elsewhere(own, count, elsewhere, is_told):
    questions = own(
        asked(count, "Which way?", ["left", "right"]) + asked(600, "Is there one?", ["yes", "no"])
    )

    def model(item, dice):
        is_right = dice.random() < (0.5 if item.question.text == "Which way?" else elsewhere)
        return item.references[0] if is_right else questions.other_of_its_kind(item, dice)

    assert any("coin flip" in sentence for sentence in sentences(questions.result(model))) == is_told


@pytest.mark.parametrize(
    ("weak", "words"), [("behind me", "target is behind"), ("colour", "skill is colour")]
)
def test_a_skill_whose_items_lie_behind_is_not_confused_with_that_side(own, weak, words):
    pose, things = {"pose": [0, 0, 0]}, [f"thing{letter}" for letter in "abcdefghij"]
    rows = asked(300, "What colour is the box behind me?", ["red", "blue", "green", "black"], **pose)
    rows += asked(100, "What is behind me?", things, **pose) + asked(
        400, "What is on my left?", things, **pose
    )
    questions = own(rows)

    def model(item, dice):
        return item.references[0] if dice.random() < (0.2 if weak in item.question.text else 0.8) else "blick"

    (sentence,) = sentences(questions.result(model))
    assert words in sentence


def test_scenes_that_fail_whole_are_not_taken_for_a_weak_skill(own):
    rows = [
        (f"room{at // 40}", "What colour?" if at < 120 else "What is it?", f"x{'abcdefg'[at % 7]}")
        for at in range(800)
    ]
    questions = own(rows)
    failing = {"room0", "room1", "room2", "room7", "room9", "room12", "room13", "room18"}
    assert (
        sentences(questions.result(lambda i, dice: "blick" if i.scene_id in failing else i.references[0]))
        == []
    )


def test_options_are_diagnosed_by_their_text_and_sizes_by_their_ratio(own):
    rows = asked(100, "Which way?", SIDES, choices=SIDES[::-1])
    questions = own(rows + asked(300, "How tall is it, in metres?", ["0.4", "1.2", "2.0", "3.0"]))

    def model(item, dice):
        return item.references[0] if item.question.choices else f"{float(item.references[0]) * 50} cm"

    found = diagnose(questions.result(model))
    assert all(list(row) == [side] for side, row in found.directions.items()) and len(found.directions) == 4
    assert found.biases["sizes"].median == pytest.approx(0.5)
    assert "Its sizes lean too low" in found.findings[0].sentence


def test_replies_without_an_answer_are_their_own_cause():
    rooms = bench("rooms")
    counts = [item.id for item in rooms.items if item.tags["type"] == "count"]
    replies = {item.id: item.references[0] for item in rooms.items if item.id not in counts}
    (finding,) = diagnose(Result("", score("rooms", replies))).findings
    assert (finding.kind, list(finding.ids)) == ("missing", counts)
    assert "Where the skill is count, 140 of 140 items have no prediction" in finding.sentence


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ({}, None),
        ({"size": 0.5}, "boxes are too small, at half the true scale"),
        ({"place": 0.5}, "positions are at half the true scale"),
        ({"shift": 0.8}, "positions are shifted"),
        ({"turn": 90}, "yaws are off by +90°"),
    ],
)
def test_a_layouts_systematic_error_is_told(fault, words):
    found = sentences(bench("ideal_bench", split="rooms").result(layout_model(0.6, **fault)))
    assert [words in sentence for sentence in found] == [True] * bool(words)


@pytest.mark.parametrize("fault", [half_size, half_scale])
def test_boxes_at_half_scale_are_told_first(reference_data, fault):
    boxes = bench("scanrefer", data_dir=reference_data / "grounding")
    assert "half the true scale" in sentences(boxes.result(boxes.model(0.6, boxes.any_object, fault)))[0]
    assert sentences(boxes.result(boxes.model(0.6, boxes.any_box))) == []


@pytest.mark.parametrize("fault", [half_size, half_scale])
def test_several_boxes_are_paired_in_any_order(reference_data, fault):
    boxes = bench("multi3drefer", data_dir=reference_data / "grounding")
    result = boxes.result(lambda item, dice: [fault(item, box, dice) for box in item.truth.boxes[::-1]])
    found, count = sentences(result), sum(len(item.truth.boxes) for item in boxes.items)
    assert found and all("half the true scale" in one and f"and {count} would be" in one for one in found)


def test_no_finding_quotes_a_score_that_only_corrected_boxes_would_get(reference_data):
    boxes = bench("multi3drefer", data_dir=reference_data / "grounding")

    def model(item, dice):
        return [half_size(item, box, dice) for box in item.truth.boxes[:1]] or [boxes.any_box(item, dice)]

    (sentence,) = sentences(boxes.result(model))  # it scores 0 on every skill
    assert "half the true scale" in sentence


def test_two_results_differ_where_one_has_a_fault_or_else_overall():
    rooms = bench("rooms")
    good, poor = (rooms.result(rooms.model(rate, rooms.nonsense), label=f"{rate}") for rate in (0.8, 0.5))
    faulty = rooms.result(rooms.model(0.8, rooms.nonsense, one_too_high), seed=1, label="faulty")
    assert [f.sentence[:49] for f in differences(faulty, good).findings] == [
        "Where the skill is count, 0.8 is ahead of faulty,"
    ]
    assert [finding.kind for finding in differences(good, poor).findings] == ["items"]
    assert differences(good, rooms.result(rooms.model(0.8, rooms.nonsense), seed=2)).findings == []
