import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spatial_evals.evaluation import Evaluation
from spatial_evals.scorers.qa.guarded import guarded_match
from spatial_evals.scorers.qa.matching import LEO
from spatial_evals.scorers.qa.protocols import qa_scorers
from support.answers import report_of, score_pairs

PHRASES = st.lists(
    st.sampled_from(["left", "right", "chair", "the", "or", "2", "no", "is", "brown", "."]), max_size=6
).map(" ".join)


@pytest.mark.parametrize(
    ("answer", "reference", "question"),
    [
        ("The Chair.", "chair", ""),
        ("2", "two", ""),
        ("trashcan", "trash can", ""),
        ("brown", "dark brown", ""),
        ("dark brown", "brown", ""),
        ("two brown chairs", "two", ""),
        ("wooden chair", "chair", ""),
        ("left or right", "left or right", ""),
        ("Yes, the lamp is on your left.", "yes", "Is the lamp on my left?"),
        ("There are two sinks. One is on the left side, and the other is on the right.", "two", ""),
        ("The lamp on your left is behind you.", "behind", "Where is the lamp on my left?"),
        ("Answer: under black rectangular tv", "under black rectangular tv", ""),
        ("Vase, probably", "vase", ""),
        ("Yes, indeed", "yes", ""),
        ("Facing north, which way? Left", "left", "Facing north, which way?"),
        ("Is it open or closed? It is closed.", "closed", "Is it open or closed?"),
    ],
)
def test_right(answer, reference, question):
    assert guarded_match(answer, (reference,), question)


@pytest.mark.parametrize(
    ("answer", "reference"),
    [
        *[(blank, "chair") for blank in ("", " ", ".", "\n", "椅子")],
        ("north", "no"),
        ("phone", "one"),
        ("e", "left"),
        ("I do not know", "no"),
        ("Let me think", "left"),
        ("1.5", "fifteen"),
        ("of", "left of table"),
        ("It is not left", "left"),
        ("never left", "left"),
        ("brown", "not brown"),
        ("vase, globe", "vase"),
        ("left or right", "left"),
        ("left/right", "right"),
        ("Left. Right.", "left"),
        ("It is on the left. Or maybe on the right.", "left"),
        ("yes no", "yes"),
        ("yes, left", "left"),
        ("yes, left", "yes"),
        ("2 3", "two"),
        ("red blue", "red"),
        ("chair table", "chair"),
        ("chair and table", "table"),
        ("It is a globe or a vase", "vase"),
        ("globe vase kettle broom", "vase"),
        ("The answer is chair, table, door", "table"),
        ("It is left two even", "two"),
        ("It is a chair. " * 1000, "chair"),
    ],
)
def test_wrong(answer, reference):
    assert not guarded_match(answer, (reference,))


def test_repeating_the_question_is_wrong():
    question = "Which is closer, the sink on my left than the door?"
    assert not guarded_match(question, ("sink",), question)


@given(PHRASES, st.lists(PHRASES, min_size=1, max_size=3))
def test_it_ignores_reference_order_and_never_exceeds_refined_match(answer, references):
    right = guarded_match(answer, tuple(references))
    assert right == guarded_match(answer, tuple(reversed(references)))
    assert right <= LEO.compare(answer, references).refined


@pytest.mark.parametrize(("parts", "warns"), [(1, False), (2, True)])
def test_a_warning_when_refined_match_owes_over_a_tenth_to_loopholes(parts, warns):
    pairs = [("air", ["chair"])] * parts + [("chair", ["chair"])] * (10 - parts)
    warnings = score_pairs(qa_scorers("real3dqa", "sqa3d"), pairs).warnings
    assert any("20.0 of its 100.0 points" in warning for warning in warnings) == warns == bool(warnings)


@pytest.fixture(scope="module")
def sqa3d_items(reference_data):
    return Evaluation("sqa3d", context="external", data_dir=reference_data).items


@pytest.mark.slow
@pytest.mark.parametrize(
    "reply",
    [
        "",
        "e",
        "I do not know",
        "yes no left right one two three",
        "chair table door window desk bed couch lamp yes left two",
        "Yes. Left. Two. Even. Brown.",
        "no, left, one, even, rectangular and closed",
        "{question}",
    ],
)
def test_a_reply_that_ignores_the_scene_earns_little(sqa3d_items, reply):
    answers = [reply.format(question=item.question.text) for item in sqa3d_items]
    assert report_of(qa_scorers("real3dqa", "sqa3d"), sqa3d_items, answers)["em_guarded"] <= 12


@pytest.mark.slow
@pytest.mark.parametrize("model", ["llava3d_7b", "qwen2vl_2b"])
def test_real_models_keep_nine_tenths(reference_data, sqa3d_items, model):
    with (reference_data / "predictions" / f"{model}_sqa3d_test.jsonl").open(encoding="utf-8") as file:
        answers = {str(record["question_id"]): record["prediction"] for record in map(json.loads, file)}
    report = report_of(qa_scorers("real3dqa", "sqa3d"), sqa3d_items, [answers[i.id] for i in sqa3d_items])
    assert report["em_guarded"] >= 0.9 * report["em_refined"]
