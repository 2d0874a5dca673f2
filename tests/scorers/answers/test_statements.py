"""Answers in prose. prose.jsonl is model-written and model-labelled, and faults.jsonl is invented."""

import json
import random
from collections import Counter
from pathlib import Path

import pytest

from spatial_evals import load_result
from spatial_evals.scorers.answers.extraction import extract, is_cut_off
from spatial_evals.scorers.answers.kinds.ids import read_ids
from support.kitchen import data_in, replies_in

PROSE, FAULTS = (
    list(map(json.loads, Path(__file__).with_name(name).read_text("utf-8").splitlines()))
    for name in ("prose.jsonl", "faults.jsonl")
)
NEAREST = (["A. kettle", "B. sofa"], "Which is nearest the piano?")


def read(case):
    if case["kind"] == "ids":
        return (ids := read_ids(case["reply"])) and str(ids[0])
    return extract(case["kind"], case["reply"], case.get("choices", ()), case["question"])


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "least"), [("letter", 0.85), ("number", 0.85), ("ids", 0.9)])
def test_most_stated_answers_are_read_and_none_as_another(kind, least):
    cases = [case for case in PROSE if case["kind"] == kind]
    assert [case["reply"] for case in cases if read(case) not in (case["label"], None)] == []
    for part in ("tuning", "held out"):
        are_read = Counter(read(c) is not None for c in cases if c["part"] == part and c["label"])
        assert are_read[True] >= least * are_read.total()


@pytest.mark.slow
@pytest.mark.parametrize("case", FAULTS, ids=lambda case: f"{case['fault']}-{case['id']}")
def test_a_fault_met_in_public_replies(case, run, tmp_path):
    name = "nr3d" if case["fault"].startswith("id-") else "vsibench"
    file = replies_in(tmp_path / "replies.jsonl", {case["id"]: case["prediction"]})
    flags = ["--partial", "--extract", "answer", "--data-dir", data_in(tmp_path / "data")]
    outcome = run("score", name, file, *flags, "-o", tmp_path / "r.json")
    assert outcome.status == 0, outcome.stderr
    assert [item["answer"] for item in json.loads((tmp_path / "r.json").read_text())["items"]] == [
        case["right"]
    ]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("replies", "sources"),
    [
        ({0: "There are 2 kettles.", 5: "The sofa is nearest the piano."}, ["prose", "prose"]),
        ({0: "There are 2 kettles.", 5: "The sofa is nearest.\nAnswer: B"}, ["prose", None]),
        ({0: "2", 5: "Neither is near."}, [None, None]),
    ],
)
def test_results_count_the_answers_that_came_from_prose(replies, sources, run, tmp_path):
    file, result = replies_in(tmp_path / "replies.jsonl", replies), tmp_path / "r.json"
    flags = ["--extract", "answer", "--data-dir", data_in(tmp_path / "data"), "--json", "-o", result]
    assert run("score", "vsibench", file, *flags).json["counts"].get("from_prose", 0) == sources.count(
        "prose"
    )
    assert [item.prediction.source for item in load_result(result).items] == sources


@pytest.mark.slow
def test_the_order_and_the_letters_of_the_choices_do_not_matter():
    """Where a reply names choices only by their words, reversing the choices reverses its letter."""
    cases = [
        case
        for case in PROSE
        if len(case.get("choices", ())) == 2 and not {*"AB"} & {*case["reply"], *"".join(case["choices"])}
    ]
    assert len(cases) > 50
    for case in cases:
        assert read(case | {"choices": case["choices"][::-1]}) == {"A": "B", "B": "A"}.get(read(case)), case


@pytest.mark.parametrize(
    ("reply", "letter"),
    [("Point A is closer.", "B"), ("(A) Point B", "A"), ("The answer is (B).", "B"), ("Point B", "A")],
)
def test_a_letter_in_a_choices_words_is_not_that_choices_letter(reply, letter):
    assert extract("letter", reply, ["Point B", "Point A"], "Which point is closer?") == letter


@pytest.mark.parametrize(
    "reply",
    [
        "The kettle is the farthest from the piano.",
        "The kettle is nearest to the door.",
        "The kettle stands on the hob. The sofa is red.",
        "The kettle is nearest the piano. The sofa is nearest the piano.",
        "The kettle is nearest, but the sofa touches it.",
        "The kettle might be nearest.",
        "If the piano is by the hob, the kettle is nearest.",
        "Is the kettle nearest the piano?",
        "The kettle is not nearest.",
        "The kettle is nearest. Wait, I mixed them up.",
        "The kettle is nearest the piano, and the",
        "I cannot tell whether the kettle is nearest.",
        "Answer: The kettle is the farthest.",
        "A B",
        "A\nB",
        "kettle, sofa",
    ],
)
def test_a_mention_is_no_choice(reply):
    assert extract("letter", reply, *NEAREST) is None


def test_a_mark_before_reasoning_does_not_choose_its_first_mention():
    assert extract("letter", "Answer: The kettle is on the hob.\nThe sofa is nearest.", *NEAREST) != "A"


