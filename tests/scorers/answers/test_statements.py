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
