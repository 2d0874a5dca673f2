"""replies.jsonl is model-written and model-labelled."""

import json
import random
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from spatial_evals import Evaluation
from spatial_evals.records import Reply
from spatial_evals.scorers.answers.extraction import extract
from spatial_evals.scorers.answers.kinds.boxes import read_boxes
from spatial_evals.scorers.answers.kinds.ids import read_ids
from spatial_evals.scorers.answers.kinds.lists import whole_reply
from spatial_evals.scorers.answers.kinds.numbers import read_number
from spatial_evals.scorers.layout.reply import read_layout
from spatial_evals.scoring import load_report

pytestmark = pytest.mark.slow

CASES = list(map(json.loads, Path(__file__).with_name("replies.jsonl").read_text("utf-8").splitlines()))


def has_layout(reply):
    document = read_layout(reply)
    return isinstance(document, dict) and isinstance(document.get("scene"), dict)


READERS = {
    "phrase": lambda reply, **asked: (answer := extract("phrase", reply, **asked)) and answer.lower(),
    "letter": lambda reply, **asked: extract("letter", reply, **asked),
    "number": read_number,
    "id": lambda reply: (read_ids(reply) or [None])[0],
    "ids": lambda reply: read_ids(reply, many=True),
    "box": lambda reply: (read_boxes(reply) or [None])[0],
    "layout": lambda reply: "ok" if has_layout(reply) else None,
}


def read(kind, reply, **case):
    asked = {key: case[key] for key in ("question", "choices") if key in case}
    return json.loads(json.dumps(READERS[kind](reply, **asked)))


def outcome(case):
    answer, label = read(**case), case["expected"]
    is_phrase = case["kind"] == "phrase"
    if answer == (label.lower() if label and is_phrase else label):
        return "right"
    if answer is None:
        return "unparsed"
    return "left as a sentence" if is_phrase and len(answer.split()) > 4 else "wrong"


# Tighten these when the reading improves. A wrong reading gives another answer than the label.
@pytest.mark.parametrize(
    ("kind", "fewest_right", "most_wrong"),
    [
        ("phrase", 234, 9),
        ("letter", 154, 1),
        ("number", 132, 2),
        ("id", 203, 2),
        ("ids", 65, 3),
        ("box", 57, 0),
        ("layout", 22, 0),
    ],
)
def test_replies_are_read_as_labelled(kind, fewest_right, most_wrong):
    outcomes = [(outcome(case), case) for case in CASES if case["kind"] == kind]
    counts = Counter(name for name, _ in outcomes)
    misses = "\n".join(
        f"{name}: {case['reply']!r} is read as {read(**case)!r} and labelled {case['expected']!r}"
        for name, case in outcomes
        if name != "right"
    )
    assert counts["right"] >= fewest_right, f"Fewer replies are read as labelled. The misses:\n{misses}"
    assert counts["wrong"] <= most_wrong, f"More replies are read as another answer. The misses:\n{misses}"


@pytest.mark.parametrize(
    ("kind", "text", "answer"),
    [
        ("phrase", "trash can", "trash can"),
        ("letter", "C", "C"),
        ("number", "7.25", 7.25),
        ("id", "41", 41),
        ("ids", "[41, 42]", [41, 42]),
        ("ids", "[]", []),
        ("box", "[[5, 5, 5], [6, 6, 6.5]]", [[5, 5, 5], [6, 6, 6.5]]),
    ],
)
def test_a_last_line_that_gives_the_answer_beats_all_before_it(kind, text, answer):
    lines = ["Answer: {}", "**Answer:** {}", "**Answer: {}**", "Answer: `{}`.", "### Answer:\n{}"]
    for number, case in enumerate(
        case for case in CASES if "\n" in case["reply"] and "<" not in case["reply"]
    ):
        reply = f"{case['reply']}\n\n{lines[number % len(lines)].format(text)}"
        assert read(kind, reply) == answer, reply


def test_spliced_replies_never_raise():
    dice = random.Random(0)
    odd = [
        *"[](){}*\"'\\$#:,.-\n\0\ud800\ue000²٣İſK",
        "NaN",
        "1e999",
        "9" * 40,
        "Answer:",
        "\\boxed{",
        "<answer>",
    ]

    def piece():
        reply = dice.choice(CASES)["reply"]
        start = dice.randrange(len(reply))
        return dice.choice([reply, reply[:start], reply[start : start + 30], *dice.choices(odd, k=2)])

    for _ in range(600):
        reply = "".join(piece() for _ in range(dice.randint(1, 6)))
        whole_reply(reply)
        answers = {kind: reader(reply) for kind, reader in READERS.items()}
        assert answers["letter"] in (None, *"ABCD"), reply
        assert answers["phrase"] is None or answers["phrase"].strip(), reply


@pytest.mark.parametrize("piece", ["Answer:", "**", "\\boxed{", '{"a":', "<answer>", "\n", "1 ", "[", "the "])
def test_a_long_repetitive_reply_ends_in_its_answer(piece):
    assert extract("phrase", piece * 5_000 + "\nAnswer: desk") == "desk"
    assert read_ids(piece * 5_000 + "\nAnswer: 12") == (12,)


@pytest.mark.parametrize("name", ["llava3d_7b_sqa3d_test.jsonl", "qwen2vl_2b_sqa3d_test.jsonl"])
def test_real_answers_lose_no_exact_match(name, reference_data):
    rows = map(json.loads, (reference_data / "predictions" / name).read_text("utf-8").splitlines())
    replies = [Reply(str(row["question_id"]), row["prediction"]) for row in rows]
    right = {}
    for option in ("none", "answer"):
        evaluation = Evaluation("sqa3d", data_dir=reference_data, context="external", extract=option)
        is_exact, items = evaluation.scorers[0].matcher.exact, evaluation.items_by_id
        right[option] = {
            reply.id for reply in replies if is_exact(items[reply.id], evaluation.predict(reply))
        }
    assert right["none"] < right["answer"]


def test_scorers_load_no_reader_of_replies():
    script = "import sys, spatial_evals.scoring, spatial_evals.tasks.qa.scanqa; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert "scorers.qa.matching" in loaded
    assert "scorers.answers.kinds" not in loaded


def test_an_old_log_is_signed_with_the_reading_that_scored_it():
    report = load_report(Path(__file__).parents[2] / "released" / "0.1.0" / "inspect.eval")
    assert report.signature_fields["extract"] == "answer(phrase)-v3"
    assert any("made with extract answer(phrase), and" in warning for warning in report.warnings)