def test_a_rejected_choice_is_never_read():
    dice = random.Random(0)
    choices = ["The {} is nearest the piano.", "So the nearest is the {}.", "I would choose the {}."]
    remarks = [
        "The {} is farther from it.",
        "The {} stands by the window.",
        "It is nearer than the {}.",
        "The {} is not the answer.",
        "At first the {} looked nearest.",
        "Although the {} looks close, it is behind a wall.",
    ]
    for _ in range(100):
        (letter, chosen), (_, other) = dice.sample([("A", "kettle"), ("B", "sofa")], 2)
        parts = [remark.format(other) for remark in dice.sample(remarks, dice.randint(1, 3))]
        parts.insert(dice.choice([0, len(parts)]), dice.choice(choices).format(chosen))
        assert extract("letter", " ".join(parts), *NEAREST) == letter, parts


def test_a_trace_whose_tokens_were_stripped_gives_only_its_last_line():
    assert is_cut_off("thought\nThe answer is A. Checking again, I should")
    assert extract("letter", "thought\nThe answer is A. Or is it?\nB") == "B"
    assert extract("letter", "thought\nThe answer is A.\nLet me check that.") is None


@pytest.mark.parametrize("mark", ["{}", "{}.", "Answer: {}", "The answer is {}.", "<answer>{}</answer>"])
@pytest.mark.parametrize("gap", [", ", ",", " ", "; ", "/", " or ", ". ", " - ", "\n", ", then "])
def test_a_list_of_answers_is_never_read_as_one(gap, mark):
    for entries in ("ab", "abcd", "Abcd", "aB", "BA", ["kettle", "sofa"], ["A. kettle", "B. sofa"]):
        assert extract("letter", mark.format(gap.join(entries)), *NEAREST) is None, entries
    for entries in ("123", ["one", "two", "three"]):
        assert extract("number", mark.format(gap.join(entries)), (), "How many kettles?") is None, entries
    assert read_ids(mark.format(gap.join("123"))) is None


@pytest.mark.parametrize(
    ("reply", "question", "number"),
    [
        ("1,2", "How many kettles?", None),
        ("1,2", "How far is it (in meters)?", "1.2"),
        ("twenty one", "How many kettles?", "21"),
        ("one hundred five", "How many kettles?", "105"),
    ],
)
def test_a_number_in_parts_is_no_list(reply, question, number):
    assert extract("number", reply, (), question) == number


@pytest.mark.parametrize("reply", ["B, a seat by the wall.", "b, because a is too far", "Answer: B. B"])
def test_one_letter_with_its_reason_is_no_list(reply):
    assert extract("letter", reply, *NEAREST) == "B"


SIDE = (["left", "right"], "Where is the cup with respect to the laptop?")
HEIGHT = (["above", "below"], "Where is the clock with respect to the window?")
NEARER = (["table", "chair"], "Which is closer to the camera?")


@pytest.mark.parametrize(
    ("reply", "asked"),
    [
        ("The cup has the laptop on its left.", SIDE),
        ("The cup sits on the desk with the laptop to its left.", SIDE),
        ("The laptop is in the middle. It is to the left of the cup.", SIDE),
        ("The cup is right in front of the laptop.", SIDE),
        ("The clock is just below the ceiling, higher than the window.", HEIGHT),
        ("The table is behind the chair, which is closer to the camera.", NEARER),
        ("The object in front of the table is closer to the camera.", NEARER),
        ("The light is red, so wait for it to turn green.", (["red", "green"], "What color is the light?")),
        ("Box A more loosely encloses the dog.", (["Box A", "Box B"], "Which box best encloses the dog?")),
    ],
)
def test_what_is_said_of_another_thing_is_no_choice(reply, asked):
    assert extract("letter", reply, *asked) is None


@pytest.mark.parametrize(
    ("reply", "asked", "letter"),
    [
        ("The clock, annotated by the red box, is located above the window.", HEIGHT, "A"),
        ("Above. The clock hangs near the ceiling with the window below it.", HEIGHT, "A"),
        ("The clock is underneath the window.", HEIGHT, "B"),
        ("The cup is to the right of the silver laptop.", SIDE, "B"),
        ("The door is right behind you.", (["left", "right", "back"], "Where is the door?"), "C"),
    ],
)
def test_a_place_is_read_where_it_is_said_of_what_was_asked(reply, asked, letter):
    assert extract("letter", reply, *asked) == letter


@pytest.mark.parametrize(
    "reply",
    [
        "There are four people in the image. Only one of them is wearing a hat.",
        "There are four people. None of them is wearing a hat.",
        "The image shows 4 people, of which 2 are wearing hats.",
    ],
)
def test_the_whole_is_not_read_for_the_part_that_was_asked_for(reply):
    assert extract("number", reply, (), "How many people are wearing hats?") != "4"


@pytest.mark.parametrize(
    "reply",
    [
        "The description most likely refers to object 7.",
        "The picture above the couch corresponds to object ID 7.",
        "You're looking for object 7, the dining table.",
        "The target is the trash can with the ID of 7.",
        "That would be the monitor with ID 7.",
    ],
)
def test_other_ways_to_state_an_id(reply):
    assert read_ids(reply) == (7,)


@pytest.mark.parametrize("reply", ["a, b, c, d", "A, B, C, D", "A, B", "b, a", "Answer: A, b, c, d"])
def test_a_list_is_no_answer_where_the_question_names_letters(reply):
    assert extract("letter", reply, (), "Where is it? Your answer can only be one of A, B, C, and D.") is None
    assert extract("letter", reply, ["left", "right"], "Where is point A from point B?") is None


def test_letters_that_a_question_offers_are_its_choices():
    question = "Which option is closest? Your answer can only be one of A, B, C, and D."
    assert extract("letter", "B is closest, as A lies outside the room.", (), question) == "B"


@pytest.mark.parametrize(
    ("reply", "ids"),
    [
        ("The object is the sink, ID 17.", (17,)),
        ("The requested object has ID 3.", (3,)),
        ("#4 monitor is the one on the left when facing the desk.", (4,)),
        ("The landmark is the sink, ID 17.", None),
        ("It is not the sink, ID 17.", None),
    ],
)
def test_an_id_beside_its_name(reply, ids):
    assert read_ids(reply) == ids


JARS = "How many jars are there?"
OPEN_JARS = "How many jars are opened?"


@pytest.mark.parametrize(
    ("reply", "question", "number"),
    [
        ("There are 3 jars. Each holds 2 spoons, for 6 spoons in total.", JARS, "3"),
        ("There are three jars: two tall and one short. The tall pair has 2 lids.", JARS, "3"),
        ("There are 3 pots in total.", JARS, "3"),
        ("There's only one jar, a tall one holding 2 spoons.", JARS, "1"),
        ("Five jars are opened, 3 on the left and 2 on the right.", OPEN_JARS, "5"),
        ("Five jars are opened. Another 2 are opened in the hall.", OPEN_JARS, None),
        ("Five jars are opened. Three jars are opened.", OPEN_JARS, None),
        ("The pantry has a total area of 4 square meters and contains 3 jars.", JARS, "3"),
        ("I noticed 3 jars, which come into view at about 1:25.", JARS, "3"),
        ("The clip shows a pantry. Three jars are present.", JARS, "3"),
        ("There are three jars, although a few are dusty.", JARS, "3"),
        ("I see 2 jars on the sill. Further on, 1 more jar appears. Altogether, that's 3.", JARS, "3"),
        ("Of the five jars, only one is opened.", OPEN_JARS, "1"),
        (
            "I see 2 pictures by the bed. With the hall, I get 3 pictures in all.",
            "How many pictures?",
            "3",
        ),
        ("The shelf carries 3 jars. Each has two labels, so there are 6 labels in total.", JARS, None),
        ("There are 3 jars. So the shelf feeds 9 people.", JARS, None),
        ("There are 2 rows of 4 jars.", JARS, None),
        ("There are 2 pairs of jars.", JARS, None),
        ("I see 2 jars, and a third one behind the tin.", JARS, None),
        ("There are 5 jars in total, and 2 are opened.", OPEN_JARS, None),
        ("Two jars are opened. There are 5 jars in total.", OPEN_JARS, None),
        ("There are 5 jars. Two have lost their lids.", OPEN_JARS, None),
    ],
)
def test_a_count_is_read_only_of_what_was_asked(reply, question, number):
    assert extract("number", reply, (), question) == number


ON_THE_HOB = (["a pan", "a kettle", "a pile of plates"], "What is on the hob?")


@pytest.mark.parametrize(
    ("reply", "asked", "letter"),
    [
        ("There isn't a wok, a pot, or a kettle on the hob.", ON_THE_HOB, None),
        ("The cup rests on the boy's left knee, to the right of the laptop.", SIDE, None),
        ("The cup is to the left relative to the laptop.", SIDE, "A"),
        ("The object hiding the table is closer to the camera.", NEARER, None),
        ("I would say no, the lid is off.", (["yes", "no"], "Is the jar shut?"), "B"),
    ],
)
def test_a_choices_words_count_only_where_they_answer(reply, asked, letter):
    assert extract("letter", reply, *asked) == letter


@pytest.mark.parametrize(
    ("reply", "ids"),
    [
        ("I believe it's 8.", (8,)),
        ("The left stool has ID 8.", (8,)),
        ("My pick is object 8, although object 2 is also by the piano.", (8,)),
        ("The description best matches stool 8.", (8,)),
        ("The correct object is the stool with the identifier 8.", (8,)),
        ("The only piano is object 5, and stool 8 stands in front of it.", None),
        ("The tallest piano is object 5. Stool 8 is 0.3 m from it.", None),
        ("The black piano is #5. No stool is near.", None),
    ],
)
def test_a_target_is_told_from_its_landmark(reply, ids):
    assert read_ids(reply) == ids


def test_a_unit_may_be_plural():
    assert extract("number", "150 cms", (), "How far is it, in meters?") == "1.5"
